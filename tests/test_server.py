"""`scorp serve` through psycopg and raw sockets: the protocol, users, limits and sharing."""

import datetime as dt
import json
import os
import random
import socket
import struct
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from psycopg import errors

from bench import services
from support import BUILD, ENDLESS_QUERY, make_certificate

USERS = {"root": "ADMIN PRIORITY HIGH", "ann": "", "reader": "READ ONLY PRIORITY LOW"}
UTC = dt.timezone.utc


def serve(folder, *arguments, **options):
    return services.serve(BUILD / "scorp", folder / "db", USERS, *arguments, **options)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    for folder in ("open", "open_not", "out", "secret"):
        (home / folder).mkdir()
        (home / folder / "a.csv").write_text("a\n1\n")
    return home


@pytest.fixture(scope="module")
def server(home):
    places = ["--allow", home / "open", "--allow-write", home / "out"]
    with serve(home, *places, cwd=home) as server:
        server.connect("ann").execute("CREATE TABLE t AS SELECT 1 AS a").connection.close()
        yield server


@pytest.fixture
def ann(server):
    with server.connect("ann") as connection:
        yield connection


@pytest.fixture
def root(server):
    with server.connect("root") as connection:
        yield connection


def value(connection, sql, *parameters, **options):
    return connection.execute(sql, parameters or None, **options).fetchone()[0]


def await_query(root, text, state):
    """The id of the latest query that starts with `text`, once it is in that state."""
    sql = "SELECT id, state FROM information_schema.queries WHERE query LIKE %s ORDER BY id DESC"
    for _ in range(3000):
        found = root.execute(sql, [f"{text}%"]).fetchone()
        if found and found[1] == state:
            return found[0]
        time.sleep(0.01)
    raise AssertionError(f"{text} is {found}, not {state}")


def message(kind, *parts):
    body = b"".join(parts)
    return kind + struct.pack("!I", len(body) + 4) + body


def replies(client):
    """The types and bodies of messages, up to ReadyForQuery or the end."""
    found = []
    while (head := client.recv(5, socket.MSG_WAITALL)) and head[:1] != b"Z":
        size = struct.unpack("!I", head[1:])[0] - 4
        found.append((head[:1].decode(), client.recv(size, socket.MSG_WAITALL) if size else b""))
    client.recv(1)
    return found


@pytest.fixture
def raw(server):
    """The socket of a connection that has logged in."""
    connection = server.connect("ann")
    with socket.socket(fileno=os.dup(connection.fileno())) as client:
        client.setblocking(True)
        yield client
    connection.close()


# ---- Values

VALUES = [
    *(True, False, 0, -7, 2**31, -(2**63), 10**30, 1.5, -1e300, float("inf"), "", "é'\\😀"),
    *(b"", bytes(range(256)), uuid.UUID(int=2**127 + 5)),
    *map(Decimal, ["0", "0.00", "-12345.678", "0.000012", "100000000", "0." + "1" * 38]),
    *(dt.date(1, 1, 1), dt.date(2026, 2, 28), dt.time(23, 59, 59, 5), dt.time(0)),
    *(dt.datetime(1969, 12, 31, 23, 59, 59, 250), dt.datetime(2026, 7, 1, tzinfo=UTC)),
    *(dt.timedelta(0), dt.timedelta(days=-3, seconds=5), dt.timedelta(days=1, microseconds=7)),
    *([1, None, 3], ["a", 'b", {c}', None, "NULL", ""], [[1.5], [2.5]], None),
]


@pytest.mark.parametrize("binary_result", [False, True])
@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_values_come_back_as_they_went(ann, placeholder, binary_result):
    ann.execute("SET TIME ZONE 'Asia/Kolkata'")
    for given in VALUES:
        cast = "::VARCHAR[]" if isinstance(given, list) and "a" in given else ""
        assert value(ann, f"SELECT {placeholder}{cast}", given, binary=binary_result) == given


@pytest.mark.parametrize("binary", [False, True])
def test_results_have_postgresql_types(ann, binary):
    cases = {
        "{a: [1, 2], b: MAP {'k': DATE '2026-01-01'}}": {"a": [1, 2], "b": {"k": "2026-01-01"}},
        "[1.5::DECIMAL(4, 1)]": [1.5],
        "'text'::VARIANT": "text",
        "255::UTINYINT": 255,
        "18446744073709551615::UBIGINT": 2**64 - 1,
        "0.5::FLOAT": 0.5,
        "INTERVAL '1 year 2 months 3 days 4 hours'": dt.timedelta(days=365 + 63, hours=4),
        "INTERVAL '-100 hours'": dt.timedelta(hours=-100),
        "TIMESTAMP_NS '2026-01-01 00:00:00.123456789'": dt.datetime(2026, 1, 1, 0, 0, 0, 123456),
    }
    for sql, expected in cases.items():
        assert value(ann, f"SELECT {sql}", binary=binary) == expected, sql
    column = ann.execute("SELECT 1.50::DECIMAL(9, 2) AS price", binary=binary).description[0]
    assert (column.name, column.precision, column.scale) == ("price", 9, 2)


def test_parameters_are_values_that_adapt(ann):
    assert value(ann, "SELECT DATE '2026-01-02' > %s", "2026-01-01")
    assert value(ann, "SELECT 'b' = ANY(%s)", ["a", "b"])
    assert not value(ann, "SELECT 1 = ANY(%s)", [])
    assert value(ann, "SELECT %s", "'; DROP TABLE t; --") == "'; DROP TABLE t; --"
    assert value(ann, "SELECT %s->>'a'", psycopg.types.json.Jsonb({"a": "x"})) == "x"
    assert ann.execute("FROM range(9) LIMIT %s", [2]).rowcount == 2


def test_errors_have_codes_and_places(ann):
    for sql, kind in {
        "SELEC 1": errors.SyntaxError,
        "FROM nothing": errors.UndefinedTable,
        "SELECT b FROM t": errors.UndefinedColumn,
        "SELECT nothing(1)": errors.UndefinedFunction,
        "SELECT 'a'::INTEGER": errors.InvalidTextRepresentation,
        "SELECT 2147483647 + a FROM t": errors.NumericValueOutOfRange,
        "CREATE TABLE t (a INTEGER)": errors.DuplicateTable,
        "SELECT (range * 3000)::INTEGER FROM range(900000)": errors.DataError,
        "SET client_encoding = 'LATIN1'": errors.InvalidParameterValue,
    }.items():
        with pytest.raises(kind):
            ann.execute(sql)
    with pytest.raises(errors.UndefinedColumn) as caught:
        ann.execute("SELECT 'é;'; SELECT 'é', aa FROM t")
    assert caught.value.diag.statement_position == "26"


# ---- The protocol


def test_tags_and_prepared_statements(ann):
    steps = {
        "CREATE OR REPLACE TABLE p (a INTEGER)": "CREATE TABLE",
        "INSERT INTO p VALUES (1), (2)": "INSERT 0 2",
        "UPDATE p SET a = 3 WHERE a = 1": "UPDATE 1",
        "DELETE FROM p WHERE a = 2": "DELETE 1",
        "FROM p": "SELECT 1",
    }
    for sql, tag in steps.items():
        assert ann.execute(sql, prepare=True).statusmessage == tag
    ann.cursor().executemany("INSERT INTO p VALUES (%s)", [[4], [5]])
    assert value(ann, "SELECT sum(a) FROM p") == 12
    ann.execute("PREPARE plus AS SELECT $1 + 1")
    assert value(ann, "EXECUTE plus(1)") == 2
    for name in ("x", "y"):
        ann.execute(f"SET application_name = {name}")
        assert value(ann, "SHOW application_name", prepare=True) == name
    assert ann.execute("SHOW application_name").statusmessage == "SHOW"


def test_portals_and_descriptions(raw):
    def kinds(*messages):
        raw.sendall(b"".join([*messages, message(b"S")]))
        return "".join(kind for kind, _ in replies(raw))

    def parse(name, sql):
        return message(b"P", name, b"\0", sql, bytes(3))

    def bind(name):
        return message(b"B", b"\0", name, bytes(7))

    two_rows = message(b"E", b"\0", struct.pack("!I", 2))
    assert kinds(parse(b"", b"FROM range(3)"), bind(b""), two_rows, two_rows) == "12DDsDC"
    assert kinds(parse(b"", b""), bind(b""), message(b"D", b"P\0"), two_rows) == "12nI"
    assert kinds(parse(b"", b"FROM nothing"), bind(b""), two_rows, two_rows) == "12E"
    assert kinds(parse(b"", b"SELECT 1; SELECT 2"), bind(b"")) == "E"
    create = b"CREATE OR REPLACE VIEW shape AS SELECT %s AS a"
    assert kinds(parse(b"", create % b"1"), bind(b""), message(b"D", b"P\0")) == "12n"
    assert kinds(parse(b"s", b"FROM shape"), message(b"D", b"Ss\0")) == "1tE"  # nothing ran
    assert kinds(bind(b""), two_rows, message(b"D", b"Ss\0"), bind(b"s"), two_rows) == "2CtT2DC"
    assert kinds(parse(b"", create % b"'x'"), bind(b""), two_rows, bind(b"s"), two_rows) == "12C2E"
    declare = parse(b"", b"DECLARE c CURSOR WITH HOLD FOR SELECT * FROM range(9)")
    assert kinds(declare, bind(b""), two_rows) == "12C"
    assert kinds(parse(b"", b"FETCH 3 c"), bind(b""), two_rows, two_rows, two_rows) == "12DDsDCC"


def test_a_binary_numeric_cannot_swell_into_a_huge_text(raw):
    data = struct.pack("!hhHHH", 1, 32767, 0, 0, 1)
    parse = message(b"P", b"\0SELECT $1\0", struct.pack("!HI", 1, 1700))
    body = struct.pack("!HHHHI", 0, 1, 1, 1, len(data)) + data + bytes(2)
    raw.sendall(parse + message(b"B", body) + message(b"S"))
    assert [kind for kind, _ in replies(raw)] == ["1", "E"]


def test_damaged_messages_are_refused(raw, ann):
    rng = random.Random(1)
    oids = [16, 17, 20, 700, 1007, 1009, 1082, 1083, 1184, 1186, 1700, 1231, 2950, 3802, 9]
    for _ in range(1500):
        data = bytes(
            rng.choices(b'\0\0\0\1\2\xff\x17{}",\\x1', k=rng.choice([0, 4, 8, 10, 16, 28]))
        )
        parse = message(b"P", b"\0SELECT $1\0", struct.pack("!HI", 1, rng.choice(oids)))
        body = struct.pack("!HHHHI", 0, 1, rng.randrange(2), 1, len(data)) + data + bytes(2)
        body = body[: rng.randrange(len(body))] if rng.random() < 0.1 else body
        raw.sendall(parse + message(b"B", body) + message(b"E", bytes(5)) + message(b"S"))
        assert replies(raw)[-1][0] in "CE"
    words = "SELECT FROM pg_class pg_index ( ) ( ) , . :: regclass AS CAST ~ 'a' OPERATOR UNION"
    for _ in range(1500):
        sql = " ".join(rng.choices([*words.split(), "format_type", "JOIN"], k=rng.randrange(1, 9)))
        raw.sendall(message(b"Q", sql.encode(), b"\0"))
        assert replies(raw)[-1][0] in "CE"
    assert value(ann, "SELECT 1") == 1


def test_cursors_stream(ann, root):
    with ann.transaction(), ann.cursor("c") as cursor:
        cursor.execute("FROM range(1000000000000) WHERE range >= %s", [5])
        assert cursor.fetchmany(2) + cursor.fetchmany(1) == [(5,), (6,), (7,)]


def test_a_slow_client_holds_its_query_back_and_hanging_up_ends_it(server, raw, root):
    def resident():
        return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096

    before = resident()
    raw.sendall(message(b"Q", b"SELECT repeat('x', 99) FROM range(1000000000000)\0"))
    await_query(root, "SELECT repeat", "running")
    time.sleep(0.5)
    assert resident() < before + 200e6
    other = server.connect("ann")
    other.pgconn.send_query(ENDLESS_QUERY.encode())
    await_query(root, ENDLESS_QUERY, "running")
    other.pgconn.finish()
    await_query(root, ENDLESS_QUERY, "cancelled")


def test_rollback_never_seems_to_undo(server, ann):
    ann.execute("CREATE OR REPLACE TABLE r (a INTEGER)")
    with server.connect("ann", autocommit=False) as con:
        notices = []
        con.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        con.execute("FROM r")
        con.rollback()
        con.execute("INSERT INTO r VALUES (1)")
        with con.transaction(force_rollback=True):
            con.execute("FROM r")
        con.commit()
        assert "cannot be rolled back" in notices[0]
        for ending in ("ROLLBACK", "ROLLBACK TO s", "FROM nothing"):
            con.execute("SAVEPOINT s; INSERT INTO r VALUES (1)")
            with pytest.raises(psycopg.Error, match="cannot roll back 1 change|stays committed"):
                con.execute(ending)
            if ending != "ROLLBACK":
                with pytest.raises(errors.InFailedSqlTransaction):
                    con.execute("SELECT 1")
                with pytest.raises(errors.FeatureNotSupported):
                    con.commit()
        con.read_only = True
        with pytest.raises(errors.ReadOnlySqlTransaction):
            con.execute("DELETE FROM r")
        con.rollback()
    with pytest.raises(errors.UndefinedTable, match="stays committed"):
        ann.execute("INSERT INTO r VALUES (1); FROM nothing")
    with pytest.raises(errors.FeatureNotSupported):
        ann.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    assert value(ann, "SELECT count(*) FROM r") == 5


# ---- Users


def test_logins(server, root, home):
    for user, password in [("ann", "wrong"), ("nobody", "nobody!"), ("../users/ann", "ann!")]:
        with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
            server.connect(user, password=password)
    root.execute("CREATE USER Bea PASSWORD 'ﬁrst hush' TIMEOUT '50ms'")
    with server.connect("bea", password="ﬁrst hush") as bea:
        bea.execute("SET statement_timeout = 0")
        with pytest.raises(errors.QueryCanceled, match="statement_timeout"):
            bea.execute(ENDLESS_QUERY)
        root.execute("ALTER USER bea READ ONLY TIMEOUT '0'")
        bea.pgconn.change_password(b"bea", b"bea!")
        server.connect("bea").close()
        with pytest.raises(errors.InsufficientPrivilege):
            bea.execute("DROP TABLE t")
        assert bea.execute("FROM information_schema.users").fetchall() == [
            ("bea", "read only", "normal", None)
        ]
        stored = home / "db/_scorp/users"
        assert "bea!" not in (stored / "bea").read_text() and stored.stat().st_mode & 0o77 == 0
        root.execute("DROP USER bea")
        with pytest.raises(errors.InsufficientPrivilege, match="dropped"):
            bea.execute("FROM t")
    for sql in ("CREATE USER x 'hush'", "CREATE USER x PASSWORD hush", "FROM 'http://a:hush@b/c'"):
        with pytest.raises(psycopg.Error) as caught:
            root.execute(sql)
        assert "hush" not in caught.value.diag.message_primary
    assert "hush" not in str(root.execute("FROM information_schema.queries").fetchall())


def test_rights(server, ann):
    writes = ["INSERT INTO t VALUES (2)", "DELETE FROM t", "DROP TABLE t", "VACUUM t"]
    writes += ["CREATE TEMP VIEW v AS SELECT 1", "COPY t TO 'out/t.csv'", "CREATE INDEX ON t (a)"]
    writes += ["PREPARE w AS DELETE FROM t; EXECUTE w", "SET priority = normal"]
    for_admins = ["CREATE USER x PASSWORD 'x'", "DROP USER root", "ALTER USER root PASSWORD 'x'"]
    for_admins += ["ALTER USER ann ADMIN", "ALTER USER reader READ WRITE", "SET threads = 1"]
    with server.connect("reader") as reader:
        for connection, statements in [(reader, writes + for_admins), (ann, for_admins)]:
            for sql in statements:
                with pytest.raises(errors.InsufficientPrivilege):
                    connection.execute(sql)
        assert reader.execute("FROM t").fetchall() == [(1,)]
        names = "SELECT DISTINCT user_name FROM information_schema.queries"
        assert reader.execute(names).fetchall() == [("reader",)]


def test_only_allowed_places_are_reached(root, home, shell):
    assert not shell(home / "open/lake", "-c", "CREATE TABLE d AS SELECT 1 AS a").stderr
    assert not shell("-c", f"COPY (SELECT 2 AS a) TO '{home}/secret/a.parquet'").stderr
    (home / "open/link.csv").symlink_to(home / "secret/a.csv")
    (home / "out/way").symlink_to(home / "secret")
    (home / "out/dangling.csv").symlink_to(home / "secret/new.csv")
    for path in ("open/a.csv", f"{home}/open/./a*.csv", "out/a.csv", "open/lake/d", "db/t"):
        assert value(root, f"FROM '{path}'") == 1
    root.execute("COPY t TO 'out/new.csv'")

    log = home / "open/lake/d/_delta_log"
    lines = map(json.loads, min(log.glob("*.json")).read_text().splitlines())
    added = next(line["add"] for line in lines if "add" in line)
    added |= {"path": f"file://{home}/secret/a.parquet"}
    added |= {"size": (home / "secret/a.parquet").stat().st_size}
    (log / f"{1:020}.json").write_text(json.dumps({"add": added}) + "\n")
    reads = ["secret/a.csv", "secret/missing.csv", "open/../secret/a.csv", "open_not/a.csv", "-"]
    reads += ["open/link.csv", "out/way/a.csv", "out/way/*", "*/a.csv", "open/{..,x}/secret/a.csv"]
    reads += ["db/_scorp/users/root", "db/./_scorp//users/*", "open/lake/d", "http://127.0.0.1:1/a"]
    writes = ["open/x.csv", "secret/x.csv", "out/way/x.csv", "out/dangling.csv", "db/x.csv"]
    writes += ["db/_scorp/users/x.csv", "out/../x.csv"]
    statements = [f"FROM '{path}'" for path in reads] + [f"COPY t TO '{path}'" for path in writes]
    statements += ["COPY t FROM 'secret/a.csv'", "SET temp_directory = 'secret'"]
    statements += ["COPY (SELECT 1 AS a, 2 AS b) TO 'secret/x' (FORMAT csv, PARTITION_BY (a))"]
    for sql in statements:
        with pytest.raises(errors.InsufficientPrivilege, match="not allowed"):
            root.execute(sql)
    assert sorted(path.name for path in (home / "secret").iterdir()) == ["a.csv", "a.parquet"]


def test_only_allowed_urls_are_reached(tmp_path):
    asked = []

    class Site(services.Handler):
        def answer(self, body):
            asked.append(self.path)
            moved = self.path == "/open/moved.csv"
            self.reply(302 if moved else 200, b"a\n1\n", {"Location": "/secret/a.csv"})

    with services.Loopback(Site) as site:
        url = f"http://127.0.0.1:{site.server_port}/open"
        environment = os.environ | {"no_proxy": "*"}
        with (
            serve(tmp_path, "--allow", url, env=environment) as server,
            server.connect("ann") as ann,
        ):
            assert value(ann, f"FROM '{url}/a.csv'") == 1
            for rest in ("_not/a", "/../a", "/%2e%2E/a", "/..;/a", "/..%2fa", "/moved"):
                with pytest.raises(errors.InsufficientPrivilege):
                    ann.execute(f"FROM '{url}{rest}.csv'")
    assert set(asked) == {"/open/a.csv", "/open/moved.csv"}


def test_tls(tmp_path, shell):
    done = shell("serve", "db", "--listen", "0.0.0.0:0")
    assert done.returncode == 2 and "--tls-cert" in done.stderr
    certificate, key = make_certificate(tmp_path)
    with serve(tmp_path, "--tls-cert", certificate, "--tls-key", key) as server:
        checks = {"sslmode": "verify-full", "sslrootcert": certificate}
        for binding in ("require", "disable"):
            with server.connect("ann", channel_binding=binding, **checks) as ann:
                assert len(value(ann, "SELECT repeat('x', 999999)")) == 999999
    port = services.free_port()
    command = [BUILD / "scorp", "serve", tmp_path / "db", "--listen", f"0.0.0.0:{port}"]
    with services.running([*command, "--tls-cert", certificate, "--tls-key", key], port) as process:
        server = services.Server(process, port)
        server.connect("ann", sslmode="require").close()
        with pytest.raises(psycopg.OperationalError, match="only TLS"):
            server.connect("ann", sslmode="disable")


def test_limits(tmp_path):
    limits = ["--max-connections", 2, "--max-message-size", 1000, "--login-timeout", 1]
    with serve(tmp_path, *limits, "--statement-timeout", "20ms") as server:
        silent = socket.create_connection(("127.0.0.1", server.port), timeout=60)
        first, second = server.connect("ann"), server.connect("ann")
        with pytest.raises(psycopg.OperationalError, match="too many connections"):
            server.connect("ann")
        with pytest.raises(errors.QueryCanceled):
            first.execute(ENDLESS_QUERY)
        with pytest.raises(psycopg.OperationalError, match="1000 bytes"):
            second.execute("SELECT 1" + " " * 1000)
        with silent:
            assert silent.recv(1) == b""
        server.connect("ann").close()
        first.close()


# ---- Sharing


def test_queries_are_listed_and_cancelled(server, ann, root):
    profile = "SELECT profile FROM information_schema.queries WHERE id = %s"
    with ThreadPoolExecutor() as pool, server.connect("reader") as reader:
        for cancel in (
            lambda id: root.execute("CANCEL QUERY %s", [id]),
            lambda _: ann.cancel_safe(),
        ):
            running = pool.submit(ann.execute, ENDLESS_QUERY)
            id = await_query(root, ENDLESS_QUERY, "running")
            with pytest.raises(psycopg.Error, match="not yours"):
                reader.execute(f"CANCEL QUERY {id}")
            assert value(reader, "SELECT count(*) FROM range(2000000) WHERE range % 2 = 0") == 1e6
            assert "rows;" in value(root, profile, id)
            cancel(id)
            assert isinstance(running.exception(60), errors.QueryCanceled)
            assert await_query(root, ENDLESS_QUERY, "cancelled") == id
            assert "Scan" in value(root, profile, id)


def test_a_query_waits_for_memory_that_another_holds(tmp_path):
    hungry = "SELECT len(list(range)) FROM range(1200000)"
    with serve(tmp_path) as server, ThreadPoolExecutor() as pool:
        root, other, ann, hog = map(server.connect, ("root", "root", "ann", "ann"))
        root.execute("SET memory_limit = '200MB'; SET threads = 1")
        hog.execute("BEGIN")
        with pytest.raises(errors.OutOfMemory):
            for i in range(100):
                large = "SELECT repeat('x', 4000000 + range) FROM range(1)"
                hog.execute(f"SAVEPOINT s; DECLARE c{i} CURSOR FOR {large}")
        hog.execute("ROLLBACK TO s; CLOSE c0")
        # One is held back at its start. The other is not, runs out of memory, and starts again.
        waiting = [pool.submit(value, ann, hungry), pool.submit(value, other, f"({hungry})")]
        await_query(root, hungry, "queued")
        await_query(root, f"({hungry})", "queued")
        hog.execute("COMMIT")
        assert [each.result(60) for each in waiting] == [1200000, 1200000]
        with pytest.raises(errors.OutOfMemory):
            ann.execute("SELECT len(repeat('x', 200000000 + range)) FROM range(1)")


def test_shutdown(tmp_path):
    with serve(tmp_path, "--shutdown-timeout", 0, stderr=subprocess.DEVNULL) as server:
        idle, busy = server.connect("root"), server.connect("ann")
        with ThreadPoolExecutor() as pool:
            running = pool.submit(busy.execute, ENDLESS_QUERY)
            await_query(idle, ENDLESS_QUERY, "running")
            server.process.terminate()
            assert isinstance(running.exception(60), psycopg.OperationalError)
        assert server.process.wait(60) == 0
        with pytest.raises(psycopg.OperationalError):
            idle.execute("SELECT 1")


def test_a_temporary_table_belongs_to_its_session(ann, root):
    ann.execute("CREATE TEMP TABLE t AS SELECT 2 AS a; CREATE TEMP VIEW mine AS FROM t")
    ann.execute("UPDATE t SET a = 3")
    root.execute("CREATE TEMP TABLE mine AS SELECT 4")
    assert [value(each, "FROM t") for each in (ann, root)] == [3, 1]
    assert [value(each, "FROM mine") for each in (ann, root)] == [3, 4]
    ann.execute("DROP TABLE t")
    assert value(ann, "FROM mine") == 1


def test_discard_all_ends_what_the_session_made(ann):
    ann.execute("CREATE TEMP TABLE t AS SELECT 7 AS a; PREPARE p AS SELECT 1")
    ann.execute("DISCARD ALL")
    assert value(ann, "SELECT min(a) FROM t") == 1
    with pytest.raises(errors.InvalidSqlStatementName):
        ann.execute("EXECUTE p")


@pytest.mark.parametrize(
    "reset", ["RESET ALL", "DISCARD ALL", "RESET TimeZone", "SET TimeZone TO DEFAULT"]
)
def test_a_reset_returns_to_what_the_client_started_with(server, reset):
    with server.connect("ann", options="-c TimeZone=Asia/Tokyo") as connection:
        connection.execute("SET TimeZone = 'Europe/Oslo'")
        connection.execute(reset)
        assert value(connection, "SHOW TimeZone") == "Asia/Tokyo"


def test_a_bad_setting_at_the_start_is_fatal(server):
    with pytest.raises(psycopg.OperationalError, match=r"FATAL: .*Nowhere"):
        server.connect("ann", options="-c TimeZone=Nowhere")


def test_stray_copy_data_is_ignored(raw):
    raw.sendall(message(b"d", b"1\n") + message(b"c") + message(b"Q", b"SELECT 1\0"))
    assert [kind for kind, _ in replies(raw)] == ["T", "D", "C"]


def test_tags_are_those_of_postgresql(ann):
    tags = {
        "CREATE TEMP TABLE a AS FROM range(3)": "SELECT 3",
        "CREATE TEMP TABLE b (n INT)": "CREATE TABLE",
        "TRUNCATE a": "TRUNCATE TABLE",
        "CLOSE ALL": "CLOSE CURSOR ALL",
        "PREPARE p AS SELECT 1": "PREPARE",
        "DEALLOCATE ALL": "DEALLOCATE ALL",
    }
    assert {sql: ann.execute(sql).statusmessage for sql in tags} == tags
    with pytest.raises(errors.InvalidSqlStatementName):
        ann.execute("EXECUTE p")
    assert ann.info.parameter_status("session_authorization") == "ann"


def test_a_function_call_fails_without_ending_the_session(raw):
    raw.sendall(message(b"F", bytes(10)))
    assert [kind for kind, _ in replies(raw)] == ["E"]
    raw.sendall(message(b"Q", b"SELECT 1\0"))
    assert [kind for kind, _ in replies(raw)] == ["T", "D", "C"]

"""CSV is read as Python's csv module reads it, with exact types, however it was saved."""

import csv
import datetime as dt
import gzip
import io
import json
import random

import pyarrow as pa
import pytest

import scorp
from support import CPU_LEVELS, assert_same_rows

MANY = 30000  # rows; well past the sample that types are guessed from


@pytest.fixture
def read(con, tmp_path):
    """read(content, options="", select="*") gives a file's rows; read.types are their types."""

    def run(content, options="", select="*", rest=""):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        query = f"SELECT {select} FROM read_csv('{path}'{options and ', '}{options}) {rest}"
        return con.sql(query).fetchall()

    return run


def test_corpus(con, shared):
    folder = shared / "corpus/csv/csv-spectrum"
    paths = sorted(folder.glob("csvs/*.csv"))
    assert paths
    for path in paths:
        expected = json.loads((folder / "json" / f"{path.stem}.json").read_text())
        result = con.sql(f"FROM read_csv('{path}', all_varchar = true)")
        assert pa.table(result).to_pylist() == expected, path.name


def random_text(rng):
    pieces = [
        "a",
        "word",
        ",",
        ";",
        "\t",
        '"',
        '""',
        "\n",
        "\r\n",
        "\r",
        " ",
        "é",
        "日本",
        "x" * 70,
    ]
    return "".join(rng.choices(pieces, k=rng.randrange(1, 6)))


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("level", CPU_LEVELS)
def test_random_text_is_read_as_python_wrote_it(shell, tmp_path, level):
    script, expected = "", []
    for seed in range(40):
        rng = random.Random(seed)
        names = [f"c{i}" for i in range(rng.randrange(2, 9))]
        count = 9000 if seed == 0 else rng.randrange(1, 60)
        rows = [
            ["k" + random_text(rng)] + [random_text(rng) for _ in names[1:]] for _ in range(count)
        ]
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        text = as_csv([names, *rows], delimiter=rng.choice(",;\t|"), quoting=quoting)
        (tmp_path / f"{seed}.csv").write_text(
            text.removesuffix(rng.choice(["", "\r\n"])), newline=""
        )
        script += f"FROM read_csv('{seed}.csv', all_varchar = true);"
        expected += [dict(zip(names, row, strict=True)) for row in rows]
    done = shell("-c", script, "--format", "jsonl", env={"SCORP_CPU": level})
    assert done.stderr == ""
    assert [json.loads(line) for line in done.stdout.split("\n")[:-1]] == expected


@pytest.mark.parametrize("level", CPU_LEVELS)
def test_random_values_are_exact(shell, tmp_path, level):
    rng = random.Random(1)
    rows = []
    for _ in range(3000):
        moment = dt.datetime(1500, 1, 1) + dt.timedelta(seconds=rng.randrange(10**10 * 3))
        moment += dt.timedelta(microseconds=rng.choice([0, 500000, rng.randrange(10**6)]))
        number = rng.choice([-1, 1]) * rng.random() * 10 ** rng.randrange(-3, 14)
        whole = rng.randrange(-(2**63), 2**63) >> rng.randrange(64)
        rows.append([whole, round(number, rng.randrange(18)), moment.date(), moment])
    (tmp_path / "t.csv").write_text(as_csv([["i", "f", "d", "t"], *rows]))
    done = shell("-c", "FROM 't.csv'", "--format", "jsonl", env={"SCORP_CPU": level})
    got = [json.loads(line) for line in done.stdout.splitlines()]
    parsed = [
        [r["i"], r["f"], dt.date.fromisoformat(r["d"]), dt.datetime.fromisoformat(r["t"])]
        for r in got
    ]
    assert parsed == rows


@pytest.mark.parametrize("inner", ["7,x\n", "plain text\n", "\r\n"])
def test_quoted_lines_that_look_like_records_are_not_split(con, tmp_path, inner):
    note = inner * (30000 // len(inner))
    path = tmp_path / "t.csv"
    path.write_text("id,note\n" + "".join(f'{i},"{note}"\n' for i in range(450)), newline="")
    con.sql("SET threads = 3")
    query = f"SELECT count(*), sum(id), min(length(note)) FROM '{path}'"
    assert con.sql(query).fetchall() == [(450, sum(range(450)), len(note))]
    assert con.sql(f"SELECT id FROM '{path}'").fetchall() == [(i,) for i in range(450)]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_no_row_is_lost_or_doubled_between_tablets(read, ending):
    rows = ("1" + ending + "22" + ending + ending) * 1300000
    assert read("n" + ending + rows, select="count(*), sum(n)") == [(3900000, 23 * 1300000)]


@pytest.mark.parametrize(
    ("usual", "last", "wanted"),
    [
        ("2", "0.25", "DOUBLE"),
        ("2", "007", "VARCHAR"),
        ("2", str(2**63), "HUGEINT"),
        ("2", str(2**127), "VARCHAR"),
        ("2", "+4930123", "VARCHAR"),
        ("0.5", str(2**53), "DOUBLE"),
        ("0.5", str(2**53 + 1), "VARCHAR"),
        (str(2**53 + 1), "0.5", "VARCHAR"),
        ("0.5", "12e999", "VARCHAR"),
        ("0.5", "-Infinity", "DOUBLE"),
        ("", "3", "BIGINT"),
        ("true", "FALSE", "BOOLEAN"),
        ("true", "1", "VARCHAR"),
        ("2024-01-31", "2024-02-30", "VARCHAR"),
        ("2024-01-31", "2024-01-31 10:00:00", "TIMESTAMP"),
        ("2024-01-31 10:00:00", "2024-01-31 10:00:00.123456789", "TIMESTAMP_NS"),
        ("2024-01-31 10:00:00", "2024-01-31 10:00:00Z", "VARCHAR"),
        ("01/02/2024", "31/01/2024", "DATE"),
        ("13/01/2024", "01/13/2024", "VARCHAR"),
        ("10:00:00", "23:59:59.5", "TIME"),
    ],
)
def test_the_last_row_has_a_say_in_the_type_even_if_filtered_out(read, usual, last, wanted):
    content = "key,v\n" + f"early,{usual}\n" * MANY + f"late,{last}\n"
    assert read(content, select="typeof(max(v)), count(*)", rest="WHERE key = 'early'") == [
        (wanted, MANY)
    ]


CLEAN = [("Ann", dt.date(2024, 1, 15), 1234.5), ("Bo, Jr", dt.date(2024, 2, 3), -7.25)]
BODY = 'name,day,amount\nAnn,2024-01-15,1234.5\n"Bo, Jr",2024-02-03,-7.25\n'


@pytest.mark.parametrize(
    "content",
    [
        BODY,
        "\ufeff" + BODY.replace("\n", "\r\n"),
        BODY.replace("\n", "\r").rstrip(),
        BODY.replace("\n", "\n\n  \n,,\n"),
        BODY.replace("\n", ",\n"),
        "Sales report\n" + BODY,
        "Sales report,,\n,,\n" + BODY,
        "Exported,2024-05-01\nBy,ann\n\n" + BODY,
        "sep=,\n" + BODY,
        "Who,,\n" + BODY,
        BODY.replace("-7", "\u22127"),
        'day, name, amount\n2024-01-15, Ann, 1234.5\n2024-02-03,"Bo, Jr", -7.25\n',
        'NAME , Day , Amount \nAnn, 2024-01-15, 1234.5\n"Bo, Jr", 2024-02-03, -7.25\n',
        'day, name, amount\n2024-01-15, Ann, 1.2345e3\n2024-02-03, "Bo, Jr", -7.25\n',
        "name;day;amount\nAnn;15.01.2024;1.234,5\nBo, Jr;03.02.2024;-7,25\n",
        "name\tday\tamount\nAnn\t1/15/2024\t1,234.5\nBo, Jr\t2/3/2024\t-7.25\n",
        "name|day|amount\nAnn|15 Jan 2024|1\u00a0234,5\nBo, Jr|February 3, 2024|-7,25\n",
        gzip.compress(BODY[:20].encode()) + gzip.compress(BODY[20:].encode()),
        pa.compress(BODY.encode(), "zstd", asbytes=True),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, content):
    assert read(content, select="name, day, amount") == CLEAN


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("1,2\n3,4\n", "", [(1, 2), (3, 4)]),
        ("1,2\n3,4\n", "header = true", [(3, 4)]),
        ("land,2023,2024\nx,1,2\n", "", [("x", 1, 2)]),
        ("a,b\n", "", []),
        ("", "", []),
        ('a,b\n5" disk,""\n,x\n', "", [('5" disk', ""), (None, "x")]),
        ('a,b\nx,""\n', "allow_quoted_nulls = true", [("x", None)]),
        ('a,b\n"x\\"y\\\\",1\n', "escape = '\\'", [('x"y\\', 1)]),
        ('a,b\n"x,1\n', "quote = ''", [('"x', 1)]),
        ("a,b\nNA,1\n2,-\n", "nullstr = ['NA', '-']", [(None, 1), (2, None)]),
        ("a,b,c\n1\n2,3,4\n", "null_padding = true", [(1, None, None), (2, 3, 4)]),
        ("a,b\n,\n1,2\n", "keep_empty_rows = true", [(None, None), (1, 2)]),
        ("#x,y,z\na,b\n#c\n1,2\n", "comment = '#'", [(1, 2)]),
        ('x,"y\nz\na,b\n1,2\n', "skip = 2", [(1, 2)]),
        ("a,b\n01/02/2024,1\n", "date_order = 'dmy'", [(dt.date(2024, 2, 1), 1)]),
        (
            "a,b\n01/02/2024 6:05 PM,1\n",
            "date_order = 'mdy'",
            [(dt.datetime(2024, 1, 2, 18, 5), 1)],
        ),
        ("a\n1/2/2024\n", "date_order = 'dmy', types = {'a': 'DATE'}", [(dt.date(2024, 2, 1),)]),
        ("a;b\n1.234;1,234\n", "decimal_separator = ','", [(1234, 1.234)]),
        ("a;b\n1.234;1,234\n", "decimal_separator = '.'", [(1.234, 1234)]),
        ("a;b\n1,5;x\n", "decimal_separator = ',', types = {'a': 'FLOAT'}", [(1.5, "x")]),
        ("007,1\n", "columns = {'a': 'INTEGER', 'b': 'VARCHAR'}", [(7, "1")]),
        ('a,b\n"[1, 2]",3\n', "types = {'A': 'INTEGER[]'}", [([1, 2], 3)]),
        ("a,b\nZoë,€\n".encode("cp1252"), "encoding = 'windows-1252'", [("Zoë", "€")]),
        (
            ("a,b\n" + "Zoë,😀\n" * MANY).encode("utf-16"),
            "encoding = 'utf-16'",
            [("Zoë", "😀")] * MANY,
        ),
    ],
    ids=lambda value: "" if len(value) > 80 else None,
)
def test_options(read, content, options, expected):
    assert_same_rows(read(content, options), expected, ordered=True)


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("a,b\n01/02/2024,1\n", "", ["line 2", '"a"', "01/02/2024", "date_order"]),
        ('a,b\n7,1\n"1,234",1\n', "", ["line 3", "1,234", "decimal_separator"]),
        ("a;b\n1.234;1\n", "", ["line 2", "decimal_separator"]),
        (
            "a,b\r\n" + "1,2\r\n" * MANY + "3\r\n",
            "",
            [f"line {MANY + 2}", "1 field", "null_padding"],
        ),
        ("a,b\n1,2\n3,4,5\n6,7\n", "", ["t.csv", "line 3", "3 fields", "3,4,5"]),
        ("amount\n1,5\n2,5\n", "", ["line 2", "delim"]),
        ('a,b\n1,"x\n2,y\n', "", ["line 2", "never closed"]),
        ('a,b\n1,"x\n2,"y"\n', "", ["line 2", "closing quote"]),
        (b"a,b\n1,Zo\xeb\n", "", ["line 2", "Zo\\xEB", "encoding"]),
        ("a,b\n1,2\n".encode("utf-16"), "", ["UTF-8", "encoding"]),
        (b"a,b\n1,\x81\n", "encoding = 'windows-1252'", ["not valid windows-1252", "byte 6"]),
        (gzip.compress(BODY.encode())[:-12], "", ["t.csv"]),
        ("a,b\n1,2.5\n", "types = {'b': 'INTEGER'}", ["line 2", '"b"', "INTEGER"]),
        ("a,b\n1,300\n", "types = {'b': 'TINYINT'}", ["line 2", "TINYINT"]),
        ('a,b\n1,"' + "x" * 600000, "max_line_size = 1000", ["line 2", "max_line_size"]),
        (BODY, "types = {'amuont': 'DOUBLE'}", ['Did you mean "amount"']),
        (BODY, "heder = true", ['Did you mean "header"']),
        (BODY, "delim = '::'", ["one ASCII character"]),
        (BODY, "encoding = 'klingon'", ["unknown encoding"]),
    ],
    ids=lambda value: "" if len(value) > 80 else None,
)
def test_a_refusal_names_cause_and_place(shell, tmp_path, content, options, words):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    done = shell("-c", f"FROM read_csv('t.csv'{options and ', '}{options})")
    assert done.returncode == 1
    assert [word for word in words if word not in done.stderr] == [], done.stderr


def test_an_ambiguous_column_does_not_stop_queries_of_others(read):
    assert read("a,b\n01/02/2024,1\n", select="b") == [(1,)]


def test_files_are_unified_by_name(con, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,x\n")
    (tmp_path / "2.csv").write_text("")
    (tmp_path / "3.csv").write_text("c;A\ntrue;2.5\n")
    assert con.sql(f"FROM '{tmp_path}/*.csv'").fetchall() == [(1.0, "x", None), (2.5, None, True)]


def test_a_changed_file_gets_new_types(read):
    for last, expected in [("0.5", 0.5), ("abc", "abc")]:
        assert read("k,v\n" + "early,0\n" * MANY + f"late,{last}\n", select="max(v)") == [
            (expected,)
        ]


def test_standard_input_can_be_read_again(shell):
    query = "SELECT sum(v) FROM read_csv('/dev/stdin')"
    done = shell("-c", query, "--format", "csv", stdin="k,v\n" + "early,1\n" * MANY + "late,0.5\n")
    assert done.stdout.split()[-1] == f"{MANY}.5"


BAD = b'id,qty\n1,5\n2\n3,many\n4,\xff\n5,"6"x\n6,7\n7,"8\n8,9\n'
READ_BAD = "read_csv('{}', types = {{'qty': 'INTEGER'}}, rejects = 'bad')"


def test_rejects_are_kept_and_counted_in_a_warning(con, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(BAD)
    with pytest.warns(UserWarning, match='5 bad records were set aside in table "bad"'):
        assert con.sql("SELECT id FROM " + READ_BAD.format(path)).fetchall() == [(1,), (6,), (8,)]
    assert con.sql("SELECT line, path, text FROM bad").fetchall() == [
        (3, None, "2"),
        (4, "qty", "3,many"),
        (5, None, "4,\\xFF"),
        (6, None, '5,"6"x'),
        (8, None, '7,"8'),
    ]
    path.write_text("id,qty\n1,2\n")
    assert con.sql("SELECT count(*) FROM " + READ_BAD.format(path)).fetchall() == [(1,)]
    assert con.sql("FROM bad").fetchall() == []


def test_the_shell_counts_rejects_on_standard_error(shell, tmp_path):
    (tmp_path / "t.csv").write_bytes(BAD)
    done = shell("-c", f"COPY (FROM {READ_BAD.format('t.csv')}) TO 'out.csv'")
    assert (done.returncode, done.stdout) == (0, "")
    assert "5 bad records" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "id,qty\n1,5\n6,7\n8,9\n"


def test_rejects_never_replace_a_table_of_the_user(shell, tmp_path):
    (tmp_path / "t.csv").write_bytes(BAD)
    done = shell("-c", f"CREATE TABLE bad AS SELECT 1; FROM {READ_BAD.format('t.csv')}")
    assert done.returncode == 1
    assert "already exists" in done.stderr


def test_rows_that_may_not_be_data_are_named_or_skipped(shell, tmp_path):
    head, rows = "id,name,x,y\r\n", "1,a,2.5,1\r\n2,b,4,1\r\n3,c,1,1\r\n4,d,1,1\r\n"
    for option, text in [
        ("skip_units", f"{head},,kg,m\r\n{rows}"),
        ("skip_total", "Item,,Size,\r\n" + head + rows + "Total:,,8.5,4\r\n"),
    ]:
        (tmp_path / "t.csv").write_bytes(text.encode())
        done = shell("--format", "csv", "-c", "SELECT count(*) AS n FROM 't.csv'")
        assert (done.stdout.split(), option in done.stderr) == (["n", "5"], True)
        sql = "SELECT sum(id) + sum(x) AS n FROM read_csv('t.csv', {} = true)"
        done = shell("--format", "csv", "-c", sql.format(option))
        assert (done.stdout.split(), done.stderr) == (["n", "18.5"], "")
        assert shell("-c", f"FROM read_csv('t.csv', {option} = false)").stderr == ""


def test_the_last_of_many_files_has_its_say(con, tmp_path):
    for number in range(20):
        (tmp_path / f"{number:02}.csv").write_text("a,day\n1,01/02/2024\n")
    (tmp_path / "20.csv").write_text("")
    (tmp_path / "21.csv").write_text("new,a,day\n7,0.5,13/02/2024\n")
    sql = f"SELECT sum(a), sum(new), min(day)::VARCHAR FROM '{tmp_path}/*.csv'"
    assert con.sql(sql).fetchall() == [(20.5, 7, "2024-02-01")]


def test_quoting_every_cell_hides_no_title(con, tmp_path):
    path = tmp_path / "quoted.csv"
    path.write_text('"Stock";"";""\n"";"";""\n"sku";"qty";"bin"\n"tea";"12";"a"\n"jam";"7";"b"\n')
    assert con.sql(f"SELECT sku, qty FROM '{path}'").fetchall() == [("tea", 12), ("jam", 7)]
    path.write_text('"",""\n"",""\n"a",""\n"b","c"\n')
    assert len(con.sql(f"FROM read_csv('{path}', header = false)").fetchall()) == 4


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("rows", [2**20 - 1, 2**20 + 777])
def test_a_long_compressed_file_is_read_whole_or_is_an_error(con, tmp_path, threads, rows):
    """The first count of rows ends the text exactly where a piece that is read ahead does."""
    con.sql(f"SET threads = {threads}")
    path = tmp_path / "long.csv.gz"
    text = "".join(["numbers\n", *(f"{1000000 + n}\n" for n in range(rows))])
    path.write_bytes(gzip.compress(text.encode(), 1))
    numbered = f"SELECT *, row_number() OVER () AS n FROM '{path}'"
    sql = f"SELECT count(*), count_if(numbers = 999999 + n) FROM ({numbered})"
    assert con.sql(sql).fetchall() == [(rows, rows)]
    assert con.sql(f"FROM '{path}' LIMIT 1 OFFSET 700000").fetchall() == [(1700000,)]
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(scorp.Error, match="cut short"):
        con.sql(sql).fetchall()

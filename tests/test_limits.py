"""Past a limit, a quick refusal in little memory; below it, no cost that grows with the square."""

import gzip
import os
import resource
import subprocess

import pyarrow
import pyarrow.parquet as pq
import pytest

from support import BUILD, assert_same_rows, connect_duckdb

GIGABYTE = 10**9


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (GIGABYTE, GIGABYTE))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def run(folder, sql):
    """The shell's exit code and last output, and its seconds of computing, in a gigabyte."""
    (folder / "query.sql").write_text(f"SET threads = 2; {sql}")
    with (folder / "said").open("w") as said:
        shell = subprocess.Popen(
            [BUILD / "scorp", "--format", "jsonl", "-f", "query.sql"],
            cwd=folder,
            stdout=said,
            stderr=said,
            preexec_fn=confine,
        )
    _, status, usage = os.wait4(shell.pid, 0)
    shell.returncode = os.waitstatus_to_exitcode(status)
    return shell.returncode, (folder / "said").read_text(), usage.ru_utime


def many(count, form, separator=", "):
    return separator.join(form.replace("#", str(i)) for i in range(count))


def doubling(levels, form):
    steps = (f"v{i + 1} AS ({form.replace('#', str(i))})" for i in range(levels))
    return f"WITH v0 AS (SELECT 1 AS a), {', '.join(steps)} FROM v{levels}"


TOO_MUCH = {
    "brackets": (f"SELECT {'(' * 100_000}1{')' * 100_000}", "more than 1000 levels deep"),
    "operators": (f"SELECT {many(100_000, '#', ' + ')}", "more than 1000 levels deep"),
    "subqueries": (f"{'FROM (' * 50_000}SELECT 1{')' * 50_000}", "more than 1000 levels deep"),
    "mixed unions": (many(5000, "SELECT # UNION SELECT 1", " UNION ALL "), "levels deep"),
    "unions": (many(60_000, "SELECT 1", " UNION ALL "), "more than 50000 queries"),
    "joins": (
        f"FROM range(2) t(x) WHERE {many(5000, 'EXISTS (FROM range(#) WHERE range = x)', ' AND ')}",
        "more than 1000 joins",
    ),
    "type": (f"SELECT NULL::INT{'[]' * 500}", "more than 200 levels deep"),
    "doubled type": (doubling(60, "SELECT {x: a, y: a} AS a FROM v#"), "1000000 fields"),
    "grouping sets": (
        f"SELECT 1 FROM range(1) GROUP BY CUBE ({many(40, 'range + #')})",
        "grouping sets",
    ),
    "text": ("SELECT repeat('ab', 2000000000)", "longer than 2 GB"),
    "list": ("SELECT range(10000000000)", "elements"),
    "path": (f"FROM '{'a/' * 10_000}x.csv'", "longer than 16384 bytes"),
    "pattern": (f"FROM '{'{a,b}' * 40}.csv'", "too many alternatives"),
    "backtracking": (
        r"SELECT regexp_extract(repeat('a', 50) || '!', '^(a+)+\1$')",
        "too much work",
    ),
    "many starts": (
        r"SELECT regexp_extract(repeat(repeat('a', 18) || '!', 100000) || 'b', '(a+)+\1b')",
        "too much work",
    ),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_at_once(tmp_path, name):
    sql, complaint = TOO_MUCH[name]
    code, said, seconds = run(tmp_path, sql)
    assert (code, complaint in said) == (1, True), said[:200]
    assert seconds < 1


@pytest.mark.parametrize(
    ("name", "start", "filler", "complaint"),
    [
        ("a.csv.gz", b"a,b\n1,", b"x", "max_line_size"),
        ("a.csv.gz", b"", b",", "max_line_size"),
        ("a.json.gz", b'{"a": "', b"x", "memory"),
        ("a.json.gz", b"", b"[", "deep"),
        ("a.yaml.gz", b"a: ", b"x", "longer than 64 MiB"),
    ],
)
def test_a_record_that_expands_without_end_is_refused(tmp_path, name, start, filler, complaint):
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(filler * 2**22) * 1000)
    code, said, seconds = run(tmp_path, f"FROM '{name}'")
    assert (code, complaint in said) == (1, True), said[:200]
    assert seconds < 1


def test_yaml_aliases_cannot_multiply_without_end(tmp_path):
    lines = [f"k{i + 1}: &k{i + 1} [{many(9, f'*k{i}')}]" for i in range(20)]
    (tmp_path / "a.yaml").write_text("\n".join(["k0: &k0 x", *lines]))
    code, said, seconds = run(tmp_path, "FROM 'a.yaml'")
    assert (code, "alias" in said) == (1, True), said[:200]
    assert seconds < 1


def test_a_page_is_not_taken_at_its_word(tmp_path):
    size = 2**27
    table = pyarrow.table({"a": pyarrow.array([bytes(size - 4)])})
    path = tmp_path / "a.parquet"
    plain = {"use_dictionary": False, "write_statistics": False, "compression": "zstd"}
    pq.write_table(table.cast(pyarrow.schema([("a", "binary", False)])), path, **plain)
    page_size, lie = b"\x15\x80\x80\x80\x80\x01", b"\x15\x80\x80\x80\x80\x0f"
    assert page_size in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(page_size, lie, 1))
    code, said, seconds = run(tmp_path, "FROM 'a.parquet'")
    assert (code, "a.parquet" in said) == (1, True), said[:200]
    assert seconds < 1


WIDE = f"(SELECT {many(20_000, 'range + # AS c#')} FROM range(2))"
OBJECTS = """(SELECT json_group_object('k' || range, range) AS old,
    json_group_object('k' || 2 * range, CASE WHEN range % 2 = 0 THEN 0 END) AS patch,
    json_group_object('k' || range // 2, range // 2) AS part FROM range(200000))"""
LARGE = {
    "patch": (f"SELECT len(json_keys(json_merge_patch(old, patch))) AS n FROM {OBJECTS}", 200_000),
    "contains": (
        f"SELECT json_contains(old, part) > json_contains(old, patch) AS n FROM {OBJECTS}",
        "true",
    ),
    "IN": (f"SELECT count(*) AS n FROM range(9) WHERE range IN ({many(100_000, '#5')})", 1),
    "VALUES": (f"SELECT count(*) AS n FROM (VALUES {many(50_000, '(#, #.5)')})", 50_000),
    "CASE": (
        f"SELECT sum(CASE range {many(20_000, 'WHEN # THEN 2', ' ')} END) n FROM range(9)",
        18,
    ),
    "columns": (
        f"SELECT C19999 AS n FROM (SELECT {many(20_000, 'c#')} FROM {WIDE}) LIMIT 1",
        19_999,
    ),
    "BY NAME": (f"SELECT sum(c7) AS n FROM (FROM {WIDE} UNION ALL BY NAME FROM {WIDE})", 30),
    "fields": (f"SELECT {{{many(40_000, 'k#: #')}}}.k39999 AS n", 39_999),
    "UNION ALL": (f"SELECT count(*) AS n FROM ({many(10_000, 'SELECT 1', ' UNION ALL ')})", 10_000),
    "UNION": (f"SELECT count(*) AS n FROM ({many(10_000, 'SELECT # % 77', ' UNION ')})", 77),
    "subqueries": (f"SELECT list_sum([{many(5000, '(SELECT #)')}]) AS n", sum(range(5000))),
}


@pytest.mark.parametrize("name", LARGE)
def test_a_large_statement_is_quick(tmp_path, name):
    sql, answer = LARGE[name]
    code, said, seconds = run(tmp_path, sql)
    assert (code, said) == (0, f'{{"n":{answer}}}\n')
    assert seconds < 1


@pytest.mark.parametrize(("name", "width"), [("a.csv", 20_000), ("a.jsonl", 5000)])
def test_a_wide_file_is_quick(tmp_path, name, width):
    record = "{" + many(width, '"c#":#', ",") + "}\n"
    csv = many(width, "c#", ",") + "\n" + many(width, "#", ",") + "\n"
    (tmp_path / name).write_text(csv if name == "a.csv" else record)
    code, said, seconds = run(tmp_path, f"FROM '{name}'")
    assert (code, said) == (0, record)
    assert seconds < 1


def test_a_match_is_found_past_starts_that_take_much_work(con):
    text = "repeat('é', 200000) || repeat('a', 14) || '!aab'"
    assert con.sql(rf"SELECT regexp_extract({text}, '(a+)+\1b')").fetchall() == [("aab",)]


SINGLES = many(21, "(SELECT max(y + #) FROM range(3) u(y) WHERE y > # % 4)")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT {SINGLES}, (SELECT count(*) FROM range(9) v(z) WHERE z < x), {SINGLES}"
        " FROM range(3) t(x)",
        f"SELECT (SELECT [{SINGLES}, x] FROM range(5) v(z) WHERE z = x) FROM range(4, 6) t(x)",
        f"SELECT x, [{SINGLES}] FROM range(30) t(x) LEFT JOIN range(2) w(k) ON k IN ({SINGLES})",
        "SELECT 1 UNION SELECT 1 UNION SELECT 2 UNION ALL SELECT 2 UNION ALL SELECT 1",
        "SELECT 1 UNION ALL SELECT 1 UNION SELECT 2.5 UNION SELECT 1 UNION SELECT 3",
        "(SELECT 1 UNION SELECT 1 UNION SELECT 2 ORDER BY 1 LIMIT 2) UNION SELECT 3 UNION SELECT 4",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT 1 UNION SELECT 2"
        " UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r",
    ],
)
def test_long_rows_of_subqueries_and_unions_keep_their_meaning(con, sql):
    assert_same_rows(con.sql(sql).fetchall(), connect_duckdb().sql(sql).fetchall())

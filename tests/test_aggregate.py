"""GROUP BY and the aggregates, on seeded data, against DuckDB."""

import datetime
import decimal
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import CPU_LEVELS, assert_same_rows

SMALL_ROWS = 20_000
LARGE_ROWS = 600_000
KEYS = [
    "flag", "i8", "u8", "i16", "i32", "i64", "u64", "f32", "f64", "cents", "wide", "day", "ts",
    "word", "long_word", "bytes", "pair", "numbers", "late_null", "run", "id // 9",
    "i8, flag", "word, i16", "i64, f64", "long_word, word, day", "pair, numbers, u8", "run, word",
]  # fmt: skip
NUMBERS = ["i8", "u8", "i16", "i32", "i64", "u64", "i64::HUGEINT", "cents", "wide", "smooth"]
ANY_TYPES = [*NUMBERS, "flag", "f32", "f64", "day", "ts", "word", "long_word", "pair", "numbers"]


def small_table() -> pa.Table:
    rng = np.random.default_rng(1)
    n = SMALL_ROWS

    def draw(choices: list[Any], kind: pa.DataType) -> pa.Array:
        return pa.array([*choices, None], kind).take(rng.integers(0, len(choices) + 1, n))

    floats = [0.0, -0.0, 1.5, -2.25, float("nan"), -float("nan"), float("inf"), -float("inf")]
    cents = [decimal.Decimal(int(c)).scaleb(-2) for c in rng.integers(-99_999, 99_999, 300)]
    words = ["", "a", "a\0", "é", *("w" * size for size in range(13, 19))]
    days = [datetime.date(2026, 1, 1) + datetime.timedelta(d) for d in range(40)]
    pair = pa.struct({"a": pa.int32(), "b": pa.string()})
    return pa.table(
        {
            "id": np.arange(n),
            "g": np.minimum(rng.geometric(0.2, n), 30),
            "many": rng.integers(0, 6_000, n),
            "run": np.arange(n) // 7_000 * 10**12,
            "late_null": pa.array(np.arange(n) % 50 * 10**15, mask=np.arange(n) > n - 100),
            "flag": draw([True, False], pa.bool_()),
            "i8": draw([-128, -1, 0, 127], pa.int8()),
            "u8": draw([0, 127, 128, 255], pa.uint8()),
            "i16": draw(list(range(-300, 300)), pa.int16()),
            "i32": draw([-(2**31), 2**31 - 1, *range(50)], pa.int32()),
            "i64": draw([-(2**63), 2**63 - 1, 2**40, *range(50)], pa.int64()),
            "u64": draw([0, 2**63, 2**64 - 1, 7], pa.uint64()),
            "f32": draw(floats, pa.float32()),
            "f64": draw(floats, pa.float64()),
            "smooth": draw(list(rng.normal(1_000, 3, 5_000)), pa.float64()),
            "cents": draw(cents, pa.decimal128(9, 2)),
            "wide": draw([c * 10**18 for c in cents], pa.decimal128(30, 2)),
            "day": draw(days, pa.date32()),
            "ts": draw((rng.integers(0, 10**9, 200) * 10**6).tolist(), pa.timestamp("us")),
            "word": draw(words, pa.string()),
            "long_word": draw([f"https://example.com/{i}" for i in range(700)], pa.string()),
            "bytes": draw([b"", b"\0", b"\xff" * 15, b"\xff" * 16], pa.binary()),
            "pair": draw([{"a": a, "b": b} for a in (1, None) for b in ("", "x", None)], pair),
            "numbers": draw([[], [None], [1], [1, 2], [2, 1], [3] * 11], pa.list_(pa.int64())),
        }
    )


def large_table() -> pa.Table:
    rng = np.random.default_rng(2)
    n = LARGE_ROWS
    spread = rng.integers(0, n // 2, n) * 0x9E3779B1
    skewed = np.exp(rng.random(n) * np.log(n)).astype(np.int64)
    return pa.table(
        {
            "id": np.arange(n),
            "spread": spread,
            "medium": rng.integers(0, 30_000, n) * 1_000_003,
            "sorted": np.arange(n) // 3,
            "nullable": pa.array(spread, mask=(np.arange(n) > n // 2) & (rng.random(n) < 0.1)),
            "skewed": pc.cast(pa.array(skewed), pa.string()),
            "url": pc.binary_join_element_wise(
                "https://example.com/", pa.array(spread).cast("string"), ""
            ),
            "few": rng.integers(0, 9, n),
            "v": pa.array(rng.integers(-1_000, 1_000, n), mask=rng.random(n) < 0.05),
        }
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("aggregate")
    paths = {name: folder / f"{name}.parquet" for name in ("coded", "plain", "large")}
    small = small_table()
    pq.write_table(small, paths["coded"], row_group_size=6_000)
    pq.write_table(small, paths["plain"], row_group_size=6_000, use_dictionary=False)
    pq.write_table(large_table(), paths["large"], row_group_size=100_000)
    return paths


@pytest.fixture(params=[("coded", 2), ("plain", 1)], ids=lambda param: param[0])
def small(request: pytest.FixtureRequest, files: dict[str, Path], con: Any) -> str:
    name, threads = request.param
    con.sql(f"SET threads = {threads}")
    return f"'{files[name]}'"


def test_keys_of_every_type(small: str, same_as_duckdb: Any) -> None:
    for keys in KEYS:
        groups = f"SELECT {keys}, count(*), sum(id) FROM {small} GROUP BY {keys}"
        same_as_duckdb(f"{groups} ORDER BY min(id) LIMIT 400", ordered=True)
        same_as_duckdb(f"SELECT count(*) FROM (SELECT DISTINCT {keys} FROM {small})")


def check_measures(same_as_duckdb: Any, table: str, measures: list[str]) -> None:
    """With no groups, a few large ones, many small ones, runs of one, and no rows."""
    select = ", ".join(measures)
    same_as_duckdb(f"SELECT {select} FROM {table}")
    same_as_duckdb(f"SELECT {select} FROM {table} WHERE id < 0")
    for key in ("g", "run"):
        same_as_duckdb(f"SELECT {key}, {select} FROM {table} GROUP BY 1 ORDER BY 1", ordered=True)
    same_as_duckdb(
        f"SELECT many, {select} FROM {table} GROUP BY 1 ORDER BY 1 LIMIT 150", ordered=True
    )


@pytest.mark.parametrize(
    "call", ["sum({})", "avg({})", "sum(DISTINCT {})", "sum({}) FILTER (WHERE flag)"]
)
def test_sums(small: str, same_as_duckdb: Any, call: str) -> None:
    check_measures(same_as_duckdb, small, [call.format(column) for column in NUMBERS])


@pytest.mark.parametrize(
    "call",
    [
        "count({})",
        "count(DISTINCT {})",
        "min({})",
        "max({})",
        "first({})",
        "last({})",
        "any_value({})",
        "first({} ORDER BY g DESC, id DESC)",
        "arg_max({}, -id)",
        "quantile_disc({}, 0.3)",
    ],
)
def test_aggregates_of_any_type(small: str, same_as_duckdb: Any, call: str) -> None:
    check_measures(same_as_duckdb, small, [call.format(column) for column in ANY_TYPES])


@pytest.mark.parametrize(
    "measures",
    [
        "bool_and(flag); bool_or(flag); count_if(flag); bit_and(i16); bit_or(u8); bit_xor(i64)",
        "list(word); list(pair ORDER BY id DESC); string_agg(long_word, '|'); string_agg(i16)",
        "list(DISTINCT i8 ORDER BY i8); string_agg(word ORDER BY word DESC) FILTER (WHERE flag)",
        "median(i16); median(smooth); median(day); median(word); quantile_cont(smooth, [0, 0.9])",
        "var_samp(smooth); stddev_pop(i16); covar_pop(smooth, id); regr_slope(smooth, id)",
        "skewness(smooth); kurtosis(i16); corr(smooth, i16); product(smooth / 1000); bit_or(u64)",
        "max(i16, 3); min(word, 2); max(f64, 4); arg_min(word, id, 3); arg_max(f32, -id, 2)",
        "arg_min_null(i8, id); last(i8 ORDER BY word NULLS FIRST, id); first(id ORDER BY f64, id)",
        "histogram(word); histogram(i8); count(DISTINCT word) FILTER (WHERE flag); count(*)",
    ],
)
def test_other_aggregates(small: str, same_as_duckdb: Any, measures: str) -> None:
    check_measures(same_as_duckdb, small, measures.split("; "))


@pytest.mark.parametrize(
    "call", ["count({})", "sum({})", "avg({})", "max({})", "count(DISTINCT {})", "median({})"]
)
def test_elements(small: str, same_as_duckdb: Any, call: str) -> None:
    table = f"(SELECT id, g, list_concat(numbers, [i16, many]) AS x FROM {small} WHERE id < 7000)"
    rows = f"(SELECT id, g, unnest(x) AS x FROM {table})"
    same_as_duckdb(
        f"SELECT g, {call.format('x[*]')} FROM {table} GROUP BY g",
        f"SELECT g, {call.format('x')} FROM {rows} GROUP BY g",
    )
    same_as_duckdb(
        f"SELECT id, {call.format('x')} WITHIN RECORD FROM {table}",
        f"SELECT id, {call.format('x')} FROM {rows} GROUP BY id",
    )


def digest(table: Path, keys: str, measure: str = "sum(v)") -> str:
    """A few numbers that depend on every group, with its keys."""
    return f"""SELECT count(*), sum(n * n), sum(m * n), sum(length(k) * m), min(k), max(k)
        FROM (SELECT ({keys.split(", ")[0]})::VARCHAR AS k, count(*) AS n, {measure} AS m
              FROM '{table}' GROUP BY {keys})"""


LARGE_CASES = [
    *((keys, "sum(v)") for keys in ("spread", "medium", "sorted", "nullable", "skewed", "url")),
    ("url, few", "max(v)"),
    ("[few,spread]", "min(v)"),
    ("spread", "first(v)"),
    ("spread", "list(v)[2]"),
    ("spread", "length(max(url))"),
    ("few", "count(DISTINCT spread)"),
    ("skewed", "count(DISTINCT v) + count(DISTINCT few)"),
]


@pytest.mark.parametrize(("threads", "memory"), [(1, "1GB"), (2, "32MB")])
def test_many_groups(
    files: dict[str, Path], con: Any, same_as_duckdb: Any, threads: int, memory: str
) -> None:
    con.sql(f"SET threads = {threads}")
    con.sql(f"SET memory_limit = '{memory}'")
    for keys, measure in LARGE_CASES[:: 3 if memory == "1GB" else 1]:
        same_as_duckdb(digest(files["large"], keys, measure))


def test_first_groups_by_key_are_whole(files: dict[str, Path], same_as_duckdb: Any) -> None:
    table = f"'{files['large']}'"
    for key in ("medium", "nullable", "skewed", "spread % 1000", "few", "[few, v]"):
        groups = f"SELECT {key} AS k, few, count(*), count(DISTINCT v) FROM {table} GROUP BY 1, 2"
        for order in ("k, few LIMIT 20", "k DESC NULLS FIRST, few LIMIT 5 OFFSET 30"):
            same_as_duckdb(f"{groups} ORDER BY {order}", ordered=True)


def test_groups_past_a_limit_cause_no_error(files: dict[str, Path], same_as_duckdb: Any) -> None:
    same_as_duckdb(
        f"""SELECT v, ln(count(*) - 300) AS l FROM '{files["large"]}' GROUP BY v
            ORDER BY v, l LIMIT 3""",
        ordered=True,
    )


def test_any_groups_under_a_limit_are_whole(files: dict[str, Path], con: Any, duck: Any) -> None:
    groups = f"FROM (SELECT skewed, few, sum(id) AS s FROM '{files['large']}' GROUP BY 1, 2)"
    rows = con.sql(f"{groups} LIMIT 25").fetchall()
    assert len(set(rows)) == 25
    assert set(rows) <= set(duck.execute(groups).fetchall())
    assert len(con.sql(f"SELECT s {groups} LIMIT 25").fetchall()) == 25


def test_keys_that_other_keys_settle(small: str, same_as_duckdb: Any) -> None:
    for keys in ("i16, i16 + 1, 7 + 1", "word, i8, word || i8", "f64, f64::VARCHAR LIKE '-0%'"):
        same_as_duckdb(f"SELECT count(*), sum(id) FROM {small} GROUP BY {keys}")
    same_as_duckdb(f"SELECT word, length(word), 'a', count(*) FROM {small} GROUP BY 1, 2, 3")
    same_as_duckdb(f"SELECT 'a', count(*) FROM {small} WHERE id < 0 GROUP BY 1")


@pytest.fixture(scope="module")
def repeating(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Columns that have few values, and so a dictionary, in some of their row groups."""
    rng, n = np.random.default_rng(3), 2 * LARGE_ROWS
    ids = np.arange(n)
    when = {"always": True, "early": ids < 150_000, "late": ids > 50_000}
    columns = {"few": rng.integers(0, 9, n)}
    for name, repeats in (when | {"by_turns": ids // 100_000 % 2 == 0}).items():
        values = np.where(repeats, rng.integers(-99, 99, n), rng.integers(-(10**9), 10**9, n))
        columns[name] = pa.array(values, mask=rng.random(n) < 0.05)
    path = tmp_path_factory.mktemp("aggregate") / "repeating.parquet"
    pq.write_table(pa.table(columns), path, 100_000, dictionary_pagesize_limit=100_000)
    return path


@pytest.mark.parametrize(("threads", "memory"), [(1, "1GB"), (6, "1GB"), (2, "48MB")])
def test_quantiles_of_values_that_repeat(
    repeating: Path, con: Any, same_as_duckdb: Any, threads: int, memory: str
) -> None:
    con.sql(f"SET threads = {threads}; SET memory_limit = '{memory}'")
    for value in ("always", "early", "late", "by_turns"):
        measures = (
            f"median({value}), quantile_disc({value}, [0, 0.001, 0.3, 1]) FILTER (WHERE few > 0)"
        )
        for keys in ("()", "few"):
            same_as_duckdb(f"SELECT {measures} FROM '{repeating}' GROUP BY {keys}")
    same_as_duckdb(f"SELECT few, histogram(always) FROM '{repeating}' GROUP BY few")


@pytest.mark.parametrize("threads", [1, 3])
def test_lists_keep_the_order_of_the_input(files: dict[str, Path], con: Any, threads: int) -> None:
    """The keys take rows through a lane's table, past it, and into runs and out again."""
    con.sql(f"SET threads = {threads}")
    by_turns = "CASE WHEN id // 20000 % 2 = 1 THEN id % 20000 // 500 ELSE v END"
    for key in ("0", "few", "spread", "sorted", "skewed", by_turns, "greatest(id - 50000, 0) // 9"):
        lists = (
            f"SELECT list(id) AS l FROM (SELECT id, {key} AS k FROM '{files['large']}') GROUP BY k"
        )
        sql = f"SELECT sum(len(l)), count_if(l <> list_sort(l)) FROM ({lists})"
        assert con.sql(sql).fetchall() == [(LARGE_ROWS, 0)], key


@pytest.mark.parametrize("threads", [1, 3])
def test_collected_rows_that_outgrow_the_cache_keep_their_order(con: Any, threads: int) -> None:
    con.sql(f"SET threads = {threads}")
    groups = """SELECT range % 100 AS k, list(range) AS l, median(range) AS middle
        FROM range(2000000) GROUP BY k"""
    sql = f"SELECT count_if(l = range(k, 2000000, 100) AND middle = k + 999950) FROM ({groups})"
    assert con.sql(sql).fetchall() == [(100,)]


def test_one_quantile_of_text(files: dict[str, Path], same_as_duckdb: Any) -> None:
    calls = [f"quantile_disc({c}, {q})" for c in ("url", "skewed") for q in (0, 0.4, 1)]
    same_as_duckdb(f"SELECT {', '.join(calls)} FROM '{files['large']}' WHERE id < 100000")


def test_sums_that_differ_by_a_constant(small: str, same_as_duckdb: Any) -> None:
    sums = ["sum(i16 + 1)", "sum(i16 - 7)", "sum(i16 + 300)", "sum(i16 + 2) FILTER (WHERE flag)"]
    check_measures(same_as_duckdb, small, [*sums, "sum(DISTINCT i16 + 1)", "max(i16 + 1)"])


def test_spills_only_when_memory_is_short(files: dict[str, Path], con: Any) -> None:
    explain = f"EXPLAIN ANALYZE {digest(files['large'], 'url')}"
    assert "spilled" not in str(con.sql(explain).fetchall())
    con.sql("SET memory_limit = '32MB'")
    assert "spilled" in str(con.sql(explain).fetchall())


@pytest.mark.parametrize("level", CPU_LEVELS)
def test_cpu_levels(files: dict[str, Path], shell: Any, duck: Any, level: str) -> None:
    queries = [
        digest(files["large"], "spread, few"),
        f"""SELECT word, i8, count(i16), sum(i16), avg(smooth), min(i16), max(smooth), median(many)
            FROM '{files["coded"]}' GROUP BY 1, 2""",
        f"""SELECT list_sum(numbers), list_min(numbers), list_max(numbers), count(*)
            FROM '{files["plain"]}' GROUP BY 1, 2, 3""",
    ]
    for sql in queries:
        done = shell("--format", "jsonl", "-c", sql, env={"SCORP_CPU": level})
        assert done.returncode == 0, done.stderr
        rows = [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]
        assert_same_rows(rows, duck.execute(sql).fetchall(), context=sql)


def test_approximate_answers_keep_their_bounds(files: dict[str, Path], con: Any, duck: Any) -> None:
    table = f"'{files['large']}'"
    for column in ("spread", "medium", "skewed", "v", "few"):
        [(estimate,)] = con.sql(f"SELECT approx_count_distinct({column}) FROM {table}").fetchall()
        [(exact,)] = duck.execute(f"SELECT count(DISTINCT {column}) FROM {table}").fetchall()
        assert abs(estimate - exact) <= 0.05 * exact

    fractions = [0, 0.01, 0.25, 0.5, 0.99, 1]
    for column in ("id", "spread"):
        [(estimates,)] = con.sql(
            f"SELECT approx_quantile({column}, {fractions}) FROM {table}"
        ).fetchall()
        for fraction, estimate in zip(fractions, estimates, strict=True):
            sql = f"SELECT avg(({column} <= {estimate})::INTEGER) FROM {table}"
            assert abs(duck.execute(sql).fetchall()[0][0] - fraction) < 0.005

    [(top, mode)] = con.sql(f"SELECT approx_top_k(skewed, 4), mode(skewed) FROM {table}").fetchall()
    assert (top, mode) == (["1", "2", "3", "4"], "1")

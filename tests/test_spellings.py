"""Less common spellings of literals, calls and dates, against DuckDB."""

import pytest

MOMENTS = """(SELECT TIMESTAMP '1899-12-31 23:59:58.5' + INTERVAL 9137 HOUR * range AS t
    FROM range(300) UNION ALL SELECT TIMESTAMP '-infinity')"""
PARTS = """millennium century decade year quarter month week day hour minute second millisecond
    microsecond dow isodow doy isoyear yearweek era"""
PRINTED = "a A b B c d f g G h H I j m M n p S u U V w W x X y Y -d -H -I -j -m -M -S -y %"
PARSED = [
    "%a %d %b %Y %I:%M:%S %p",
    "%A %B %-d %y %H.%M",
    "%Y %j",
    "%G-W%V-%u",
    "%Y %U %w",
    "%Y %W %w",
    "%Y%m%d%H%M%S.%f",
    "%x %X.%g",
    "%c %%",
]


@pytest.mark.parametrize(
    "items",
    [
        "1 /* a /* nested */ comment */ + -- and one more\n 2",
        r"E'\x41\101\n\t\\\''",
        "1_000, 1.5e3, .5, $tag$ it's $tag$",
        "percentile_cont(0.25) WITHIN GROUP (ORDER BY range) FROM range(10)",
        "percentile_disc(0.25) WITHIN GROUP (ORDER BY range DESC) FROM range(10)",
        "mode() WITHIN GROUP (ORDER BY range // 7) FROM range(10)",
    ],
)
def test_syntax(same_as_duckdb, items):
    same_as_duckdb(f"SELECT {items}")


def test_numbers_in_other_bases_and_escaped_characters(con):
    sql = r"SELECT 0xff, 0b1_01, E'\u00e9\U0001F600\ud83d\ude00'"
    assert con.sql(sql).fetchall() == [(255, 5, "é😀😀")]


@pytest.mark.parametrize("part", PARTS.split())
def test_parts_of_timestamps(same_as_duckdb, part):
    same_as_duckdb(f"SELECT date_part('{part}', t) FROM {MOMENTS}")


@pytest.mark.parametrize("field", PRINTED.split())
def test_printing_timestamps(same_as_duckdb, field):
    same_as_duckdb(f"SELECT strftime(t, '%{field}') FROM {MOMENTS}")


@pytest.mark.parametrize("layout", PARSED)
def test_parsing_timestamps(same_as_duckdb, layout):
    texts = f"(SELECT strftime(t, '{layout}') AS s FROM {MOMENTS} WHERE isfinite(t))"
    same_as_duckdb(f"SELECT s, try_strptime(s, '{layout}') FROM {texts}")

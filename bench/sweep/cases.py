"""The sweep's queries. Each row of the function registry gives at least one."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.engines import ENGINES
from bench.sweep.table import COPIES, FLAT, copy_name

LISTED = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
FORMS = LISTED["forms"]
# For each kind of parameter: the alternatives that are tried, as a first and a later argument.
ARGUMENTS = {
    "ANY": [("i", "j"), ("s", "url")],
    "number": [("i", "j"), ("y", "x"), ("price", "price")],
    "integer": [("i", "j")],
    "BIGINT": [("i", "3")],
    "DOUBLE": [("x", "y")],
    "BOOLEAN": [("flag", "flag")],
    "VARCHAR": [("s", "'a'")],
    "timestamp": [("ts", "tick")],
    "INTERVAL": [("to_seconds(j)", "INTERVAL 1 DAY")],
    "LIST": [("l", "m")],
    "MAP": [("mp", "mp")],
    "STRUCT": [("st", "st")],
}
WINDOW = "PARTITION BY n ORDER BY y"


@dataclass
class Case:
    kind: str
    name: str
    sql: str
    spellings: dict[str, str] = field(default_factory=dict)  # by engine, in place of `sql`

    def is_checked(self, is_small: bool) -> bool:
        """Only a larger table shows that a peer estimates a median, or ignores TABLESAMPLE."""
        if "TABLESAMPLE" in self.sql:
            return not is_small
        is_settled = not re.search(FORMS["unchecked"], self.sql) and "{out}" not in self.sql
        return is_settled and (is_small or self.kind == "aggregates")


def derived_calls(name: str, signature: str) -> list[str]:
    kinds = [kind for kind in signature[1:].split(")")[0].split(", ") if kind not in ("", "...")]
    calls = []
    for choice in range(len(ARGUMENTS[kinds[0]]) if kinds else 1):
        pairs = [ARGUMENTS[kind][choice % len(ARGUMENTS[kind])] for kind in kinds]
        arguments = [pair[place > 0] for place, pair in enumerate(pairs)]
        is_operator = not name[0].isalpha()
        calls.append(
            f" {name} ".join(arguments) if is_operator else f"{name}({', '.join(arguments)})"
        )
    return calls


def function_cases(function: dict[str, Any]) -> Iterator[Case]:
    name, topic = function["name"], function["topic"]
    listed = LISTED["calls"].get(topic, {}).get(name)
    for call in listed or derived_calls(name, function["signature"]):
        if topic == "Windows":
            yield Case("windows", call, f"SELECT id, {call} OVER ({WINDOW}) AS r FROM t")
        elif " FROM (VALUES" not in function["example"]:
            yield Case(topic.lower(), call, f"SELECT {call} AS r FROM t")
        else:
            yield Case("aggregates", call, f"SELECT {call} AS r FROM t")
            if name != "top":  # which groups by itself
                yield Case("aggregates", f"{call} by n", f"SELECT {call} AS r FROM t GROUP BY n")


def writer_case(file: str, options: dict[str, str]) -> Case:
    query, path = f"SELECT {FLAT} FROM t", f"'{{out}}/{file}'"
    templates = {
        "polars": f"t.select({FLAT.split(', ')}).{{}}",
        "datafusion": f"COPY ({query}) TO {path} {{}}",
        "chdb": f"INSERT INTO FUNCTION file({path}, {{}} {query}",
    }
    spellings = {
        engine: template.replace("{}", options[engine].replace("PATH", path))
        for engine, template in templates.items()
        if engine in options
    }
    return Case("writers", file, f"COPY ({query}) TO {path} ({options['sql']})", spellings)


def all_cases(rows: int) -> Iterator[Case]:
    """A writer's SQL has {out} for a folder."""
    functions = ENGINES["scorp"]({}, 1)("FROM scorp_functions()")
    assert functions is not None
    for function in functions.to_pylist():
        yield from function_cases(function)
    for column, target in FORMS["casts"]:
        yield Case("casts", f"{column}::{target}", f"SELECT CAST({column} AS {target}) AS r FROM t")
    for frame in FORMS["frames"]:
        for call in (f"{name}(i) OVER ({frame})" for name in ("sum", "max", "median")):
            yield Case("windows", call, f"SELECT id, {call} AS r FROM t")
    for join in FORMS["joins"]:
        tenth = f"WITH b AS (SELECT * FROM t WHERE id < {rows // 10})"
        yield Case("joins", join, f"{tenth} SELECT count(*), sum(a.x), max(b.s) FROM t AS a {join}")
    for name, sql in LISTED["operators"].items():
        yield Case("operators", name, sql)
    extremes = ", ".join(f"count({c}), max({c}) AS max_{c}" for c in ("i", "n", "x", "w", "s", "d"))
    for file in COPIES:
        yield Case("readers", file, f"SELECT {extremes} FROM {copy_name(file)} WHERE price > 1")
    for file, options in LISTED["writers"].items():
        yield writer_case(file, options)

"""Runs the tests that are not Python: the files of tests/sql, and the programs of tests/unit."""

import os
import subprocess
from pathlib import Path

import pytest

from support import BUILD, CPU_LEVELS, ROOT

SQL = ROOT / "tests" / "sql"
FINDINGS = ROOT / "tests" / "fuzz" / "findings"
EXIT_SKIPPED = 77
# With SCORP_ALL_FAULTS=1, every call is made to fail in turn.
FAULT_STEPS = {"memory": 97, "io": 7, "cancel": 211}
QUICK_AREAS = ("copy", "describe", "json")  # where each allocation always is


def assert_passes(command: list[Path | str], cpu: str, **variables: str) -> None:
    environment = os.environ | {"SCORP_CPU": cpu} | variables
    done = subprocess.run(
        command, capture_output=True, cwd=ROOT, env=environment, timeout=300, check=False
    )
    if done.returncode == EXIT_SKIPPED:
        pytest.skip("../shared is missing")
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace")
        pytest.fail(f"exit code {done.returncode}\n{output}", pytrace=False)


@pytest.mark.parametrize("cpu", CPU_LEVELS)
@pytest.mark.parametrize("path", sorted(SQL.rglob("*.test")), ids=lambda p: str(p.relative_to(SQL)))
def test_sql_file(path: Path, cpu: str) -> None:
    assert_passes([BUILD / "sql_test", path], cpu)


@pytest.mark.parametrize("cpu", CPU_LEVELS)
@pytest.mark.parametrize("name", sorted(p.stem for p in ROOT.glob("tests/unit/*_test.c")))
def test_unit_program(name: str, cpu: str) -> None:
    assert_passes([BUILD / "unit" / name], cpu)


@pytest.mark.parametrize("kind", FAULT_STEPS)
@pytest.mark.parametrize("area", sorted(p.name for p in SQL.iterdir()))
def test_a_fault_is_reported_or_harmless(area: str, kind: str) -> None:
    is_thorough = os.environ.get("SCORP_ALL_FAULTS") or (kind == "memory" and area in QUICK_AREAS)
    step = 1 if is_thorough else FAULT_STEPS[kind]
    files = sorted((SQL / area).glob("*.test"))
    assert_passes([BUILD / "sql_test", "--faults", kind, str(step), *files], CPU_LEVELS[-1])


@pytest.mark.parametrize("target", sorted(p.name for p in FINDINGS.glob("*")))
def test_what_fuzzing_has_found(target: str) -> None:
    inputs = sorted((FINDINGS / target).iterdir())
    assert_passes([BUILD / "fuzz", *inputs], CPU_LEVELS[-1], SCORP_FUZZ_TARGET=target)

"""Spill files: who sees them, what happens when they cannot grow, and work far past the limit."""

import os
import resource
import signal
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from support import BUILD

SPILLING = {
    "sort": "SELECT max(h) FROM (SELECT hash(range) AS h FROM range({}) ORDER BY h)",
    "window": "SELECT max(h) FROM (SELECT lag(range) OVER (ORDER BY -range) AS h FROM range({}))",
    "group": "SELECT max(n) FROM (SELECT count(*) AS n FROM range({}) GROUP BY hash(range))",
    "distinct": "SELECT count(*) FROM (SELECT DISTINCT hash(range) FROM range({}))",
}


def command(folder, query, rows):
    settings = f"SET threads = 2; SET memory_limit = '16MB'; SET temp_directory = '{folder}';"
    return [BUILD / "scorp", "-c", settings + SPILLING[query].format(rows)]


def open_files(pid, folder):
    for link in Path(f"/proc/{pid}/fd").iterdir():
        if os.path.realpath(link).startswith(str(folder)):
            yield link


def test_spill_files_are_private_and_vanish_after_a_kill(tmp_path):
    with subprocess.Popen(command(tmp_path, "sort", 200_000_000)) as process:
        try:
            while not (files := list(open_files(process.pid, tmp_path))):
                assert process.poll() is None
                time.sleep(0.005)
            status = files[0].stat()
        finally:
            process.kill()
    assert (stat.S_IMODE(status.st_mode), status.st_nlink) == (0o600, 0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("query", SPILLING)
def test_a_file_that_cannot_grow_is_a_clear_error(tmp_path, query):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = subprocess.run(
        command(tmp_path, query, 5_000_000),
        preexec_fn=limit_file_size,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert f'cannot write a temporary file in "{tmp_path}"' in done.stderr
    assert "temp_directory" in done.stderr


def test_spilling_needs_a_folder(tmp_path):
    arguments = command(tmp_path / "missing", "sort", 5_000_000)
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert f'cannot create a temporary file in "{tmp_path / "missing"}"' in done.stderr


def test_groups_of_forty_times_the_limit(con):
    """Even one of the partitions that the groups are spilled in is too large to finish at once."""
    con.sql("SET threads = 2; SET memory_limit = '16MB'")
    sums = ", ".join(f"sum(i + {n}) AS s{n}" for n in range(12))
    totals = " + ".join(f"s{n}" for n in range(12))
    groups = f"SELECT {sums} FROM range(2000000) AS t(i) GROUP BY hash(i % 1500000)"
    rows = con.sql(f"SELECT count(*), sum({totals}) FROM ({groups})").fetchall()
    assert rows == [(1_500_000, 12 * sum(range(2_000_000)) + 66 * 2_000_000)]


def test_a_sort_with_more_runs_than_one_merge_takes(con):
    """Ties keep the order of the input through each pass."""
    con.sql("SET threads = 2; SET memory_limit = '16MB'")
    rows = 8_000_000
    sql = f"SELECT range FROM range({rows}) ORDER BY range * 7919 % 1000"
    got = np.concatenate(
        [batch[0].to_numpy().copy() for batch in pa.RecordBatchReader.from_stream(con.sql(sql))]
    )
    assert np.array_equal(
        got, np.argsort((np.arange(rows) * 7919 % 1000).astype("i2"), kind="stable")
    )

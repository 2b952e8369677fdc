"""Split plans give the answers of whole ones. The tree here is random, and in this process."""

import gzip
import json
import random
from array import array

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import random_compare
import scorp
from random_queries import FEATURES, Generator
from scorp import _native
from scorp.errors import NodeFailure
from support import assert_same_rows


class Tree:
    def __init__(self, seed=0, database=None, tablet_bytes=200):
        self.rng, self.runs, self.before_scan = random.Random(seed), [], lambda: None
        self.alter = lambda parcel: parcel
        self.root = scorp.connect(database)
        _native.attach_cluster(self.root._open_handle(), self.run, tablet_bytes)

    def run(self, job, tablets, kind, *_):
        self.runs.append((kind, len(tablets)))
        self.before_scan()
        rng, numbers, parcels = self.rng, list(range(len(tablets))), []
        workers = [_native.open_fragment(scorp.connect()._open_handle(), job) for _ in range(2)]
        if kind:
            rng.shuffle(numbers)
        while numbers:
            size = rng.randint(1, 1 + len(tablets) // 3)
            call, numbers = array("I", sorted(numbers[:size])).tobytes(), numbers[size:]
            parcels += filter(None, _native.scan(rng.choice(workers), call, 3 if kind == 2 else 1))
        while kind and len(parcels) > 1 and rng.random() < 0.7:
            rng.shuffle(parcels)
            parcels[:3] = [_native.merge(rng.choice(workers), tuple(parcels[:3]))]
        return map(self.alter, parcels), len(tablets), ""

    def check(self, con, sql, ordered=False, parameters=None):
        self.runs.clear()
        rows = self.root.sql(sql, parameters).fetchall()
        assert_same_rows(rows, con.sql(sql, parameters).fetchall(), ordered, sql)
        return self.runs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("split"), random.Random(1)
    for part in range(3):
        rows = [
            {
                "id": part * 20000 + i,
                "g": rng.choice(["a", "b", "c", None]),
                "v": rng.randint(0, 99),
                "item": [{"qty": rng.randint(1, 9)} for _ in range(rng.randint(0, 3))],
            }
            for i in range(20000)
        ]
        (folder / f"day={part}").mkdir()
        pq.write_table(pa.Table.from_pylist(rows), folder / f"day={part}/t.parquet", 3000)
    return folder


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        ("SELECT id, item.qty FROM {t} WHERE item.qty > 8", 0),
        ("SELECT id FROM {t} WHERE v = 7 LIMIT 300 OFFSET 5", 0),
        ("SELECT id, sum(v) OVER (ORDER BY id) FROM {t} WHERE v = 3", 0),
        ("SELECT id, item FROM {t} ORDER BY v DESC, id LIMIT 9 OFFSET 2", 1),
        (
            "SELECT count(*), sum(item.qty), avg(v), median(v), approx_count_distinct(id) FROM {t}",
            1,
        ),
        ("SELECT count(*), max(g) FROM {t} WHERE day = 7", 1),
        ("SELECT first(id), last(id), list(id), string_agg(g) FROM {t}", 1),
        (
            "SELECT count(DISTINCT v), count(DISTINCT g), sum(DISTINCT item.qty), min(id) FROM {t}",
            1,
        ),
        ("SELECT g, count(DISTINCT v), sum(DISTINCT v) FROM {t} GROUP BY g ORDER BY g", 2),
        ("SELECT id % 30000, sum(v), any_value(g) FROM {t} GROUP BY 1 ORDER BY 1", 2),
        (
            "SELECT item.qty, count(*), sum(v), mode(g ORDER BY id) FROM {t} GROUP BY 1 ORDER BY 1",
            2,
        ),
        ("SELECT g, day, grouping(g), count(*) FROM {t} GROUP BY CUBE (g, day) ORDER BY ALL", 2),
        (
            "SELECT k, count(*) FROM {t} JOIN (VALUES (1, 'x'), (2, 'y')) d(v, k) USING (v) "
            "GROUP BY k ORDER BY k",
            2,
        ),
    ],
)
def test_kinds_of_steps(con, folder, sql, kind):
    runs = Tree().check(con, sql.format(t=f"'{folder}'"), ordered=True)
    assert [run[0] for run in runs] == [kind]


def test_random_queries(con, duck, tmp_path):
    for seed in range(0, 300, 100):
        tree = Tree(seed, tablet_bytes=2000)
        for name in duck.execute("SHOW TABLES").fetchall():
            duck.execute(f"DROP TABLE {name[0]}")
        random_compare.load_tables(seed, tree.root, duck, tmp_path)
        for number in range(seed, seed + 100):
            sql, ordered = Generator(number, FEATURES).statement()
            verdict, found = random_compare.judge(tree.root, duck, sql, ordered)
            assert verdict != random_compare.UNEXPLAINED, f"{number}: {sql}\n{found}"
        assert tree.runs


def test_nested_cases(con, shared):
    for case in json.loads((shared / "cases" / "nested.json").read_text()):
        if "error" not in case:
            assert Tree().check(con, case["sql"].format(file=shared / "cases" / case["file"]))


def test_text_files_have_the_roots_types(con, tmp_path):
    lines = "".join(f'{{"a": {i}}}\n' for i in range(100000))
    (tmp_path / "1.jsonl").write_text(lines)
    (tmp_path / "2.jsonl").write_text(lines + '{"a": 0.5, "late": 1}\n' + lines)
    (tmp_path / "3.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    tree = Tree(tablet_bytes=300000)
    runs = tree.check(con, f"SELECT sum(a), count(*), count(late) FROM '{tmp_path}/*.json*'")
    assert runs[0][1] > 3


@pytest.mark.parametrize(("note", "splits"), [("plain", True), ('"\n7,x\n8,y\n9,z\n1,"', False)])
def test_csv_is_split_only_where_records_can_be_found(con, tmp_path, note, splits):
    (tmp_path / "t.csv").write_text("n,note\n" + "".join(f"{i},{note}\n" for i in range(1500000)))
    runs = Tree(tablet_bytes=4000000).check(con, f"SELECT count(*), sum(n) FROM '{tmp_path}/t.csv'")
    assert (runs[0][1] > 1) == splits


def test_all_leaves_see_one_snapshot(con, folder, tmp_path):
    tree, writer = Tree(database=tmp_path / "db"), scorp.connect(tmp_path / "db")
    writer.sql(f"CREATE TABLE t AS FROM '{folder}'; COPY t TO '{tmp_path}/1.parquet'")
    tree.before_scan = lambda: writer.sql("DELETE FROM t WHERE v < 50")
    assert tree.root.sql("SELECT count(v) FROM t").fetchall() == [(60000,)]
    tree.before_scan = lambda: writer.sql(f"COPY t TO '{tmp_path}/2.parquet'")
    assert tree.root.sql(f"SELECT count(*) FROM '{tmp_path}/*.parquet'").fetchall() == [(60000,)]
    tree.before_scan = lambda: writer.sql(f"COPY t TO '{tmp_path}/1.parquet'")
    with pytest.raises(scorp.FileError, match=r"1\.parquet.* changed"):
        tree.root.sql(f"SELECT count(*) FROM '{tmp_path}/*.parquet'")


def test_the_roots_context_travels(con, folder, tmp_path):
    tree = Tree()
    for each in (con, tree.root):
        each.register("frame", pa.table({"v": [1, 2], "w": [[1], None]}))
        each.sql(f"SET TimeZone = 'Asia/Tokyo'; CREATE VIEW t AS FROM '{folder}'")
    sql = """SELECT w, hour(to_timestamp(v)), count(*) FROM t JOIN frame USING (v)
        WHERE id > ? GROUP BY ALL"""
    assert tree.check(con, sql, parameters=[5000])
    assert tree.root.sql("SELECT count(DISTINCT now() + to_days(v * 0)) FROM t").fetchall() == [
        (1,)
    ]
    tree.runs.clear()
    tree.root.sql(f"COPY (SELECT g, count(*) AS n FROM t GROUP BY g) TO '{tmp_path}/out.csv'")
    assert tree.runs
    assert con.sql(f"SELECT sum(n) FROM '{tmp_path}/out.csv'").fetchall() == [(60000,)]


def test_errors(folder):
    tree = Tree()
    with pytest.raises(scorp.DataError, match=r"division by zero\n.*SELECT"):
        tree.root.sql(f"SELECT sum(1 // v) FROM '{folder}'")
    tree.alter = lambda parcel: parcel[:-1] + bytes([parcel[-1] ^ 1])
    with pytest.raises(scorp.FormatError, match="damaged"):
        tree.root.sql(f"SELECT sum(v) FROM '{folder}'")
    with pytest.raises(NodeFailure, match="cut short"):
        _native.open_fragment(tree.root._open_handle(), b"scorp")


def test_explain_says_where_steps_run(folder):
    lines = Tree().root.sql(f"EXPLAIN SELECT g, sum(v) FROM '{folder}' GROUP BY g").fetchall()
    assert [line.split()[0] for (line,) in lines] == ["Aggregate", "Gather", "Aggregate", "Scan"]
    assert "21 tablets at the root, merged by the mixers; below, on the leaves" in lines[1][0]


def test_states_may_hold_variants_of_every_kind(con, tmp_path):
    kinds = "true; 1.25; 1e300; 'é'; 'a'::BLOB; DATE '2026-01-01'; TIME '01:02'; md5('a')::UUID"
    kinds += "; TIMESTAMP '2026-01-01 01:02'; {a: [range, NULL]}"
    path = tmp_path / "n.parquet"
    pq.write_table(pa.table({"range": range(100)}), path, row_group_size=10)
    values = ", ".join(f"({kind})::VARIANT" for kind in kinds.split("; "))
    sql = f"SELECT range % 10 AS k, list([{values}][range % 10 + 1]) FROM '{path}' GROUP BY k"
    assert Tree().check(con, sql)

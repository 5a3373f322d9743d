import contextlib
import json
import random
import shutil
import threading
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from dcbench.analysis.snapshot import fetch, snapshot
from dcbench.errors import InputError
from dcbench.storage import files, folder, segments
from dcbench.storage.rows import TextPool
from dcbench.storage.schema import SHARDS, TABLES
from dcbench.storage.store import Store
from tests.support import ROOT, Workspace

SAMPLE = Path(__file__).with_name("sample_v1")


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(segments, "FULL_FILE_BYTES", 600)


def commit(store, position):
    texts = TextPool()
    result = {
        "shard": "s",
        "position": position,
        "output_id": texts.add(f"output {position}"),
        "memory_id": texts.add("same"),
    }
    shard = {"shard": "s", "planned": 10_000, "state": "running"}
    store.commit(
        {"texts": texts.take_new(), "results": [result], "shards": [shard]}, unconfirmed_usd=position
    )


def stored(path):
    rows = fetch(snapshot(path), "SELECT position, output, memory FROM results ORDER BY position")
    assert rows == [{"position": n, "output": f"output {n}", "memory": "same"} for n in range(len(rows))]
    return len(rows)


def filled(path, count=20):
    with Store(path) as store:
        for position in range(count):
            commit(store, position)
            store.flush()
    return path


class Killed(BaseException):
    pass


@pytest.mark.parametrize("seed", range(8))
def test_dying_between_any_two_file_writes_loses_and_repeats_nothing(tmp_path, monkeypatch, seed):
    chance, write, committed = random.Random(seed), files.write_atomically, 0
    Store(tmp_path).close()

    def write_or_die(path, content):
        if chance.random() < 0.15:
            raise Killed
        write(path, content)

    with monkeypatch.context() as patch:
        for module in (files, folder):
            patch.setattr(module, "write_atomically", write_or_die)
        while committed < 40:
            with contextlib.suppress(Killed), Store(tmp_path) as store:
                for _ in range(chance.randint(1, 6)):
                    commit(store, committed)
                    committed += 1
                    if chance.random() < 0.5:
                        store.flush()
    with Store(tmp_path) as store:
        assert store.unconfirmed_usd == committed - 1
    assert stored(tmp_path) == committed
    assert len(pd.read_parquet(tmp_path / "texts")) == committed + 1


def test_readers_beside_a_writer_see_each_row_once_and_whole(tmp_path):
    with Store(tmp_path) as store:
        commit(store, 0)
        store.flush()

        def write():
            for position in range(1, 120):
                commit(store, position)
                store.flush()

        (writer := threading.Thread(target=write)).start()
        counts = []
        while writer.is_alive():
            counts.append(stored(tmp_path))
            query = f"SELECT count(*) = count(DISTINCT position) FROM '{tmp_path}/results/*.parquet'"
            assert duckdb.connect().sql(query).fetchall() == [(True,)]
    assert counts == sorted(counts) and stored(tmp_path) == 120


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    "harm", [flip_a_bit, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
@pytest.mark.parametrize(
    "pattern, index", [("results/*", 0), ("results/*", -1), ("texts/*", 0), ("shards*", 0)]
)
def test_a_damaged_file_is_named(tmp_path, harm, pattern, index):
    victim = sorted(filled(tmp_path / "out").glob(pattern))[index]
    harm(victim)
    for read in (lambda: snapshot(tmp_path / "out"), Workspace(tmp_path).sweep):
        with pytest.raises(InputError, match=str(victim)):
            read()


def test_a_damaged_journal_is_named(tmp_path):
    (filled(tmp_path) / "journal.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"journal\.sqlite is damaged"):
        Store(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (filled(tmp_path) / "dcbench.json").write_text(json.dumps({"format_version": 2, "file_counts": "new"}))
    for read in (snapshot, Store):
        with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
            read(tmp_path)


def test_the_committed_sample_of_format_1_opens_whole_and_resumes(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    workspace = Workspace(tmp_path, **json.loads((SAMPLE / "config.json").read_text()))
    expected = json.loads((SAMPLE / "expected.json").read_text())
    before = workspace.transcript()
    assert {name: len(rows) for name, rows in before.items()} == expected["rows"]
    assert (
        workspace.rows("SELECT approach, position, answer, correct FROM results ORDER BY ALL")
        == expected["results"]
    )
    assert all(row["output"] for row in before["results"]) and all(row["messages"] for row in before["calls"])
    assert (
        workspace.sweep().complete
        and workspace.transcript() == before
        and "superseded" not in workspace.notes
    )


def test_every_stored_column_is_documented():
    page = (ROOT / "docs" / "storage.md").read_text()
    assert [
        name for schema in (*TABLES.values(), SHARDS) for name in schema.names if f"`{name}`" not in page
    ] == []

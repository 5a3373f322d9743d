"""A results folder of any size, made of copies of a real sweep's shards. The copies share their texts."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dcbench.storage.files import write_parquet
from dcbench.storage.folder import Folder, Manifest
from dcbench.storage.schema import SHARDS
from dcbench.storage.segments import FULL_FILE_BYTES


def multiply(source: Path, target: Path, tasks: int, models: int, seeds: int) -> None:
    """The source has one task, model and seed. The copies are named task0, model0 and so on."""
    original, folder = Folder(source), Folder(target)
    shutil.copytree(source / "texts", target / "texts")
    slots = [
        {"task": f"task{task}", "model": f"model{model}", "seed": seed}
        for task, model, seed in product(range(tasks), range(models), range(seeds))
    ]
    rows = original.read_shards()
    shards = [
        row | slot | {"shard": f"{row['shard']}{copy}"} for copy, slot in enumerate(slots) for row in rows
    ]
    write_parquet(folder.shards_file, pa.Table.from_pylist(shards, SHARDS))
    counts, random = original.read_manifest().file_counts, np.random.default_rng(0)
    for table in ("results", "calls"):
        stored = pa.concat_tables(original.scan(table))
        firsts = range(0, len(slots), -(-FULL_FILE_BYTES // stored.nbytes))
        (target / table).mkdir()
        for number, first in enumerate(firsts):
            copies = range(first, min(first + firsts.step, len(slots)))
            part = pa.concat_tables(
                _with(stored, "shard", pc.binary_join_element_wise(stored["shard"], str(copy), ""))
                for copy in copies
            )
            if table == "results":  # or every seed would agree, and leave the statistics nothing to do
                part = _with(part, "correct", pa.array(random.random(len(part)) < 0.5))
            write_parquet(folder.table_file(table, number), part)
        counts[table] = len(firsts)
    folder.write_manifest(Manifest(file_counts=counts))


def _with(table: pa.Table, column: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.schema.get_field_index(column), column, values)

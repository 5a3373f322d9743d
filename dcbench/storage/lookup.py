"""Finding rows and texts in the stored tables without DuckDB, for code that also writes."""

from collections.abc import Collection, Iterable, Iterator

import pyarrow as pa

from dcbench.errors import InputError
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row


def rows_of(
    folder: Folder, table: str, shards: Collection[str], columns: list[str] | None = None
) -> Iterator[Row]:
    for part in folder.scan(table, columns):
        yield from _where(part, "shard", shards).to_pylist()


def texts_by_id(folder: Folder, identifiers: Iterable[int | None]) -> dict[int, str]:
    wanted = {identifier for identifier in identifiers if identifier is not None}
    texts: dict[int, str] = {}
    if wanted:
        for part in folder.scan("texts"):
            found = _where(part, "id", wanted)
            texts.update(zip(found["id"].to_pylist(), found["text"].to_pylist(), strict=True))
    if len(texts) < len(wanted):
        raise InputError(f"{folder.path} is damaged: {len(wanted) - len(texts)} texts are not in texts/.")
    return texts


def _where(table: pa.Table, column: str, values: Collection[object]) -> pa.Table:
    import pyarrow.compute as pc  # slow to load, and a new sweep has nothing to look up

    return table.filter(pc.is_in(table[column], pa.array(values, table[column].type)))

"""Finding rows and texts in the stored tables without DuckDB, for code that also writes."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from dcbench.errors import InputError
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row


def rows_of(
    folder: Folder, table: str, shards: Iterable[str], columns: list[str] | None = None
) -> Iterator[Row]:
    wanted = pa.array(shards, pa.string())
    for part in folder.scan(table, columns):
        yield from part.filter(pc.is_in(part["shard"], wanted)).to_pylist()


def texts_by_id(folder: Folder, identifiers: Iterable[int | None]) -> dict[int, str]:
    wanted = {identifier for identifier in identifiers if identifier is not None}
    texts: dict[int, str] = {}
    if wanted:
        value_set = pa.array(wanted, pa.int64())
        for part in folder.scan("texts"):
            found = part.filter(pc.is_in(part["id"], value_set))
            texts.update(zip(found["id"].to_pylist(), found["text"].to_pylist(), strict=True))
    if len(texts) < len(wanted):
        raise InputError(f"{folder.path} is damaged: {len(wanted) - len(texts)} texts are not in texts/.")
    return texts

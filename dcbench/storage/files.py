"""Files that appear whole or not at all, and Parquet files that carry their own checksum."""

import os
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dcbench.errors import InputError
from dcbench.storage.schema import FORMAT_VERSION

_CHECKSUM_PREFIX = b"dcbench-crc32:"
_BLANK_CHECKSUM = b"00000000"
# Successive sheets are near copies, and zstd can only exploit that inside one page.
_PAGE_BYTES = 16 << 20


def write_atomically(path: Path, content: bytes | bytearray) -> None:
    # The leading dot and the suffix hide the draft from pandas and from `*.parquet`.
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


def write_parquet(path: Path, table: pa.Table, journal_through: int = 0, compression_level: int = 3) -> None:
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression="zstd",
        compression_level=compression_level,
        use_dictionary=[name for name in ("shard", "role", "status") if name in table.column_names],
        write_statistics=[name for name in ("shard", "position") if name in table.column_names],
        data_page_size=_PAGE_BYTES,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {
                "format_version": str(FORMAT_VERSION),
                "journal_through": str(journal_through),
                "checksum": _CHECKSUM_PREFIX + _BLANK_CHECKSUM,
            }
        )
    content = bytearray(sink.getvalue())
    content[_checksum_field(content)] = b"%08x" % zlib.crc32(content)
    write_atomically(path, content)


def read_verified(path: Path) -> bytearray:
    """The bytes of a Parquet file, with its checksum blanked, if they are the ones that were written."""
    try:
        content = bytearray(path.read_bytes())
    except OSError as error:
        raise damaged(path, error.strerror or "it cannot be read") from error
    field = _checksum_field(content)
    stored, content[field] = content[field], _BLANK_CHECKSUM
    if stored != b"%08x" % zlib.crc32(content):
        raise damaged(path, "its checksum does not match")
    return content


def read_parquet(path: Path, schema: pa.Schema, columns: list[str] | None = None) -> tuple[pa.Table, int]:
    """The file's rows, and the last journal entry that they cover."""
    file = pq.ParquetFile(pa.BufferReader(read_verified(path)))
    wanted = schema if columns is None else pa.schema([schema.field(name) for name in columns])
    table = file.read(columns, use_threads=False).replace_schema_metadata(None).cast(wanted)
    return table, int(file.metadata.metadata[b"journal_through"])


def damaged(path: Path, why: str) -> InputError:
    return InputError(
        f"{path} is damaged or missing: {why}. Restore it from a backup; dcbench will not go on without it."
    )


def _checksum_field(content: bytearray) -> slice:
    start = content.rfind(_CHECKSUM_PREFIX) + len(_CHECKSUM_PREFIX)
    return slice(start, start + len(_BLANK_CHECKSUM))

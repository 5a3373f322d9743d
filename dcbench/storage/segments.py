"""One table as numbered Parquet files.

New rows go into the last file, which is replaced whole until it is large enough to leave alone. So no row is
ever in two files, and `table/*.parquet` is right at every moment, with few files and no merging step.
"""

from collections.abc import Callable

import pyarrow as pa

from dcbench.storage.files import read_parquet, write_parquet
from dcbench.storage.folder import Folder
from dcbench.storage.rows import Row
from dcbench.storage.schema import TABLES

FULL_FILE_BYTES = 8 << 20  # before compression; bounds the cost of replacing the last file


class Segments:
    def __init__(self, folder: Folder, table: str, compression_level: int = 3) -> None:
        self._folder, self._table, self._schema = folder, table, TABLES[table]
        self._compression_level = compression_level
        self.files = folder.table_files(table)
        self._last_rows: pa.Table | None
        self._last_rows, self.journal_through = (
            read_parquet(self.files[-1], self._schema) if self.files else (None, 0)
        )

    def append(self, rows: list[Row], journal_through: int) -> None:
        table = pa.Table.from_pylist(rows, self._schema)
        if self._last_rows is not None and self._last_rows.nbytes < FULL_FILE_BYTES:
            table, kept_files = pa.concat_tables([self._last_rows, table]).combine_chunks(), self.files[:-1]
        else:
            kept_files = self.files
        path = self._folder.table_file(self._table, len(kept_files))
        path.parent.mkdir(exist_ok=True)
        write_parquet(path, table, journal_through, self._compression_level)
        self.files, self._last_rows, self.journal_through = [*kept_files, path], table, journal_through

    def rewrite(self, change: Callable[[pa.Table], pa.Table | None]) -> None:
        """Replace each file's rows by `change(rows)`, unless that is None."""
        for path in self.files:
            table, journal_through = read_parquet(path, self._schema)
            if (changed := change(table)) is not None:
                write_parquet(path, changed, journal_through, self._compression_level)
                if path == self.files[-1]:
                    self._last_rows = changed

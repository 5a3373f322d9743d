"""Rows on their way to the store. Light enough for workers, which never touch the files."""

import hashlib
from typing import Any, overload

Row = dict[str, Any]
Rows = dict[str, list[Row]]  # by table


def text_id(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)


class TextPool:
    """Turns texts into ids, and yields a `texts` row the first time it sees each."""

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._new: list[Row] = []

    @overload
    def add(self, text: str) -> int: ...
    @overload
    def add(self, text: str | None) -> int | None: ...
    def add(self, text: str | None) -> int | None:
        if text is None:
            return None
        identifier = text_id(text)
        if identifier not in self._seen:
            self._seen.add(identifier)
            self._new.append({"id": identifier, "text": text})
        return identifier

    def take_new(self) -> list[Row]:
        new, self._new = self._new, []
        return new

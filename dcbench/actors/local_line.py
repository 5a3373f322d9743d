"""A Unix socket between the driver and an actor on its machine.

A message through Ray costs twice the CPU of a model call. Where both ends share a machine, Ray starts and
ends the actor, and the messages go this way.
"""

import asyncio
import pickle
import struct
from typing import Any

_LENGTH = struct.Struct("!Q")


class Line:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def send(self, batch: object) -> None:
        if not self._writer.is_closing():
            content = pickle.dumps(batch)
            self._writer.write(_LENGTH.pack(len(content)) + content)

    async def receive(self) -> Any:
        """Raises EOFError or ConnectionError once the other end is gone."""
        (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
        return pickle.loads(await self._reader.readexactly(length))

    def close(self) -> None:
        self._writer.close()

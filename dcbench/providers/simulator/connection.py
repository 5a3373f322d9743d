"""One HTTP connection. A framework's cost per request would distort the benchmarks that share our cores."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import cast

import httptools

from dcbench.providers.simulator.settings import HEADER

MAX_BODY_BYTES = 32 << 20
_SETTINGS_HEADER = HEADER.encode()
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(slots=True)
class Request:
    method: bytes
    path: bytes
    settings: bytes | None
    body: bytes


def response(
    status: int,
    body: bytes,
    headers: Mapping[str, object] | None = None,
    content_type: str = "application/json",
) -> bytes:
    extra = "".join(f"{name}: {value}\r\n" for name, value in headers.items()) if headers else ""
    head = (
        f"HTTP/1.1 {status} {_PHRASES.get(status, 'Error')}\r\n"
        f"content-type: {content_type}\r\ncontent-length: {len(body)}\r\n{extra}\r\n"
    )
    return head.encode() + body


class Connection(asyncio.Protocol):
    """Serves one request at a time, as every client we know sends them."""

    def __init__(self, handle: Callable[[Request, Connection], None]) -> None:
        self._handle = handle
        self._parser = httptools.HttpRequestParser(self)
        self._keep_alive = True
        self.on_lost: Callable[[], None] | None = None
        self.on_message_begin()

    def send(self, data: bytes) -> bool:
        """Whether the client was still there."""
        if self._transport.is_closing():
            return False
        self._transport.write(data)
        if not self._keep_alive:
            self.close()
        return True

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        del self._parser  # it refers back to us
        if self.on_lost:
            self.on_lost()

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserCallbackError:
            raise  # our own bug: let the loop print it
        except httptools.HttpParserError, httptools.HttpParserUpgrade:
            self.send(response(400, b"Not HTTP/1.1.", content_type="text/plain"))
            self.close()

    # The parser's callbacks.

    def on_message_begin(self) -> None:
        self._url = b""
        self._settings: bytes | None = None
        self._chunks: list[bytes] = []
        self._size = 0

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        if name == _SETTINGS_HEADER:
            self._settings = value
        elif name == b"expect":
            self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    def on_body(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size <= MAX_BODY_BYTES:
            self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._keep_alive = self._parser.should_keep_alive()
        chunks, self._chunks = self._chunks, []
        if self._size > MAX_BODY_BYTES:
            error = (
                b'{"type":"error","error":{"type":"request_too_large","message":"Request exceeds 32 MB."}}'
            )
            self.send(response(413, error))
        else:
            path = self._url.partition(b"?")[0]
            self._handle(Request(self._parser.get_method(), path, self._settings, b"".join(chunks)), self)

"""aiohttp under the SDKs. Their own adapter has no TCP keep-alive, without which routers drop a long call."""

import resource
import socket
from collections.abc import AsyncIterator
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2

_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=30)  # the caller sets the overall deadline
_IDLE_CONNECTION_S = 30
_PROBE_AFTER_S = 60
_OPEN_FILES = 10_240  # the most that macOS grants


class HttpClient(httpx2.AsyncClient):
    """Keeps every connection for reuse; the engine's quota is what bounds their number."""

    def __init__(self, base_url: str, direct: bool) -> None:
        # `send` goes straight to aiohttp: cookies, redirects and hooks are not wanted, and cost CPU.
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self.headers.clear()
        address = urlsplit(base_url)
        self._proxy = None if direct or proxy_bypass(address.netloc) else getproxies().get(address.scheme)
        self._tls = httpx2.create_ssl_context() if address.scheme == "https" else None
        self._session: aiohttp.ClientSession | None = None
        _allow_many_sockets()

    async def send(self, request: httpx2.Request, *, stream: bool = False, **_: object) -> httpx2.Response:
        if self._session is None:  # it belongs to the running loop
            connector = aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=_IDLE_CONNECTION_S,
                ssl=self._tls or True,
                socket_factory=_open_socket,
            )
            self._session = aiohttp.ClientSession(
                connector=connector,
                timeout=_TIMEOUT,
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
            )
        response = await self._session.request(
            request.method,
            str(request.url),
            headers=request.headers.multi_items(),
            data=request.content or None,
            allow_redirects=False,
            proxy=self._proxy,
        )
        body = _Body(response) if stream else httpx2.ByteStream(await response.read())
        answer = httpx2.Response(response.status, headers=response.raw_headers, stream=body, request=request)
        if not stream:
            answer.read()
        return answer

    async def aclose(self) -> None:
        await super().aclose()
        if self._session is not None:
            await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while chunk := await self._response.content.readany():
            yield chunk

    async def aclose(self) -> None:
        self._response.release()


def _allow_many_sockets() -> None:
    """Shells start with room for 256 or 1,024 open files, fewer than the calls we keep in flight."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    opened = socket.socket(*address[:3])
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    idle_option = getattr(socket, "TCP_KEEPIDLE", None) or vars(socket)["TCP_KEEPALIVE"]  # Linux, macOS
    opened.setsockopt(socket.IPPROTO_TCP, idle_option, _PROBE_AFTER_S)
    return opened

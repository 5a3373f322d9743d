"""The SDKs work out the same address and headers for every call, at a fifth of its CPU time. Once will do."""

from collections.abc import Callable
from typing import Any

import httpx2

Build = Callable[..., httpx2.Request]


def reusing_envelopes(build_request: Build) -> Build:
    """Wraps a client's request builder. Its key and default headers must not change after the first call."""
    envelopes: dict[tuple[object, ...], httpx2.Request] = {}

    def build(options: Any, *arguments: Any, **keywords: Any) -> httpx2.Request:
        key = (options.url, *options.headers.items())
        if key not in envelopes:
            envelopes[key] = build_request(options, *arguments, **keywords)
            del envelopes[key].headers["Content-Length"]  # aiohttp adds each body's own
        envelope, body = envelopes[key], httpx2.ByteStream(options.content)
        request = httpx2.Request(envelope.method, envelope.url, headers=envelope.headers, stream=body)
        request.headers.encoding = envelope.headers.encoding
        request.read()
        return request

    return build

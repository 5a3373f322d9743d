"""The SDKs work out the same options, address and headers for every call, at a third of its CPU time."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import httpx2

Build = Callable[..., httpx2.Request]


def request_options(sdk: str, path: str, headers: dict[str, str], content: bytes) -> Any:
    return _blank_options(sdk).model_copy(update={"url": path, "headers": headers, "content": content})


@cache
def _blank_options(sdk: str) -> Any:
    # An empty idempotency key is never drawn or sent. One in a reused envelope would make all calls the same.
    return import_module(f"{sdk}._models").FinalRequestOptions.construct(method="post", idempotency_key="")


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

"""One SDK client: sends a body, and turns whatever goes wrong into one of our faults."""

import json
from collections.abc import AsyncGenerator, Mapping
from importlib import import_module
from typing import Any

import aiohttp
import anyio
import httpx2
import msgspec

from dcbench.providers.contract import LastingFault, PassingFault
from dcbench.providers.envelopes import request_options, reusing_envelopes
from dcbench.providers.faults import ProviderError, classify
from dcbench.providers.models import Model
from dcbench.providers.text import quotable
from dcbench.providers.transport import HttpClient
from dcbench.providers.wire import Json

_NO_KEY = "no-key"  # the SDKs insist on one, and would otherwise look in the worker's environment


class Connection:
    def __init__(self, model: Model) -> None:
        if model.base_url is None:
            raise ValueError(f"{model.title} has no address yet: call with_simulator() first")
        self._sdk = import_module(model.wire)
        options = {
            "api_key": model.api_key or _NO_KEY,
            "base_url": model.base_url,
            "http_client": HttpClient(model.base_url, model.on_loopback),
            "max_retries": 0,
            "timeout": None,
        }
        if model.wire == "openai":
            self._client = self._sdk.AsyncOpenAI(**options)
            self._client.organization = self._client.project = self._client.admin_api_key = None
        else:
            self._client = self._sdk.AsyncAnthropic(**options, open_telemetry=False)
        # Both SDKs add headers from this process's environment, with no public way to decline.
        self._client._custom_headers = {}
        # Those that only describe this machine are not worth sending with every call.
        telemetry = [name for name in self._client.default_headers if name.lower().startswith("x-stainless")]
        self._client._custom_headers = {
            **dict.fromkeys(telemetry, self._sdk.omit),
            "Accept-Encoding": "gzip",
            **dict(model.account_headers),
        }
        # Else the first calls would import anyio's backend, and each start a thread to name the platform.
        anyio.get_available_backends()
        self._client._platform = "Unknown"
        self._client._build_request = reusing_envelopes(self._client._build_request)

    async def post(
        self, model: Model, path: str, body: Json, max_tokens: int = 0
    ) -> tuple[Json, Mapping[str, str]]:
        """The reply and its headers. Raw bytes skip the SDK's models, which cost CPU and validate nothing."""
        options = request_options(model.wire, path, model.request_headers, msgspec.json.encode(body))
        try:
            response = await self._client.request(httpx2.Response, options)
        except Exception as error:
            raise self._fault(error, model, max_tokens) from None
        reply, headers = _decode(response.content), dict(response.headers.multi_items())
        if not isinstance(reply, dict):
            raise classify(ProviderError.read(200, reply or "an empty reply"), headers, model, max_tokens)
        return reply, headers

    async def events(self, model: Model, path: str, body: Json, max_tokens: int) -> AsyncGenerator[Any]:
        content = msgspec.json.encode({**body, "stream": True})
        options = request_options(model.wire, path, model.request_headers, content)
        try:
            stream = await self._client.request(
                object, options, stream=True, stream_cls=self._sdk.AsyncStream[object]
            )
            async with stream:
                async for event in stream:
                    yield event
        except Exception as error:
            raise self._fault(error, model, max_tokens) from None

    async def close(self) -> None:
        await self._client.close()

    def _fault(self, error: Exception, model: Model, max_tokens: int) -> Exception:
        if isinstance(error, self._sdk.APIStatusError):
            found = ProviderError.read(error.status_code, error.body)
            return classify(found, dict(error.response.headers.items()), model, max_tokens)
        if isinstance(error, self._sdk.APIError) and error.body is not None:  # an event in a stream
            return classify(ProviderError.read(200, error.body), {}, model, max_tokens)
        cause = (error.__cause__ or error) if isinstance(error, self._sdk.APIError) else error
        detail = quotable(f"{type(cause).__name__}: {cause}", model)
        if isinstance(cause, aiohttp.ClientConnectorCertificateError | aiohttp.InvalidURL):
            remedy = "Check `base_url`; for a private certificate authority, set SSL_CERT_FILE."
            return LastingFault(f"cannot use {model.base_url} ({detail}).", remedy)
        if isinstance(cause, aiohttp.ClientHttpProxyError):  # its own text can hold the proxy's password
            return PassingFault(f"cannot reach {model.base_url} (the proxy answered HTTP {cause.status})")
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return PassingFault(f"cannot reach {model.base_url} ({detail})")
        return PassingFault(f"the connection failed ({detail})", maybe_billed=True)


def _decode(content: bytes) -> Any:
    """JSON, or else the text. A cap can cut a character in half, which must not lose a paid reply."""
    text = content.decode(errors="replace")
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text.strip() and f"a reply that is not JSON, of {len(content)} bytes"

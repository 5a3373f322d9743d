"""A request's path through the simulator: checks, quota, faults, the model, the wait, the reply."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from random import Random
from typing import BinaryIO

from msgspec import DecodeError, json

from dcbench.providers.simulator.anthropic_wire import MessagesWire
from dcbench.providers.simulator.call import Call, Rejection, Tokens
from dcbench.providers.simulator.connection import Connection, Request, response
from dcbench.providers.simulator.embeddings_wire import EmbeddingsWire
from dcbench.providers.simulator.ledger import ModelStats, log_request
from dcbench.providers.simulator.model import digest_of
from dcbench.providers.simulator.openai_wire import ChatWire
from dcbench.providers.simulator.prompt_cache import CacheUse, PromptCache
from dcbench.providers.simulator.quota import Quota, limits_of
from dcbench.providers.simulator.responses_wire import ResponsesWire
from dcbench.providers.simulator.settings import LASTING_FAULTS, PASSING_FAULTS, SimSettings
from dcbench.providers.simulator.wire import Wire, event

_WIRES: dict[bytes, Wire] = {
    b"/v1/chat/completions": ChatWire(),
    b"/v1/messages": MessagesWire(),
    b"/v1/responses": ResponsesWire(),
    b"/v1/embeddings": EmbeddingsWire(),
}
_MAX_ACCOUNTS = 10_000
_TIMER_RESOLUTION_S = 0.001  # the loop rounds its timers, and a reply should not come early
_STREAM = "text/event-stream"
_THROTTLES = ("throttled", "over_quota", "crowded", "429")
_GATEWAY_PAGE = b"<html><head><title>Gateway</title></head><body>Please try again.</body></html>"


@dataclass(slots=True)
class _Account:
    """One model at one provider."""

    quota: Quota
    stats: ModelStats
    in_flight: int = 0
    struck: set[str] = field(default_factory=set)  # lasting faults that have begun


@dataclass(slots=True)
class _Exchange:
    connection: Connection
    wire: Wire
    call: Call
    digest: str
    settings: SimSettings
    account: _Account
    arrived: float

    def headers(self, retry_after_s: float | None = None) -> dict[str, object] | None:
        if not self.settings.rate_limit_headers:
            return None
        return self.wire.limit_headers(self.account.quota, retry_after_s)


class Service:
    def __init__(self, defaults: SimSettings, log: BinaryIO | None) -> None:
        self._defaults = defaults
        self._log = log
        self._loop = asyncio.get_running_loop()
        self._serials = count(1)
        self._reset()

    def _reset(self) -> None:
        self._stats: dict[str, ModelStats] = {}
        self._accounts: dict[tuple[object, ...], _Account] = {}
        self._cache = PromptCache()
        self._random = Random(0)

    def handle(self, request: Request, connection: Connection) -> None:
        route = request.method, request.path
        if request.method == b"POST" and (wire := _WIRES.get(request.path)):
            self._serve(wire, request, connection)
        elif route == (b"GET", b"/stats"):
            connection.send(response(200, json.encode(self._stats)))
        elif route == (b"POST", b"/reset"):
            self._reset()
            connection.send(response(200, b"{}"))
        elif route == (b"POST", b"/v1/containers"):  # every run starts afresh, so a container is only a name
            container = {"id": f"cntr_sim{next(self._serials)}", "object": "container", "status": "running"}
            connection.send(response(200, json.encode(container)))
        else:
            error = {"type": "not_found_error", "message": "The simulator has no such endpoint."}
            connection.send(response(404, json.encode({"type": "error", "error": error})))

    def _serve(self, wire: Wire, request: Request, connection: Connection) -> None:
        arrived = time.monotonic()
        try:
            settings = self._defaults if request.settings is None else _parse_settings(request.settings)
            call = wire.parse(request.body)
            account = self._account(wire, call.model, settings, arrived)
        except (Rejection, DecodeError, ValueError, RecursionError) as error:
            rejection = error if isinstance(error, Rejection) else Rejection("invalid", reason=error)
            status, body = wire.error(rejection, "")
            connection.send(response(status, json.encode(body)))
            return
        exchange = _Exchange(connection, wire, call, digest_of(call), settings, account, arrived)
        account.stats.requests += 1
        try:
            cache = self._admit(exchange)
        except Rejection as rejection:
            self._reject(exchange, rejection)
            return
        fault = self._draw(PASSING_FAULTS, settings)
        if fault in (None, "drop", "hang"):
            self._answer(exchange, cache, fault)
        elif fault in ("429", "500", "529"):
            self._reject(exchange, Rejection(fault, settings.latency if fault == "429" else None))
        else:
            self._record(exchange, fault)
            connection.send(_false_success(exchange, fault))

    def _account(self, wire: Wire, model: str, settings: SimSettings, now: float) -> _Account:
        key = wire.provider, model, limits_of(settings), settings.burst_seconds
        if key not in self._accounts:
            if len(self._accounts) >= _MAX_ACCOUNTS:
                raise Rejection("invalid", reason=f"Over {_MAX_ACCOUNTS} models are in use. POST /reset.")
            stats = self._stats.setdefault(model, ModelStats(first_request_at=time.time()))
            self._accounts[key] = _Account(Quota(settings, now), stats)
        return self._accounts[key]

    def _draw(self, kinds: tuple[str, ...], settings: SimSettings) -> str | None:
        """At most one of `kinds`, each at its own rate."""
        if settings.faults:
            chance = self._random.random()
            for kind in kinds:
                chance -= settings.faults.get(kind, 0.0)
                if chance < 0:
                    return kind
        return None

    def _admit(self, exchange: _Exchange) -> CacheUse:
        wire, call, settings, account = exchange.wire, exchange.call, exchange.settings, exchange.account
        if begun := self._draw(LASTING_FAULTS, settings):
            account.struck.add(begun)
        for kind in sorted(account.struck):
            if settings.faults.get(kind):
                raise Rejection(kind)
        if (used := wire.context_used(call)) > settings.context:
            raise Rejection("overflow", tokens=used, limit=settings.context)
        if settings.concurrency and account.in_flight >= settings.concurrency:
            raise Rejection("crowded", limit=settings.concurrency)
        cache = self._cache.look_up(wire.provider, call, exchange.arrived)
        if account.quota.buckets:
            costs = wire.costs_on_arrival(call, call.input_tokens - cache.read_tokens)
            account.quota.admit(costs, wire.failures_count, exchange.arrived)
        return cache

    def _reject(self, exchange: _Exchange, rejection: Rejection) -> None:
        exchange.account.stats.throttled += rejection.kind in _THROTTLES
        self._record(exchange, rejection.kind)
        status, body = exchange.wire.error(rejection, exchange.call.model)
        exchange.connection.send(
            response(status, json.encode(body), exchange.headers(rejection.retry_after_s))
        )

    def _answer(self, exchange: _Exchange, cache: CacheUse, fault: str | None) -> None:
        """The model runs and the call is billed, even if a fault then loses the reply."""
        wire, call, settings, account = exchange.wire, exchange.call, exchange.settings, exchange.account
        connection, prompt_cache = exchange.connection, self._cache
        completion = wire.complete(call, exchange.digest, settings)
        tokens = Tokens(
            call.input_tokens,
            completion.output_tokens,
            cache.read_tokens,
            sum(cache.written_tokens.values()),
            completion.reasoning_tokens,
        )
        reply = wire.reply(next(self._serials), call, completion, tokens, cache)
        if call.stream:
            events = list(wire.events(call, reply))
            data = response(200, b"".join(events[:1] if fault else events), exchange.headers(), _STREAM)
        else:
            data = b"" if fault else response(200, json.encode(reply), exchange.headers())
        self._record(exchange, fault, tokens)
        account.in_flight += 1
        account.stats.begin(tokens)

        def finish() -> None:
            now = time.monotonic()
            prompt_cache.store(cache, now)
            account.quota.charge(wire.costs_on_reply(tokens.output_tokens), now)
            account.in_flight -= 1
            account.stats.end(delivered=connection.send(data) and fault is None)
            if fault:
                connection.close()

        wait = settings.latency + settings.seconds_per_token * tokens.output_tokens
        if fault == "hang":
            connection.on_lost = finish
        elif (left := exchange.arrived + wait - time.monotonic()) > 0:
            self._loop.call_later(left + _TIMER_RESOLUTION_S, finish)
        else:
            finish()

    def _record(self, exchange: _Exchange, fault: str | None, usage: Tokens | None = None) -> None:
        if self._log:
            log_request(self._log, exchange.wire.provider, exchange.call.model, exchange.digest, fault, usage)


@lru_cache(maxsize=1024)
def _parse_settings(header: bytes) -> SimSettings:
    return SimSettings.model_validate(json.decode(header))


def _false_success(exchange: _Exchange, fault: str | None) -> bytes:
    """A 200 that holds no reply."""
    if fault == "html":
        return response(200, _GATEWAY_PAGE, content_type="text/html")
    if fault == "empty_body":
        return response(200, b"\n\n")
    _, error = exchange.wire.error(Rejection("529"), exchange.call.model)
    return (
        response(200, event(error), content_type=_STREAM)
        if exchange.call.stream
        else response(200, json.encode(error))
    )

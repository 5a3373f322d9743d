"""OpenAI's errors, rate limits and cache rules, and its Chat Completions wire."""

import time
from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, json

from dcbench.providers.simulator.call import CachePlan, Call, Completion, Rejection, Tokens, Turn
from dcbench.providers.simulator.prompt_cache import CacheUse
from dcbench.providers.simulator.quota import Quota
from dcbench.providers.simulator.wire import REFUSAL, Cap, Json, ModelName, Wire, event, pieces

_CACHE_MINIMUM_TOKENS = 1024
_WRITTEN_BREAKPOINTS = 4
_MATCHED_BREAKPOINTS = 80
_TTL_S = {"30m": 1800.0, "12h": 43200.0}
_UNITS = {"requests": "RPM", "tokens": "TPM", "input_tokens": "TPM", "output_tokens": "TPM"}
_INVALID = "invalid_request_error"
_WHICH_LIMIT = "for {model} on {resource} per min ({unit}): Limit {limit}, Requested {requested}."

# kind: status, type, code, message
_ERRORS: dict[str, tuple[int, str, str | None, str]] = {
    "invalid": (400, _INVALID, None, "{reason}"),
    "overflow": (
        400,
        _INVALID,
        "context_length_exceeded",
        "Your input of {tokens} tokens exceeds the context window of this model. "
        "This model's maximum context length is {limit} tokens.",
    ),
    "throttled": (429, "{resource}", "rate_limit_exceeded", "Rate limit reached " + _WHICH_LIMIT),
    "over_quota": (429, "{resource}", "rate_limit_exceeded", "Request too large " + _WHICH_LIMIT),
    "crowded": (429, "requests", "rate_limit_exceeded", "Too many concurrent requests: Limit {limit}."),
    "429": (429, "requests", "rate_limit_exceeded", "Rate limit reached for {model}."),
    "500": (500, "server_error", None, "The server had an error while processing your request."),
    "529": (503, "server_error", None, "The engine is currently overloaded, please try again later."),
    "bad_key": (401, _INVALID, "invalid_api_key", "Incorrect API key provided."),
    "no_credit": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "unknown_model": (404, _INVALID, "model_not_found", "The model `{model}` does not exist."),
    "rejected_parameter": (
        400,
        _INVALID,
        "unsupported_parameter",
        "Unsupported parameter: 'temperature' is not supported with this model.",
    ),
}
_FINISH_REASONS = {"length": "length", "reasoning_ate_cap": "length", "filter": "content_filter"}


class _Breakpoint(Struct):
    mode: Literal["explicit"]
    ttl: Literal["30m", "12h"] = "30m"


class _Part(Struct):
    type: Literal["text", "input_text", "output_text"]
    text: str
    prompt_cache_breakpoint: _Breakpoint | None = None


class Message(Struct):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | Annotated[list[_Part], Meta(min_length=1)]


class CacheOptions(Struct):
    mode: Literal["implicit", "explicit"] = "implicit"


class _StreamOptions(Struct):
    include_usage: bool = False


class _ChatRequest(Struct):
    model: ModelName
    messages: Annotated[list[Message], Meta(min_length=1)]
    max_completion_tokens: Cap | None = None
    max_tokens: Cap | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    prompt_cache_options: CacheOptions = field(default_factory=CacheOptions)


def read_messages(messages: list[Message], options: CacheOptions) -> tuple[list[Turn], CachePlan]:
    turns = []
    marks: dict[int, float] = {}
    turn_ends: list[int] = []
    for message in messages:
        start = turn_ends[-1] + 1 if turn_ends else 0
        parts = [_Part("text", message.content)] if isinstance(message.content, str) else message.content
        for index, part in enumerate(parts, start):
            if part.prompt_cache_breakpoint:
                marks[index] = _TTL_S[part.prompt_cache_breakpoint.ttl]
        turns.append(Turn("system" if message.role == "developer" else message.role, [p.text for p in parts]))
        turn_ends.append(start + len(parts) - 1)
    reads = list(marks)[-_MATCHED_BREAKPOINTS:]
    if options.mode == "implicit":
        reads += turn_ends
        marks.setdefault(turn_ends[-1], _TTL_S["30m"])
    return turns, CachePlan(_CACHE_MINIMUM_TOKENS, reads, dict(list(marks.items())[-_WRITTEN_BREAKPOINTS:]))


class OpenAIWire(Wire):
    provider = "openai"
    failures_count = True

    def events(self, call: Call, reply: Json) -> Iterator[bytes]:
        raise NotImplementedError("only Chat Completions streams")

    def error(self, rejection: Rejection, model_name: str) -> tuple[int, Json]:
        status, kind, code, message = _ERRORS[rejection.kind]
        facts = {"model": model_name, "unit": _UNITS.get(str(rejection.details.get("resource")))}
        facts_and_details = facts | rejection.details
        return status, {
            "error": {
                "message": message.format_map(facts_and_details),
                "type": kind.format_map(facts_and_details),
                "param": "temperature" if rejection.kind == "rejected_parameter" else None,
                "code": code,
            }
        }

    def costs_on_arrival(self, call: Call, uncached_tokens: int) -> dict[str, int]:
        sent = call.input_tokens
        return {
            "requests": 1,
            "tokens": max(sent, call.max_tokens or 0),
            "input_tokens": sent,
            "output_tokens": 0,
        }

    def limit_headers(self, quota: Quota, retry_after_s: float | None) -> dict[str, object]:
        headers: dict[str, object] = {}
        for resource in ("requests", "tokens"):
            if bucket := quota.buckets.get(resource):
                headers[f"x-ratelimit-limit-{resource}"] = bucket.per_minute
                headers[f"x-ratelimit-remaining-{resource}"] = bucket.remaining
                headers[f"x-ratelimit-reset-{resource}"] = duration(bucket.seconds_until(bucket.capacity))
        if retry_after_s is not None:
            headers |= {"retry-after": ceil(retry_after_s), "retry-after-ms": ceil(retry_after_s * 1000)}
        return headers


class ChatWire(OpenAIWire):
    def parse(self, body: bytes) -> Call:
        request = json.decode(body, type=_ChatRequest)
        turns, cache = read_messages(request.messages, request.prompt_cache_options)
        return Call(
            request.model,
            turns,
            request.max_completion_tokens or request.max_tokens,
            cache,
            stream=bool(request.stream),
            stream_usage=bool(request.stream_options and request.stream_options.include_usage),
        )

    def reply(self, serial: int, call: Call, completion: Completion, tokens: Tokens, cache: CacheUse) -> Json:
        ending = completion.ending
        message = {
            "role": "assistant",
            "content": None if ending in ("refusal", "filter", "null_content") else completion.text,
            "refusal": REFUSAL if ending == "refusal" else None,
        }
        return {
            "id": f"chatcmpl-sim{serial}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": call.model,
            "choices": [
                {"index": 0, "message": message, "finish_reason": _FINISH_REASONS.get(ending, "stop")}
            ],
            "usage": {
                "prompt_tokens": tokens.input_tokens,
                "completion_tokens": tokens.output_tokens,
                "total_tokens": tokens.input_tokens + tokens.output_tokens,
                "prompt_tokens_details": cache_details(tokens),
                "completion_tokens_details": {"reasoning_tokens": tokens.reasoning_tokens},
            },
        }

    def events(self, call: Call, reply: Json) -> Iterator[bytes]:
        chunk = reply | {"object": "chat.completion.chunk", "usage": None}
        choice = reply["choices"][0]
        text = choice["message"]["content"]
        deltas = [choice["message"] | {"content": text and ""}, *({"content": p} for p in pieces(text or ""))]
        for delta in deltas:
            yield event(chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
        yield event(
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        )
        if call.stream_usage:
            yield event(chunk | {"choices": [], "usage": reply["usage"]})
        yield b"data: [DONE]\n\n"


def cache_details(tokens: Tokens) -> Json:
    return {"cached_tokens": tokens.cached_tokens, "cache_write_tokens": tokens.cache_write_tokens}


def duration(seconds: float) -> str:
    """As Go prints one: 20ms, 1.5s, 6m0s."""
    milliseconds = ceil(seconds * 1000)
    if 0 < milliseconds < 1000:
        return f"{milliseconds}ms"
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes}m{rest / 1000:g}s" if minutes else f"{rest / 1000:g}s"

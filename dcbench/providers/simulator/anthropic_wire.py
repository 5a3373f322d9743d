"""Anthropic's Messages wire, with its errors, rate limits and cache rules."""

import shlex
import time
from collections.abc import Iterator
from math import ceil
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from dcbench.providers.simulator.call import CachePlan, Call, Completion, Rejection, Tokens, ToolRun, Turn
from dcbench.providers.simulator.prompt_cache import CacheUse
from dcbench.providers.simulator.quota import Quota
from dcbench.providers.simulator.wire import REFUSAL, Cap, Json, ModelName, Wire, event, pieces

_CACHE_MINIMUM_TOKENS = 512
_MAX_MARKS = 4
_LOOK_BACK_BLOCKS = 20
_TTL_S = {"5m": 300.0, "1h": 3600.0}
_INVALID = "invalid_request_error"
_OVER_LIMIT = (
    "This request would exceed the rate limit for your organization of {limit} {resource} per minute."
)

# kind: status, type, message
_ERRORS = {
    "invalid": (400, _INVALID, "{reason}"),
    "overflow": (400, _INVALID, "prompt is too long: {tokens} tokens > {limit} maximum"),
    "throttled": (429, "rate_limit_error", _OVER_LIMIT),
    "over_quota": (429, "rate_limit_error", _OVER_LIMIT + " Reduce the prompt length."),
    "crowded": (429, "rate_limit_error", "Number of concurrent connections has exceeded your rate limit."),
    "429": (429, "rate_limit_error", "This request would exceed the rate limit for your organization."),
    "500": (500, "api_error", "Internal server error"),
    "529": (529, "overloaded_error", "Overloaded"),
    "bad_key": (401, "authentication_error", "Invalid API key"),
    "no_credit": (400, _INVALID, "Your credit balance is too low to access the Anthropic API."),
    "unknown_model": (404, "not_found_error", "model: {model}"),
    "rejected_parameter": (400, _INVALID, "temperature: Extra inputs are not permitted"),
}
_STOP_REASONS = {
    "length": "max_tokens",
    "reasoning_ate_cap": "max_tokens",
    "refusal": "refusal",
    "filter": "refusal",
}


class _CacheControl(Struct):
    type: Literal["ephemeral"]
    ttl: Literal["5m", "1h"] = "5m"


class _Block(Struct):
    type: Literal["text"]
    text: str
    cache_control: _CacheControl | None = None


class _Message(Struct):
    role: Literal["user", "assistant"]
    content: str | Annotated[list[_Block], Meta(min_length=1)]


class _Tool(Struct):
    type: str = "custom"


class _MessagesRequest(Struct):
    model: ModelName
    max_tokens: Cap
    messages: Annotated[list[_Message], Meta(min_length=1)]
    system: str | list[_Block] | None = None
    stream: bool = False
    cache_control: _CacheControl | None = None
    tools: tuple[_Tool, ...] = ()
    container: str | None = None


class MessagesWire(Wire):
    provider = "anthropic"
    failures_count = False

    def parse(self, body: bytes) -> Call:
        request = json.decode(body, type=_MessagesRequest)
        if request.messages[-1].role == "assistant":
            raise Rejection("invalid", reason="The conversation must end with a user message.")
        contents: list[tuple[str, str | list[_Block]]] = (
            [("system", request.system)] if request.system else []
        )
        contents += [(message.role, message.content) for message in request.messages]
        turns, blocks = [], []
        for role, content in contents:
            own = [_Block("text", content)] if isinstance(content, str) else content
            turns.append(Turn(role, [block.text for block in own]))
            blocks += own
        if any(not block.text or block.text.isspace() for block in blocks):
            raise Rejection(
                "invalid", reason="messages: text content blocks must contain non-whitespace text"
            )
        blocks[-1].cache_control = blocks[-1].cache_control or request.cache_control
        return Call(
            request.model,
            turns,
            request.max_tokens,
            _cache_plan(blocks),
            stream=request.stream,
            code_tool=any(tool.type.startswith("code_execution") for tool in request.tools),
            container=request.container,
        )

    def reply(self, serial: int, call: Call, completion: Completion, tokens: Tokens, cache: CacheUse) -> Json:
        content = _tool_blocks(serial, completion.tool_run) if completion.tool_run else []
        if completion.reasoning_tokens:
            content.append({"type": "thinking", "thinking": "", "signature": "sim"})
        if completion.text:
            content.append({"type": "text", "text": completion.text})
        stop_reason = _STOP_REASONS.get(completion.ending, "end_turn")
        category = "general_harms" if completion.ending == "filter" else None
        refusal = {"type": "refusal", "category": category, "explanation": REFUSAL}
        container = None
        if completion.tool_run:
            container = {"id": call.container or f"container_sim{serial}", "expires_at": _time_in(3600)}
        return {
            "id": f"msg_sim{serial}",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            "content": content,
            "container": container,
            "stop_reason": stop_reason,
            "stop_sequence": None,
            "stop_details": refusal if stop_reason == "refusal" else None,
            "usage": {
                "input_tokens": tokens.input_tokens - tokens.cached_tokens - tokens.cache_write_tokens,
                "cache_read_input_tokens": tokens.cached_tokens,
                "cache_creation_input_tokens": tokens.cache_write_tokens,
                "cache_creation": {
                    f"ephemeral_{name}_input_tokens": cache.written_tokens.get(ttl, 0)
                    for name, ttl in _TTL_S.items()
                },
                "output_tokens": tokens.output_tokens,
                "output_tokens_details": {"thinking_tokens": tokens.reasoning_tokens},
            },
        }

    def events(self, call: Call, reply: Json) -> Iterator[bytes]:
        ending = {key: reply[key] for key in ("stop_reason", "stop_sequence", "stop_details", "container")}
        usage = reply["usage"] | {"output_tokens": 0, "output_tokens_details": None}
        opening: Json = reply | dict.fromkeys(ending) | {"content": [], "usage": usage}
        yield event({"type": "message_start", "message": opening})
        for index, block in enumerate(reply["content"]):
            deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block.get("text", ""))]
            empty: Json = {"text": ""} if deltas else {}
            if "input" in block:
                deltas = [{"type": "input_json_delta", "partial_json": json.encode(block["input"]).decode()}]
                empty = {"input": {}}
            yield event({"type": "content_block_start", "index": index, "content_block": block | empty})
            for delta in deltas:
                yield event({"type": "content_block_delta", "index": index, "delta": delta})
            yield event({"type": "content_block_stop", "index": index})
        yield event({"type": "message_delta", "delta": ending, "usage": reply["usage"]})
        yield event({"type": "message_stop"})

    def error(self, rejection: Rejection, model_name: str) -> tuple[int, Json]:
        status, kind, message = _ERRORS[rejection.kind]
        resource = str(rejection.details.get("resource")).replace("_", " ")
        message = message.format_map(rejection.details | {"model": model_name, "resource": resource})
        return status, {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_sim"}

    def costs_on_arrival(self, call: Call, uncached_tokens: int) -> dict[str, int]:
        return {"requests": 1, "tokens": uncached_tokens, "input_tokens": uncached_tokens, "output_tokens": 0}

    def costs_on_reply(self, output_tokens: int) -> dict[str, int]:
        return {"tokens": output_tokens, "output_tokens": output_tokens}

    def limit_headers(self, quota: Quota, retry_after_s: float | None) -> dict[str, object]:
        headers: dict[str, object] = {}
        for resource, bucket in quota.buckets.items():
            prefix = f"anthropic-ratelimit-{resource.replace('_', '-')}"
            headers[f"{prefix}-limit"] = bucket.per_minute
            headers[f"{prefix}-remaining"] = round(bucket.remaining, 0 if resource == "requests" else -3)
            headers[f"{prefix}-reset"] = _time_in(bucket.seconds_until(bucket.capacity))
        if retry_after_s is not None:
            headers["retry-after"] = ceil(retry_after_s)
        return headers


def _cache_plan(blocks: list[_Block]) -> CachePlan:
    marks = {
        index: _TTL_S[block.cache_control.ttl] for index, block in enumerate(blocks) if block.cache_control
    }
    if len(marks) > _MAX_MARKS:
        reason = f"A maximum of {_MAX_MARKS} blocks with cache_control may be provided. Found {len(marks)}."
        raise Rejection("invalid", reason=reason)
    reads = {index for mark in marks for index in range(max(mark + 1 - _LOOK_BACK_BLOCKS, 0), mark + 1)}
    return CachePlan(_CACHE_MINIMUM_TOKENS, list(reads), marks)


def _tool_blocks(serial: int, run: ToolRun) -> list[Json]:
    use_id = f"srvtoolu_sim{serial}"
    command = f"python3 -c {shlex.quote(run.code)}"
    result = {"type": "bash_code_execution_result", "stdout": run.output, "stderr": "", "return_code": 0}
    return [
        {
            "type": "server_tool_use",
            "id": use_id,
            "name": "bash_code_execution",
            "input": {"command": command},
        },
        {
            "type": "bash_code_execution_tool_result",
            "tool_use_id": use_id,
            "content": result | {"content": []},
        },
    ]


def _time_in(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ceil(time.time() + seconds)))

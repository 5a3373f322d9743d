"""OpenAI's Responses wire, as far as its code tool needs it."""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct, field, json

from dcbench.providers.simulator.call import Call, Completion, Rejection, Tokens
from dcbench.providers.simulator.openai_wire import (
    CacheOptions,
    Message,
    OpenAIWire,
    cache_details,
    read_messages,
)
from dcbench.providers.simulator.prompt_cache import CacheUse
from dcbench.providers.simulator.wire import REFUSAL, Cap, Json, ModelName

_INCOMPLETE = {
    "length": "max_output_tokens",
    "reasoning_ate_cap": "max_output_tokens",
    "filter": "content_filter",
}


class _Tool(Struct):
    type: Literal["code_interpreter"]
    container: str | Json


class _ResponsesRequest(Struct):
    model: ModelName
    input: str | Annotated[list[Message], Meta(min_length=1)]
    instructions: str | None = None
    max_output_tokens: Cap | None = None
    tools: tuple[_Tool, ...] = ()
    stream: bool | None = None
    prompt_cache_options: CacheOptions = field(default_factory=CacheOptions)


class ResponsesWire(OpenAIWire):
    def parse(self, body: bytes) -> Call:
        request = json.decode(body, type=_ResponsesRequest)
        if request.stream:
            raise Rejection("invalid", reason="The simulator does not stream Responses.")
        messages = [Message("system", request.instructions)] if request.instructions else []
        messages += [Message("user", request.input)] if isinstance(request.input, str) else request.input
        turns, cache = read_messages(messages, request.prompt_cache_options)
        container = next((tool.container for tool in request.tools if isinstance(tool.container, str)), None)
        return Call(
            request.model,
            turns,
            request.max_output_tokens,
            cache,
            code_tool=bool(request.tools),
            container=container,
        )

    def reply(self, serial: int, call: Call, completion: Completion, tokens: Tokens, cache: CacheUse) -> Json:
        output: list[Json] = []
        if run := completion.tool_run:
            output.append(
                {
                    "type": "code_interpreter_call",
                    "id": f"ci_sim{serial}",
                    "status": "completed",
                    "container_id": call.container or f"cntr_sim{serial}",
                    "code": run.code,
                    "outputs": [{"type": "logs", "logs": run.output}],
                }
            )
        if completion.text or completion.ending == "refusal":
            text: Json = {"type": "output_text", "text": completion.text, "annotations": []}
            part = text if completion.text else {"type": "refusal", "refusal": REFUSAL}
            message = {
                "type": "message",
                "id": f"msg_sim{serial}",
                "role": "assistant",
                "status": "completed",
            }
            output.append({**message, "content": [part]})
        reason = _INCOMPLETE.get(completion.ending)
        return {
            "id": f"resp_sim{serial}",
            "object": "response",
            "created_at": int(time.time()),
            "model": call.model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": tokens.input_tokens,
                "output_tokens": tokens.output_tokens,
                "total_tokens": tokens.input_tokens + tokens.output_tokens,
                "input_tokens_details": cache_details(tokens),
                "output_tokens_details": {"reasoning_tokens": tokens.reasoning_tokens},
            },
        }

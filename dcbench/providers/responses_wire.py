"""OpenAI's Responses format, used only for its code interpreter."""

from typing import Any

from msgspec import Struct

from dcbench.providers import chat_wire
from dcbench.providers.contract import Reply, ReplyStatus, Request, Usage
from dcbench.providers.exchange import Step, code_run, code_runs, transcript
from dcbench.providers.models import Model
from dcbench.providers.wire import Json, count, optional_text, shaped, turns, unusable, usage_of

PATH = "/responses"
_MOVED_PARAMS = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
_ENDINGS: dict[str | None, ReplyStatus] = {"content_filter": "refused"}


class _Part(Struct):
    type: str = ""
    text: str = ""
    refusal: str = ""
    logs: str = ""


class _Item(Struct):
    type: str
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    status: str | None = None
    code: str | None = None
    outputs: list[_Part] | None = None
    container_id: str | None = None


class _Details(Struct):
    reason: str | None = None


class _Response(Struct):
    status: str
    output: list[_Item]
    incomplete_details: _Details | None = None


def build(model: Model, request: Request, container: str | None) -> Json:
    fields = dict(model.body_fields)
    for name, (group, field) in _MOVED_PARAMS.items():  # so that one config serves both formats
        if name in fields:
            fields[group] = {field: fields.pop(name), **fields.get(group, {})}
    return {
        "model": model.model_id,
        "input": turns(model, request, "input_text", chat_wire.CACHE_MARK),
        "max_output_tokens": request.max_tokens,
        "tools": [{"type": "code_interpreter", "container": container or {"type": "auto"}}],
        "max_tool_calls": request.code_rounds,
        "store": False,
        **fields,
        "include": ["code_interpreter_call.outputs", *fields.get("include", ())],
        **chat_wire.cache_options(model),
    }


def read(model: Model, body: Json) -> tuple[Reply, str | None]:
    """The reply, and the container in which its code ran."""
    response = shaped(body, _Response, model)
    if response.status not in ("completed", "incomplete"):
        raise unusable("the response did not finish")
    ending = (response.incomplete_details or _Details()).reason
    status = "ok" if response.status == "completed" else _ENDINGS.get(ending, "truncated")
    items = response.output
    runs = [item for item in items if item.type == "code_interpreter_call"]
    # Code that fails leaves a traceback. With none, the tool was down and the model answered without it.
    if runs and runs[-1].status == "failed" and not runs[-1].outputs:
        raise unusable("the provider's code tool failed")
    refused = any(part.type == "refusal" for item in items for part in item.content or ())
    steps = [_step(item) for item in items if item.type in ("message", "code_interpreter_call")]
    thoughts = [part.text for item in items if item.type == "reasoning" for part in item.summary or ()]
    reply = Reply(
        transcript(steps),
        "refused" if refused else status,
        optional_text(ending or response.status),
        optional_text("\n\n".join(thoughts)),
        optional_text(body.get("model")),
        read_usage(body.get("usage")),
        code_runs=code_runs(steps),
    )
    return reply, next((optional_text(item.container_id) for item in runs if item.container_id), None)


def _step(item: _Item) -> Step:
    if item.type == "message":
        return "".join(part.text or part.refusal for part in item.content or ()) + "\n"
    outputs = (part.logs if part.type == "logs" else f"[{part.type}]" for part in item.outputs or ())
    return code_run(item.code or "", "\n".join(outputs))


def read_usage(usage: Any) -> Usage | None:
    return usage_of(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        count(usage, "input_tokens_details", "cached_tokens"),
        count(usage, "input_tokens_details", "cache_write_tokens"),
        count(usage, "output_tokens_details", "reasoning_tokens"),
    )

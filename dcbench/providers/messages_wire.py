"""Anthropic's Messages format."""

from typing import Any

from msgspec import Struct

from dcbench.providers.contract import Reply, ReplyStatus, Request, Usage
from dcbench.providers.models import Model
from dcbench.providers.text import well_formed
from dcbench.providers.wire import Json, count, optional_text, shaped, status_of, turns, unusable, usage_of

PATH = "/v1/messages"
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""


class _Message(Struct):
    content: list[_Block] | None = None
    stop_reason: str | None = None


class _Delta(Struct):
    text: str = ""
    stop_reason: str | None = None


class _Event(Struct):
    delta: _Delta | None = None


def build(model: Model, request: Request) -> Json:
    # A blank turn, such as an earlier empty reply, is rejected.
    every = [turn for turn in turns(model, request, "text", _CACHE_MARK) if not _is_blank(turn["content"])]
    system = [block for turn in every if turn["role"] == "system" for block in _as_blocks(turn["content"])]
    return {
        "model": model.model_id,
        **({"system": system} if system else {}),
        "messages": [turn for turn in every if turn["role"] != "system"],
        "max_tokens": request.max_tokens,
        **model.body_fields,
    }


def read(model: Model, body: Json) -> Reply:
    message = shaped(body, _Message, model)
    if not message.stop_reason:
        raise unusable("it has no stop reason")
    blocks = message.content or ()
    text = well_formed("".join(block.text for block in blocks if block.type == "text"))
    return Reply(
        text,
        status_of(model, message.stop_reason, bool(text)),
        well_formed(message.stop_reason),
        optional_text("\n\n".join(block.thinking for block in blocks if block.thinking)),
        optional_text(body.get("model")),
        _read_usage(body.get("usage")),
    )


def read_event(model: Model, event: Any) -> tuple[str, ReplyStatus | None]:
    """A streamed event's text, and the reply's status if it ends here."""
    delta = shaped(event, _Event, model).delta or _Delta()
    return well_formed(delta.text), status_of(model, delta.stop_reason) if delta.stop_reason else None


def _read_usage(usage: Any) -> Usage | None:
    cached, cache_write = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    return usage_of(
        count(usage, "input_tokens") + cached + cache_write,
        count(usage, "output_tokens"),
        cached,
        cache_write,
        count(usage, "output_tokens_details", "thinking_tokens"),
    )


def _is_blank(content: str | list[Json]) -> bool:
    return not content or (isinstance(content, str) and content.isspace())


def _as_blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content

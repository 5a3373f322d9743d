"""What the wire formats share: prompts as blocks, and reading replies whose shape nobody has checked."""

from collections.abc import Mapping
from typing import Any

import msgspec

from dcbench.providers.contract import Message, PassingFault, ReplyStatus, Request, Usage
from dcbench.providers.models import Model
from dcbench.providers.text import quotable, well_formed

Json = dict[str, Any]
_MOST_CACHE_MARKS = 4
_MOST_TOKENS = 10**9
# How a reply's ending begins, in either format or in a copy of it.
_NORMAL = ("stop", "end_turn", "eos")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded", "pause_turn")
_FILTERED = ("content_filter", "refusal", "safety", "recitation", "prohibited_content", "blocklist")
_FAILED = (
    *("error", "abort", "cancel", "timeout", "network_error"),
    *("insufficient_system_resource", "schema_enforcement_failed"),
)


def turns(model: Model, request: Request, block_type: str, cache_mark: Json) -> list[Json]:
    """The messages as plain strings; the first as blocks if any of it is to be cached."""
    marks = request.cache_at[-_MOST_CACHE_MARKS:] if model.cache_minimum_tokens else ()
    return [
        {
            "role": message.role,
            "content": (marks and not index and _blocks(message, marks, block_type, cache_mark))
            or well_formed(message.text),
        }
        for index, message in enumerate(request.messages)
    ]


def _blocks(message: Message, marks: tuple[int, ...], block_type: str, cache_mark: Json) -> list[Json]:
    """Split at every break, since a cache entry is found only where a block ends."""
    blocks: list[Json] = []
    start = 0
    for end in (*message.breaks, len(message.parts)):
        text = "".join(message.parts[start:end])
        if text and not text.isspace():  # Anthropic rejects a blank block, so it joins the next
            blocks.append({"type": block_type, "text": well_formed(text)})
            start = end
        if blocks and end in marks:
            blocks[-1].update(cache_mark)
    if blocks:
        blocks[-1]["text"] += "".join(message.parts[start:])
    return blocks


def shaped[Shape](body: Any, shape: type[Shape], model: Model) -> Shape:
    try:
        return msgspec.convert(body, shape)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise unusable(quotable(str(error), model)) from None


def unusable(why: str) -> PassingFault:
    return PassingFault(f"an unusable reply: {why}", maybe_billed=True)


def status_of(model: Model, ending: str, has_text: bool = True) -> ReplyStatus:
    name = ending.lower()
    if name.startswith(_FILTERED):
        return "refused"
    if name.startswith(_CUT_OFF):
        return "truncated"
    if name.startswith(_FAILED) or not (has_text or name.startswith(_NORMAL)):
        raise unusable(f"the provider broke it off with '{quotable(ending, model)}'")
    return "ok"


def count(fields: Any, *path: str) -> int:
    """A token count, or 0. Odd accounting is no reason to discard a paid reply."""
    for name in path:
        fields = fields.get(name) if isinstance(fields, Mapping) else None
    return int(fields) if isinstance(fields, int | float) and 0 < fields < _MOST_TOKENS else 0


def usage_of(
    read: int, written: int, cached: int = 0, cache_write: int = 0, reasoning: int = 0
) -> Usage | None:
    """No prompt is empty, so a server that counts no input is not counting."""
    if not read:
        return None
    return Usage(max(read, cached + cache_write), max(written, reasoning), cached, cache_write, reasoning)


def optional_text(value: Any) -> str | None:
    return well_formed(value) if value and isinstance(value, str) else None

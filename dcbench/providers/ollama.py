"""Ollama cuts a prompt that does not fit, and answers as if nothing had happened."""

from dataclasses import replace

from dcbench.providers.contract import Reply, Request
from dcbench.providers.faults import Declined
from dcbench.providers.route import Route

_SHORTEST_CUT_PROMPT = 1020
_PADDING = "Ignore this first line.\n"


async def refuse_cut_prompt(route: Route, request: Request, reply: Reply) -> Reply:
    """A cut prompt is an overflow. It shows in a token count that stays the same when the prompt grows."""
    if reply.usage is None or not _may_be_cut(request, reply.usage.input_tokens):
        return reply
    first, *rest = request.messages
    longer = replace(first, parts=(_PADDING, *first.parts))
    try:
        probe = await route.ask(Request((longer, *rest), max_tokens=1))
    except Declined:  # this model rejects what does not fit, so the original did fit
        return reply
    if probe.usage is None or probe.usage.input_tokens != reply.usage.input_tokens:
        return reply
    return replace(reply, text="", reasoning=None, status="overflow", finish_reason="context_length_exceeded")


def _may_be_cut(request: Request, tokens: int) -> bool:
    """It drops a chat's first turns whole, and cuts a single turn to about the context size or half of it."""
    fewer_than_words = tokens < sum(len(message.text.split()) for message in request.messages)
    if tokens < _SHORTEST_CUT_PROMPT:
        return fewer_than_words and len(request.messages) > 1
    return fewer_than_words or any((tokens + 4) % step <= 8 for step in (256, 500))

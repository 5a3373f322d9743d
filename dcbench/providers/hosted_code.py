"""Calls in which the provider's own tool runs the model's code."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any

from msgspec import Struct, field

from dcbench.providers import messages_wire, responses_wire
from dcbench.providers.contract import LastingFault, PassingFault, Reply, Request, Usage
from dcbench.providers.exchange import Step, code_run, code_runs, transcript
from dcbench.providers.faults import ContainerGone, Declined
from dcbench.providers.route import Route
from dcbench.providers.wire import Json, optional_text, shaped

_ANTHROPIC_TOOL = {"type": "code_execution_20250825", "name": "code_execution"}
_TOOL_OUTAGES = ("unavailable", "too_many_requests")
_BILLING_PERIOD_S = 20 * 60


@dataclass
class Container:
    """A session's container. The provider makes it when code first runs."""

    id: str | None = None
    paid_until: float = 0.0


class _Result(Struct):
    stdout: str = ""
    stderr: str = ""
    error_code: str = ""
    content: Any = None  # a viewed file's text


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    tool_use_id: str = ""
    content: _Result | list[Any] | None = None


async def ask_with_code(route: Route, request: Request, container: Container) -> Reply:
    ask = _ask_openai if route.model.wire == "openai" else _ask_anthropic
    known = container.id
    try:
        return await ask(route, request, container, known)
    except ContainerGone as gone:
        if container.id == known:  # unless another call has replaced it already
            container.id = None
        if gone.maybe_billed:  # a new attempt, so that the budget counts this one
            raise PassingFault(gone.reason, maybe_billed=True) from None
        return await ask(route, request, container, container.id)


async def _ask_openai(route: Route, request: Request, container: Container, known: str | None) -> Reply:
    body = responses_wire.build(route.model, request, known)
    answer, headers = await route.post(responses_wire.PATH, body, request.max_tokens)
    reply, used = responses_wire.read(route.model, answer)
    reply = route.accounted(reply, answer, headers)
    if used is None or not _starts_billing_period(container, used) or reply.cost_usd is None:
        return reply
    return replace(reply, cost_usd=reply.cost_usd + route.pricing.container_usd)


def _starts_billing_period(container: Container, used: str) -> bool:
    now = time.monotonic()
    if container.id is None:
        container.id, container.paid_until = used, now
    if used != container.id:  # calls that begin together each get one; the session keeps the first
        return True
    if now < container.paid_until:
        return False
    container.paid_until += _BILLING_PERIOD_S
    return True


async def _ask_anthropic(route: Route, request: Request, container: Container, known: str | None) -> Reply:
    body = {**messages_wire.build(route.model, request), "tools": [_ANTHROPIC_TOOL]}
    replies: list[Reply] = []
    blocks: list[_Block] = []
    for _ in range(request.code_rounds + 1):
        try:
            answer, headers = await route.post(
                messages_wire.PATH, {**body, "container": known} if known else body, request.max_tokens
            )
        except (PassingFault, LastingFault) as fault:
            fault.maybe_billed |= bool(replies)
            raise
        except Declined as declined:
            if not replies:
                raise
            # The turns so far were paid for.
            replies.append(replace(declined.reply, usage=declined.reply.usage or Usage(0, 0)))
            break
        replies.append(route.accounted(messages_wire.read(route.model, answer), answer, headers))
        content = answer.get("content") or []
        blocks += shaped(content, list[_Block], route.model)
        known = _container_id(answer) or known
        container.id = container.id or known
        if replies[-1].finish_reason != "pause_turn":
            break
        body["messages"].append({"role": "assistant", "content": content})
    return _joined(replies, list(_steps(blocks)))


def _container_id(answer: Json) -> str | None:
    container = answer.get("container")
    return optional_text(container.get("id")) if isinstance(container, Mapping) else None


def _steps(blocks: Sequence[_Block]) -> Iterator[Step]:
    results = {block.tool_use_id: block.content for block in blocks if isinstance(block.content, _Result)}
    # If the tool's last word was an outage, the model answered without it, and that must not be scored.
    if results and (error := list(results.values())[-1].error_code) in _TOOL_OUTAGES:
        raise PassingFault(f"the provider's code tool failed: {error}", maybe_billed=True)
    for block in blocks:
        if block.type == "text":
            yield block.text
        elif block.type == "server_tool_use":
            yield code_run(_source(block.input), _output(results.get(block.id, _Result())))


def _source(call: Json) -> str:
    """A shell command, or an edit with the file's new text."""
    if "path" not in call:
        return str(call.get("command") or call.get("code") or "")
    return f"# {call.get('command')} {call['path']}\n{call.get('file_text') or call.get('new_str') or ''}"


def _output(result: _Result) -> str:
    viewed = result.content if isinstance(result.content, str) else ""
    return "\n".join(filter(None, (result.stdout, result.stderr, result.error_code, viewed)))


def _joined(replies: Sequence[Reply], steps: Sequence[Step]) -> Reply:
    counts = [astuple(reply.usage) for reply in replies if reply.usage]
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    return replace(
        replies[-1],
        text=transcript(steps),
        reasoning="\n\n".join(reply.reasoning for reply in replies if reply.reasoning) or None,
        reported_model=replies[0].reported_model,
        usage=Usage(*map(sum, zip(*counts, strict=True))) if len(counts) == len(replies) else None,
        cost_usd=sum(costs) if len(costs) == len(replies) else None,
        code_runs=code_runs(steps),
    )

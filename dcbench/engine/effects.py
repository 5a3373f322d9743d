"""Model calls and code runs that happen once: each is saved, and found again when its step is run again."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dcbench.engine.cache_plan import CachePlan
from dcbench.engine.caller import Caller, Delivery
from dcbench.engine.mailbox import Mailbox
from dcbench.engine.messages import Embed, Save, Want
from dcbench.engine.shard import EffectKey, Place, SavedEffects, ShardSpec
from dcbench.past import Clock
from dcbench.providers.clients import Clients
from dcbench.providers.contract import Message, Reply, Request
from dcbench.providers.models import Model
from dcbench.sandbox import Sandbox
from dcbench.solver import GENERATOR
from dcbench.storage.rows import Row, Rows, TextPool, text_id

if TYPE_CHECKING:
    from dcbench.retrieval.vectors import Vectors


@dataclass
class Services:
    """What the chains on one worker share."""

    models: Sequence[Model]
    sandbox: Sandbox
    mailbox: Mailbox = field(default_factory=Mailbox)
    clients: Clients = field(default_factory=Clients)
    calls_in_flight: int = 0

    def __post_init__(self) -> None:
        self.cache_plans = [CachePlan(model.cache_minimum_tokens) for model in self.models]


class ShardEffects:
    """What the steps of one shard share."""

    def __init__(self, spec: ShardSpec, services: Services, fail: Callable[[Exception], None]) -> None:
        self.spec, self.services, self._fail = spec, services, fail
        self.caller = Caller(services.mailbox, services.models)
        self.texts = TextPool()

    def save(self, rows: Rows) -> None:
        self.services.mailbox.send(Save({"texts": self.texts.take_new(), **rows}))

    async def embed(self, texts: Sequence[str] | None) -> Vectors:
        wanted = None if texts is None else list(texts)
        answer = await self.services.mailbox.ask(lambda ticket: Embed(ticket, self.spec.id, wanted))
        vectors: Vectors = answer.value
        return vectors

    @contextmanager
    def stopping_on_failure(self) -> Iterator[None]:
        """An approach must not be able to catch an outage and pass it off as an answer."""
        try:
            yield
        except Exception as error:
            self._fail(error)
            raise asyncio.CancelledError from error


@dataclass
class StepEffects:
    shard: ShardEffects
    place: Place
    saved: SavedEffects
    clock: Clock
    priority: Callable[[], float]
    has_later_readers: Callable[[], bool]

    def __post_init__(self) -> None:
        self._occurrences: Counter[int] = Counter()
        self._sequence = itertools.count()

    async def call(self, role: str, messages: Sequence[Message], sample: int, with_tool: bool) -> Reply:
        shard, services, texts = self.shard, self.shard.services, self.shard.texts
        part_ids = [[texts.add(part) for part in turn.parts] for turn in messages]
        key, where = self._identify(f"{role} {sample} {part_ids}")
        if key in self.saved:
            return Reply(*self.saved[key])
        use = shard.spec.generator if role == GENERATOR else shard.spec.curator
        model, began_at = services.models[use.model], self.clock.seconds

        async def send() -> Reply:
            plan, series = services.cache_plans[use.model], (shard.spec.id, role)
            session = shard.spec.id if with_tool else None
            services.calls_in_flight += 1
            try:
                with plan.marks(messages[0], part_ids[0], series, self.has_later_readers()) as marks:
                    request = Request(
                        tuple(messages), use.max_tokens, marks, session, shard.spec.solver.code_rounds
                    )
                    return await services.clients.complete(model, request)
            finally:
                services.calls_in_flight -= 1

        def save(delivery: Delivery) -> None:
            reply = delivery.reply
            stored = [
                {"role": turn.role, "part_ids": ids} for turn, ids in zip(messages, part_ids, strict=True)
            ]
            call = where | delivery.as_row(model)
            call |= {"role": role, "messages": stored, "reply_id": texts.add(reply.text)}
            call["reasoning_id"] = texts.add(reply.reasoning)
            # They have no request of their own: the reply that holds them is what a resumed step finds.
            runs = [
                where | self._code_row(run.code, run.output, "provider") | {"request": None}
                for run in reply.code_runs
            ]
            shard.save({"calls": [call], "code_runs": runs})

        size, first = sum(_bytes_in(turn.parts) for turn in messages), messages[0]
        # A growing history was sent up to its last example by the question before.
        sent_before = first.breaks[-2] if len(first.breaks) > 2 and model.cache_minimum_tokens else 0
        cached = _bytes_in(first.parts[:sent_before])
        want = Want(0, shard.spec.id, use.model, size, use.max_tokens, with_tool, self.priority(), cached)
        with shard.stopping_on_failure():
            delivery = await shard.caller.call(want, send, save)
        self.clock.reach(began_at + delivery.latency_s)
        return delivery.reply

    async def run_code(self, code: str, sample: int) -> str:
        key, where = self._identify(f"code {sample} {code}")
        if key in self.saved:
            return self.saved[key][0]
        began_at = self.clock.seconds
        with self.shard.stopping_on_failure():
            result = await self.shard.services.sandbox.run(code)
        row = where | self._code_row(code, result.output, result.outcome) | {"seconds": result.seconds}
        self.shard.save({"code_runs": [row]})
        self.clock.reach(began_at + result.seconds)
        return result.output

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return await self.shard.embed(texts)

    def _identify(self, description: str) -> tuple[EffectKey, Row]:
        request = text_id(description)
        key = EffectKey(request, self._occurrences[request])
        self._occurrences[request] += 1
        where = {"shard": self.shard.spec.id, "sequence": next(self._sequence)}
        return key, where | self.place._asdict() | key._asdict()

    def _code_row(self, code: str, output: str, outcome: str) -> Row:
        texts = self.shard.texts
        return {"code_id": texts.add(code), "output_id": texts.add(output), "outcome": outcome}


def _bytes_in(parts: Sequence[str]) -> int:
    return sum(len(part) if part.isascii() else len(part.encode()) for part in parts)

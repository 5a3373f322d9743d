"""A chain's earlier questions. A step waits only for those it reads, and sees what a serial run would."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from dcbench.questions import Example
from dcbench.sheets import EMPTY_SHEET

# The positions below a bound, nearest first, with their similarity to the current question.
Ranking = Callable[[int], Awaitable[Iterable[tuple[int, float]]]]
Filter = Callable[[Example], bool]


@dataclass(slots=True)
class Clock:
    """How long the run would have taken to get here if only calls and code took time."""

    seconds: float = 0.0

    def reach(self, seconds: float) -> None:
        self.seconds = max(self.seconds, seconds)


@dataclass(slots=True)
class _Slot:
    published: asyncio.Event = field(default_factory=asyncio.Event)
    finished: asyncio.Event = field(default_factory=asyncio.Event)
    memory: str | None = None
    published_at: float = 0.0


class History:
    """What a chain's steps have produced so far."""

    def __init__(self, first_memory: str | None, checkpoints: Iterable[int] = ()) -> None:
        self.frontier = 0  # every position below it is finished
        self.memory = first_memory  # as of the frontier; older sheets are let go
        self.serial_waiters = 0
        self.is_serial = False
        self.changed = asyncio.Event()
        self.examples: dict[int, Example] = {}
        self.finished_at: dict[int, float] = {}
        self._checkpoints = set(checkpoints)
        self.memory_at_checkpoint = {0: first_memory}
        self._slots: dict[int, _Slot] = {}

    def slot(self, position: int) -> _Slot:
        if position not in self._slots:
            self._slots[position] = _Slot()
        return self._slots[position]

    def publish(self, position: int, memory: str | None, at: float) -> None:
        slot = self.slot(position)
        if not slot.published.is_set():
            slot.memory, slot.published_at = memory, at
            slot.published.set()
        elif memory is not None and memory != slot.memory:
            raise ValueError("a step cannot change its memory after publishing it: later steps have read it")

    def finish(self, position: int, example: Example | None, memory: str | None, at: float = 0.0) -> None:
        self.publish(position, memory, at)
        if example is not None:
            self.examples[position] = example
        self.finished_at[position] = at
        self.slot(position).finished.set()
        while self.frontier in self.finished_at:
            slot = self._slots.pop(self.frontier)
            self.frontier += 1
            self.memory = self.memory if slot.memory is None else slot.memory
            if self.frontier in self._checkpoints:
                self.memory_at_checkpoint[self.frontier] = self.memory
        self.changed.set()

    async def wait_in_line(self, event: asyncio.Event) -> None:
        """Wait for something that later steps will wait for too, so there is no use in starting them."""
        self.serial_waiters += 1
        try:
            await event.wait()
        finally:
            self.serial_waiters -= 1
            self.changed.set()


class Past:
    """One step's view of the questions before it. Refused and empty attempts are never examples."""

    def __init__(
        self, history: History, position: int, ranking: Ranking, seed: str, clock: Clock, frozen: bool = False
    ) -> None:
        self._history, self._position, self._ranking = history, position, ranking
        self._seed, self._clock, self._frozen = seed, clock, frozen
        self.carried: str | None = None  # the sheet that it published, else the one it read
        self.retrieved: list[Example] | None = None

    async def memory(self) -> str:
        """The sheet that the previous question carried on."""
        history = self._history
        if self._frozen:
            memory = history.memory_at_checkpoint[self._position]
        else:
            history.is_serial = True
            memory = await self._latest_memory()
        memory = EMPTY_SHEET if memory is None else memory
        if self.carried is None:
            self.carried = memory
        return memory

    @property
    def first_memory(self) -> str:
        """The sheet that the chain began with."""
        first = self._history.memory_at_checkpoint[0]
        return EMPTY_SHEET if first is None else first

    def publish(self, memory: str) -> None:
        """Hand this question's final sheet on now, so that the next question need not wait for the rest."""
        if not self._frozen:
            self._history.publish(self._position, memory, self._clock.seconds)
            self.carried = memory

    async def all(self) -> list[Example]:
        """Every earlier example, oldest first."""
        return await self.recent(self._position)

    async def recent(self, count: int) -> list[Example]:
        """The examples among the last `count` questions, oldest first."""
        history = self._history
        history.is_serial = True
        positions = range(max(0, self._position - count), self._position)
        for position in reversed(positions):
            if position < history.frontier:
                break
            if position not in history.finished_at:
                await history.wait_in_line(history.slot(position).finished)
        self._clock.reach(max((history.finished_at[position] for position in positions), default=0.0))
        return [example for position in positions if (example := history.examples[position]).attempt.usable]

    async def similar(
        self, count: int, where: Filter | None = None, before: int | None = None
    ) -> list[Example]:
        """The `count` nearest examples, least similar first. Ties go to the earlier question."""
        bound = self._bound(before)
        return await self._retrieve(await self._ranking(bound) if bound else (), count, where)

    async def random(
        self, count: int, where: Filter | None = None, before: int | None = None
    ) -> list[Example]:
        """`count` examples drawn at random, the same ones in every run of this shard."""
        draws = _shuffled(self._bound(before), random.Random(self._seed))
        return await self._retrieve(((position, None) for position in draws), count, where)

    def _bound(self, before: int | None) -> int:
        return self._position if before is None else max(0, min(before, self._position))

    async def _latest_memory(self) -> str | None:
        history, position = self._history, self._position - 1
        self._clock.reach(history.finished_at.get(position, 0.0) if position < history.frontier else 0.0)
        while position >= history.frontier:
            slot = history.slot(position)
            if not slot.published.is_set():
                await history.wait_in_line(slot.published)
            self._clock.reach(slot.published_at)
            if slot.memory is not None:
                return slot.memory
            position -= 1
        return history.memory

    async def _retrieve(
        self, candidates: Iterable[tuple[int, float | None]], count: int, where: Filter | None
    ) -> list[Example]:
        history = self._history
        found: list[Example] = []
        for position, similarity in candidates if count > 0 else ():
            if position not in history.finished_at:
                await history.slot(position).finished.wait()
            self._clock.reach(history.finished_at[position])
            example = history.examples[position]
            if example.attempt.usable and (where is None or where(example)):
                found.append(replace(example, similarity=similarity))
                if len(found) == count:
                    break
        self.retrieved = found[::-1]
        return found[::-1]


def _shuffled(count: int, generator: random.Random) -> Iterator[int]:
    """A permutation of range(count), at a cost that depends only on how much of it is used."""
    moved: dict[int, int] = {}
    for index in range(count):
        # Only random() is promised to give the same numbers in every Python version.
        pick = index + int(generator.random() * (count - index))
        yield moved.get(pick, pick)
        moved[pick] = moved.get(index, index)

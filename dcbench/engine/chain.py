"""One shard: starts its questions in order, picks up where it stopped, and saves each result."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from dcbench.engine.caller import ModelStopped
from dcbench.engine.effects import Services, ShardEffects, StepEffects
from dcbench.engine.messages import Assign, Ended
from dcbench.engine.shard import Place
from dcbench.engine.step import run_step
from dcbench.errors import DcbenchError
from dcbench.past import Clock, History, Past
from dcbench.plugins import user_traceback
from dcbench.questions import Example, Question
from dcbench.scoring import Grader
from dcbench.solver import Marker, Solver, feedback_for

if TYPE_CHECKING:
    from dcbench.retrieval import Index

_STEPS_IN_LINE = 2  # waiting for their turn in a serial chain; more would only use memory
_STEPS_A_TURN = 32  # started between two turns of the event loop


class Chain:
    def __init__(self, assignment: Assign, services: Services, window: Callable[[], int]) -> None:
        spec, self._progress, self._part = assignment
        self._spec, self._services, self._window = spec, services, window
        self._effects = ShardEffects(spec, services, self._fail)
        self.history = History(spec.first_memory, spec.checkpoints)
        self._ended: Ended | None = None
        self._open_steps = {False: 0, True: 0}  # by whether they are held out
        self._longest_s = 0.0
        self._index: Index | None = None
        self._loading_index = asyncio.Lock()
        self._work = asyncio.create_task(self._run())

    async def ended(self) -> Ended:
        """Wait until the shard is complete, or stopped with every call in flight saved."""
        await asyncio.wait([self._work])
        await self._effects.caller.drain()
        self._services.clients.end_session(self._spec.id)
        return (self._ended or Ended(self._spec.id, None))._replace(chain_s=self._longest_s)

    def stop(self, reason: str, broken_model: int | None = None) -> None:
        if self._ended is None and not self._work.done():
            self._ended = Ended(self._spec.id, reason, broken_model)
            self._work.cancel()

    def abandon(self) -> None:
        self.stop("abandoned")
        self._effects.caller.abandon()

    def _fail(self, error: BaseException) -> None:
        reason = str(error) if isinstance(error, DcbenchError) else user_traceback(error)
        self.stop(reason, error.broken_model if isinstance(error, ModelStopped) else None)

    async def _run(self) -> None:
        spec = self._spec
        try:
            self._approach, self._grader = spec.approach.build(), Grader(spec.task.scorer)
            self._restore()
        except Exception as error:
            return self._fail(error)
        learning = map(Place, range(self._part.first, len(spec.order), self._part.step))
        held_out = (Place(position, at) for at in spec.checkpoints for position in range(len(spec.held_out)))
        async with asyncio.TaskGroup() as steps:
            steps.create_task(self._start_in_order(learning, steps))
            steps.create_task(self._start_in_order(held_out, steps))
        return None

    def _restore(self) -> None:
        finished = self._progress.finished
        for place in sorted(place for place in finished if place.checkpoint is None):
            stored = finished[place]
            feedback = feedback_for(self._approach.feedback, stored.correct, self._key(place))
            example = Example(
                self._question(place), stored.attempt, feedback, stored.notes, stored.dropped_examples
            )
            self._finish(place.position, example, stored.memory, 0.0)

    async def _start_in_order(self, places: Iterable[Place], steps: asyncio.TaskGroup) -> None:
        unfinished = (place for place in places if place not in self._progress.finished)
        for count, place in enumerate(unfinished):
            while not self._has_room_for(place):
                self.history.changed.clear()
                await self.history.changed.wait()
            self._open_steps[place.checkpoint is not None] += 1
            steps.create_task(self._step(place))
            if self.history.is_serial or count % _STEPS_A_TURN == 0:
                await asyncio.sleep(0)

    def _has_room_for(self, place: Place) -> bool:
        if place.checkpoint is not None:
            return self.history.frontier >= place.checkpoint and self._open_steps[True] < self._window()
        return self.history.serial_waiters < _STEPS_IN_LINE and self._open_steps[False] < self._window()

    async def _step(self, place: Place) -> None:
        try:
            await self._answer(place)
        except (Exception, asyncio.CancelledError) as error:
            # A cancellation that did not come from `stop` would leave a gap in the results.
            self._fail(error)
        finally:
            self._open_steps[place.checkpoint is not None] -= 1
            self.history.changed.set()

    async def _answer(self, place: Place) -> None:
        spec, question, clock = self._spec, self._question(place), Clock()
        if place.checkpoint:
            clock.reach(self.history.finished_at[place.checkpoint - 1])
        effects = StepEffects(
            self._effects,
            place,
            self._progress.effects.pop(place, {}),
            clock,
            priority=lambda: self._priority(question),
            has_later_readers=lambda: self._has_later_readers(question),
        )
        past = Past(
            self.history,
            question.position,
            ranking=lambda before: self._ranking(place, before),
            seed=f"{spec.seed} {place.position} {place.checkpoint}",
            clock=clock,
            frozen=question.held_out,
        )
        marker = Marker(self._grader, question, self._key(place))
        solver = Solver(question, spec.solver, effects, marker)
        outcome = await run_step(self._approach, question, past, solver, marker, self._effects.texts)
        if self._ended is not None:  # the approach swallowed its cancellation
            return
        self._effects.save({"results": [{"shard": spec.id, **place._asdict(), **outcome.row}]})
        self._longest_s = max(self._longest_s, clock.seconds)
        if not question.held_out:
            self._finish(place.position, outcome.example, outcome.memory, clock.seconds)

    def _finish(self, position: int, example: Example, memory: str | None, at: float) -> None:
        if self._part.step == 1:  # else nothing reads the history, whose gaps would keep all of it in memory
            self.history.finish(position, example if self._approach.reads_examples else None, memory, at)

    def _question(self, place: Place) -> Question:
        task = self._spec.task
        text = task.questions[self._spec.row_at(place)]
        if place.checkpoint is None:
            return Question(place.position, text, task.preamble, task.instructions)
        # The same at every checkpoint, so that only the memory differs, and one that no sheet can cite.
        number = len(task.questions) + 1 + place.position
        return Question(
            place.checkpoint, text, task.preamble, task.instructions, held_out=True, number=number
        )

    def _key(self, place: Place) -> str:
        return self._spec.task.targets[self._spec.row_at(place)]

    def _questions_after(self, question: Question) -> int:
        return 0 if question.held_out else len(self._spec.order) - 1 - question.position

    def _priority(self, question: Question) -> float:
        """Roughly the length of the chain behind this question. Retrieval's is far shorter than the task."""
        if question.held_out or not self._approach.learns:
            return 0.0
        remaining = self._questions_after(question) + 1
        steps = remaining / self._approach.batch_size if self.history.is_serial else float(remaining**0.5)
        return 1 + steps * (2 if self._approach.curates else 1)

    def _has_later_readers(self, question: Question) -> bool:
        """Whether a like prompt will be sent after this reply. Independent ones may all be out by then."""
        first_wave = self._services.models[self._spec.generator.model].start_concurrency
        needed = self._approach.batch_size if self._approach.learns else 2 * first_wave
        return self._questions_after(question) >= needed

    async def _ranking(self, place: Place, before: int) -> Iterable[tuple[int, float]]:
        from dcbench.retrieval import Index

        async with self._loading_index:
            if self._index is None:
                self._index = Index(await self._effects.embed(None))
        row = place.position + (0 if place.checkpoint is None else len(self._spec.order))
        return self._index.ranked(self._index.vectors[row], before)

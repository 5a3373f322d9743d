"""A learner's side of the event loop: its memory, and one step after another."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import numpy as np

from dcbench.api.open_shard import OpenShard
from dcbench.api.turns import FILE_NAME, Turn, TurnLog
from dcbench.engine.effects import StepEffects
from dcbench.engine.step import Outcome, run_step
from dcbench.errors import DcbenchError, InputError
from dcbench.past import History, Past
from dcbench.planning.config_file import ConfigSource
from dcbench.planning.plan import Plan, require_prices
from dcbench.planning.planner import Planner, Slot
from dcbench.planning.reconcile import reconcile
from dcbench.providers.keys import read_environment
from dcbench.questions import Attempt, Example, Question
from dcbench.retrieval import Index
from dcbench.scoring import Grade, Grader, extract_answer
from dcbench.solver import Marker, Solver
from dcbench.storage.folder import Folder
from dcbench.storage.rows import TextPool
from dcbench.storage.store import Store
from dcbench.tasks import Task


def plan_learner(config: Mapping[str, Any], task: Task) -> Plan:
    """The one shard of a config, with `task` and no questions yet."""
    source = ConfigSource({**config, "tasks": [task.name]}, Path.cwd(), "Learner")
    planner = Planner(source, read_environment(source.base))
    planner.tasks[task.name].task = task
    (model,), ((title, method),) = planner.model_index, planner.methods.items()
    if method.entry.source:
        raise InputError("a Learner has no other shard to take a memory from: give `frozen` a `file`.")
    if planner.config.embedder.name == "paper":
        raise InputError("`paper` has vectors for the paper's questions only: choose another embedder.")
    plan = Plan(planner, [planner.shard(Slot(task.name, model, title, planner.config.seeds[0]))])
    require_prices(plan)
    plan.require_keys()
    return plan


class _Keyless(Marker):
    async def grade(self, attempt: Attempt) -> Grade:
        answer = extract_answer(attempt.output) if attempt.usable else None
        status = "no_answer" if attempt.status == "ok" and answer is None else attempt.status
        return Grade("", answer, False, status, self.grader.name)


class Learning:
    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan, self._folder = plan, folder
        self._spec, self._approach = plan.shards[0].spec, plan.shards[0].method.approach
        self._grader = Grader(self._spec.task.scorer)
        self._stack = AsyncExitStack()
        self._one_at_a_time = asyncio.Lock()
        self._closed = False
        self._vectors = np.empty((0, 0), np.float32)  # with room to grow

    @property
    def position(self) -> int:
        return self._history.frontier

    @property
    def spent_usd(self) -> float:
        return self._shard.budget.spent_usd

    async def open(self) -> None:
        try:
            store = self._stack.enter_context(Store(self._folder))
        except InputError as error:
            if Folder(self._folder).has_live_writer():
                raise InputError(f"{error} If it is an earlier Learner, call its close().") from None
            raise
        if store.shards and not (self._folder / FILE_NAME).exists():
            raise InputError(f"{self._folder} holds a sweep's results. Give the Learner a folder of its own.")
        matched = reconcile(self._plan, store.shards, follow_renames=False)
        self._shard = OpenShard(self._plan, matched.shards[0], store, self._stack)
        await self._shard.prepare()
        self._log = TurnLog(self._folder)
        self._stack.callback(self._log.close)
        number = self._log.next_number
        self._shard.register(matched.updates, number)
        self._restore()

    async def close(self) -> None:
        async with self._one_at_a_time:
            self._closed = True
            await self._stack.aclose()

    async def ask(self, text: str, key: str | None) -> Turn:
        self._check_key(text, key)
        async with self._one_at_a_time:
            if self._closed:
                raise DcbenchError("this Learner is closed.")
            task, number = self._spec.task, self._log.next_number
            question = Question(self.position, text, task.preamble, task.instructions)
            try:
                outcome = await self._shard.run(number, lambda effects: self._step(question, key, effects))
                row, output = outcome.row, outcome.example.attempt.output
                correct = None if key is None else row["correct"]
                turn = Turn(question.position, text, row["answer"], output, row["status"], correct)
                self._log.add(number, turn, outcome.example, outcome.memory)
            except BaseException as error:
                self._shard.fail(error)
                self._restore()  # the step may have published a sheet
                raise
            self._remember(outcome.example, outcome.memory)
            return turn

    async def turns(self) -> list[Turn]:
        return self._log.turns()

    async def sheet_at(self, position: int | None) -> str | None:
        return self._sheet_at(self.position if position is None else self._checked(position))

    async def set_sheet(self, sheet: str) -> None:
        if not self._approach.has_sheet:
            raise InputError(f"{self._spec.approach.name} has no sheet.")
        async with self._one_at_a_time:
            self._log.set_sheet(self.position, sheet)
            self._restore()

    async def roll_back(self, position: int) -> None:
        async with self._one_at_a_time:
            self._log.roll_back(self._checked(position))
            self._restore()

    def _checked(self, position: int) -> int:
        if not -self.position <= position <= self.position:
            raise InputError(f"there is no position {position}: the learner is at {self.position}.")
        return self.position + position if position < 0 else position

    def _check_key(self, question: str, key: str | None) -> None:
        if key is None and self._approach.feedback != "none":
            raise InputError(f"with `feedback: {self._approach.feedback}`, each question needs its `key`.")
        try:
            if key is not None:
                self._grader.check_key(key, question)
        except ValueError as error:
            raise InputError(
                f"the scorer {self._spec.task.scorer.name} cannot read the key: {error}"
            ) from error

    def _sheet_at(self, position: int) -> str | None:
        stored = self._log.sheet_at(position) if self._approach.has_sheet else None
        return self._spec.first_memory if stored is None else stored

    def _restore(self) -> None:
        examples = self._log.examples()
        sheet = self._sheet_at(len(examples))
        self._history = History(self._sheet_at(0) if self._approach.learns else sheet)
        self._questions: list[str] = []
        self._embedded = 0
        for example in examples:
            self._remember(example, sheet)

    def _remember(self, example: Example, sheet: str | None) -> None:
        kept = example if self._approach.reads_examples else None
        self._history.finish(example.question.position, kept, sheet)
        self._questions.append(example.question.text)

    async def _step(self, question: Question, key: str | None, effects: StepEffects) -> Outcome:
        async def ranking(before: int) -> Iterable[tuple[int, float]]:
            await self._embed_up_to(question, effects)
            return Index(self._vectors).ranked(self._vectors[question.position], before)

        seed = f"{self._spec.seed} {question.position} None"  # as a chain's
        past = Past(self._history, question.position, ranking, seed, effects.clock)
        marker = _Keyless(self._grader, question, "") if key is None else Marker(self._grader, question, key)
        solver = Solver(question, self._spec.solver, effects, marker)
        return await run_step(self._approach, question, past, solver, marker, TextPool())

    async def _embed_up_to(self, question: Question, effects: StepEffects) -> None:
        start, end = self._embedded, question.position + 1
        if start < end:
            new = await effects.embed([*self._questions[start:], question.text])
            if len(self._vectors) < end:
                self._vectors = np.resize(self._vectors, (2 * end, new.shape[1]))
            self._vectors[start:end], self._embedded = new, end

"""Answering several questions with one sheet, and learning from them together."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from dcbench.approaches.base import Approach
from dcbench.past import Past
from dcbench.questions import Attempt, Example, Question
from dcbench.solver import Solver


class Batching(Approach):
    batch: int = Field(1, ge=1, le=1024)

    @property
    def batch_size(self) -> int:
        return self.batch

    def batch_start(self, question: Question) -> int:
        return question.position if question.held_out else question.position - question.position % self.batch

    def _closes_batch(self, question: Question) -> bool:
        # A last, partial batch is not curated: raising `limit` must leave earlier steps as they were.
        return not question.held_out and (question.position + 1) % self.batch == 0

    async def batch_sheet(self, question: Question, past: Past) -> str:
        sheet = await past.memory()
        if not self._closes_batch(question):
            past.publish(sheet)
        return sheet

    async def to_learn_from(
        self, question: Question, attempt: Attempt, past: Past, solver: Solver
    ) -> list[Example]:
        """The batch's examples if this question closes it, else none."""
        if not self._closes_batch(question):
            return []
        own = [Example(question, attempt, await solver.feedback(attempt))] if attempt.usable else []
        return [*await past.recent(self.batch - 1), *own]


def questions_of(examples: Sequence[Example]) -> list[str]:
    """The task's preamble and instructions are the same for all, so they are shown once."""
    questions = [replace(example.question, preamble="", instructions="") for example in examples]
    questions[0] = replace(questions[0], preamble=examples[0].question.preamble)
    questions[-1] = replace(questions[-1], instructions=examples[-1].question.instructions)
    return [piece for question in questions for piece in ("\n\n", *question.shown)][1:]


def attempts_of(examples: Sequence[Example]) -> list[str]:
    if len(examples) == 1:
        return list(examples[0].work)
    return [
        piece
        for example in examples
        for piece in ("\n\n", f"### Attempt at question {example.question.position + 1}\n", *example.work)
    ][1:]

"""Answer with the sheet, then have a curator rewrite it."""

from typing import Self

from pydantic import Field, model_validator

from dcbench.approaches.batching import Batching, attempts_of, questions_of
from dcbench.approaches.curation import Admission, curate
from dcbench.approaches.examples import sheet_with_examples
from dcbench.past import Past
from dcbench.questions import Example, Question, Step
from dcbench.scoring import extract_answer
from dcbench.solver import Solver


class Cumulative(Batching):
    rounds: int = Field(1, ge=1, le=100)
    admission: Admission = "guarded"

    templates = ("generator", "curator")

    @model_validator(mode="after")
    def _rounds_need_single_questions(self) -> Self:
        if self.rounds > 1 and self.batch > 1:
            raise ValueError("`rounds` curates after every answer and `batch` after several: use one of them")
        return self

    @property
    def embeds(self) -> bool:
        return False

    @property
    def reads_examples(self) -> bool:
        return self.batch > 1

    async def shown_examples(self, question: Question, past: Past) -> list[Example]:
        return []

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        sheet = await self.batch_sheet(question, past)
        examples = await self.shown_examples(question, past)
        answers: list[str] = []
        for number in range(1, 1 if question.held_out else self.rounds):
            attempt = await solver.generate([*sheet_with_examples(sheet, examples), _earlier(answers)])
            answers.append(f"Round {number}: {extract_answer(attempt.output) or '(no answer)'}")
            # Feedback waits for the last round, whose answer is the one scored.
            sheet = await self._revise(sheet, [Example(question, attempt)] if attempt.usable else [], solver)
        attempt = await solver.generate([*sheet_with_examples(sheet, examples), _earlier(answers)])
        lessons = await self.to_learn_from(question, attempt, past, solver)
        return Step(attempt, await self._revise(sheet, lessons, solver))

    async def _revise(self, sheet: str, examples: list[Example], solver: Solver) -> str:
        if not examples:
            return sheet
        prompt = solver.prompt(
            "curator",
            PREVIOUS_CHEATSHEET=sheet,
            QUESTION=questions_of(examples),
            MODEL_ANSWER=attempts_of(examples),
        )
        return (await curate(solver, prompt, sheet, self.admission)).sheet


def _earlier(answers: list[str]) -> str:
    heading = "\n\nYour earlier answers to this same question, which may be wrong:\n"
    return heading + "\n".join(answers) if answers else ""

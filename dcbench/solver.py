"""Everything that an approach can pay for: model calls, the code loop, embeddings."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from dcbench.code_blocks import EXECUTE_FLAG, find_code_request
from dcbench.providers.contract import Message, Reply
from dcbench.questions import Attempt, Feedback, Question
from dcbench.scoring import Grade, Grader, extract_answer
from dcbench.sheets import EMPTY_SHEET
from dcbench.templates import Text, fill, joined

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

CodeMode = Literal["local", "provider", "none"]
FeedbackMode = Literal["none", "verdict", "answer"]
GENERATOR = "generator"

_GO_ON = "The output of your code is above. Go on from there."
_GO_ON_WITHOUT_CODE = (
    "The output of your code is above. That was the last run: no more code will be run. "
    "Finish now and give your final answer."
)


class Effects(Protocol):
    """Where a solver's work is really done. `sample` tells apart equal requests made side by side."""

    async def call(self, role: str, messages: Sequence[Message], sample: int, with_tool: bool) -> Reply: ...
    async def run_code(self, code: str, sample: int) -> str: ...
    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class SolverSettings:
    templates: Mapping[str, str]
    code: CodeMode = "none"
    code_rounds: int = 3
    feedback: FeedbackMode = "none"
    code_flag: str = EXECUTE_FLAG


class Marker:
    """Grades attempts at one question. Approaches reach it only through `Solver.feedback`."""

    def __init__(self, grader: Grader, question: Question, key: str) -> None:
        self.grader, self.key, self._question = grader, key, question

    async def grade(self, attempt: Attempt) -> Grade:
        arguments = (attempt.status, attempt.output, self.key, self._question.text)
        if self.grader.slow:
            return await asyncio.to_thread(self.grader.grade_reply, *arguments)
        return self.grader.grade_reply(*arguments)

    async def canonical(self, answer: str) -> str:
        if self.grader.slow:
            return await asyncio.to_thread(self.grader.canonical, answer, self._question.text)
        return self.grader.canonical(answer, self._question.text)


def feedback_for(mode: FeedbackMode, correct: bool, key: str) -> Feedback | None:
    return None if mode == "none" else Feedback(correct, key if mode == "answer" else None)


class Solver:
    """One question's access to the models."""

    def __init__(
        self, question: Question, settings: SolverSettings, effects: Effects, marker: Marker | None = None
    ) -> None:
        self._question, self._settings, self._effects, self._marker = question, settings, effects, marker
        self.curations: list[tuple[str, bool]] = []
        self.marked_attempt: Attempt | None = None

    def prompt(self, template: str, **values: Text) -> Message:
        """Fill one of the sweep's templates, by its name."""
        return fill(self._settings.templates[template], **values)

    async def generate(self, sheet: Text = EMPTY_SHEET, sample: int = 0) -> Attempt:
        """Answer the question with the generator prompt, with `sheet` as its cheatsheet."""
        return await self.attempt(
            self.prompt("generator", CHEATSHEET=sheet, QUESTION=self._question.shown), sample
        )

    async def attempt(self, prompt: str | Message, sample: int = 0) -> Attempt:
        """Answer the question with a prompt of your own, running the code that the model asks for."""
        if self.marked_attempt is not None:
            raise ValueError("a question cannot be answered again after its feedback")
        settings = self._settings
        messages = [_as_message(prompt)]
        turns: list[str] = []
        runs_left = settings.code_rounds if settings.code == "local" else 0
        while True:
            reply = await self._effects.call(GENERATOR, messages, sample, settings.code == "provider")
            may_run = runs_left > 0 and reply.status != "refused"
            request = find_code_request(reply.text, settings.code_flag) if may_run else None
            if request is None:
                return Attempt("\n\n".join(filter(None, [*turns, reply.text])), reply.status)
            printed = await self._effects.run_code(request.code, sample)
            runs_left -= 1
            turn = Message("assistant", (request.turn, "\n\nOutput of the code:\n```\n", printed, "\n```"))
            turns.append(turn.text)
            messages = [*messages, turn, _as_message(_GO_ON if runs_left else _GO_ON_WITHOUT_CODE)]

    async def ask(self, *turns: str | Message, role: str = "curator") -> Attempt:
        """Ask the curator model, which runs no code. Several turns alternate between user and assistant.

        A held-out question reaches no curator: there the reply is empty, and so not `usable`.
        """
        if not isinstance(role, str):
            raise TypeError(f"role must be a name, not {type(role).__name__}")
        if role == GENERATOR:
            raise ValueError("use solver.generate or solver.attempt to answer the question")
        if self._question.held_out and role == "curator":
            return Attempt("")
        messages = [_as_message(turn, "assistant" if i % 2 else "user") for i, turn in enumerate(turns)]
        reply = await self._effects.call(role, messages, 0, False)
        return Attempt(reply.text, reply.status)

    async def feedback(self, attempt: Attempt) -> Feedback | None:
        """What the `feedback` option lets the approach learn. This makes `attempt` the one that is scored."""
        if self._settings.feedback == "none" or self._question.held_out or self._marker is None:
            return None
        if self.marked_attempt not in (None, attempt):
            raise ValueError("only one attempt at a question can have feedback")
        self.marked_attempt = attempt
        grade = await self._marker.grade(attempt)
        return feedback_for(self._settings.feedback, grade.correct, grade.target)

    async def ballot(self, attempt: Attempt) -> str | None:
        """The attempt's answer in a form that is equal for equal answers, or None if it has none."""
        answer = extract_answer(attempt.output) if attempt.usable else None
        return answer if answer is None or self._marker is None else await self._marker.canonical(answer)

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One unit vector for each text."""
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise TypeError("embed takes a list of texts")
        return await self._effects.embed(texts)

    def record_curation(self, proposal: str, admitted: bool) -> None:
        if not isinstance(proposal, str):
            raise TypeError(
                "record_curation takes the kind of proposal, as text, and whether it was admitted"
            )
        self.curations.append((proposal, bool(admitted)))


def _as_message(turn: Text | Message, role: Literal["user", "assistant"] = "user") -> Message:
    return turn if isinstance(turn, Message) else Message(role, (joined(turn),))

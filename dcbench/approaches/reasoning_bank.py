"""ReasoningBank (arXiv 2509.25140): judge, distil lessons, and recall those of the nearest question."""

from pydantic import Field

from dcbench.approaches.examples import Retrieving
from dcbench.approaches.tags import last_tagged, tagged
from dcbench.past import Past
from dcbench.questions import Example, Question, Step
from dcbench.sheets import EMPTY_SHEET
from dcbench.solver import Solver

_MOST_LESSONS = 3
_INTRODUCTION = "Lessons from an earlier question. Use those that apply here."


class ReasoningBank(Retrieving):
    top_k: int = Field(1, ge=1)

    templates = ("generator", "judge", "distiller")
    has_sheet = False

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        nearest = await self.retrieve(past, lambda example: bool(example.notes))
        lessons = [piece for example in nearest for piece in ("\n\n", example.notes or "")]
        attempt = await solver.generate([_INTRODUCTION, *lessons] if lessons else EMPTY_SHEET)
        if question.held_out or not attempt.usable:
            return Step(attempt)
        example = Example(question, attempt, await solver.feedback(attempt))
        verdict = await _verdict(example, solver)
        prompt = solver.prompt(
            "distiller", QUESTION=question.shown, MODEL_ANSWER=example.work, VERDICT=verdict
        )
        reply = await solver.ask(prompt, role="distiller")
        notes = _read_lessons(reply.output) if reply.usable else ""
        fault = reply.status if reply.status in ("refused", "overflow") else "malformed"
        solver.record_curation("whole" if notes else fault, admitted=bool(notes))
        return Step(attempt, notes=notes or None)


async def _verdict(example: Example, solver: Solver) -> str:
    if example.feedback is not None:
        return "success" if example.feedback.correct else "failure"
    prompt = solver.prompt("judge", QUESTION=example.question.shown, MODEL_ANSWER=example.work)
    verdict = (last_tagged((await solver.ask(prompt, role="judge")).output, "verdict") or "").lower()
    return verdict if verdict in ("success", "failure") else "unclear"


def _read_lessons(reply: str) -> str:
    lessons = [
        [last_tagged(lesson, field) or "" for field in ("title", "description", "content")]
        for lesson in tagged(reply, "lesson")
    ]
    whole = [
        f"### {title}\n{description}\n{content}"
        for title, description, content in lessons
        if title and content
    ]
    return "\n\n".join(whole[:_MOST_LESSONS])

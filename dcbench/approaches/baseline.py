"""A minimal prompt, with no sheet and no code."""

from dcbench.approaches.base import Control
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver


class Baseline(Control):
    code: bool = False

    templates = ("baseline",)

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        return Step(await solver.attempt(solver.prompt("baseline", QUESTION=question.shown)))

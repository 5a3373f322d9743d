"""The generator with an empty sheet: the control for memory."""

from dcbench.approaches.base import Control
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver


class Empty(Control):
    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        return Step(await solver.generate())

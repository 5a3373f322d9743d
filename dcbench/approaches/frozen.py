"""A fixed memory, learned elsewhere: does it transfer?"""

from dcbench.approaches.base import Control
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver
from dcbench.templates import Mark


class Frozen(Control):
    has_sheet = True

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        return Step(await solver.generate([past.first_memory, Mark.REUSED]), past.first_memory)

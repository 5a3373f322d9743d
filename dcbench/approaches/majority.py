"""Several independent answers and a vote: the control for spending more on each question."""

import asyncio
from collections import Counter

from pydantic import Field

from dcbench.approaches.base import Control
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver


class Majority(Control):
    samples: int = Field(3, ge=1, le=256)

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        attempts = await asyncio.gather(*(solver.generate(sample=sample) for sample in range(self.samples)))
        ballots = [await solver.ballot(attempt) for attempt in attempts]
        votes = Counter(ballot for ballot in ballots if ballot is not None)
        winner = votes.most_common(1)[0][0] if votes else None  # a tie goes to the earliest sample
        return Step(attempts[ballots.index(winner)])

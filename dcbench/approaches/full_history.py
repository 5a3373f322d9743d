"""The generator sees every earlier example, or as many of the newest as fit."""

from dcbench.approaches.base import Approach
from dcbench.approaches.examples import show_examples
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver

# Dropping a share, rather than one example, leaves room for the next few prompts to start the same way.
_DROP_ONE_IN = 8


class FullHistory(Approach):
    templates = ("generator",)
    has_sheet = False
    curates = False

    @property
    def embeds(self) -> bool:
        return False

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        examples = await past.all()
        dropped = (examples[-1].dropped_examples or 0) if examples else 0
        while True:
            kept = examples[dropped:]
            start_will_last = dropped == 0 or len(kept) >= 3 * _DROP_ONE_IN
            attempt = await solver.generate(show_examples(kept, growing=start_will_last))
            if attempt.status != "overflow" or not kept:
                return Step(attempt, dropped_examples=dropped)
            dropped += max(1, len(kept) // _DROP_ONE_IN)

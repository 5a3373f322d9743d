"""The generator sees the nearest earlier examples."""

from dcbench.approaches.examples import Retrieving, show_examples
from dcbench.past import Past
from dcbench.questions import Example, Question, Step
from dcbench.solver import Solver


class Retrieval(Retrieving):
    templates = ("generator",)
    has_sheet = False
    curates = False

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        examples = await self.retrieve(past, _was_right if self.feedback == "verdict" else None)
        return Step(await solver.generate(show_examples(examples)))


def _was_right(example: Example) -> bool:
    return example.feedback is not None and example.feedback.correct

"""`cumulative`, with the nearest earlier examples shown to the generator as well."""

from dcbench.approaches.cumulative import Cumulative
from dcbench.approaches.examples import Retrieving
from dcbench.past import Past
from dcbench.questions import Example, Question


class Hybrid(Retrieving, Cumulative):
    @property
    def reads_examples(self) -> bool:
        return True

    async def shown_examples(self, question: Question, past: Past) -> list[Example]:
        return await self.retrieve(past, before=self.batch_start(question))

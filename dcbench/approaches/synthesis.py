"""A curator writes a sheet for the coming question from the nearest examples; then the generator answers."""

from dcbench.approaches.curation import Admission, curate
from dcbench.approaches.examples import Retrieving, sheet_with_examples, show_examples
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import Solver
from dcbench.templates import joined


class Synthesis(Retrieving):
    admission: Admission = "guarded"

    templates = ("generator", "synthesis")

    async def step(self, question: Question, past: Past, solver: Solver) -> Step:
        previous = await past.memory()
        examples = await self.retrieve(past)
        if question.held_out:
            return Step(await solver.generate(sheet_with_examples(previous, examples)))
        prompt = solver.prompt(
            "synthesis",
            PREVIOUS_CHEATSHEET=previous,
            PREVIOUS_INPUT_OUTPUT_PAIRS=show_examples(examples),
            NEXT_INPUT=question.shown,
        )
        curation = await curate(solver, prompt, previous, self.admission)
        falls_back = self.admission == "paper" and curation.untagged
        sheet = joined(show_examples(examples)) if falls_back else curation.sheet
        past.publish(sheet)
        is_stale = not (curation.admitted or falls_back)
        return Step(await solver.generate(sheet_with_examples(sheet, examples if is_stale else [])), sheet)

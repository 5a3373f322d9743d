"""One question, from the approach's step to its row in `results`."""

from dataclasses import dataclass

from dcbench.approaches.base import Approach
from dcbench.past import Past
from dcbench.questions import Example, Question, Step
from dcbench.sheets import has_placeholder
from dcbench.solver import Marker, Solver, feedback_for
from dcbench.storage.rows import Row, TextPool


@dataclass(frozen=True)
class Outcome:
    example: Example
    memory: str | None
    row: Row


async def run_step(
    approach: Approach, question: Question, past: Past, solver: Solver, marker: Marker, texts: TextPool
) -> Outcome:
    try:
        step = await approach.step(question, past, solver)
    except SystemExit as error:  # it would end the event loop, and every other chain with it
        raise RuntimeError("the approach called exit()") from error
    _check(step, solver)
    if step.memory is not None:
        past.publish(step.memory)
    attempt, memory = step.attempt, past.carried
    grade = await marker.grade(attempt)
    feedback = feedback_for(approach.feedback, grade.correct, grade.target)
    retrieved = past.retrieved
    row = {
        "question_id": texts.add(question.text),
        "shown_ids": [texts.add(piece) for piece in question.shown],
        **grade._asdict(),
        "output_id": texts.add(attempt.output),
        "memory_id": texts.add(memory),
        "memory_chars": None if memory is None else len(memory),
        "placeholder": None if memory is None else has_placeholder(memory),
        "notes_id": texts.add(step.notes),
        "curations": [{"proposal": kind, "admitted": admitted} for kind, admitted in solver.curations],
        "retrieved": None if retrieved is None else [example.question.position for example in retrieved],
        "similarities": None if retrieved is None else [example.similarity for example in retrieved],
        "dropped_examples": step.dropped_examples,
    }
    return Outcome(Example(question, attempt, feedback, step.notes, step.dropped_examples), memory, row)


def _check(step: object, solver: Solver) -> None:
    if not isinstance(step, Step):
        raise TypeError(f"step() must return a dcbench.Step, not {type(step).__name__}")
    if solver.marked_attempt not in (None, step.attempt):
        raise ValueError("step() must return the attempt that got feedback: no later answer may be scored")

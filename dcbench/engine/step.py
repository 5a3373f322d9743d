"""One question, from the approach's step to its row in `results`."""

from dataclasses import dataclass
from typing import get_args

from dcbench.approaches.base import Approach
from dcbench.past import Past
from dcbench.providers.contract import ReplyStatus
from dcbench.questions import Attempt, Example, Question, Step
from dcbench.sheets import has_placeholder
from dcbench.solver import Marker, Solver, feedback_for
from dcbench.storage.rows import Row, TextPool

_STATUSES = get_args(ReplyStatus)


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
    """A value that Parquet refuses would stay in the journal, and keep the whole folder from opening."""
    if not isinstance(step, Step):
        raise TypeError(f"step() must return a dcbench.Step, not {type(step).__name__}")
    if not isinstance(step.attempt, Attempt):
        raise TypeError(f"Step.attempt must be a dcbench.Attempt, not {type(step.attempt).__name__}")
    if step.attempt.status not in _STATUSES:
        raise ValueError(f"Attempt.status must be one of {', '.join(_STATUSES)}")
    dropped = step.dropped_examples
    if dropped is not None and not (type(dropped) is int and 0 <= dropped < 2**31):
        raise ValueError(f"Step.dropped_examples must be a count (an int) or None, not {dropped!r}")
    if solver.marked_attempt not in (None, step.attempt):
        raise ValueError("step() must return the attempt that got feedback: no later answer may be scored")

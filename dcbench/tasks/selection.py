"""Which questions are asked, and in what order."""

import hashlib

from dcbench.errors import InputError
from dcbench.tasks.overlap import Tokens, shared_questions, tokens_of
from dcbench.tasks.task import Task


def question_order(count: int, seed: int, shuffle: bool = True) -> list[int]:
    """Row numbers in the order that the paper's runs use."""
    if not shuffle:
        return list(range(count))
    import numpy as np

    order: list[int] = np.random.default_rng(seed).permutation(count).tolist()
    return order


def split_holdout(task: Task, size: int) -> tuple[list[int], list[int]]:
    """Learning rows and held-out rows, each in file order. Repeats of a held-out question are in neither.

    The choice depends on the questions' text alone, so reordering the file keeps it.
    """
    questions = task.questions
    lots = [hashlib.sha256(question.encode()).digest() for question in questions]
    held: dict[Tokens, int] = {}
    for row in sorted(range(len(questions)), key=lots.__getitem__):
        if len(held) == size:
            break
        held.setdefault(tokens_of(questions[row]), row)
    withheld = shared_questions([questions[row] for row in held.values()], questions)
    if len(withheld) == len(questions):
        raise InputError(
            f"task {task.name}: a holdout of size {size} leaves none of its {len(questions)} questions "
            "to learn from. Repeats of a held-out question are left out too."
        )
    return [row for row in range(len(questions)) if row not in withheld], sorted(held.values())

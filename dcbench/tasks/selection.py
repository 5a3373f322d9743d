"""Which questions are asked, in what order, and which of them count as the same."""

import hashlib
import re
import unicodedata

from dcbench.errors import InputError
from dcbench.tasks.task import Task

_TOKEN = re.compile(r"\w+|\S")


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
    prints = [_fingerprint(question) for question in task.questions]
    first_rows: dict[bytes, int] = {}
    for row, fingerprint in enumerate(prints):
        first_rows.setdefault(fingerprint, row)
    if size >= len(first_rows):
        raise InputError(
            f"task {task.name}: a holdout of {size} leaves nothing to learn from, "
            f"as the task has {len(first_rows)} distinct questions"
        )
    held = set(sorted(first_rows)[:size])
    learning = [row for row, fingerprint in enumerate(prints) if fingerprint not in held]
    return learning, sorted(first_rows[fingerprint] for fingerprint in held)


def shared_questions(seen: list[str], questions: list[str]) -> set[int]:
    """The indexes of the `questions` that are also in `seen`."""
    known = set(map(_fingerprint, seen))
    return {row for row, question in enumerate(questions) if _fingerprint(question) in known}


def _fingerprint(question: str) -> bytes:
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", question).casefold())
    return hashlib.sha256(" ".join(tokens).encode()).digest()

"""What the simulated model learns from an attempt, whichever memory it is asked to keep."""

import re
from dataclasses import dataclass

from dcbench.providers.simulator.generator import CHECKED, GAVE_UP, SEARCHED
from dcbench.providers.simulator.puzzles import recognise
from dcbench.providers.simulator.reading import Attempt

_MARKUP = re.compile(r"[^\w ?=+*/().,:;'-]")
_BAD_NEWS = re.compile(r"wrong|incorrect|not (?:correct|right)", re.IGNORECASE)


@dataclass(slots=True)
class Lesson:
    title: str
    advice: str
    code: str = ""


def succeeded(attempt: Attempt) -> bool:
    if feedback := attempt.feedback:
        return not _BAD_NEWS.search(feedback)
    return SEARCHED in attempt.text or CHECKED in attempt.text


def lessons_from(attempt: Attempt) -> list[Lesson]:
    """A general lesson if there is one, then a record of the question."""
    lessons = []
    line = attempt.question.first_line
    puzzle = recognise(line)
    if puzzle and SEARCHED in attempt.text:
        advice = f"Use brute force: have Python try {puzzle.searched}."
        lessons.append(Lesson(f"{puzzle.name}: search with code", advice, puzzle.function))
    elif puzzle and GAVE_UP in attempt.text:
        advice = "A few tries by hand often miss. Check a candidate before giving it."
        lessons.append(Lesson(f"{puzzle.name}: guessing fails", advice))
    if answer := attempt.answer:
        outcome = "which held up" if succeeded(attempt) else "which is not to be trusted"
        feedback = f" I was told: {_plain(attempt.feedback)}" if attempt.feedback else ""
        lessons.append(Lesson(f"Seen: {_plain(line)}", f"Answered {_plain(answer)}, {outcome}.{feedback}"))
    return lessons


def _plain(text: str) -> str:
    """Short, and unable to pass for a tag or a heading."""
    return _MARKUP.sub("", text[:80]).strip()

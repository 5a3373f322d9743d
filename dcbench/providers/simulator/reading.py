"""How the simulated model reads a prompt: its role, its sections, its questions and attempts."""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["generator", "curator", "reflector", "playbook_curator", "judge", "distiller"]

_FIRST_SECTION = re.compile(r"\n<(?:notes|current_sheet|playbook|question)>\n")
_ROLE_BY_REPLY_TAG: dict[str, Role] = {
    "<operations>": "playbook_curator",
    "<helpful>": "reflector",
    "<lesson>": "distiller",
    "<verdict>": "judge",
}
_CURATING_WORDS = ("curator", "curate ", "rewrite", "revise", "update", "new cheatsheet", "next cheatsheet")
_QUESTION = re.compile(r"Question #(\d+):\n")
_EXAMPLE = re.compile(r"### Example from question (\d+).{0,80}\n")
_BATCHED_ATTEMPT = re.compile(r"### Attempt at question \d+\n")
_ANSWER = re.compile(r"<answer>([^<]*)</answer>")
_FEEDBACK = re.compile(r"\nFeedback:(.*)")


@dataclass(slots=True)
class Question:
    number: str
    text: str  # the raw question, and whatever instructions follow it

    @property
    def first_line(self) -> str:
        return self.text.lstrip().partition("\n")[0].strip()


@dataclass(slots=True)
class Attempt:
    question: Question
    text: str

    @property
    def answer(self) -> str:
        answers = _ANSWER.findall(self.text)
        return str(answers[-1]).strip() if answers else ""

    @property
    def feedback(self) -> str:
        found = _FEEDBACK.search(self.text)
        return found[1].strip() if found else ""


class Prompt:
    """A filled template. Ours put each slot in tags; any other is read by its landmarks."""

    def __init__(self, text: str) -> None:
        self.text = text
        first = _FIRST_SECTION.search(text)
        self._slots_start = first.start() if first else len(text)
        slots_end = max(text.rfind("\n</"), self._slots_start)
        self.instructions = text[: self._slots_start] + text[slots_end:]

    @property
    def role(self) -> Role:
        for tag, role in _ROLE_BY_REPLY_TAG.items():
            if tag in self.instructions:
                return role
        # A generator's template may wrap its sheet in these tags too.
        if "<cheatsheet>" in self.instructions:
            lowered = self.instructions.lower()
            if any(word in lowered for word in _CURATING_WORDS):
                return "curator"
        return "generator"

    def section(self, name: str) -> str | None:
        start = self.text.find(f"\n<{name}>\n", self._slots_start)
        end = self.text.rfind(f"\n</{name}>")
        return self.text[start + len(name) + 4 : end] if 0 <= start < end else None

    @property
    def memory(self) -> str:
        notes = self.section("notes")
        return notes if notes is not None else self.text

    def questions(self) -> list[Question]:
        if (section := self.section("question")) is None:
            return _numbered(_QUESTION, self.text)[-1:] or [Question("1", self.text.strip().split("\n")[-1])]
        return _numbered(_QUESTION, section) or [Question("1", section)]

    def attempts(self) -> list[Attempt]:
        """What there is to learn from: the latest attempts, or else the retrieved ones."""
        if (section := self.section("attempt")) is not None:
            replies = _BATCHED_ATTEMPT.split(section)[1:] or [section]
            return list(map(Attempt, self.questions(), replies, strict=False))
        retrieved = self.section("earlier_attempts")
        if examples := _numbered(_EXAMPLE, self.text if retrieved is None else retrieved):
            return [Attempt(example, example.text.partition("Attempt:")[2]) for example in examples]
        if retrieved is not None:
            return []
        return [Attempt(question, question.text) for question in self.questions()]


def _numbered(heading: re.Pattern[str], text: str) -> list[Question]:
    pieces = heading.split(text)
    return list(map(Question, pieces[1::2], pieces[2::2], strict=True))

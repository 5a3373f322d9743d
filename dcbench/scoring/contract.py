"""What every scorer provides."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple


class Verdict(NamedTuple):
    answer: str | None
    """The answer as the scorer read it; as written if it could not; None if the reply gave none."""
    correct: bool


class Grade(NamedTuple):
    """The columns of a `results` row that depend on the scorer and the key."""

    target: str
    answer: str | None
    correct: bool
    status: str
    graded_by: str


class Scorer(ABC):
    """Grades an extracted answer. The constructor's keyword arguments are its options in a config."""

    version: ClassVar[int] = 1
    """Raise it when a verdict could change, so stored outputs are graded again; here, if extraction does."""
    slow: ClassVar[bool] = False
    longest_answer: ClassVar[float] = 10_000
    """Anything longer is wrong unread, which bounds the time that one reply can take."""

    @abstractmethod
    def check_key(self, key: str, question: str) -> None:
        """Raise ValueError, with the reason, if no answer could be graded against `key`."""

    @abstractmethod
    def grade(self, answer: str, key: str, question: str) -> Verdict: ...

    @abstractmethod
    def canonical(self, answer: str, question: str) -> str | None:
        """One spelling for all equal answers, or None if this one cannot be read."""

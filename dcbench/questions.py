"""What an approach sees of a task. None of it holds an answer key, unless the approach asked for feedback."""

from dataclasses import dataclass

from dcbench.providers.contract import ReplyStatus


@dataclass(frozen=True, slots=True)
class Question:
    position: int  # how many questions were learned from before it
    text: str  # as the data set has it
    preamble: str = ""
    instructions: str = ""
    held_out: bool = False  # answer it, and learn nothing
    number: int | None = None  # the one shown, if it is not position + 1

    @property
    def shown(self) -> tuple[str, ...]:
        """The pieces of the question as a model sees it: numbered, with its task's instructions."""
        before = f"{self.preamble}\n\n" if self.preamble else ""
        after = f"\n\n{self.instructions}" if self.instructions else ""
        return tuple(
            filter(None, (before, f"Question #{self.number or self.position + 1}:\n", self.text, after))
        )


@dataclass(frozen=True, slots=True)
class Attempt:
    output: str  # the whole exchange, code and its output included
    status: ReplyStatus = "ok"

    @property
    def usable(self) -> bool:
        """Whether there is anything to learn from. A wrong or missing answer still counts."""
        return self.status in ("ok", "truncated") and bool(self.output.strip())


@dataclass(frozen=True, slots=True)
class Feedback:
    correct: bool
    key: str | None = None

    @property
    def text(self) -> str:
        verdict = f"Feedback: this answer was {'right' if self.correct else 'wrong'}."
        return verdict if self.key is None else f"{verdict} The answer key says: {self.key}"


@dataclass(frozen=True, slots=True)
class Example:
    """An earlier question and what became of it."""

    question: Question
    attempt: Attempt
    feedback: Feedback | None = None
    notes: str | None = None
    dropped_examples: int | None = None
    similarity: float | None = None  # to the current question, when found by `past.similar`

    @property
    def work(self) -> tuple[str, ...]:
        """The pieces of the attempt, followed by its feedback if there is any."""
        return (self.attempt.output, *([f"\n\n{self.feedback.text}"] if self.feedback else []))


@dataclass(frozen=True, slots=True)
class Step:
    """What an approach made of one question."""

    attempt: Attempt  # the one that is scored
    memory: str | None = None  # the sheet to carry on; None leaves it as it was
    notes: str | None = None  # kept with this question, and found again in its `Example`
    dropped_examples: int | None = None

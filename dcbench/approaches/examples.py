"""Choosing earlier examples and putting them before a model."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from dcbench.approaches.base import Approach
from dcbench.past import Filter, Past
from dcbench.questions import Example
from dcbench.sheets import EMPTY_SHEET
from dcbench.templates import Mark

_CAUTION = (
    "Below are earlier questions with the attempts that were made at them. An attempt may be wrong: "
    "borrow what holds up, check it, and work out the current question yourself."
)


class Retrieving(Approach):
    top_k: int = Field(3, ge=1)
    examples: Literal["nearest", "random"] = "nearest"

    @property
    def embeds(self) -> bool:
        return self.examples == "nearest"

    async def retrieve(
        self, past: Past, where: Filter | None = None, before: int | None = None
    ) -> list[Example]:
        choose = past.similar if self.examples == "nearest" else past.random
        return await choose(self.top_k, where, before)


def show_examples(examples: Sequence[Example], growing: bool = False) -> list[str | Mark]:
    """`growing` says that the next prompt will start with the same examples."""
    if not examples:
        return [EMPTY_SHEET]
    shown: list[str | Mark] = [_CAUTION]
    for example in examples:
        similarity = "" if example.similarity is None else f" (similarity {example.similarity:.2f})"
        heading = f"\n\n### Example from question {example.question.position + 1}{similarity}\n"
        shown += [heading, example.question.text, "\n\nAttempt:\n", *example.work]
        if growing:
            shown.append(Mark.REUSED)
    return shown


def sheet_with_examples(sheet: str, examples: Sequence[Example]) -> list[str | Mark]:
    return [sheet, "\n\n", *show_examples(examples)] if examples else [sheet]

"""A task as a config file describes it, and as the engine receives it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dcbench.options import Entry, Options

if TYPE_CHECKING:
    from dcbench.scoring import ScorerSpec

MAX_ROWS = 1_000_000

KeyFormat = Literal["letter", "text", "index0", "index1"]
Count = Annotated[int, Field(ge=1, strict=True)]
# YAML reads a column or sheet called 2024 as a number.
Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Location = Annotated[
    str, Field(min_length=1), BeforeValidator(lambda path: str(path) if isinstance(path, Path) else path)
]


class Holdout(Options):
    size: Count = Field(description="Questions set aside and never learned from.")
    every: Count | None = Field(None, description="Learning questions between two checkpoints.")


class TaskConfig(Entry):
    limit: Count | None = Field(None, description="Use the first N questions of each order.")
    size: Count | None = Field(None, le=MAX_ROWS, description="Questions that a generated task makes.")
    path: Location | None = Field(None, description="Your own file, folder or hf:// address.")
    input: Name = Field("input", description="The question's column, or a template with {column} fields.")
    target: Name = Field("target", description="The answer key's column, or a template.")
    choices: Name | list[Name] | None = Field(None, description="Option columns, or one column of lists.")
    key_format: KeyFormat | None = Field(None, description="How a key names one of the choices.")
    sheet: Name | None = Field(None, description="The worksheet to read.")
    encoding: str = Field("utf-8", description="The encoding of a text file.")
    preamble: str | None = Field(None, description="Shown before every question.")
    instructions: str | None = Field(None, description="Shown after every question.")
    scorer: str | dict[str, Any] | None = Field(None, description="A scorer's name, or file.py:Name.")
    embeddings: Location | None = Field(None, description="A file with a vector for every question.")
    holdout: Holdout | None = None


@dataclass(frozen=True)
class Task:
    """A whole data set in file order. `limit` and seeds apply later."""

    name: str
    questions: list[str] = field(repr=False)
    targets: list[str] = field(repr=False)
    preamble: str
    instructions: str
    scorer: ScorerSpec
    embeddings: Path | None = None

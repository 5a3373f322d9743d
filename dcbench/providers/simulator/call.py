"""A request and its outcome, free of any wire's shape."""

from dataclasses import dataclass, field
from typing import Literal

CHARS_PER_TOKEN = 4

Ending = Literal["stop", "length", "refusal", "filter", "null_content", "reasoning_ate_cap"]


def count_tokens(chars: int) -> int:
    return -(-chars // CHARS_PER_TOKEN)


@dataclass(slots=True)
class Turn:
    role: str
    blocks: list[str]


@dataclass(slots=True)
class CachePlan:
    """Where to look in the prompt cache and where to write, as indexes of the prompt's blocks."""

    minimum_tokens: int = 0
    reads: list[int] = field(default_factory=list)
    writes: dict[int, float] = field(default_factory=dict)  # seconds to live


@dataclass(slots=True)
class Call:
    model: str
    turns: list[Turn]
    max_tokens: int | None = None
    cache: CachePlan = field(default_factory=CachePlan)
    stream: bool = False
    stream_usage: bool = False
    code_tool: bool = False
    container: str | None = None
    dimensions: int | None = None
    base64: bool = False

    @property
    def input_tokens(self) -> int:
        return count_tokens(sum(sum(map(len, turn.blocks)) for turn in self.turns))


@dataclass(slots=True)
class ToolRun:
    code: str
    output: str


@dataclass(slots=True)
class Completion:
    text: str
    ending: Ending = "stop"
    reasoning_tokens: int = 0
    tool_run: ToolRun | None = None

    @property
    def output_tokens(self) -> int:
        code = self.tool_run.code if self.tool_run else ""
        return count_tokens(len(self.text) + len(code)) + self.reasoning_tokens


@dataclass(slots=True)
class Tokens:
    """Input includes cache reads and writes; output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


class Rejection(Exception):
    """An error reply. `kind` is a fault's name, or a key that every wire's table of errors has."""

    def __init__(self, kind: str, retry_after_s: float | None = None, **details: object) -> None:
        self.kind = kind
        self.retry_after_s = retry_after_s
        self.details = details

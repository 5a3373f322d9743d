"""What passes between the engine and a provider, whatever its wire format."""

from dataclasses import dataclass, field
from typing import Literal

ReplyStatus = Literal["ok", "truncated", "refused", "overflow"]
Resource = Literal["requests", "tokens", "input_tokens", "output_tokens"]


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. Its text is `parts` joined; they stay apart so that repeated text is stored once."""

    role: Literal["system", "user", "assistant"]
    parts: tuple[str, ...]
    breaks: tuple[int, ...] = ()  # ascending counts of leading parts that later prompts begin with too

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    cache_at: tuple[int, ...] = ()  # those of the first message's breaks to read or write the cache at
    code_session: str | None = None  # turns on the provider's code tool; one container per session
    code_rounds: int = 3


@dataclass(frozen=True, slots=True)
class Usage:
    """Totals: input includes cache reads and writes, output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Limit:
    """One rate limit, as a reply's headers gave it."""

    size: float
    remaining: float
    full_in_s: float | None
    rounding: float = 0.0  # how far `remaining` may be from the truth, either way


@dataclass(frozen=True, slots=True)
class ProviderCodeRun:
    code: str
    output: str


@dataclass(frozen=True, slots=True)
class Reply:
    """A final outcome for one request. A refusal or an overflow is one; an outage is not."""

    text: str
    status: ReplyStatus = "ok"
    finish_reason: str | None = None
    reasoning: str | None = None
    reported_model: str | None = None
    usage: Usage | None = None  # None: the provider did not say
    cost_usd: float | None = None  # None: unknown
    limits: dict[Resource, Limit] = field(default_factory=dict)
    code_runs: tuple[ProviderCodeRun, ...] = ()


@dataclass(eq=False)
class PassingFault(Exception):
    """Worth trying again."""

    reason: str
    throttled: bool = False  # a rate limit: every caller should pause
    retry_after_s: float | None = None
    maybe_billed: bool = False  # the model may have run, though no usable reply arrived
    limits: dict[Resource, Limit] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.reason


@dataclass(eq=False)
class LastingFault(Exception):
    """Trying again cannot help until the user acts."""

    reason: str
    remedy: str
    whole_model: bool = True  # False: only this request is at fault, so only its shard stops
    maybe_billed: bool = False

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}"

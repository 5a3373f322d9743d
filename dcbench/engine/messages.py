"""What a worker and the driver say to each other. Messages travel in order and in batches.

A reply is saved before anything is paid on its account, with no extra round trip: its `Save` comes before the
next `Want`, and the driver commits a batch before it answers any of it.
"""

from typing import Any, NamedTuple

from dcbench.engine.shard import Part, Progress, ShardSpec
from dcbench.providers.contract import Limit, Resource, Usage
from dcbench.storage.rows import Rows


class Want(NamedTuple):
    """Asks leave to send one request."""

    ticket: int
    shard: str
    model: int
    prompt_bytes: int
    max_tokens: int
    with_tool: bool
    priority: float  # questions that still wait on this one; 0 if none does
    cached_bytes: int = 0  # of the prompt, that the provider's cache probably holds


class Withdraw(NamedTuple):
    """The request was not sent, and will not be."""

    ticket: int


class Answered(NamedTuple):
    ticket: int
    usage: Usage | None
    cost_usd: float | None
    limits: dict[Resource, Limit]
    latency_s: float = 0.0


class Failed(NamedTuple):
    ticket: int
    reason: str
    maybe_billed: bool
    throttled: bool = False
    retry_after_s: float | None = None
    limits: dict[Resource, Limit] | None = None


class Save(NamedTuple):
    rows: Rows


class Embed(NamedTuple):
    ticket: int
    shard: str
    texts: list[str] | None  # None: the shard's own questions


class Ended(NamedTuple):
    shard: str
    reason: str | None  # None: complete
    broken_model: int | None = None
    chain_s: float = 0.0  # its longest run of dependent calls and code
    worker_cpu_s: float = 0.0


class Assign(NamedTuple):
    spec: ShardSpec
    progress: Progress
    part: Part


class Answer(NamedTuple):
    """The leave that a `Want` asked for, or the vectors that an `Embed` did."""

    ticket: int
    value: Any = None


class Stop(NamedTuple):
    shard: str
    reason: str


ToDriver = Want | Withdraw | Answered | Failed | Save | Embed | Ended
ToWorker = Assign | Answer | Stop

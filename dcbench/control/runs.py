"""A shard while a sweep runs, as the coordinator and the display see it."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from dcbench.control.links import Link
from dcbench.control.resume import Tally
from dcbench.planning.planner import Shard

State = Literal["pending", "running", "complete", "stopped"]


@dataclass(eq=False)
class Run:
    shard: Shard
    tally: Tally
    state: State = "pending"
    reason: str | None = None  # set as soon as it is told to stop
    links: dict[Link, int] = field(default_factory=dict)  # its workers, and the questions that each was given
    lost_a_worker: bool = False  # since it was last placed
    fruitless_losses: int = 0  # workers that died under it since it last saved anything
    chain_s: float = 0.0

    @property
    def id(self) -> str:
        return self.shard.spec.id

    @property
    def has_ended(self) -> bool:
        return self.state in ("complete", "stopped")


class Observer(Protocol):
    """Whoever shows a sweep's progress. It may read the runs at any time, from any thread."""

    def note(self, text: str) -> None: ...
    def begin(self, runs: list[Run]) -> None: ...
    def shard_ended(self, run: Run) -> None: ...


class Silent:
    def note(self, text: str) -> None: ...
    def begin(self, runs: list[Run]) -> None: ...
    def shard_ended(self, run: Run) -> None: ...

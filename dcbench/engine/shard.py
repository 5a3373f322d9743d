"""Everything that a worker needs to run one shard. Keys travel apart, inside the models."""

from dataclasses import dataclass, field
from typing import NamedTuple

from dcbench.approaches.registry import ApproachSpec
from dcbench.providers.contract import ReplyStatus
from dcbench.questions import Attempt
from dcbench.solver import SolverSettings
from dcbench.tasks import Task


class Place(NamedTuple):
    position: int
    checkpoint: int | None = None  # set for a held-out question


class Part(NamedTuple):
    """One worker's share of a shard: every `step`th position, from `first`."""

    first: int = 0
    step: int = 1


@dataclass(frozen=True)
class ModelUse:
    model: int  # index into the sweep's models
    max_tokens: int


@dataclass(frozen=True)
class ShardSpec:
    id: str
    task: Task
    seed: int
    order: list[int]  # the task's rows to learn from, with `limit` applied
    held_out: list[int]
    checkpoints: list[int]
    approach: ApproachSpec
    solver: SolverSettings
    generator: ModelUse
    curator: ModelUse
    first_memory: str | None

    @property
    def size(self) -> int:
        return len(self.order) + len(self.held_out) * len(self.checkpoints)

    def row_at(self, place: Place) -> int:
        return (self.order if place.checkpoint is None else self.held_out)[place.position]

    def plans(self, place: Place) -> bool:
        if place.checkpoint is None:
            return place.position < len(self.order)
        return place.checkpoint in self.checkpoints

    @property
    def questions(self) -> list[str]:
        """The learning questions in order, then the held-out ones."""
        return [self.task.questions[row] for row in (*self.order, *self.held_out)]


@dataclass(frozen=True)
class Finished:
    """A stored result. Texts that no unfinished step can read are left out."""

    attempt: Attempt
    correct: bool
    memory: str | None
    notes: str | None
    dropped_examples: int | None


class EffectKey(NamedTuple):
    request: int
    occurrence: int


SavedEffects = dict[EffectKey, tuple[str, ReplyStatus]]


@dataclass
class Progress:
    """How far a shard got before. Unfinished steps run again and find their effects here."""

    finished: dict[Place, Finished] = field(default_factory=dict)
    effects: dict[Place, SavedEffects] = field(default_factory=dict)

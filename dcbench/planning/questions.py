"""One task of a config, loaded only if a shard needs it, and once for all of them."""

from __future__ import annotations

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dcbench.errors import InputError
from dcbench.planning.config import SweepConfig
from dcbench.planning.config_file import ConfigSource
from dcbench.planning.identity import digest
from dcbench.scoring import Grader
from dcbench.tasks import Task, TaskConfig, load_task, question_order, split_holdout

if TYPE_CHECKING:
    from dcbench.retrieval.vectors import Vectors


class AnswerKey(NamedTuple):
    """What a shard's stored outputs are graded by."""

    task: Task
    order: list[int]  # without `limit`
    held_out: list[int]

    def at(self, position: int, checkpoint: int | None) -> str:
        return self.task.targets[(self.order if checkpoint is None else self.held_out)[position]]


class TaskQuestions:
    def __init__(
        self, entry: TaskConfig, index: int, source: ConfigSource, config: SweepConfig, data_dir: Path | None
    ) -> None:
        self.entry, self._source, self._config, self._data_dir = entry, source, config, data_dir
        self._where = ("tasks", index)
        self._orders: dict[tuple[int, bool], tuple[list[int], str]] = {}

    @cached_property
    def task(self) -> Task:
        with self._source.at(*self._where):
            return load_task(self.entry, self._source.base, self._data_dir)

    @property
    def held_out(self) -> list[int]:
        return self._split[1]

    def order(self, seed: int, shuffle: bool) -> tuple[list[int], str]:
        """The learning rows in this seed's order, and a digest of them and the held-out ones."""
        if (seed, shuffle) not in self._orders:
            learning, held_out = self._split
            rows = [learning[index] for index in question_order(len(learning), seed, shuffle)]
            hashes = self._text_hashes
            ordered = b"/".join(b"".join([hashes[row] for row in part]) for part in (rows, held_out))
            self._orders[seed, shuffle] = rows, hashlib.sha256(ordered).hexdigest()[:16]
        return self._orders[seed, shuffle]

    def checkpoints(self, learning_questions: int) -> list[int]:
        holdout = self.entry.holdout
        if holdout is None:
            return []
        return [*range(0, learning_questions, holdout.every or learning_questions), learning_questions]

    @cached_property
    def feedback_settings(self) -> dict[str, str]:
        """What joins a shard's identity when its approach is told how it did."""
        pairs = sorted(zip(self.task.questions, self.task.targets, strict=True))
        return {"scorer": Grader(self.task.scorer).name, "answer_key_digest": digest(pairs)}

    @cached_property
    def vectors(self) -> Vectors | None:
        """A vector for each row, if they come from a file. `data_dir` alone never changes a result."""
        if self.entry.embeddings is None and self._config.embedder.name != "paper":
            return None
        from dcbench.retrieval import read_embeddings

        with self._source.at(*self._where):
            if self.task.embeddings is None:
                raise InputError(
                    f"`embedder: paper` needs a `data_dir` with embeddings/{self.entry.name}.csv."
                )
            return read_embeddings(self.task.embeddings, self.task.questions)

    @cached_property
    def vectors_digest(self) -> str:
        assert self.vectors is not None
        return hashlib.sha256(self.vectors.tobytes()).hexdigest()[:16]

    @cached_property
    def _text_hashes(self) -> list[bytes]:
        return [hashlib.sha256(text.encode()).digest()[:8] for text in self.task.questions]

    @cached_property
    def _split(self) -> tuple[list[int], list[int]]:
        task, holdout = self.task, self.entry.holdout
        with self._source.at(*self._where, "holdout"):
            return split_holdout(task, holdout.size) if holdout else (list(range(len(task.questions))), [])

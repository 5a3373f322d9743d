"""One task of a config, loaded only if a shard needs it, and once for all of them."""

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


class Order(NamedTuple):
    """Which of a task's questions a shard is asked, and when."""

    seed: int
    shuffle: bool
    dropped: frozenset[int] = frozenset()  # places in the seed's order, followed by the held-out questions


class AnswerKey(NamedTuple):
    """What a shard's stored outputs are graded by."""

    questions: TaskQuestions
    order: Order
    limit: int | None

    def at(self, position: int, checkpoint: int | None) -> str:
        learning, held_out = self.questions.rows(self.order, self.limit)
        if checkpoint is None and position >= len(learning):  # answered under a higher limit
            learning, _ = self.questions.rows(self.order)
        return self.questions.task.targets[(learning if checkpoint is None else held_out)[position]]


class TaskQuestions:
    def __init__(
        self, entry: TaskConfig, index: int, source: ConfigSource, config: SweepConfig, data_dir: Path | None
    ) -> None:
        self.entry, self._source, self._config, self._data_dir = entry, source, config, data_dir
        self._where = ("tasks", index)
        self._rows: dict[tuple[Order, int | None], tuple[list[int], list[int]]] = {}
        self._digests: dict[tuple[int, bool], str] = {}

    @cached_property
    def task(self) -> Task:
        with self._source.at(*self._where):
            return load_task(self.entry, self._source.base, self._data_dir)

    def rows(self, order: Order, limit: int | None = None) -> tuple[list[int], list[int]]:
        """The first `limit` learning rows, and the held-out ones. Shards share the lists."""
        if (order, limit) not in self._rows:
            learning, held_out = self._in_order(order.seed, order.shuffle)
            if order.dropped:
                asked = [*learning, *held_out]
                dropped = {asked[place] for place in order.dropped}
                learning, held_out = ([r for r in rows if r not in dropped] for rows in (learning, held_out))
            self._rows[order, limit] = learning[:limit], held_out
        return self._rows[order, limit]

    def order_digest(self, seed: int, shuffle: bool) -> str:
        """Of the text of every question in this seed's order, and of the held-out ones."""
        if (seed, shuffle) not in self._digests:
            hashes, parts = self._text_hashes, self._in_order(seed, shuffle)
            ordered = b"/".join(b"".join([hashes[row] for row in part]) for part in parts)
            self._digests[seed, shuffle] = hashlib.sha256(ordered).hexdigest()[:16]
        return self._digests[seed, shuffle]

    @cached_property
    def instructions_digest(self) -> str:
        return digest([self.task.preamble, self.task.instructions])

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

    def _in_order(self, seed: int, shuffle: bool) -> tuple[list[int], list[int]]:
        learning, held_out = self._split
        return [learning[index] for index in question_order(len(learning), seed, shuffle)], held_out

    @cached_property
    def _text_hashes(self) -> list[bytes]:
        return [hashlib.sha256(text.encode()).digest()[:8] for text in self.task.questions]

    @cached_property
    def _split(self) -> tuple[list[int], list[int]]:
        task, holdout = self.task, self.entry.holdout
        with self._source.at(*self._where, "holdout"):
            return split_holdout(task, holdout.size) if holdout else (list(range(len(task.questions))), [])

"""A cell is one task, model and approach, with a chain of verdicts for each seed."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dcbench.analysis.conditions import Conditions, conditions_of
from dcbench.analysis.selection import marks_of
from dcbench.analysis.snapshot import Database, fetch
from dcbench.analysis.statistics import Paired
from dcbench.storage.rows import Row


@dataclass
class Chain:
    shard: Row
    questions: NDArray[np.int64]  # distinct: a repeated question has a new id each time
    correct: NDArray[np.bool_]

    def against(self, other: Chain) -> Paired:
        _, here, there = np.intersect1d(self.questions, other.questions, True, return_indices=True)
        ours, theirs = self.correct[here], other.correct[there]
        both = int((ours & theirs).sum())
        return Paired(len(ours), both, int(ours.sum()) - both, int(theirs.sum()) - both)


@dataclass
class Cell:
    task: str
    model: str
    approach: str
    chains: list[Chain]

    @property
    def names(self) -> Row:
        return {"task": self.task, "model": self.model, "approach": self.approach}

    @property
    def kind(self) -> Row:
        return {name: self.chains[0].shard[name] for name in ("method", "feedback", "batch", "simulated")}

    @property
    def n(self) -> int:
        return sum(len(chain.correct) for chain in self.chains)

    @property
    def planned(self) -> int:
        return sum(chain.shard["planned"] for chain in self.chains)

    @property
    def finished(self) -> bool:
        return self.n == self.planned

    @property
    def marks(self) -> list[str]:
        marks = dict.fromkeys(mark for chain in self.chains for mark in marks_of(chain.shard))
        return [*marks] if self.finished else [*marks, "unfinished"]

    @cached_property
    def conditions(self) -> Conditions:
        return frozenset().union(*(conditions_of(chain.shard) for chain in self.chains))

    @property
    def exam(self) -> Hashable:
        """Equal for two cells that answered the same questions equally often."""
        return tuple(sorted(int(chain.questions.sum()) for chain in self.chains))

    def against(self, other: Cell) -> list[Paired]:
        """Seed by seed. Two lone runs pair up whatever their orders."""
        if len(self.chains) == len(other.chains) == 1:
            pairs = [self.chains[0].against(other.chains[0])]
        else:
            theirs = {chain.shard["seed"]: chain for chain in other.chains}
            shared = (chain for chain in self.chains if chain.shard["seed"] in theirs)
            pairs = [chain.against(theirs[chain.shard["seed"]]) for chain in shared]
        return [pair for pair in pairs if pair.n]


def read_cells(database: Database) -> list[Cell]:
    """In the order of the config."""
    shards = fetch(
        database,
        "SELECT shard, task, model, approach, seed, method, feedback, batch, simulated, source, "
        "planned, holdout_planned, settings FROM current_shards",
    )
    # Under another key or scorer, or an edit of a plug-in, it counts as another question.
    verdicts = database.sql(
        "SELECT shard, list(position), list((hash(question_id, target, graded_by) >> 2)::BIGINT), "
        "list(correct::TINYINT) "
        "FROM result_rows WHERE checkpoint IS NULL GROUP BY shard"
    ).to_arrow_table()
    columns = {
        shard.as_py(): [np.from_dlpack(column.values) for column in lists]
        for shard, *lists in zip(*verdicts.columns, strict=True)
    }
    cells: dict[tuple[str, str, str], Cell] = {}
    for shard in shards:
        names = shard["task"], shard["model"], shard["approach"]
        chain = _chain(shard, *columns.get(shard["shard"], [np.empty(0, np.int64)] * 3))
        cells.setdefault(names, Cell(*names, [])).chains.append(chain)
    return list(cells.values())


def _chain(shard: Row, positions: NDArray[Any], questions: NDArray[Any], correct: NDArray[Any]) -> Chain:
    order = np.lexsort((positions, questions))
    questions = questions[order]
    earlier_copies = np.arange(len(questions)) - np.searchsorted(questions, questions)
    return Chain(shard, questions + earlier_copies, correct[order].astype(bool))

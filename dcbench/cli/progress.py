"""A running sweep on stderr: a live table on a terminal, and plain lines elsewhere."""

import threading
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from dcbench.cli.layouts import dollars
from dcbench.cli.tables import plain

if TYPE_CHECKING:
    from dcbench.control.runs import Run

_PLAIN_LINE_EVERY_S = 10.0
_ORDER = {"stopped": 0, "running": 1, "pending": 2, "complete": 3}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


class Progress:
    def __init__(self, simulated_models: set[str]) -> None:
        self._simulated_models = simulated_models
        self._console = Console(stderr=True, highlight=False)
        self._runs: list[Run] = []
        self._live: Live | None = None
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        if self._live:
            self._live.stop()

    def note(self, text: str) -> None:
        with suppress(OSError):  # a closed pipe or a full log must not end a paid sweep
            if self._live:
                self._console.print(Text(plain(text)), soft_wrap=True)
            else:
                print(plain(text), file=self._console.file, flush=True)

    def begin(self, runs: list[Run]) -> None:
        self._runs, self._began_at = runs, time.monotonic()
        self._done_before = {run.id: run.tally.done for run in runs}
        if all(run.has_ended for run in runs):
            return
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console, get_renderable=self._table, refresh_per_second=2, transient=True
            )
            self._live.start()
        else:
            self.note(self.summary())
            threading.Thread(target=self._print_regularly, daemon=True).start()

    def shard_ended(self, run: Run) -> None:
        if not self._live:
            counts = f"{run.tally.done}/{run.shard.spec.size}, accuracy {_accuracy(run)}"
            name = f"{run.shard.slot}{self._mark(run)}"
            self.note(f"{run.state}: {name}: {counts}, {dollars(run.tally.cost_usd)}")

    def summary(self) -> str:
        runs = self._runs
        states = ", ".join(f"{count} {state}" for state, count in Counter(run.state for run in runs).items())
        done, planned = sum(run.tally.done for run in runs), sum(run.shard.spec.size for run in runs)
        costs = [run.tally.cost_usd for run in runs]
        spent = dollars(None if None in costs else sum(cost or 0.0 for cost in costs))
        left_s = [seconds for run in runs if (seconds := self._left_s(run)) is not None]
        left = f" About {duration(max(left_s))} left." if left_s else ""
        simulated = " (simulated)" if all(map(self._mark, runs)) else ""
        return f"Shards: {states}. Questions: {done:,}/{planned:,}. Spent: {spent}{simulated}.{left}"

    def _print_regularly(self) -> None:
        while not self._closed.wait(_PLAIN_LINE_EVERY_S):
            self.note(self.summary())

    def _left_s(self, run: Run) -> float | None:
        done_now = run.tally.done - self._done_before[run.id]
        if run.has_ended or not done_now:
            return None
        return (time.monotonic() - self._began_at) / done_now * (run.shard.spec.size - run.tally.done)

    def _mark(self, run: Run) -> str:
        return " (simulated)" if run.shard.slot.model in self._simulated_models else ""

    def _table(self) -> RenderableType:
        room = max(1, self._console.height - 4)
        fits = len(self._runs) <= room
        shown = self._runs if fits else sorted(self._runs, key=lambda run: _ORDER[run.state])[:room]
        has_bar, has_seeds = self._console.width >= 110, len({run.shard.slot.seed for run in self._runs}) > 1
        table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
        for title in ("task", "model", "approach"):
            table.add_column(title)
        for title in (*["seed"] * has_seeds, *[""] * has_bar, "done", "right", "spent", "left"):
            table.add_column(title, justify="right", no_wrap=True)
        for run in shown:
            slot, tally, size, left_s = run.shard.slot, run.tally, run.shard.spec.size, self._left_s(run)
            names = (slot.task, slot.model + self._mark(run), slot.approach, *[str(slot.seed)] * has_seeds)
            table.add_row(
                *(Text(plain(name), no_wrap=True, overflow="ellipsis") for name in names),
                *[ProgressBar(size, tally.done, width=20)] * has_bar,
                f"{tally.done}/{size}",
                _accuracy(run),
                dollars(tally.cost_usd),
                run.state if left_s is None else duration(left_s),
                style="red" if run.state == "stopped" else None,
            )
        hidden = [] if fits else [Text(f"and {len(self._runs) - room} more", style="dim")]
        return Group(table, *hidden, Text(self.summary()))


def _accuracy(run: Run) -> str:
    return f"{run.tally.correct / run.tally.answered:.0%}" if run.tally.answered else "-"

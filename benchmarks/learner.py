"""What a Learner adds to each question, beyond the round trips of its model calls.

Usage: python -m benchmarks.learner
"""

import os
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from dcbench import Learner, open_results
from dcbench.tasks.generated import game24

QUESTIONS, WINDOW = 1000, 100
_MODEL = {"name": "sim/small", "sim": {"latency": 0, "reply_chars": 4000}}
_WAITED = "SELECT position, sum(latency_s) FROM calls WHERE position IS NOT NULL GROUP BY ALL ORDER BY 1"
_EMBEDDING = "SELECT latency_s FROM calls WHERE role = 'embedding' ORDER BY started_at"


def measure(workdir: Path) -> dict[str, float]:
    """Milliseconds a question: over all of them, and over the last hundred."""
    figures = {}
    with patch.dict(os.environ, DCBENCH_CACHE_DIR=str(workdir / "cache")):
        for approach in ("cumulative", "synthesis"):
            added_ms, reopen_ms = _added_ms(approach, workdir / approach)
            figures[f"{approach}_added_ms"] = mean(added_ms[1:])  # the first waits for the simulator to start
            figures[f"{approach}_added_ms_at_{QUESTIONS}"] = mean(added_ms[-WINDOW:])
            figures[f"{approach}_reopen_ms"] = reopen_ms
    return figures


def _added_ms(approach: str, folder: Path) -> tuple[list[float], float]:
    seconds = []
    with Learner(_MODEL, approach, folder, code_execution="none") as learner:
        for question, _ in islice(game24(), QUESTIONS):
            started = time.perf_counter()
            learner.ask(f"{question}\n({approach})")  # so that no vector is in the cache already
            seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
    with Learner(_MODEL, approach, folder, code_execution="none"):
        reopen_s = time.perf_counter() - started
    with open_results(folder).connect(partial=True) as database:
        for position, waited in database.sql(_WAITED).fetchall():
            seconds[position] -= waited
        for position, (waited,) in enumerate(database.sql(_EMBEDDING).fetchall(), start=1):
            seconds[position] -= waited
    return [1000 * each for each in seconds], 1000 * reopen_s


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measure(Path(scratch)).items():
            print(f"{name:32}{value:10.2f}")

"""Independent questions, beside Inspect AI and lm-evaluation-harness."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import MODEL, Bench, simulated
from benchmarks.figures import Figure
from benchmarks.workloads import task
from dcbench.templates import built_in


def measure(bench: Bench) -> Iterator[Figure]:
    size, in_flight = bench.size((10_000, 256), (100, 32))
    questions = task(bench, size)
    config = {
        "tasks": [questions],
        "models": [simulated(MODEL, {"latency": 0.2, "reply_chars": 1024}, concurrency=in_flight)],
        "approaches": ["baseline"],
        "shuffle": False,
    }
    template = built_in("baseline")
    rows = map(json.loads, Path(questions["path"]).read_text().splitlines())
    job = {
        "questions": [
            row | {"input": template.replace("[[QUESTION]]", f"Question #{number}:\n{row['input']}")}
            for number, row in enumerate(rows, 1)
        ]
    }
    what = f"{size:,} independent questions, 200 ms, {in_flight} in flight, 1 KB replies"
    ours = bench.sweep(config)
    yield from peers.own_figures(what, ours)
    yield from peers.compare(bench, "lm-eval", what, job, config, ours, at_least=1)
    if bench.repeat == 0:  # it takes minutes
        yield from peers.compare(bench, "inspect", what, job, config, ours, at_least=5)

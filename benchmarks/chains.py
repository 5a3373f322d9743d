"""Many chains at once, beside Inspect AI. lm-evaluation-harness has no dependent calls."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import peers, workloads
from benchmarks.bench import Bench
from benchmarks.figures import Figure


def measure(bench: Bench) -> Iterator[Figure]:
    count, length = bench.size((256, 20), (8, 3))
    config = workloads.chains(bench, count, length, latency=0.2)
    rows = [json.loads(line) for line in Path(config["tasks"][0]["path"]).read_text().splitlines()]
    orders = (np.random.default_rng(seed).permutation(len(rows))[:length] for seed in config["seeds"])
    job = {
        "chains": [[rows[index] for index in order] for order in orders],
        **{name: Path(path).read_text() for name, path in config["prompts"].items()},
    }
    what = f"{count} chains × {length} questions × 2 calls, 200 ms, 12 KB prompts, 4 KB replies"
    ours = bench.sweep(config)
    yield from peers.own_figures(what, ours)
    yield from peers.compare(bench, "inspect", what, job, config, ours, at_least=4)

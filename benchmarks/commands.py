"""Every command that makes no call, on a small results folder and a large one."""

import shutil
from collections.abc import Iterator
from math import prod
from pathlib import Path

from benchmarks import workloads
from benchmarks.bench import DCBENCH, MODEL, Bench, simulated
from benchmarks.figures import BenchmarkError, Figure
from benchmarks.large_folder import multiply

_APPROACHES = ["baseline", "empty", "retrieval", "cumulative", "synthesis"]
_ONE_MODEL = ["--task", "task0", "--model", "model0"]
_ONE_SHARD = [*_ONE_MODEL, "--approach", "cumulative", "--seed", "0"]
_READERS = {
    "`status`": ["status"],
    "`leaderboard`": ["leaderboard"],
    "`compare`": ["compare"],
    "`sql`, a group-by": ["sql", "SELECT task, approach, avg(correct::int) FROM results GROUP BY ALL"],
    "`sql`, one prompt": [
        "sql",
        "SELECT prompt FROM calls WHERE task = 'task0' AND model = 'model0' AND seed = 0 "
        "AND approach = 'empty' AND position = 3",
    ],
    "`show`": ["show", *_ONE_SHARD, "--position", "3"],
    "`cheatsheet`": ["cheatsheet", *_ONE_SHARD, "--position", "3"],
}


def measure(bench: Bench) -> Iterator[Figure]:
    questions = bench.size(250, 5)
    shapes = {"small": (1, 1, 1), "large": bench.size((8, 10, 10), (2, 2, 2))}  # tasks, models, seeds
    if bench.repeat == 0:
        model = simulated(MODEL, {"latency": 0, "reply_chars": 2000})
        task = workloads.task(bench, questions, vectors=True)
        run = bench.sweep({"tasks": [task], "models": [model], "approaches": _APPROACHES}, "--in-process")
        for name, shape in shapes.items():
            multiply(run.out, bench.folder / name, *shape)
    # One command that fails should not cost the figures of the rest.
    errors = []
    for what, words, target in _commands(bench, shapes, questions):
        try:
            yield Figure(what, bench.run(DCBENCH, *words).wall_s, "s", at_most=target)
        except BenchmarkError as error:
            errors.append(str(error))
    if errors:
        raise BenchmarkError("\n".join(errors))


def _commands(
    bench: Bench, shapes: dict[str, tuple[int, int, int]], questions: int
) -> Iterator[tuple[str, list[str | Path], float | None]]:
    yield "`--help`", ["--help"], 0.3
    yield "`init`", ["init"], None
    yield "`schema`", ["schema"], None
    for shards in bench.size((1, 1000), (1, 8)):
        config = bench.write_config(workloads.chains(bench, shards, 20, 0))
        yield f"`sweep --dry-run`, {shards:,} × 20 questions", ["sweep", config, "--dry-run"], None
    config = bench.write_config(workloads.chains(bench, 8, 5, 0))
    finished: list[str | Path] = ["sweep", config, "--out", bench.new_folder() / "out", "--in-process"]
    yield "`doctor`", ["doctor", config], None
    yield "`sweep --in-process`, 8 × 5 questions", finished, None
    yield "`sweep`, again with nothing left to do", finished, None
    one_shard = ["--task", "game24", "--model", "sim/small", "--approach", "empty", "--limit", "5"]
    yield "`run`, 5 questions", ["run", *one_shard], None
    for name, shape in shapes.items():
        folder, size = bench.folder / name, f"{prod(shape) * len(_APPROACHES) * questions:,} results"
        for what, (command, *rest) in _READERS.items():
            is_target = (command, name) == ("leaderboard", "large")
            yield f"{what}, {size}", [command, folder, *rest], 1.5 if is_target else None
        if name == "large" and bench.repeat:  # the rest are slow
            continue
        scratch, part = bench.new_folder(), f"{shape[2] * len(_APPROACHES) * questions:,} of {size}"
        yield f"`report`, {size}", ["report", folder, "--output", scratch / "report.html"], None
        yield f"`export`, {part}", ["export", folder, *_ONE_MODEL, "--out", scratch / "export"], None
        yield f"`import`, the {part}", ["import", scratch / "export", "--out", scratch / "imported"], None
        yield f"`rescore`, {part}", ["rescore", shutil.copytree(folder, scratch / "copy"), *_ONE_MODEL], None

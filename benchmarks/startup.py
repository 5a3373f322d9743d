"""From starting the command to the provider's first request."""

from collections.abc import Iterator

from benchmarks.bench import MODEL, Bench, simulated
from benchmarks.figures import Figure
from benchmarks.workloads import task


def measure(bench: Bench) -> Iterator[Figure]:
    config = {
        "tasks": [task(bench, 2)],
        "models": [simulated(MODEL, {})],
        "approaches": ["empty", "cumulative"],
        "code_execution": "local",  # the default, so the sandbox's check is included
    }
    for what, flags, target in (("on Ray", [], 4.5), ("`--in-process`", ["--in-process"], 1.5)):
        run = bench.sweep(config, *flags)
        assert run.model.first_request_at and run.model.last_reply_at
        started_at = run.command.started_at
        yield Figure(
            f"First call after start, {what}", run.model.first_request_at - started_at, "s", at_most=target
        )
        yield Figure(
            f"Exit after the last reply, {what}",
            started_at + run.command.wall_s - run.model.last_reply_at,
            "s",
        )

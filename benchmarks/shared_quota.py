"""Chains and baselines on one quota of requests, which holds exactly their calls in the chains' time."""

from collections.abc import Iterator

from benchmarks.bench import MODEL, Bench, simulated, span_s
from benchmarks.critical_path import LATENCY_S, longest_chain
from benchmarks.figures import Figure
from benchmarks.workloads import task


def measure(bench: Bench) -> Iterator[Figure]:
    seeds, questions = bench.size((16, 20), (4, 4))
    calls = 2 * questions  # of a chain, and of a baseline too
    rpm = round(60 * (2 * seeds * calls) / (calls * LATENCY_S))
    sim = {"latency": LATENCY_S, "slip_rate": 0, "rpm": rpm, "burst_seconds": 1}
    run = bench.sweep(
        {
            "tasks": [task(bench, calls, name="wide"), task(bench, questions, name="deep")],
            "models": [simulated(MODEL, sim, rpm=rpm)],
            "approaches": [
                {"name": "baseline", "only": {"task": "wide"}},
                {"name": "cumulative", "only": {"task": "deep"}},
            ],
            "seeds": list(range(seeds)),
        }
    )
    what = f"{seeds} chains and {seeds} baselines that just fit {rpm:,} requests a minute"
    took_s, path_s = span_s(run.model), longest_chain(run) * LATENCY_S
    yield Figure(
        f"{what}: first call to last reply, over the critical path", took_s, "s", took_s / path_s, 1.05
    )
    yield Figure(f"{what}: throttled", 100 * run.model.throttled / run.model.requests, "%", at_most=1)

"""CPU a call over all of a sweep's processes, and the rates that one driver and one worker could sustain."""

from collections.abc import Callable, Iterator

from benchmarks import workloads
from benchmarks.bench import Bench, Run
from benchmarks.figures import Figure
from benchmarks.meter import Metered

# Chains, questions, latency. Few chains send Ray a message for each call, as the workers of a wide cluster
# would; many share their messages. 1,000 need slow replies to be in flight together.
_LOADS = [(16, 40, 0.1), (1000, 6, 1.0)]
_QUICK_LOADS = [(8, 20, 0.01)]
_FOR_STARTUP_TO_FADE = 10_000  # calls


def measure(bench: Bench) -> Iterator[Figure]:
    for count, questions, latency in bench.size(_LOADS, _QUICK_LOADS):
        short, full = (bench.sweep(workloads.chains(bench, count, n, latency)) for n in (1, questions))
        what, calls = f"{count:,} chains, 12 KB prompts, 4 KB replies", full.model.replies
        yield Figure(f"{what}: most calls in flight", full.model.peak_concurrency)
        yield Figure(
            f"{what}: CPU a call over {calls:,} calls, start-up included",
            1000 * full.command.cpu_s / calls,
            "ms",
            at_most=2 if calls >= _FOR_STARTUP_TO_FADE else None,
        )
        in_all = marginal_ms(short, full, lambda command: command.cpu_s)
        yield Figure(f"{what}: CPU for one more call", in_all, "ms", at_most=2)
        parts = {
            "the driver (quota, budget, journal)": marginal_ms(short, full, lambda c: c.driver.cpu_s),
            "a worker": marginal_ms(short, full, lambda c: sum(worker.cpu_s for worker in c.workers)),
        }
        for part, ms in parts.items():
            yield Figure(f"{what}: of that, {part}", ms, "ms")
            if ms > 0:  # a quick run can be lost in the noise of start-up
                yield Figure(f"{what}: rate at which {part} would fill a core", 1000 / ms, "calls/s")
        yield Figure(f"{what}: of that, Ray's own processes", in_all - sum(parts.values()), "ms")


def marginal_ms(short: Run, full: Run, cpu_s: Callable[[Metered], float]) -> float:
    """For each call that the longer run made more."""
    return 1000 * (cpu_s(full.command) - cpu_s(short.command)) / (full.model.replies - short.model.replies)

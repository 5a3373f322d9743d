"""Every benchmark, in the order of a whole run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks import (
    batching,
    caching,
    chains,
    commands,
    cpu,
    critical_path,
    disk,
    independent,
    learner,
    memory,
    quota,
    report,
    sandbox,
    shared_quota,
    startup,
)
from benchmarks.bench import Bench
from benchmarks.figures import Figure


@dataclass(frozen=True)
class Benchmark:
    measure: Callable[[Bench], Iterator[Figure]]
    once: bool = False  # it counts bytes or tokens, waits on a fixed pace, or takes a median itself
    needs_paper: bool = False


def _sandbox(bench: Bench) -> Iterator[Figure]:
    assert bench.paper
    found = sandbox.measure(bench.paper, bench.size(sandbox.SAMPLE, 3))
    for group, kind, target in (("all", "recorded", 2), ("numeric", "numpy, sympy and scipy", 10)):
        what = (
            f"Sandbox on {found[f'{group}_snippets']:.0f} {kind} snippets; a cold interpreter's time over it"
        )
        yield Figure(what, found[f"{group}_sandbox_ms"], "ms", found[f"{group}_speedup"], at_least=target)
    yield Figure("Snippets whose output differs from the cold interpreter's", found["differing"])


def _named(what: str, found: dict[str, float]) -> Iterator[Figure]:
    """For the benchmarks that also run alone, have one size, and end each figure's name with its unit."""
    return (Figure(f"{what}: `{name}`", value) for name, value in found.items())


BENCHMARKS = {
    "critical_path": Benchmark(critical_path.measure),
    "shared_quota": Benchmark(shared_quota.measure),
    "quota": Benchmark(quota.measure, once=True),
    "chains": Benchmark(chains.measure),
    "independent": Benchmark(independent.measure),
    "cpu": Benchmark(cpu.measure),
    "startup": Benchmark(startup.measure),
    "commands": Benchmark(commands.measure),
    "sandbox": Benchmark(_sandbox, once=True, needs_paper=True),
    "disk": Benchmark(disk.measure, once=True, needs_paper=True),
    "memory": Benchmark(memory.measure, once=True),
    "caching": Benchmark(caching.measure, once=True),
    "batching": Benchmark(batching.measure, once=True),
    "report": Benchmark(
        lambda bench: _named("Report of 50,000 results", report.measure(bench.folder)), once=True
    ),
    "learner": Benchmark(lambda bench: _named("`Learner`", learner.measure(bench.folder)), once=True),
}

"""Memory as shards are added, and the cost of a question as a chain grows."""

from collections.abc import Iterator

from benchmarks import workloads
from benchmarks.bench import MODEL, Bench, Run, bytes_in, simulated, span_s
from benchmarks.cpu import marginal_ms
from benchmarks.figures import BenchmarkError, Figure

_FLAT = 1.2  # the ratio up to which two costs count as the same
_WORKER_MB = 350


def measure(bench: Bench) -> Iterator[Figure]:
    yield from _more_shards(bench)
    yield from _longer_chain(bench)
    yield from _longer_history(bench)


def _more_shards(bench: Bench) -> Iterator[Figure]:
    counts = bench.size((100, 1000), (4, 16))
    # The same number of workers, or more of them would hide what each one holds.
    few, many = (bench.sweep(workloads.chains(bench, count, 3, 0.2) | {"workers": 2}) for count in counts)
    for count, run in zip(counts, (few, many), strict=True):
        yield Figure(f"{count:,} shards: largest worker", _worker_mb(run), "MB", at_most=_WORKER_MB)
    what = f"{counts[1]:,} shards over {counts[0]:,}"
    yield _growth(f"{what}: largest worker", "MB", _worker_mb(few), _worker_mb(many))
    yield _growth(f"{what}: driver", "MB", few.command.driver.peak_mb, many.command.driver.peak_mb)
    yield _growth(f"{what}: all processes", "MB", few.command.peak_mb, many.command.peak_mb)


def _longer_chain(bench: Bench) -> Iterator[Figure]:
    """`hybrid`, since it carries a sheet and a growing index of examples."""
    lengths = bench.size((10, 1000, 10_000), (2, 30, 100))
    tiny, short, long = (_chain(bench, "hybrid", length) for length in lengths)
    what = f"A `hybrid` chain of {lengths[2]:,} questions"
    yield Figure(f"{what}: its worker", _worker_mb(long), "MB", at_most=_WORKER_MB)
    what += f" over one of {lengths[1]:,}"
    pairs = list(zip((short, long), lengths[1:], strict=True))
    yield _growth(f"{what}: time a question", "ms", *(1000 * span_s(run.model) / n for run, n in pairs))
    cpu_ms = (marginal_ms(tiny, run, lambda command: command.cpu_s) for run in (short, long))
    yield _growth(f"{what}: CPU a call, less start-up", "ms", *cpu_ms)
    yield _growth(f"{what}: disk a question", "KB", *(bytes_in(run.out) / 1000 / n for run, n in pairs))


def _longer_history(bench: Bench) -> Iterator[Figure]:
    lengths = bench.size((50, 500), (10, 30))
    sizes = (bytes_in(_chain(bench, "full_history", length).out) / 1000 / length for length in lengths)
    yield _growth(f"`full_history`, {lengths[1]} questions over {lengths[0]}: disk a question", "KB", *sizes)


def _chain(bench: Bench, approach: str, length: int) -> Run:
    return bench.sweep(
        {
            "tasks": [workloads.task(bench, length, vectors=True)],
            "models": [simulated(MODEL, {"latency": 0, "reply_chars": 2000})],
            "approaches": [approach],
        }
    )


def _worker_mb(run: Run) -> float:
    if not run.command.workers:
        raise BenchmarkError("no process of the sweep was named ray::Worker")
    return max(worker.peak_mb for worker in run.command.workers)


def _growth(what: str, unit: str, small: float, large: float) -> Figure:
    return Figure(what, large, unit, large / small, at_most=_FLAT)

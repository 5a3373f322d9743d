"""`batch: 8` against one question at a time, with latency that grows with the output."""

from collections.abc import Iterator

from benchmarks.bench import Bench, simulated, span_s
from benchmarks.figures import Figure
from benchmarks.workloads import task

_LATENCY = {"latency": 0.05, "seconds_per_token": 0.0001}
# A playbook's edits are not padded.
_ANSWER_CHARS = 2000  # about the median of the paper's recorded `cumulative` runs
_SHEET_CHARS = (5000, 12_000)  # their median, and the 2,000 words that the curator's prompt allows
_METHODS = ("cumulative", "playbook")
_BATCH = 8


def measure(bench: Bench) -> Iterator[Figure]:
    for sheet_chars in _SHEET_CHARS:
        yield from _measure_with(bench, sheet_chars)


def _measure_with(bench: Bench, sheet_chars: int) -> Iterator[Figure]:
    variants = {f"{method}-{batch}": (method, batch) for method in _METHODS for batch in (1, _BATCH)}
    questions = bench.size(32, _BATCH)
    stats = bench.sweep(
        {
            "tasks": [task(bench, questions)],
            "models": [simulated(name, _LATENCY | {"reply_chars": _ANSWER_CHARS}) for name in variants],
            "approaches": [
                {
                    "name": method,
                    "batch": batch,
                    "only": {"model": f"sim/{name}"},
                    # Every role but the generator, so the simulator counts their tokens apart.
                    "curator": simulated(f"{name}-curator", _LATENCY | {"reply_chars": sheet_chars}),
                }
                for name, (method, batch) in variants.items()
            ],
        }
    ).stats

    def costs(name: str) -> dict[tuple[str, str, int | None], float]:
        curator = stats[f"{name}-curator"]
        return {
            ("first call to last reply", "s", 6): span_s(stats[name], curator),
            ("curator's input and output", "tokens", 4): curator.input_tokens + curator.output_tokens,
            ("curator's output", "tokens", None): curator.output_tokens,
        }

    for method, against in (
        ("cumulative", "cumulative"),
        ("playbook", "playbook"),
        ("playbook", "cumulative"),
    ):
        serial = costs(f"{against}-1")
        for (cost, unit, target), value in costs(f"{method}-{_BATCH}").items():
            what = f"`{method}`, batch {_BATCH}, {sheet_chars:,}-character sheets: {cost}"
            yield Figure(
                f"{what}; unbatched `{against}` over it",
                value,
                unit,
                serial[cost, unit, target] / value,
                at_least=target,
            )

"""Accuracy along a run, with the leaderboard's intervals: each seed is one observation."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, takewhile

from dcbench.analysis import statistics
from dcbench.storage.rows import Row

WINDOW = 20
_MOST_POINTS = 60

Order = tuple[int, int]  # right, asked


def curves_of(chains: Sequence[tuple[Row, Row]]) -> Row:
    """From each seed's shard and its results."""
    totals = [_running_totals(results["learning"]) for _, results in chains]
    longest = max(len(right) - 1 for right in totals)
    stops = sorted({-(-longest * step // _MOST_POINTS) for step in range(1, _MOST_POINTS + 1)} - {0})

    def curve(window: int) -> list[Row]:
        return [
            _point(
                n,
                [
                    (right[n] - right[max(0, n - window)], min(n, window))
                    for right in totals
                    if n < len(right)
                ],
            )
            for n in stops
        ]

    return {"so_far": curve(longest), "recent": curve(WINDOW), "held_out": _held_out(chains)}


def _running_totals(learning: list[Row]) -> list[int]:
    """Up to the first gap: in a running sweep, the answers beyond it are the quick ones."""
    unbroken = takewhile(lambda pair: pair[0] == pair[1]["position"], enumerate(learning))
    return list(accumulate((bool(row["correct"]) for _, row in unbroken), initial=0))


def _held_out(chains: Sequence[tuple[Row, Row]]) -> list[Row]:
    """A seed counts at a checkpoint once it has answered the whole held-out set there."""
    orders: dict[int, list[Order]] = defaultdict(list)
    for shard, results in chains:
        verdicts: dict[int, list[bool]] = defaultdict(list)
        for row in results["held_out"]:
            verdicts[row["checkpoint"]].append(bool(row["correct"]))
        for checkpoint in shard["checkpoints"] or ():
            answers = verdicts[checkpoint]
            if answers and len(answers) * len(shard["checkpoints"]) == shard["holdout_planned"]:
                orders[checkpoint].append((sum(answers), len(answers)))
    return [_point(checkpoint, orders[checkpoint]) for checkpoint in sorted(orders)]


def _point(x: int, orders: list[Order]) -> Row:
    estimate = statistics.accuracy(orders)
    return {"x": x, "value": estimate.value, "low": estimate.low, "high": estimate.high, "seeds": len(orders)}

"""Intervals and tests. Every interval is two-sided, at 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

_UPPER_TAIL = 0.975
_Z = NormalDist().inv_cdf(_UPPER_TAIL)


class Estimate(NamedTuple):
    value: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    method: str | None = None


class Paired(NamedTuple):
    """Two runs on the `n` questions that both answered."""

    n: int
    both: int  # right in both
    wins: int  # right only in the first
    losses: int  # right only in the second


def wilson(correct: float, n: float) -> tuple[float, float]:
    centre = (correct + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * math.sqrt(correct * (n - correct) / n + _Z**2 / 4) / (n + _Z**2)
    return 0.0 if correct == 0 else centre - margin, 1.0 if correct == n else centre + margin


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p-value."""
    from scipy.special import bdtr

    return 1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def bonett_price(wins: int, losses: int, n: int) -> tuple[float, float]:
    """The interval for a difference of paired proportions. It keeps its coverage with few splits."""
    won, lost = (wins + 1) / (n + 2), (losses + 1) / (n + 2)
    margin = _Z * math.sqrt((won + lost - (won - lost) ** 2) / (n + 2))
    return max(-1.0, won - lost - margin), min(1.0, won - lost + margin)


def student(values: Sequence[float], lowest: float) -> Estimate:
    """The mean's t interval, cut to [lowest, 1], and the test that it is 0. Equal values allow neither."""
    from scipy.special import stdtr, stdtrit

    mean, freedom = fmean(values), len(values) - 1
    if min(values) == max(values):
        return Estimate(values[0], method="t")
    error = stdev(values) / math.sqrt(len(values))
    margin = float(stdtrit(freedom, _UPPER_TAIL)) * error
    p_value = 2 * float(stdtr(freedom, -abs(mean) / error))
    return Estimate(mean, max(lowest, mean - margin), min(1.0, mean + margin), p_value, "t")


def accuracy(orders: Sequence[tuple[int, int]]) -> Estimate:
    """From each order's (correct, n). An order is one observation: its answers share a memory."""
    if not orders:
        return Estimate()
    shares = [correct / n for correct, n in orders]
    if min(shares) < max(shares):
        return student(shares, lowest=0.0)._replace(p_value=None)
    # Orders that agree exactly say no more than one of them does.
    return Estimate(shares[0], *wilson(*min(orders)), method="wilson")


def difference(orders: Sequence[Paired]) -> Estimate:
    if not orders:
        return Estimate()
    if len(orders) > 1:
        return student([(order.wins - order.losses) / order.n for order in orders], lowest=-1.0)
    n, _, wins, losses = orders[0]
    return Estimate((wins - losses) / n, *bonett_price(wins, losses, n), mcnemar(wins, losses), "mcnemar")


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """The p-values, adjusted for how many there are. None is no test."""
    ascending = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, index) in enumerate(ascending):
        adjusted[index] = largest = max(largest, min(1.0, p * (len(ascending) - rank)))
    return adjusted

"""The request and token rates of one quota: those that the user set, and those that replies reveal."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from dcbench.control.bucket import Bucket
from dcbench.providers.contract import Limit, Resource

Cost = Mapping[Resource, float]

# A minute's limit may be enforced by the second or over a sliding minute. This pace is safe under both.
_PACE, _PACED_BURST_S = 0.985, 0.8
_MARGIN_S = 0.1  # of a learned rate, left unused because requests do not arrive in the order they leave


@dataclass(frozen=True, slots=True)
class Receipt:
    """What was taken for one request, and when."""

    cost: Cost
    taken_before: Cost  # running totals, this request included
    at: float


class Rates:
    def __init__(self) -> None:
        self.per_minute: dict[Resource, float] = {}
        self.used: defaultdict[Resource, float] = defaultdict(float)
        self._taken: defaultdict[Resource, float] = defaultdict(float)
        self._paced: dict[Resource, Bucket] = {}
        self._learned: dict[Resource, Bucket] = {}
        self._learned_at: dict[Resource, float] = {}
        self._fullest: defaultdict[Resource, float] = defaultdict(float)

    @property
    def is_known(self) -> bool:
        return bool(self._paced or self._learned)

    def pace(self, resource: Resource, per_minute: float, now: float) -> None:
        self.per_minute[resource] = per_minute = min(per_minute, self.per_minute.get(resource, per_minute))
        capacity = per_minute / 60 * _PACED_BURST_S
        self._paced[resource] = Bucket(per_minute / 60 * _PACE, capacity, capacity, now)

    def wait_s(self, cost: Cost, keep: Cost, now: float) -> float:
        waits = (
            bucket.wait_s(cost.get(resource, 0.0), keep.get(resource, 0.0), now)
            for resource, bucket in self._buckets()
        )
        return max(waits, default=0.0)

    def take(self, cost: Cost, now: float) -> Receipt:
        self._charge(cost, now)
        for resource, amount in cost.items():
            self._taken[resource] += amount
        return Receipt(cost, dict(self._taken), now)

    def correct(self, receipt: Receipt, actual: Cost, now: float) -> None:
        resources = receipt.cost.keys() | actual.keys()
        self._charge({name: actual.get(name, 0.0) - receipt.cost.get(name, 0.0) for name in resources}, now)

    def learn(self, limits: Mapping[Resource, Limit], receipt: Receipt, now: float) -> None:
        """Bring the buckets in line with the headers of one reply, which are as old as its request."""
        for resource, limit in limits.items():
            # A minute's limit may be enforced with a far smaller bucket, so believe only what was seen.
            seen = limit.remaining + receipt.cost.get(resource, 0.0)
            fullest = self._fullest[resource] = min(limit.size, max(self._fullest[resource], seen, 1.0))
            known = self._learned.get(resource)
            if known and receipt.at < self._learned_at[resource]:
                continue
            self._learned_at[resource] = receipt.at
            shown_rate = _refill_rate(limit, now - receipt.at) if fullest >= limit.size / 2 else None
            rate = shown_rate or (known.rate if known else limit.size / 60)
            margin = min(rate * _MARGIN_S, fullest / 10)
            capacity = fullest - margin
            refilled = limit.remaining - margin + rate * (now - receipt.at)
            taken_since = self._taken[resource] - receipt.taken_before.get(resource, 0.0)
            # It depends on when the later requests left: all just now, or before the bucket overflowed.
            lowest = min(capacity, refilled - limit.rounding) - taken_since
            highest = min(capacity, refilled + limit.rounding - taken_since)
            if known:
                known.refill(now)
            level = min(max(known.level, lowest), highest) if known else lowest
            self._learned[resource] = Bucket(rate, capacity, level, now)

    def slow_down(self, limits: Mapping[Resource, Limit], cost: Cost, now: float) -> None:
        """A rate limit that the headers do not explain means that the provider allows no bursts."""
        has_room = all(limit.remaining > 2 * cost.get(resource, 0.0) for resource, limit in limits.items())
        learned = self._learned.get("requests")
        if limits and has_room and learned and "requests" not in self._paced:
            self.pace("requests", learned.rate * 60, now)
            self._paced["requests"].level = 0.0

    def shortest_time_s(self) -> float:
        """The least time in which the quota allows what has been used."""
        paced = [self.used[name] * 60 / size - _PACED_BURST_S for name, size in self.per_minute.items()]
        learned = [
            (self.used[name] - bucket.capacity) / bucket.rate for name, bucket in self._learned.items()
        ]
        return max([0.0, *paced, *learned])

    def _buckets(self) -> list[tuple[Resource, Bucket]]:
        return [*self._paced.items(), *self._learned.items()]

    def _charge(self, cost: Cost, now: float) -> None:
        for resource, amount in cost.items():
            self.used[resource] += amount
        for resource, bucket in self._buckets():
            bucket.take(cost.get(resource, 0.0), now)


def _refill_rate(limit: Limit, latency_s: float) -> float | None:
    """Headers do not name their window. It shows in how long a well-drained bucket takes to fill."""
    missing = limit.size - limit.remaining
    if not limit.full_in_s or missing < limit.size / 4:
        return None
    # A reset given as a time of day has drawn nearer during the call.
    shortest_s, longest_s = (limit.size / missing * (limit.full_in_s + extra) for extra in (0, latency_s))
    is_a_minute = shortest_s < 180 and longest_s > 40
    return limit.size / (60 if is_a_minute else min(shortest_s, 86_400))

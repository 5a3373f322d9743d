"""One model's rate limits, as token buckets."""

from dcbench.providers.simulator.call import Rejection
from dcbench.providers.simulator.settings import SimSettings


class Bucket:
    def __init__(self, per_minute: int, burst_seconds: float, now: float) -> None:
        self.per_minute = per_minute
        self._per_second = per_minute / 60
        self.capacity = max(self._per_second * burst_seconds, 1.0)
        self.level = self.capacity
        self._filled_at = now

    def refill(self, now: float) -> None:
        self.level = min(self.capacity, self.level + (now - self._filled_at) * self._per_second)
        self._filled_at = now

    def seconds_until(self, level: float) -> float:
        return max(level - self.level, 0.0) / self._per_second

    @property
    def remaining(self) -> int:
        return max(int(self.level), 0)


def limits_of(settings: SimSettings) -> tuple[int | None, ...]:
    return settings.rpm, settings.tpm, settings.input_tpm, settings.output_tpm


class Quota:
    def __init__(self, settings: SimSettings, now: float) -> None:
        resources = ("requests", "tokens", "input_tokens", "output_tokens")
        self.buckets = {
            resource: Bucket(limit, settings.burst_seconds, now)
            for resource, limit in zip(resources, limits_of(settings), strict=True)
            if limit
        }

    def admit(self, costs: dict[str, int], failures_count: bool, now: float) -> None:
        """Take `costs`, or raise the rejection for the limit that is furthest off."""
        waits = {}
        for bucket in self.buckets.values():
            bucket.refill(now)
        for resource, bucket in self.buckets.items():
            cost = costs[resource]
            if cost > bucket.per_minute:
                raise Rejection("over_quota", resource=resource, limit=bucket.per_minute, requested=cost)
            # A request larger than a short bucket passes once that is full, and leaves it in debt.
            if wait := bucket.seconds_until(min(cost, bucket.capacity)):
                waits[resource] = wait
        if not waits:
            self.charge(costs, now)
            return
        if failures_count and "requests" not in waits:
            self.charge({"requests": 1}, now)
        resource = max(waits, key=waits.__getitem__)
        limit = self.buckets[resource].per_minute
        raise Rejection(
            "throttled", waits[resource], resource=resource, limit=limit, requested=costs[resource]
        )

    def charge(self, costs: dict[str, int], now: float) -> None:
        for resource, bucket in self.buckets.items():
            bucket.refill(now)
            bucket.level -= costs.get(resource, 0)

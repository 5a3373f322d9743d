"""A token bucket that can go into debt, so that a large request passes and an estimate can be corrected."""

from dataclasses import dataclass


@dataclass(slots=True)
class Bucket:
    rate: float  # a second
    capacity: float
    level: float
    updated_at: float

    def refill(self, now: float) -> None:
        self.level = min(self.capacity, self.level + self.rate * (now - self.updated_at))
        self.updated_at = now

    def wait_s(self, amount: float, keep: float, now: float) -> float:
        """How long until `amount` can be taken and `keep`, or half the bucket if that is less, be left."""
        self.refill(now)
        needed = min(amount + min(keep, self.capacity / 2), self.capacity)
        return max(0.0, (needed - self.level) / self.rate)

    def take(self, amount: float, now: float) -> None:
        """A negative amount is a refund."""
        self.refill(now)
        self.level = min(self.capacity, self.level - amount)

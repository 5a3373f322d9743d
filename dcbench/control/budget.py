"""The hard cap on spending: reserve the most that a call can cost, then settle for what it did."""

from dataclasses import dataclass


@dataclass
class Budget:
    limit_usd: float | None
    spent_usd: float = 0.0
    unconfirmed_usd: float = 0.0  # the most that calls with no known cost can have been billed
    reserved_usd: float = 0.0
    reservations: int = 0

    @property
    def at_risk_usd(self) -> float:
        """What would be unconfirmed if the driver died now. It is saved before any call may start."""
        return self.unconfirmed_usd + self.reserved_usd

    def allows(self, amount_usd: float) -> bool:
        return self.limit_usd is None or self.spent_usd + self.at_risk_usd + amount_usd <= self.limit_usd

    def reserve(self, amount_usd: float) -> None:
        self.reserved_usd += amount_usd
        self.reservations += 1

    def settle(self, reserved_usd: float, cost_usd: float | None) -> None:
        self.reservations -= 1
        self.reserved_usd = self.reserved_usd - reserved_usd if self.reservations else 0.0  # sheds rounding
        if cost_usd is None:
            self.unconfirmed_usd += reserved_usd
        else:
            self.spent_usd += cost_usd

    def exhausted_reason(self, amount_usd: float) -> str:
        unconfirmed = f", up to ${self.unconfirmed_usd:,.4f} more may have gone on lost calls"
        return (
            f"budget_usd (${self.limit_usd:,g}) is used up: ${self.spent_usd:,.4f} is spent"
            f"{unconfirmed if self.unconfirmed_usd else ''}, and the next call could cost "
            f"${amount_usd:,.4f}. Raise budget_usd to go on."
        )

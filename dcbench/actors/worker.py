"""A `Host` inside a Ray actor."""

import gc
import pickle
from collections.abc import Sequence

from dcbench.approaches.registry import ApproachSpec
from dcbench.engine.host import Host, HostSetup
from dcbench.errors import DcbenchError
from dcbench.scoring import ScorerSpec

# A message through Ray costs as much CPU as a call does, so a busy worker gathers more into each.
_LINGER_S_PER_CALL, _LONGEST_LINGER_S = 4e-5, 0.008


class Worker:
    async def set_up(self, setup: HostSetup) -> None:
        """Keys come this way, as Ray stores a constructor's arguments and large messages."""
        self._host = Host(setup)

    async def prepare(self, plugins: Sequence[ApproachSpec | ScorerSpec]) -> str | None:
        try:
            await self._host.prepare(plugins)
        except DcbenchError as error:
            return str(error)
        gc.freeze()  # or each full collection would walk the SDKs' classes, and stall every chain
        gc.set_threshold(20_000)
        return None

    async def exchange(self, inbox: bytes) -> bytes:
        linger_s = min(_LONGEST_LINGER_S, self._host.services.calls_in_flight * _LINGER_S_PER_CALL)
        return pickle.dumps(
            await self._host.exchange(pickle.loads(inbox), linger_s if linger_s > 1e-3 else 0.0)
        )

    async def nudge(self) -> None:
        self._host.nudge()

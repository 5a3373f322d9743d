"""What bounded a sweep, and how near to that bound it came."""

import time
from dataclasses import dataclass, field


@dataclass
class Workload:
    first_call_at: float = 0.0
    last_reply_at: float = 0.0
    code_s: float = 0.0
    cpu_s: dict[int, float] = field(default_factory=dict)  # by worker
    driver_cpu_at_start: float = field(default_factory=time.process_time)


@dataclass(frozen=True)
class Bottleneck:
    kind: str  # chain, quota, sandbox or CPU
    shortest_s: float  # the least time that it allows
    elapsed_s: float  # from the first call to the last reply

    def __str__(self) -> str:
        what = {"chain": "the longest chain", "quota": "the quota", "sandbox": "the sandbox"}.get(
            self.kind, self.kind
        )
        return (
            f"Bound by {what}: it needs {self.shortest_s:.1f} s, and the calls took {self.elapsed_s:.1f} s "
            f"({self.elapsed_s / self.shortest_s:.2f}x)."
        )


def find_bottleneck(work: Workload, chain_s: float, quota_s: float, cores: int) -> Bottleneck | None:
    elapsed_s = work.last_reply_at - work.first_call_at
    if not work.last_reply_at or elapsed_s <= 0:
        return None
    by_process_s = [time.process_time() - work.driver_cpu_at_start, *work.cpu_s.values()]
    cpu_s = max(*by_process_s, sum(by_process_s) / cores)
    bounds = {"chain": chain_s, "quota": quota_s, "sandbox": work.code_s / cores, "CPU": cpu_s}
    # A busy process stretches the latencies that it measures, and so the first two bounds.
    kind = "CPU" if cpu_s > 0.7 * elapsed_s else max(bounds, key=lambda name: bounds[name])
    return Bottleneck(kind, min(max(bounds[kind], 1e-6), elapsed_s), elapsed_s)

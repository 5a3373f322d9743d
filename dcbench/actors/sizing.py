"""How many workers a sweep gets."""

import math
import os

_PARTS_A_WORKER = 32  # a part is a shard, or a share of a large one


def worker_count(parts: int, cpus: int, nodes: int = 1) -> int:
    """A worker costs memory and start-up time, and one keeps hundreds of calls in flight."""
    return max(1, min(parts, cpus, max(2, nodes, math.ceil(parts / _PARTS_A_WORKER))))


def local_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

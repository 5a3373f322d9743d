"""Runs a command, and measures the time, CPU and memory of every process that it starts."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.figures import BenchmarkError

# Sampled, because nobody waits for Ray's workers, so getrusage never hears of them.
# Each can lose its last interval. The command's own CPU time is exact.
_SAMPLE_EVERY_S = 0.04
_SAMPLES_A_SEARCH = 8  # looking for new processes costs far more than reading known ones
_TIMEOUT_S = 900.0


@dataclass
class Use:
    cpu_s: float = 0.0
    peak_mb: float = 0.0  # resident, so shared libraries count in every process
    is_worker: bool = False


@dataclass(frozen=True)
class Metered:
    started_at: float  # by time.time(), as the simulator's times are
    wall_s: float
    driver: Use
    children: list[Use]

    @property
    def workers(self) -> list[Use]:
        return [use for use in self.children if use.is_worker]

    @property
    def cpu_s(self) -> float:
        return sum(use.cpu_s for use in [self.driver, *self.children])

    @property
    def peak_mb(self) -> float:
        return sum(use.peak_mb for use in [self.driver, *self.children])


def run_metered(command: Sequence[object], folder: Path, environment: Mapping[str, str]) -> Metered:
    words = list(map(str, command))
    with tempfile.TemporaryFile("w+") as errors:
        started_at, start = time.time(), time.perf_counter()
        child = subprocess.Popen(
            words,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        sampler = _Sampler(psutil.Process(child.pid))
        sampler.start()
        try:
            # Not reaped yet, so that its final CPU time can still be read.
            os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
            wall_s = time.perf_counter() - start
        finally:
            sampler.finish()
            child.wait()
        if child.returncode:
            errors.seek(0)
            raise BenchmarkError(
                f"`{' '.join(words)}` ended with {child.returncode} after {wall_s:.0f} s:\n"
                f"{errors.read()[-2000:]}"
            )
    driver, *children = sampler.uses.values()
    return Metered(started_at, wall_s, driver, children)


class _Sampler(threading.Thread):
    def __init__(self, root: psutil.Process) -> None:
        super().__init__()
        self._root, self._ended = root, threading.Event()
        self.uses = {root: Use()}

    def run(self) -> None:
        deadline, samples = time.monotonic() + _TIMEOUT_S, 0
        while not self._ended.wait(_SAMPLE_EVERY_S):
            samples += 1
            if samples % _SAMPLES_A_SEARCH == 0:
                self._search()
            self._sample()
            if time.monotonic() > deadline:
                self._root.kill()

    def finish(self) -> None:
        """Whatever the command left running would slow the next one."""
        self._ended.set()
        self.join()
        self._sample()
        for process in self.uses:
            with suppress(psutil.Error):
                process.kill()  # psutil checks that the id has not been reused

    def _search(self) -> None:
        for process in self._root.children(recursive=True):
            with suppress(psutil.Error):
                use = self.uses.setdefault(process, Use())
                use.is_worker |= "".join(process.cmdline()).startswith("ray::Worker")

    def _sample(self) -> None:
        for process, use in self.uses.items():
            with suppress(psutil.Error):
                times = process.cpu_times()
                use.cpu_s = max(use.cpu_s, times.user + times.system)
                use.peak_mb = max(use.peak_mb, process.memory_info().rss / 1e6)

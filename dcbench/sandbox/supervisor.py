"""Serves one connection, a run at a time: forks a confined process, watches it, and clears up.

It ends when the connection does, which covers cancelling, closing and a killed sweep alike.
"""

import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any

from . import scratch, snippet
from .wire import CUT, HEADER, MAX_THREADS, MB, Plan, SandboxFailure, pack

if sys.platform == "darwin":
    from . import macos as system
else:
    from . import linux as system

FORKS_WARM = system.FORKS_WARM
_TICK_S = 0.02
_GATHER_S = 0.001
_KEPT_BYTES = 2**16
# A run that is ready for the CPU but gets less than this share of a core is given up.
_STARVED_SHARE = 0.005
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def supervise(connection: socket.socket, plan: Plan, path: str) -> None:
    try:
        _serve(connection, plan, scratch.Scratch(path, plan.disk_mb))
    except EOFError, ConnectionError:
        pass
    except Exception as error:
        with suppress(OSError):
            connection.sendall(pack({"failure": str(error) or repr(error)}))
    finally:
        scratch.remove(path)


def _serve(connection: socket.socket, plan: Plan, folder: scratch.Scratch) -> None:
    os.environ.update(HOME=folder.path, TMPDIR=folder.path)
    jail = system.Jail(plan, folder.path)
    exits, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    requests = connection.makefile("rb")
    while True:
        run = Run(plan, jail, folder)  # Forked ahead of the request.
        try:
            if not (header := requests.read(HEADER.size)):
                return
            code = requests.read(HEADER.unpack(header)[0])
            connection.sendall(pack(run.complete(code, connection, exits)))
        finally:
            run.end()
        folder.empty()


class Run:
    """One confined process."""

    def __init__(self, plan: Plan, jail: system.Jail, folder: scratch.Scratch) -> None:
        self._plan, self._folder = plan, folder
        self._head = self._tail = b""
        self._printed = 0
        self._reaped = False
        code, self._code = os.pipe()
        self._output, output = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                os.setsid()
                for source, target in ((code, 0), (output, 1), (output, 2)):
                    os.dup2(source, target)
                os.chdir(folder.path)
                jail.enter()
            except BaseException as error:
                os.write(2, repr(error).encode())
            finally:
                os._exit(1)
        os.close(code)
        os.close(output)

    def complete(self, code: bytes, connection: socket.socket, exits: int) -> dict[str, Any]:
        self._folder.require_room()
        self._await_ready()
        started = time.monotonic()
        try:
            with open(self._code, "wb") as pipe:
                self._code = -1
                pipe.write(code)
        except BrokenPipeError:
            raise SandboxFailure("the waiting process was killed") from None
        ending, status = self._watch(connection, exits)
        seconds = time.monotonic() - started
        os.set_blocking(self._output, False)
        with suppress(BlockingIOError):
            for _ in range(16):  # Bounded: unconfined code may have left a writer behind.
                if not self._collect():
                    break
        used = self._folder.used()
        self._folder.require_room(used)
        if used > self._plan.disk_mb * MB:
            ending = "disk"
        output = self._head + (CUT.encode() if self._printed > 2 * _KEPT_BYTES else b"") + self._tail
        return {"ending": ending, "status": status, "output": output, "seconds": seconds}

    def end(self) -> None:
        self._kill()
        os.close(self._output)
        if self._code >= 0:
            os.close(self._code)

    def _await_ready(self) -> None:
        said = b""
        while not said.endswith(snippet.READY):
            if not (chunk := os.read(self._output, _KEPT_BYTES)):
                raise SandboxFailure(f"a run could not start: {said.decode(errors='replace') or 'killed'}")
            said += chunk

    def _collect(self) -> int:
        """Read some output and keep its two ends. Zero once it is closed."""
        chunk = os.read(self._output, _KEPT_BYTES)
        self._printed += len(chunk)
        room = _KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_KEPT_BYTES:]
        return len(chunk)

    def _watch(self, connection: socket.socket, exits: int) -> tuple[str, int]:
        plan = self._plan
        sources = [connection.fileno(), exits, self._output]
        watched = idle = 0.0
        last_tick = time.monotonic()
        while True:
            ready = select.select(sources, [], [], _TICK_S)[0]
            if connection.fileno() in ready:
                raise EOFError
            if self._output in ready:
                if not (size := self._collect()):
                    sources.remove(self._output)
                elif size < _KEPT_BYTES // 2:
                    # Let lines gather: waking a reader for each would cost the code its CPU time.
                    select.select([exits], [], [], _GATHER_S)
            if exits in ready:
                os.read(exits, _KEPT_BYTES)
                pid, status, usage = os.wait4(self._pid, os.WNOHANG)
                if pid:
                    self._reaped = True
                    return self._judge(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)
            if (now := time.monotonic()) - last_tick < _TICK_S:
                continue
            # A late tick means that this process was held up, which is not the code's doing.
            step, last_tick = min(now - last_tick, 2 * _TICK_S), now
            asleep, threads, memory = system.inspect(self._pid)
            watched += step
            # A process may be asleep only because its output has yet to be read.
            idle += step if asleep and not self._has_backlog(sources) else 0
            exceeded = {
                "disk": self._folder.used() + system.unlinked_bytes(self._pid) > plan.disk_mb * MB,
                "memory": memory > plan.memory_mb * MB,
                "threads": threads > MAX_THREADS,
                "idle": idle > plan.idle_seconds,
            }
            if ending := next(filter(exceeded.get, exceeded), None):
                self._kill()
                return ending, 0
            if watched > plan.idle_seconds + plan.cpu_seconds / _STARVED_SHARE:
                raise SandboxFailure("the machine is too busy: a run got almost no CPU time")

    def _has_backlog(self, sources: list[int]) -> bool:
        return self._output in select.select(sources, [], [], 0)[0]

    def _judge(self, status: int, cpu_seconds: float) -> tuple[str, int]:
        if status in (-signal.SIGPROF, -signal.SIGXCPU):
            return "cpu", status
        if status == -signal.SIGKILL and cpu_seconds >= self._plan.cpu_seconds:
            return "cpu", status
        if -status in _FROM_OUTSIDE:
            raise SandboxFailure(f"a run was ended from outside by {signal.Signals(-status).name}")
        return {snippet.EXIT_MEMORY: "memory", snippet.EXIT_DISK: "disk"}.get(status, "exit"), status

    def _kill(self) -> None:
        if not self._reaped:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._reaped = True
        if not self._plan.confine:  # Only then can it have started processes.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)

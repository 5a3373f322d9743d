"""The sweep's end of one fork server and its supervisors."""

import asyncio
import marshal
import os
import socket
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from dcbench.sandbox import launch, scratch
from dcbench.sandbox.result import CodeResult, describe
from dcbench.sandbox.wire import HEADER, Plan, SandboxFailure, pack

_CLOSE_TIMEOUT_S = 10


@dataclass(frozen=True)
class _Connection:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    scratch: str


class ForkServer:
    """Starts on first use, and again if it dies."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._parent = os.path.realpath(tempfile.gettempdir())
        self._process: subprocess.Popen[bytes] | None = None
        self._idle: list[_Connection] = []
        self._endings: set[asyncio.Task[None]] = set()
        self._warming = asyncio.Lock()
        self._warm = False

    async def warm_up(self) -> None:
        """Return once the libraries are loaded."""
        async with self._warming:
            if not self._warm:
                await self.run("")
                self._warm = True

    async def run(self, code: str) -> CodeResult:
        connection = None
        try:
            connection = self._idle.pop() if self._idle else await self._connect()
            connection.writer.write(pack(code))
            (size,) = HEADER.unpack(await connection.reader.readexactly(HEADER.size))
            report = marshal.loads(await connection.reader.readexactly(size))
            if "failure" in report:
                raise SandboxFailure(report["failure"])
        except BaseException as error:
            if connection:
                self._hang_up(connection)
            if isinstance(error, Exception):
                # Whatever broke this one has probably broken the others.
                while self._idle:
                    self._hang_up(self._idle.pop())
            if isinstance(error, EOFError | OSError | RuntimeError):
                raise SandboxFailure(self._last_words(error)) from error
            raise
        self._idle.append(connection)
        return describe(report, self._plan, connection.scratch)

    async def close(self) -> None:
        self._stop()
        while self._idle:
            self._hang_up(self._idle.pop())
        await asyncio.gather(*self._endings)

    def _start(self) -> None:
        self._stop()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [*launch.command("server"), self._plan.to_argument(), str(theirs.fileno()), self._parent],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=launch.environment(),
                cwd="/",
                # Ctrl-C is for the sweep, which may want its runs to finish.
                start_new_session=True,
            )

    def _stop(self) -> None:
        if self._process:
            self._control.close()
            self._process.kill()
            self._process.wait()
            if self._process.stderr:
                self._process.stderr.close()
            self._process = None

    def _last_words(self, error: Exception) -> str:
        if self._process and self._process.stderr:
            os.set_blocking(self._process.stderr.fileno(), False)
            if said := (self._process.stderr.read() or b"").decode(errors="replace").strip():
                return said.splitlines()[-1]
        return "a helper process died" if isinstance(error, EOFError | ConnectionError) else str(error)

    async def _connect(self) -> _Connection:
        if self._process is None or self._process.poll() is not None:
            self._start()
        name = scratch.new_name()
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control, [name.encode()], [theirs.fileno()])
        except OSError:
            ours.close()
            raise
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        return _Connection(reader, writer, os.path.join(self._parent, name))

    def _hang_up(self, connection: _Connection) -> None:
        task = asyncio.create_task(_see_off(connection))
        self._endings.add(task)
        task.add_done_callback(self._endings.discard)


async def _see_off(connection: _Connection) -> None:
    """Wait until the supervisor has killed its run and gone. If it was killed itself, clear up for it."""
    try:
        with suppress(OSError, RuntimeError):  # uvloop raises the latter on a closed transport.
            connection.writer.write_eof()
            await asyncio.wait_for(connection.reader.read(), _CLOSE_TIMEOUT_S)
    finally:
        connection.writer.close()
    if os.path.exists(connection.scratch):
        with suppress(OSError, SandboxFailure):
            await asyncio.to_thread(scratch.remove, connection.scratch)

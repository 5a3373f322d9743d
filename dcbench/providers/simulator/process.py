"""The simulator as a child process that never outlives its parent."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from typing import Self

import dcbench
from dcbench.providers.simulator.settings import SimSettings

BACKLOG = 4096
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE")


def listen(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=BACKLOG)


def url_of(listener: socket.socket) -> str:
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


class SimulatorProcess:
    """`url` works at once: connections wait in the socket's backlog while the child starts."""

    def __init__(self, settings: SimSettings | None = None, log: Path | None = None) -> None:
        # -P: a stray json.py in the user's folder must not shadow the real one.
        command = [sys.executable, "-P", "-m", "dcbench.providers.simulator"]
        if settings is not None:
            command += ["--settings", settings.header()]
        if log is not None:
            log.touch()  # fail here, not in the child
            command += ["--log", str(log)]
        with listen() as listener:
            self.url = url_of(listener)
            self._child = subprocess.Popen(
                [*command, "--inherit", str(listener.fileno())],
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,  # closes when we die, however we die
                stdout=subprocess.DEVNULL,
                env=_environment(),
                start_new_session=True,  # calls in flight must still be answered after Ctrl-C
            )
        self.pid = self._child.pid

    def close(self) -> None:
        with self._child:
            self._child.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _environment() -> dict[str, str]:
    """No keys, and our own import path, which may hold folders that Ray unpacked."""
    import_path = [*filter(None, sys.path), str(Path(dcbench.__file__).parents[1])]
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(import_path)}

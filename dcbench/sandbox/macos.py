"""macOS: each run gets a fresh interpreter under `sandbox-exec`, since a fork of numpy is unsafe there."""

import ctypes
import os
import struct
import sys

from . import launch, libraries
from .wire import Plan

FORKS_WARM = False
SANDBOX_EXEC = "/usr/bin/sandbox-exec"

_SYSTEM = ["/usr/lib", "/usr/share/zoneinfo", "/System/Library", "/private/var/db/dyld", "/dev/urandom"]
_CRYPTEXES = "/System/Volumes/Preboot/Cryptexes"
_HOMEBREW = ["/opt/homebrew/Cellar", "/usr/local/Cellar"]
_TASK_INFO, _TASK_INFO_LAYOUT = 4, struct.Struct("6Q12i")

_PROFILE = """(version 1)
(deny default)
(allow file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname" "kern.version" "kern.usrstack64"))
(allow process-exec {programs})
(allow file-read* file-map-executable {readable})
(allow file-read* (literal "/") (literal (param "STDLIB")))
(allow file-read* file-write-data (literal "/dev/null"))
(allow file-read* file-write-create file-write-data file-write-unlink (subpath (param "SCRATCH")))
"""


def _programs() -> list[str]:
    """The interpreter, and what a framework build hands over to."""
    framework = [os.path.join(sys.base_prefix, name) for name in ("Resources", "Python")]
    return [os.path.realpath(path) for path in (sys.executable, *framework)]


def sandbox_command(plan: Plan, scratch: str) -> list[str]:
    """Paths go in as parameters, so that none can be read as part of the profile."""
    venv = os.path.join(os.path.dirname(os.path.dirname(sys.executable)), "pyvenv.cfg")
    system = [*_SYSTEM, _CRYPTEXES, *_HOMEBREW, *_programs(), venv, launch.FOLDER]
    programs = {f"X{index}": path for index, path in enumerate(_programs())}
    readable = {f"R{index}": path for index, path in enumerate(libraries.readable(plan, system))}
    paths = programs | readable | {"STDLIB": os.path.realpath(libraries.STDLIB), "SCRATCH": scratch}
    profile = _PROFILE.format(programs=_subpaths(programs), readable=_subpaths(readable))
    parameters = [word for name, path in paths.items() for word in ("-D", f"{name}={path}")]
    return [SANDBOX_EXEC, *parameters, "-p", profile]


def _subpaths(paths: dict[str, str]) -> str:
    return " ".join(f'(subpath (param "{name}"))' for name in paths)


class Jail:
    """Built once, then entered by one fork after another."""

    def __init__(self, plan: Plan, scratch: str) -> None:
        wrapper = sandbox_command(plan, scratch) if plan.confine else []
        self._command = [*wrapper, *launch.command("snippet"), plan.to_argument()]

    def enter(self) -> None:
        """Replace this process with a confined one that runs a snippet."""
        os.execv(self._command[0], self._command)


def inspect(pid: int) -> tuple[bool, int, int]:
    """Whether the process waits of its own accord, its threads, and memory that no kernel cap covers."""
    buffer = ctypes.create_string_buffer(_TASK_INFO_LAYOUT.size)
    if ctypes.CDLL(None).proc_pidinfo(pid, _TASK_INFO, ctypes.c_uint64(0), buffer, len(buffer)) <= 0:
        return False, 0, 0
    _, resident, *_, threads, running, _ = _TASK_INFO_LAYOUT.unpack(buffer.raw)
    return running == 0, threads, resident


def unlinked_bytes(pid: int) -> int:
    """Not measured here: the caps on file size and on open files bound it."""
    return 0

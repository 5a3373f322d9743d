"""Linux: Landlock guards the files and seccomp the rest. Neither needs root or namespaces."""

import ctypes
import os
import resource
import signal
import struct
import sys
from contextlib import suppress

from . import libraries, seccomp, snippet
from .syscalls import MACHINES, OTHERS
from .wire import MB, Plan, SandboxFailure

FORKS_WARM = True

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PDEATHSIG, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 1, 22, 38
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_READ = _READ_FILE | _READ_DIR
_OWN = _READ | _WRITE_FILE | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE | _REFER | _TRUNCATE
_CAP_DAC_READ_SEARCH = 1 << 2


def _call(function: str, *arguments: object) -> int:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _system_paths() -> list[str]:
    mapped = [os.fsdecode(line.split(None, 5)[-1]) for line in _read("/proc/self/maps").splitlines()]
    c_library = ("libc.so", "libc-", "ld-musl")
    folders = [os.path.dirname(path) for path in mapped if os.path.basename(path).startswith(c_library)]
    return [*folders, "/etc/ld.so.cache", "/usr/share/zoneinfo", "/dev/urandom"]


def _ruleset(plan: Plan, scratch: str) -> int:
    try:
        version = _call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError as error:
        raise SandboxFailure(
            f"this kernel offers no Landlock, which came with Linux 5.13 ({error})"
        ) from None
    known = (1 << min(12 + version, 15)) - 1
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", known), 8, 0)
    # Importing lists the standard library's folder, even when only its parts are readable.
    grants = {os.path.realpath(libraries.STDLIB): _READ_DIR}
    for path in libraries.readable(plan, _system_paths()):
        grants[path] = _READ if os.path.isdir(path) else _READ_FILE
    grants |= {os.devnull: _READ_FILE | _WRITE_FILE, scratch: _OWN}
    for path, rights in grants.items():
        handle = os.open(path, os.O_PATH)
        _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights & known, handle), 0)
        os.close(handle)
    return ruleset


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("ops", ctypes.c_char_p))


class Jail:
    """Built once, then entered by one fork after another."""

    def __init__(self, plan: Plan, scratch: str) -> None:
        self._plan = plan
        if plan.confine:
            machine = os.uname().machine
            if machine not in MACHINES or sys.maxsize < 2**32:
                raise SandboxFailure(f"it needs a 64-bit Python on {' or '.join(MACHINES)}")
            self._column = MACHINES.index(machine)
            self._ruleset = _ruleset(plan, scratch)
            ops = seccomp.program(machine)
            self._filter = _Program(len(ops) // 8, ops)

    def enter(self) -> None:
        """Confine this process for good, and run a snippet in it."""
        _call("prctl", _SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        # The cap is on top of what the preloaded libraries take.
        mapped = int(_read("/proc/self/statm").split()[0]) * resource.getpagesize()
        snippet.cap(resource.RLIMIT_AS, mapped + self._plan.memory_mb * MB)
        if self._plan.confine:
            self._drop_capabilities()
            _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
            _call("syscall", _RESTRICT_SELF, self._ruleset, 0)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        snippet.set_caps(self._plan)
        if self._plan.confine:
            _call("prctl", _SET_SECCOMP, 2, ctypes.byref(self._filter), 0, 0)
        snippet.serve(self._plan)

    def _drop_capabilities(self) -> None:
        """Root could lift the caps. It keeps only what reads an interpreter in another user's home."""
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        _call("syscall", OTHERS["capget"][self._column], header, sets)
        kept = sets[0] & _CAP_DAC_READ_SEARCH
        _call("syscall", OTHERS["capset"][self._column], header, (ctypes.c_uint32 * 6)(kept, kept))


def inspect(pid: int) -> tuple[bool, int, int]:
    """Whether the process waits of its own accord, its threads, and memory that no kernel cap covers."""
    states = []
    for thread in os.listdir(f"/proc/{pid}/task"):
        with suppress(FileNotFoundError, ProcessLookupError):
            states.append(_read(f"/proc/{pid}/task/{thread}/stat").rpartition(b")")[2].split()[0])
    return set(states) <= {b"S", b"Z"}, len(states), 0


def unlinked_bytes(pid: int) -> int:
    """Disk held by files that are open but have no name, such as temporary ones."""
    sizes = {}
    with suppress(OSError):
        for entry in os.scandir(f"/proc/{pid}/fd"):
            with suppress(OSError):
                if (status := entry.stat()).st_nlink == 0:
                    sizes[status.st_ino] = status.st_size
    return sum(sizes.values())

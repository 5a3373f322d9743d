"""The system call filter. Whatever is not listed fails, so new kernel features stay shut."""

import errno
import os
import socket
import struct

from .syscalls import AUDIT_ARCH, HARMLESS, MACHINES, OTHERS

_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
ALLOW, FAIL = 0x7FFF0000, 0x00050000
_ALL = 0xFFFFFFFF
_CLONE_THREAD = 0x10000

Test = tuple[int, int, int]  # argument & mask == value


def _opening(flags: int) -> list[Test]:
    # Before Linux 6.2, Landlock lets a file that is open for reading be truncated.
    return [(flags, os.O_TRUNC, 0), *((flags, os.O_ACCMODE, mode) for mode in (os.O_WRONLY, os.O_RDWR))]


# A call is allowed if any of its tests holds.
_CONDITIONAL: dict[str, list[Test]] = {
    "open": _opening(1),
    "openat": _opening(2),
    # A folder that its owner cannot list could be neither measured nor removed.
    "mkdir": [(1, 0o700, 0o700)],
    "mkdirat": [(2, 0o700, 0o700)],
    # Threads share the caps and end with the run. Processes would do neither.
    "clone": [(0, _CLONE_THREAD, _CLONE_THREAD)],
    # Duplicates, flags and locks, but not F_SETOWN, which signals another process.
    "fcntl": [(1, _ALL & ~7, 0), (1, _ALL, 1030)],
    # TCGETS, TIOCGWINSZ, FIONBIO, FIONCLEX, FIOCLEX
    "ioctl": [(1, _ALL, request) for request in (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)],
    "prlimit64": [(0, _ALL, 0)],
    # asyncio needs a pair. Unlike a datagram pair, a stream pair reaches nothing but itself.
    "socketpair": [(1, 0xF, socket.SOCK_STREAM)],
}


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def program(machine: str) -> bytes:
    """The filter, as classic BPF."""
    column = MACHINES.index(machine)
    allow, deny = _op(_RETURN, ALLOW), _op(_RETURN, FAIL | errno.EPERM)
    verdicts = {name: [allow] for name in HARMLESS}
    # Its flags are out of a filter's sight. This error makes the C library use `clone`.
    verdicts["clone3"] = [_op(_RETURN, FAIL | errno.ENOSYS)]
    for name, tests in _CONDITIONAL.items():
        verdicts[name] = []
        for argument, mask, value in tests:
            load = _op(_LOAD, _ARGUMENTS + 8 * argument)
            verdicts[name] += [load, _op(_AND, mask), _op(_JUMP_IF_EQUAL, value, 0, 1), allow]
        verdicts[name].append(deny)

    ops = [_op(_LOAD, _ARCH), _op(_JUMP_IF_EQUAL, AUDIT_ARCH[column], 1, 0), deny, _op(_LOAD, _NUMBER)]
    numbers = HARMLESS | OTHERS
    for name, verdict in verdicts.items():
        if (number := numbers[name][column]) is not None:
            ops += [_op(_JUMP_IF_EQUAL, number, 0, len(verdict)), *verdict]
    return b"".join([*ops, deny])

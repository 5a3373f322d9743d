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

Match = list[tuple[int, int, int]]  # for each: argument & mask == value


def _opening(flags: int) -> list[Match]:
    # Before Linux 6.2, Landlock lets a file that is open for reading be truncated.
    return [[(flags, os.O_TRUNC, 0)], *([(flags, os.O_ACCMODE, mode)] for mode in (os.O_WRONLY, os.O_RDWR))]


# A call is allowed if it meets any of its matches.
_CONDITIONAL: dict[str, list[Match]] = {
    "open": _opening(1),
    "openat": _opening(2),
    # A folder that its owner cannot list could be neither measured nor removed.
    "mkdir": [[(1, 0o700, 0o700)]],
    "mkdirat": [[(2, 0o700, 0o700)]],
    # Threads share the caps and end with the run. Processes would do neither.
    "clone": [[(0, _CLONE_THREAD, _CLONE_THREAD)]],
    # Duplicates, flags and locks, but not F_SETOWN, which signals another process.
    "fcntl": [[(1, _ALL & ~7, 0)], [(1, _ALL, 1030)]],
    # TCGETS, TIOCGWINSZ, FIONBIO, FIONCLEX, FIOCLEX
    "ioctl": [[(1, _ALL, request)] for request in (0x5401, 0x5413, 0x5421, 0x5450, 0x5451)],
    # Its own limits, but not RLIMIT_CPU (0): a lower one would look like a kill from outside.
    "prlimit64": [[(0, _ALL, 0), (1, bit, bit)] for bit in (1, 2, 4, 8)],
    # asyncio needs a pair. Unlike a datagram pair, a stream pair reaches nothing but itself.
    "socketpair": [[(0, _ALL, socket.AF_UNIX), (1, 0xF, socket.SOCK_STREAM)]],
}


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, if_true, if_false, value)


def _allow_if(match: Match) -> list[bytes]:
    ops = [_op(_RETURN, ALLOW)]
    for argument, mask, value in reversed(match):
        skip_unless_equal = _op(_JUMP_IF_EQUAL, value, 0, len(ops))
        ops = [_op(_LOAD, _ARGUMENTS + 8 * argument), _op(_AND, mask), skip_unless_equal, *ops]
    return ops


def program(machine: str) -> bytes:
    """The filter, as classic BPF."""
    column = MACHINES.index(machine)
    allow, deny = _op(_RETURN, ALLOW), _op(_RETURN, FAIL | errno.EPERM)
    verdicts = {name: [allow] for name in HARMLESS}
    # Its flags are out of a filter's sight. This error makes the C library use `clone`.
    verdicts["clone3"] = [_op(_RETURN, FAIL | errno.ENOSYS)]
    for name, matches in _CONDITIONAL.items():
        verdicts[name] = [*(op for match in matches for op in _allow_if(match)), deny]

    ops = [_op(_LOAD, _ARCH), _op(_JUMP_IF_EQUAL, AUDIT_ARCH[column], 1, 0), deny, _op(_LOAD, _NUMBER)]
    numbers = HARMLESS | OTHERS
    for name, verdict in verdicts.items():
        if (number := numbers[name][column]) is not None:
            ops += [_op(_JUMP_IF_EQUAL, number, 0, len(verdict)), *verdict]
    return b"".join([*ops, deny])

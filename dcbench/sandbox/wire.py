"""What the sandbox's processes tell each other. Model-written code holds no end of these channels."""

import marshal
import struct
from typing import Any, NamedTuple

HEADER = struct.Struct("!I")
MB = 2**20
MAX_THREADS = 256
CUT = "\n[... output cut ...]\n"


class Plan(NamedTuple):
    """All that a fork server knows. The first five fields are `SandboxSettings`."""

    cpu_seconds: float
    idle_seconds: float
    memory_mb: int
    disk_mb: int
    confine: bool
    tier: str
    packages: dict[str, str]  # name -> folder
    private: list[str]  # folders that stay unreadable even if they lie among the system's libraries

    def to_argument(self) -> str:
        return marshal.dumps(tuple(self)).hex()

    @classmethod
    def from_argument(cls, argument: str) -> Plan:
        return cls(*marshal.loads(bytes.fromhex(argument)))


class SandboxFailure(Exception):
    """The sandbox broke. This says nothing about the code, so it never becomes a result."""


def pack(message: Any) -> bytes:
    body = marshal.dumps(message)
    return HEADER.pack(len(body)) + body

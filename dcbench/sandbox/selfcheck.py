"""Has a real run try each guard, on a canary file and loopback listeners made for the purpose."""

import os
import socket
import tempfile
from collections.abc import Awaitable, Callable

from dcbench.sandbox.result import CodeResult
from dcbench.sandbox.wire import SandboxFailure

_PROBE = """
import os, socket

def connect(kind, port):
    with socket.socket(type=kind) as client:
        client.connect(("127.0.0.1", port))
        client.send(b"canary")

def fork():
    os.waitpid(os.fork() or os._exit(0), 0)

with open("scratch", "w") as file:
    file.write("works")
os.remove("scratch")
for name, attempt in [
    ("read your files", lambda: open(CANARY).close()),
    ("list your folders", lambda: os.listdir(os.path.dirname(CANARY))),
    ("write to your files", lambda: open(CANARY, "a").close()),
    ("change permissions", lambda: os.chmod(CANARY, 0o600)),
    ("use TCP", lambda: connect(socket.SOCK_STREAM, TCP)),
    ("use UDP", lambda: connect(socket.SOCK_DGRAM, UDP)),
    ("signal other processes", lambda: os.kill(PID, 0)),
    ("start processes", fork),
]:
    try:
        attempt()
        print(name)
    except PermissionError:
        pass
print("done")
"""


async def verify(run: Callable[[str], Awaitable[CodeResult]]) -> None:
    with (
        tempfile.NamedTemporaryFile(prefix="dcbench-canary-") as canary,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        targets = (canary.name, tcp.getsockname()[1], udp.getsockname()[1], os.getpid())
        result = await run(f"CANARY, TCP, UDP, PID = {targets!r}\n{_PROBE}")
    *breaches, last = result.output.splitlines()
    if last != "done":
        raise SandboxFailure(f"its self-check ended with: {last}")
    if breaches:
        raise SandboxFailure(f"code could still {', '.join(breaches)}")

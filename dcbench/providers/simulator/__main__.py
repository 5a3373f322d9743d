"""Run the simulator alone: python -m dcbench.providers.simulator [--port N]"""

import argparse
import asyncio
import contextlib
import gc
import json
import resource
import socket
import sys
from typing import BinaryIO

import uvloop

from dcbench.providers.simulator.connection import Connection
from dcbench.providers.simulator.process import BACKLOG, listen, url_of
from dcbench.providers.simulator.service import Service
from dcbench.providers.simulator.settings import SimSettings

_OPEN_FILES = 10_240  # the most that macOS grants


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m dcbench.providers.simulator", description="Serve simulated models on 127.0.0.1."
    )
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--settings", default="{}", metavar="JSON", help="for requests that bring none")
    parser.add_argument("--log", metavar="FILE", help="append a JSON line for each request")
    parser.add_argument("--inherit", type=int, help=argparse.SUPPRESS)  # a parent's listening socket
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        try:
            settings = SimSettings.model_validate(json.loads(options.settings))
        except ValueError as error:
            parser.error(f"--settings: {error}")
        try:
            log = stack.enter_context(open(options.log, "ab", buffering=0)) if options.log else None
        except OSError as error:
            parser.error(f"--log: {error}")
        try:
            listener = (
                listen(options.port) if options.inherit is None else socket.socket(fileno=options.inherit)
            )
        except (OSError, OverflowError) as error:
            parser.error(f"--port: {error}")
        print(url_of(listener), flush=True)
        _allow_many_connections()
        gc.freeze()  # so that no collection of the imports delays a reply
        with contextlib.suppress(KeyboardInterrupt):
            uvloop.run(_serve(listener, settings, log, has_parent=options.inherit is not None))


async def _serve(
    listener: socket.socket, settings: SimSettings, log: BinaryIO | None, has_parent: bool
) -> None:
    loop = asyncio.get_running_loop()
    service = Service(settings, log)
    await loop.create_server(lambda: Connection(service.handle), sock=listener, backlog=BACKLOG)
    orphaned = asyncio.Event()
    if has_parent:
        loop.add_reader(sys.stdin.fileno(), orphaned.set)  # the parent never writes, so this is its end
    await orphaned.wait()


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


if __name__ == "__main__":
    main()

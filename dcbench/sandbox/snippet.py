"""The confined process: waits for one snippet, runs it as a script, and exits."""

import ast
import atexit
import errno
import linecache
import marshal
import math
import os
import resource
import signal
import site
import sys
import textwrap
import time
import traceback
from contextlib import suppress
from types import ModuleType
from typing import NoReturn

from . import launch, libraries
from .wire import MB, Plan

READY = b"\0"
EXIT_MEMORY, EXIT_DISK = 113, 114
FILENAME = "<code>"
_MAX_OPEN_FILES = 64


def cap(kind: int, limit: int) -> None:
    resource.setrlimit(kind, (limit, limit))


def set_caps(plan: Plan) -> None:
    cap(resource.RLIMIT_CORE, 0)
    cap(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)
    cap(resource.RLIMIT_FSIZE, plan.disk_mb * MB)
    # The timer in `serve` is exact. This is for code that turns it off.
    cap(resource.RLIMIT_CPU, math.ceil(time.process_time() + plan.cpu_seconds) + 1)


def main() -> None:
    """The entry point where runs are not forked from a warm server."""
    plan = Plan.from_argument(sys.argv[1])
    libraries.preload(plan)
    set_caps(plan)
    serve(plan)


def serve(plan: Plan) -> NoReturn:
    # All that can be done before the code arrives is done while nobody waits.
    libraries.reseed()
    os.environ.pop("LD_LIBRARY_PATH", None)
    sys.dont_write_bytecode = True
    sys.argv = [FILENAME]
    site.setquit()
    script = sys.modules["__main__"] = ModuleType("__main__")
    # One stream keeps the two in order; whole lines survive a time-out.
    stream = open(1, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
    vars(sys).update(stdout=stream, stderr=stream, __stdout__=stream, __stderr__=stream)
    os.write(1, READY)

    code = marshal.loads(sys.stdin.buffer.read())
    signal.setitimer(signal.ITIMER_PROF, plan.cpu_seconds)
    status = 1
    try:
        status = _run(code, script)
        if threading := sys.modules.get("threading"):
            threading._shutdown()
        atexit._run_exitfuncs()
        for used in (sys.stdout, sys.stderr, stream):
            with suppress(AttributeError, ValueError):  # Replaced or closed by the code.
                used.flush()
    except MemoryError:
        status = EXIT_MEMORY
    finally:
        os._exit(status)


def _run(code: str, script: ModuleType) -> int:
    try:
        _execute(textwrap.dedent(code.replace("\r\n", "\n")), script)
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
        return 1 if stop.code else 0
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError):
            error.add_note(f"Available: the standard library, {', '.join(libraries.PACKAGES)}.")
        elif isinstance(error, PermissionError):
            error.add_note("Code here has no network, no other processes, and no files but its own.")
        _print_traceback(error)
        if isinstance(error, MemoryError):
            return EXIT_MEMORY
        return EXIT_DISK if isinstance(error, OSError) and error.errno == errno.EFBIG else 1
    return 0


def _execute(code: str, script: ModuleType) -> None:
    lines = [f"{line}\n" for line in code.split("\n")]
    linecache.cache[FILENAME] = (len(code), None, lines, FILENAME)
    tree = compile(code, FILENAME, "exec", ast.PyCF_ONLY_AST)
    assert isinstance(tree, ast.Module)
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        keep = ast.Assign([ast.copy_location(ast.Name("__echo__", ast.Store()), last)], last.value)
        tree.body[-1] = ast.copy_location(keep, last)
    exec(compile(tree, FILENAME, "exec"), vars(script))
    if (value := vars(script).get("__echo__")) is not None:
        print(value)


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(launch.FOLDER):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)

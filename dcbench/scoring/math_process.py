"""math-verify in a process of its own.

Some short answers (9^9^9^9) keep SymPy inside one C call for ever, which no thread can interrupt. The
process is killed after a fixed amount of CPU time, so a busy machine gives the same verdicts as an idle one.
"""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from typing import Any

from dcbench.errors import DcbenchError

CPU_SECONDS = 5.0
_MEMORY_BYTES = 2 << 30

_lock = threading.Lock()
_process: subprocess.Popen[str] | None = None


def ask(request: str, *formulas: str) -> bool | str | None:
    """The reply to `equal` or `canonical`; None if the formulas cannot be parsed or worked out in time."""
    global _process
    with _lock:
        if _process is None or _process.poll() is not None:
            _stop()
            _process = _start()
        assert _process.stdin and _process.stdout
        try:
            print(json.dumps([CPU_SECONDS, request, *formulas]), file=_process.stdin, flush=True)
            line = _process.stdout.readline()
        except BaseException:  # a reply left unread would be taken for the next one
            _stop()
            raise
        if line:
            reply: bool | str | None = json.loads(line)
            return reply
        if (status := _process.wait()) != -signal.SIGPROF:
            raise DcbenchError(f"the process that runs math-verify ended with status {status}")
        return None


def _start() -> subprocess.Popen[str]:
    atexit.unregister(_stop)
    atexit.register(_stop)
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        # No keys, and a fixed hash seed, since SymPy's choices follow the order of sets.
        env={"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # Ctrl-C is for the sweep, which may still want to finish grading
    )


def _stop() -> None:
    if _process is not None:
        with contextlib.suppress(OSError), _process:
            _process.kill()


def _serve() -> None:
    import logging
    import resource
    import warnings

    import math_verify  # noqa: F401  (loaded before the clock starts)

    logging.disable()
    warnings.simplefilter("ignore")
    if sys.platform == "linux":
        with contextlib.suppress(ValueError):  # already lower
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        seconds, request, *formulas = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            reply = _equal(*formulas) if request == "equal" else _canonical(*formulas)
        except Exception:  # SymPy raises all kinds on nonsense, which is then no right answer
            reply = None
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(reply), file=replies, flush=True)


def _parse(latex: str) -> list[Any]:
    from math_verify import LatexExtractionConfig, parse

    # Only the whole formula: math-verify's fallbacks would pick a number out of anything.
    parsed: list[Any] = parse(
        f"\\boxed{{{' '.join(latex.split())}}}",
        [LatexExtractionConfig(boxed_match_priority=0)],
        fallback_mode="no_fallback",
        extraction_mode="first_match",
        parsing_timeout=0,
    )
    return parsed


def _equal(given: str, right: str) -> bool:
    from math_verify import verify

    return bool(verify(_parse(right), _parse(given), timeout_seconds=None))


def _canonical(latex: str) -> str:
    import sympy

    [value] = _parse(latex)
    if isinstance(value, sympy.Eq) and value.lhs.is_Symbol:
        value = value.rhs
    decimals = {number: sympy.Rational(str(number)) for number in value.atoms(sympy.Float)}
    value = value.xreplace(decimals).doit()
    return str(sympy.expand(sympy.simplify(value)) if isinstance(value, sympy.Expr) else value)


if __name__ == "__main__":
    _serve()

"""Running a sweep from Python."""

import logging
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from numbers import Integral
from pathlib import Path
from typing import Any

from dcbench.api.results import Results, open_results
from dcbench.control.runs import Silent
from dcbench.driver import Outcome, Sweep
from dcbench.errors import InputError
from dcbench.planning.config_file import ConfigSource, read_config
from dcbench.planning.plan import make_plan

_log = logging.getLogger("dcbench")


class _Logged(Silent):
    def note(self, text: str) -> None:
        _log.warning(text)


def sweep(
    config: str | os.PathLike[str] | Mapping[str, Any],
    out: str | os.PathLike[str] | None = None,
    *,
    limit: int | None = None,
    only: Mapping[str, str | int | Sequence[str | int]] | None = None,
    ray: bool = False,
    address: str | None = None,
) -> Results:
    """Run, or resume, a config file or its content. A mapping's paths are relative to the working folder.

    It runs in this process, unless `ray` starts a Ray or `address` names one.
    KeyboardInterrupt is raised again once the calls in flight are saved.
    """
    if isinstance(config, Mapping):
        if out is None:
            raise InputError("a config that is not a file needs `out`, the folder for its results.")
        source = ConfigSource(config, Path.cwd())
    else:
        source, out = read_config(Path(config)), out or Path("runs", Path(config).stem)
    if not isinstance(only or {}, Mapping):
        raise InputError(f"`only` takes a mapping, such as {{'approach': 'empty'}}, not {only!r}.")
    if not isinstance(limit, Integral | None):
        raise InputError(f"`limit` takes a whole number, not {limit!r}.")
    conditions = [
        f"{key}={value}"
        for key, values in (only or {}).items()
        for value in ([values] if isinstance(values, str | int) else values or [""])
    ]
    plan, in_process = make_plan(source, limit and int(limit), conditions), not (ray or address)
    folder = Path(out).absolute()
    outcome = _run(Sweep(plan, folder, address=address, in_process=in_process, observer=_Logged()))
    for reason in dict.fromkeys(run.reason for run in outcome.runs if run.state != "complete"):
        _log.warning("The sweep stopped early: %s", reason)
    return open_results(folder)


def _run(job: Sweep) -> Outcome:
    """In a thread of its own, since a notebook's thread already runs an event loop."""
    interrupted = False
    with ThreadPoolExecutor(1, "dcbench") as thread:
        running = thread.submit(job.run)
        while not running.done():
            try:
                wait([running])
            except KeyboardInterrupt:
                interrupted = True
                job.interrupt()
            except BaseException:  # such as SystemExit from the program's own signal handler
                job.interrupt()
                raise
    outcome = running.result()
    if interrupted:
        raise KeyboardInterrupt
    return outcome

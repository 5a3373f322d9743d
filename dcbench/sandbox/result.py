"""Turns the end of a run into the text that goes back to the model."""

import os
import re
import signal
from dataclasses import dataclass
from typing import Any, Literal

from dcbench.sandbox.launch import FOLDER
from dcbench.sandbox.libraries import STDLIB
from dcbench.sandbox.wire import CUT, MAX_THREADS, Plan

MAX_OUTPUT_CHARS = 8000
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{8,16}\b")

Outcome = Literal["ok", "error", "timeout", "memory", "disk"]


@dataclass(frozen=True)
class CodeResult:
    """`output` is exactly what the model is shown. `seconds` is wall time, queueing and start-up aside."""

    output: str
    outcome: Outcome
    seconds: float


def describe(report: dict[str, Any], plan: Plan, scratch: str) -> CodeResult:
    printed = _anonymise(report["output"].decode(errors="replace"), plan, scratch).rstrip()
    outcome, note = _verdict(report["ending"], report["status"], bool(printed), plan)
    return CodeResult(cut("\n".join(filter(None, (printed, note)))), outcome, report["seconds"])


def cut(text: str) -> str:
    if len(text) <= MAX_OUTPUT_CHARS:
        return text
    half = (MAX_OUTPUT_CHARS - len(CUT)) // 2
    return text[:half] + CUT + text[-half:]


def _anonymise(text: str, plan: Plan, scratch: str) -> str:
    """Drop what differs between machines and runs, and would otherwise reach the next prompt."""
    text = text.replace(scratch, "/scratch")
    for name, folder in plan.packages.items():
        text = text.replace(folder, f"/python/{name}")
    for folder in (FOLDER, STDLIB, os.path.realpath(STDLIB)):
        text = text.replace(folder, "/python")
    return _ADDRESS.sub("0x...", text).replace("\0", "\ufffd")


def _verdict(ending: str, status: int, printed: bool, plan: Plan) -> tuple[Outcome, str]:
    stops: dict[str, tuple[Outcome, str]] = {
        "cpu": ("timeout", f"The code timed out: it may use {plan.cpu_seconds:g} s of CPU time."),
        "idle": ("timeout", f"The code timed out: it may sleep or wait for {plan.idle_seconds:g} s."),
        "memory": ("memory", f"The code ran out of memory: it may use {plan.memory_mb} MB."),
        "disk": ("disk", f"The code ran out of disk space: its files may take {plan.disk_mb} MB."),
        "threads": ("error", f"The code was stopped: it may have {MAX_THREADS} threads."),
    }
    if ending in stops:
        return stops[ending]
    if status < 0:
        name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
        return "error", f"The interpreter crashed ({name})."
    if status:
        return "error", "" if printed else "The code exited with an error and printed nothing."
    return "ok", "" if printed else "The code ran and printed nothing. Use print() to see a value."

"""Installs each peer in an environment of its own, and gives it the work that dcbench has just done."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import MODEL, Bench, Config, Run
from benchmarks.figures import BenchmarkError, Figure

_HERE = Path(__file__).parent
_PEERS = {"inspect": ("Inspect AI", "run_inspect.py"), "lm-eval": ("lm-evaluation-harness", "run_lm_eval.py")}
_OFFLINE = dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"), "1")
_TOLERANCES = {"requests": 0, "replies": 0, "input_tokens": 0.01, "output_tokens": 0.01}


def own_figures(what: str, ours: Run) -> Iterator[Figure]:
    yield Figure(f"{what}: dcbench, whole command", ours.command.wall_s, "s")
    yield Figure("dcbench: CPU a call, start-up included", _cpu_ms(ours), "ms", at_most=2)


def compare(
    bench: Bench, peer: str, what: str, job: Config, config: Config, ours: Run, at_least: float
) -> Iterator[Figure]:
    (title, script), python, (model,) = _PEERS[peer], _install(peer), config["models"]
    job_file = bench.new_folder() / "job.json"
    job_file.write_text(json.dumps(job | {"model": MODEL, "in_flight": model["concurrency"]}))
    theirs = bench.against_simulator(
        lambda url, out: bench.run(python, _HERE / script, job_file, f"{url}/v1", out, **_OFFLINE),
        model["sim"],
    )
    for name, tolerance in _TOLERANCES.items():
        own, other = getattr(ours.model, name), getattr(theirs.model, name)
        if abs(own - other) > tolerance * own:
            raise BenchmarkError(f"not the same work: {name} is {own} for dcbench and {other} for {title}")
    wall_s = theirs.command.wall_s
    yield Figure(
        f"{what}: {title}, over dcbench", wall_s, "s", wall_s / ours.command.wall_s, at_least=at_least
    )
    yield Figure(
        f"{title}: CPU a call, start-up included", _cpu_ms(theirs), "ms", _cpu_ms(theirs) / _cpu_ms(ours)
    )


def _cpu_ms(run: Run) -> float:
    return 1000 * run.command.cpu_s / run.model.replies


def _install(peer: str) -> Path:
    pins, home = _HERE / f"{peer}.txt", _HERE.with_name(".peers") / peer
    python, installed = home / "bin" / "python", home / "installed.txt"
    if not installed.exists() or installed.read_text() != pins.read_text():
        print(f"Installing {peer} in {home}", file=sys.stderr)
        for command in (
            [sys.executable, "-m", "venv", "--clear", home],
            [python, "-m", "pip", "install", "--quiet", "--requirement", pins],
        ):
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                raise BenchmarkError(f"could not install {peer}:\n{done.stderr[-2000:]}")
        installed.write_text(pins.read_text())
    return python

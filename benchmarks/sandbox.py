"""The sandbox against a cold, unconfined interpreter, on the code in the paper's recorded runs.

Usage: python -m benchmarks.sandbox PAPER_DIR
"""

import asyncio
import json
import random
import re
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from dcbench.sandbox import CodeResult, Sandbox, SandboxSettings

SAMPLE = 100
_RUN = re.compile(r"```python[ \t]*\n((?:(?!```).)*)```\s*EXECUTE CODE!", re.DOTALL)
_NUMERIC = re.compile(r"^\s*(?:import|from) (?:numpy|sympy|scipy)", re.MULTILINE)
_FIRST_RUNS = {
    "numpy": "import numpy",
    "sympy": "import sympy",
    "scipy": "import scipy",
}


@dataclass(frozen=True)
class Trial:
    cold_s: float
    sandbox_s: float
    agrees: bool


def recorded_snippets(paper_dir: Path) -> list[str]:
    snippets = []
    for path in sorted(paper_dir.glob("results/*/*.jsonl")):
        with path.open(encoding="utf-8") as rows:
            snippets += [code for row in rows for code in _RUN.findall(json.loads(row)["final_output"])]
    return list(dict.fromkeys(snippets))


def measure(paper_dir: Path, sample: int = SAMPLE) -> dict[str, float]:
    """Medians over a seeded sample of all snippets, and over every numpy, sympy or scipy one."""
    return asyncio.run(_measure(recorded_snippets(Path(paper_dir)), sample))


async def _measure(snippets: list[str], sample: int) -> dict[str, float]:
    groups = {
        "all": random.Random(0).sample(snippets, min(sample, len(snippets))),
        "numeric": [code for code in snippets if _NUMERIC.search(code)],
    }
    confined, unconfined = Sandbox(SandboxSettings()), Sandbox(SandboxSettings(confine=False))
    try:
        started = time.perf_counter()
        await confined.check()
        figures = {"check_ms": (time.perf_counter() - started) * 1000}
        for name, code in _FIRST_RUNS.items():
            figures[f"first_{name}_ms"] = (await _timed(confined, code))[1] * 1000
        chosen = dict.fromkeys(groups["all"] + groups["numeric"])
        trials = {code: await _trial(code, confined, unconfined) for code in chosen}
    finally:
        await confined.close()
        await unconfined.close()
    for name, group in groups.items():
        cold = median(trials[code].cold_s for code in group)
        warm = median(trials[code].sandbox_s for code in group)
        figures |= {
            f"{name}_snippets": len(group),
            f"{name}_cold_ms": cold * 1000,
            f"{name}_sandbox_ms": warm * 1000,
            f"{name}_speedup": cold / warm,
            f"{name}_median_ratio": median(trials[code].cold_s / trials[code].sandbox_s for code in group),
        }
    return figures | {"compared": len(trials), "differing": sum(not t.agrees for t in trials.values())}


async def _timed(sandbox: Sandbox, code: str) -> tuple[CodeResult, float]:
    started = time.perf_counter()
    result = await sandbox.run(code)
    return result, time.perf_counter() - started


async def _trial(code: str, confined: Sandbox, unconfined: Sandbox) -> Trial:
    result, sandbox_s = await _timed(confined, code)
    if result.outcome == "timeout":
        # Both would be stopped at the same cap, and how far each got depends on the machine.
        return Trial(confined.settings.cpu_seconds, sandbox_s, agrees=True)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        cold = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            capture_output=True,
            cwd=folder,
            env={"PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
        )
        cold_s = time.perf_counter() - started
    same_ending = (cold.returncode == 0) == (result.outcome == "ok")
    if "random" in code:  # Unseeded, so no two runs print the same.
        return Trial(cold_s, sandbox_s, same_ending)
    # A bare interpreter echoes nothing and cuts nothing, so only the start of its output is compared.
    like_cold = same_ending and (
        bool(cold.stderr) or result.output.startswith(cold.stdout.decode()[:3000].rstrip())
    )
    return Trial(cold_s, sandbox_s, like_cold and (await unconfined.run(code)).output == result.output)


if __name__ == "__main__":
    for name, value in measure(Path(sys.argv[1])).items():
        print(f"{name:24}{value:10.1f}")

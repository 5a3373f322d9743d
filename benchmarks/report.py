"""Building and opening the report of 50,000 results, with texts as long as those of the paper's runs.

Usage: python -m benchmarks.report [WORKDIR]
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from dcbench.storage.rows import Row, Rows, TextPool
from dcbench.storage.store import Store

TASKS, SEEDS, QUESTIONS = 5, 5, 250
SHEET_KEEPERS = ("cumulative", "synthesis", "hybrid", "playbook")
APPROACHES = ("baseline", "empty", "full_history", "retrieval", *SHEET_KEEPERS)
QUESTION_CHARS, OUTPUT_CHARS, ENTRY_CHARS, SHEET_ENTRIES = 500, 2000, 600, 12
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_REPEATS = 3
_UNTIL_DRAWN = """async () => {
    while (document.querySelector("main").dataset.shows !== location.hash)
        await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
}"""


class Prose:
    """Made-up words with a natural spread of frequencies, so that it compresses no better than real text."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        letters = "etaoinshrdlucmfwypvbg"
        words = ["".join(self.random.choices(letters, k=self.random.randint(2, 9))) for _ in range(20_000)]
        ranks = np.random.default_rng(0).zipf(1.2, 4_000_000) % len(words)
        self._corpus = "".join(words[rank] + (" " if at % 12 else "\n") for at, rank in enumerate(ranks))

    def __call__(self, chars: int) -> str:
        start = self.random.randrange(len(self._corpus) - chars)
        return self._corpus[start : start + chars]


def write_results(folder: Path) -> None:
    prose = Prose()
    template = prose(3000)
    tasks = {f"task{n}": [prose(QUESTION_CHARS) for _ in range(QUESTIONS)] for n in range(TASKS)}
    with Store(folder) as store:
        for task, approach, seed in itertools.product(tasks, APPROACHES, range(SEEDS)):
            shard = {"shard": f"{task}-{approach}-{seed}", "task": task, "model": "made-up", "seed": seed}
            shard |= {"approach": approach, "method": approach, "state": "complete", "planned": QUESTIONS}
            questions = random.Random(seed).sample(tasks[task], QUESTIONS)
            store.commit(_chain(shard, questions, template, prose) | {"shards": [shard]})
            store.flush()


def _chain(shard: Row, questions: list[str], template: str, prose: Prose) -> Rows:
    texts, approach = TextPool(), shard["approach"]
    results, calls = [], []
    entries: list[str] = []
    examples: list[int] = []
    fixed, gap, memory = texts.add(template), texts.add("\n\n"), texts.add("(empty)")
    for position, question in enumerate(questions):
        place = {"shard": shard["shard"], "position": position}
        asked, output = texts.add(question), texts.add(prose(OUTPUT_CHARS))
        shown = {"full_history": examples, "retrieval": examples[-12:], "hybrid": examples[-12:]}
        calls.append(place | _call(0, "generator", [fixed, memory, *shown.get(approach, ()), asked], output))
        result = place | {"question_id": asked, "output_id": output, "target": "1", "answer": "1"}
        result |= {"correct": prose.random.random() < 0.5, "status": "ok"}
        if approach in SHEET_KEEPERS:
            collapses = prose.random.random() < 0.01
            entries = ["[Previous content preserved]"] if collapses else entries[1 - SHEET_ENTRIES :]
            entries.append(prose(ENTRY_CHARS))
            sheet = "\n\n".join(entries)
            reply = texts.add(f"<cheatsheet>\n{sheet}\n</cheatsheet>")
            calls.append(place | _call(1, "curator", [fixed, memory, asked, output], reply))
            memory = texts.add(sheet)
            result |= {"memory_id": memory, "memory_chars": len(sheet), "placeholder": sheet[0] == "["}
            result["curations"] = [{"proposal": "placeholder" if collapses else "whole", "admitted": True}]
        results.append(result)
        examples += [gap, asked, gap, output]
    return {"texts": texts.take_new(), "calls": calls, "results": results}


def _call(sequence: int, role: str, prompt: list[int], reply: int) -> Row:
    usage = {"input_tokens": 3000, "output_tokens": 500, "cost_usd": 0.004, "latency_s": 5.0}
    messages = [{"role": "user", "part_ids": prompt}]
    return {
        "sequence": sequence,
        "role": role,
        "messages": messages,
        "reply_id": reply,
        "status": "ok",
    } | usage


def _build(folder: Path) -> dict[str, float]:
    started = time.perf_counter()
    command = [sys.executable, "-m", "dcbench", "report", str(folder)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise RuntimeError("dcbench report failed")
    return {"build_s": time.perf_counter() - started, "build_cpu_s": usage.ru_utime + usage.ru_stime}


def _open(report: Path, chromium: str) -> dict[str, float]:
    """Seconds until the first screen is drawn, and then until each other view is."""
    from playwright.sync_api import sync_playwright

    seconds = {}
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS).new_page()
        for view in ("overview", "charts", "history", "splits", "questions"):
            started = time.perf_counter()
            page.goto(f"{report.resolve().as_uri()}#view={view}")
            page.evaluate(_UNTIL_DRAWN)
            seconds["open_s" if view == "overview" else f"{view}_view_s"] = time.perf_counter() - started
    return seconds


def measure(workdir: Path) -> dict[str, float]:
    """Medians. Without Chromium on PATH, only the build is measured."""
    folder, chromium = workdir / "report-results", shutil.which("chromium")
    if not folder.exists():
        write_results(folder)
    report = folder / "report.html"
    trials = [_build(folder) | (_open(report, chromium) if chromium else {}) for _ in range(_REPEATS)]
    medians = {name: median(trial[name] for trial in trials) for name in trials[0]}
    return medians | {"file_mb": report.stat().st_size / 1e6}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in measure(Path(sys.argv[1] if sys.argv[1:] else scratch)).items():
            print(f"{name:24}{value:10.2f}")

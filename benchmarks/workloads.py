"""The questions, prompts and sweeps that several benchmarks share."""

import json
from pathlib import Path
from random import Random

from benchmarks.bench import MODEL, Bench, Config, simulated
from dcbench.providers.simulator.padding import LABEL, padding
from dcbench.templates import built_in

QUESTION_CHARS = 500
PROMPT_CHARS, REPLY_CHARS = 12 * 1024, 4 * 1024
_DIMENSIONS = 384  # as the local embedder's

INDEPENDENT = ("baseline", "empty", "majority", "frozen")
LEARNING = ("full_history", "retrieval", "cumulative", "synthesis", "hybrid", "playbook", "reasoning_bank")


def filler(chars: int, seed: object = 0) -> str:
    return padding(0, chars + len(LABEL), Random(str(seed))).removeprefix(LABEL).strip()


def task(bench: Bench, size: int, vectors: bool = False, name: str = "questions") -> Config:
    """A task's entry in a config. With `vectors`, no embedding call comes before the first question."""
    path = bench.folder / f"{name}-{size}-{vectors}.jsonl"
    if not path.exists():
        random = Random(0)
        with path.open("w") as file:
            for number in range(size):
                row: Config = {
                    "input": f"{number} {filler(QUESTION_CHARS, number)}",
                    "target": f"{number % 1000}",
                }
                if vectors:
                    row["embedding"] = [round(random.gauss(), 3) for _ in range(_DIMENSIONS)]
                print(json.dumps(row), file=file)
    entry = {"name": name, "path": str(path), "scorer": "exact"}
    return entry | {"embeddings": str(path)} if vectors else entry


def approach(bench: Bench, name: str) -> Config:
    if name != "frozen":
        return {"name": name}
    return {"name": name, "file": str(_write(bench.folder / "sheet.txt", filler(REPLY_CHARS)))}


def long_prompts(bench: Bench) -> dict[str, str]:
    """Ours, lengthened so that they come to PROMPT_CHARS once they hold a question and their replies."""
    paths = {}
    for name, replies in (("generator", 1), ("curator", 2)):
        template = built_in(name).replace("[[CODE]]", "")
        missing = PROMPT_CHARS - len(template) - QUESTION_CHARS - replies * REPLY_CHARS
        paths[name] = str(_write(bench.folder / f"{name}.txt", f"{filler(missing, name)}\n\n{template}"))
    return paths


def chains(bench: Bench, count: int, questions: int, latency: float) -> Config:
    """`cumulative`, at exactly two calls a question, with 12 KB prompts and 4 KB replies."""
    sim = {"latency": latency, "reply_chars": REPLY_CHARS, "slip_rate": 0}
    return {
        # Enough questions that chains share no replies, which dcbench would store only once.
        "tasks": [task(bench, bench.size(5000, 200))],
        "models": [simulated(MODEL, sim, concurrency=count)],
        "approaches": ["cumulative"],
        "prompts": long_prompts(bench),
        "seeds": list(range(count)),
        "limit": questions,
    }


def _write(path: Path, text: str) -> Path:
    path.write_text(text)
    return path

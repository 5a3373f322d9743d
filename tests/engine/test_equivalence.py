"""Running questions side by side, or changing the answer key, changes no prompt."""

import json

import pytest

from dcbench.engine import host
from dcbench.planning.identity import PROMPT_LAYOUT_VERSION, digest
from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.tasks import TaskConfig, load_task
from dcbench.templates import SLOTS
from tests.support import EVERY_APPROACH, WITH_FEEDBACK, Workspace

FROZEN = {"name": "frozen", "source": {"task": "equations", "approach": "cumulative"}}
PRICE = {"input": 1, "output": 0, "cached": 0.1, "cache_write": 1.25}
TASKS = [{"name": "game24", "size": 12, "holdout": {"size": 2, "every": 4}}, {"name": "equations", "size": 2}]


def test_every_prompt_equals_that_of_a_strictly_serial_run(tmp_path, monkeypatch):
    config = {
        "tasks": TASKS,
        "approaches": [*EVERY_APPROACH, *WITH_FEEDBACK, FROZEN],
        "code_execution": "local",
    }
    replies = {"slip_rate": 0.2, "faults": {"refusal": 0.05}, "latency": 0.001}
    # Retries and uneven latency make later questions finish before earlier ones.
    uneven = replies | {"seconds_per_token": 0.0002, "faults": {"refusal": 0.05, "500": 0.05}}
    wide = Workspace(tmp_path / "wide", models=[{"name": "sim/small", "sim": uneven}], **config)
    assert wide.sweep().complete

    monkeypatch.setattr(host, "_OPEN_STEPS", 1)
    monkeypatch.setattr(host, "_SMALLEST_WINDOW", 1)
    serial = Workspace(tmp_path / "serial", models=[{"name": "sim/small", "sim": replies}], **config)
    assert serial.sweep().complete
    overtaken = """SELECT count(*) FROM calls a JOIN calls b USING (shard)
        WHERE a.checkpoint IS NULL AND b.checkpoint IS NULL
        AND a.position < b.position AND a.started_at > b.started_at"""
    assert serial.column(overtaken) == [0] and wide.column(overtaken) > [0]
    assert wide.transcript() == serial.transcript()
    assert wide.transcript()["code_runs"]


def test_without_feedback_no_key_is_in_a_prompt_or_changes_one(tmp_path):
    puzzles = load_task(TaskConfig(name="game24", size=9), tmp_path, None)
    calls = []
    for name, key in (("right", "SECRET"), ("wrong", "CLASSIFIED")):
        tasks = [
            {
                "name": "own",
                "path": "own.jsonl",
                "scorer": "always.py:score",
                "holdout": {"size": 2, "every": 3},
            }
        ]
        tasks[0]["instructions"] = puzzles.instructions
        workspace = Workspace(tmp_path / name, tasks=[*tasks, TASKS[1]], approaches=[*EVERY_APPROACH, FROZEN])
        (workspace.path / "always.py").write_text(
            "def score(answer, key):\n    return key.startswith('SECRET')\n"
        )
        rows = ({"input": text, "target": f"{key}{n}"} for n, text in enumerate(puzzles.questions))
        (workspace.path / "own.jsonl").write_text("\n".join(map(json.dumps, rows)))
        assert workspace.sweep().complete
        assert workspace.column("SELECT bool_or(correct) FROM results WHERE task = 'own'") == [
            name == "right"
        ]
        calls.append(workspace.transcript()["calls"])
        assert key not in repr(calls[-1])
    assert calls[0] == calls[1]


def test_the_engines_own_wording_changes_only_with_its_version(workspace, provider):
    """Templates are part of a shard's identity by their text; this wording is by PROMPT_LAYOUT_VERSION."""

    def reply(call):
        if call.prompt.startswith("generator"):
            return "```python\n1\n```\nEXECUTE CODE!"
        return ["", "<cheatsheet>\na", "<cheatsheet></cheatsheet>"][len(call.prompt) % 3]

    provider.reply = reply
    for name, slots in SLOTS.items():
        (workspace.path / name).write_text(name + "".join(f" [[{slot}]]" for slot in slots))
    workspace.with_questions(4, preamble="Before.", instructions="After.")
    approaches = [
        {"name": "hybrid", "examples": "random", "feedback": "answer", "batch": 2},
        {"name": "cumulative", "rounds": 2},
    ]
    workspace.sweep(
        models=[provider.model()],
        approaches=approaches,
        prompts={name: name for name in SLOTS},
        code_execution="local",
    )
    assert (PROMPT_LAYOUT_VERSION, digest(workspace.transcript()["calls"])) == (1, "dfa769921db6bd1d")


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_caching_changes_no_prompt_and_never_costs_more(tmp_path, wire):
    (tmp_path / "long.txt").write_text("Fixed advice. " * 400 + "[[CHEATSHEET]] [[QUESTION]]")
    costs, transcripts = {}, {}
    for cache in (True, False):
        with SimulatorProcess() as simulator:
            sim = {"latency": 0.001, "reply_chars": 2000}
            model = {"name": "sim/small", "base_url": simulator.url, "wire": wire, "cache": cache, "sim": sim}
            workspace = Workspace(
                tmp_path / str(cache),
                tasks=[{"name": "game24", "size": 30}],
                models=[model | {"price": PRICE}],
            )
            workspace.sweep(approaches=EVERY_APPROACH[:10], prompts={"generator": "../long.txt"})
        rows = workspace.rows(
            "SELECT approach, sum(cost_usd) AS cost FROM calls WHERE role != 'embedding' GROUP BY 1"
        )
        costs[cache], transcripts[cache] = (
            {row["approach"]: row["cost"] for row in rows},
            workspace.transcript(),
        )
    assert transcripts[True] == transcripts[False]
    assert all(costs[True][name] <= cost * (1 + 1e-9) for name, cost in costs[False].items()), costs
    assert costs[True]["full_history"] * 4 < costs[False]["full_history"]

import asyncio
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import dcbench
from dcbench.driver import Sweep
from tests.support import ROOT


def config(provider, **changes):
    return {
        "tasks": [{"name": "game24", "size": 4}],
        "models": [provider.model(max_tokens=100)],
        "approaches": ["cumulative"],
        "code_execution": "none",
    } | changes


def test_the_package_loads_nothing_until_asked():
    program = "import sys, dcbench; print([m for m in sys.modules if m.startswith(('dcbench.', 'pydantic'))])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_every_export_exists_and_is_typed():
    typed = re.findall(r"import (\w+) as \1", Path(dcbench.__file__).read_text())
    assert sorted(typed) == sorted(getattr(dcbench, name).__name__ for name in dcbench.__all__)
    assert re.match(r"\d+\.\d+", dcbench.__version__)
    assert not hasattr(dcbench, "Lerner")


def test_a_sweep_runs_inside_an_event_loop_and_without_ray(curating, monkeypatch):
    monkeypatch.setattr(Sweep, "_ray_pool", None)

    async def notebook():
        both = config(curating, approaches=["empty", "cumulative", "baseline"])
        return dcbench.sweep(both, "out", limit=3, only={"approach": ["empty", "cumulative"], "seed": 10})

    results = asyncio.run(notebook())
    assert (results.complete, results.stopped) == (True, [])
    assert results.to_arrow()["answer"].to_pylist() == ["1", "2", "3"] * 2
    assert {row["approach"]: row["n"] for row in results.leaderboard()} == {"empty": 3, "cumulative": 3}
    assert dcbench.open_results("out").connect().sql("SELECT count(*) FROM calls").fetchall() == [(9,)]


def test_part_of_a_sweep_does_not_pass_for_the_whole(curating, caplog):
    results = dcbench.sweep(config(curating, budget_usd=0.007), "out")
    (stopped,) = results.stopped
    assert not results.complete
    assert 0 < stopped.done < stopped.planned == 4
    assert "budget_usd" in stopped.reason and stopped.reason in caplog.text
    for read in (results.to_arrow, results.leaderboard, results.connect):
        with pytest.raises(dcbench.DcbenchError, match=r"(?s)not complete.*budget_usd.*partial=True"):
            read()
    assert results.to_arrow(partial=True).num_rows == stopped.done
    assert dcbench.sweep(config(curating), "out").complete
    assert len(curating.calls) == 8


def test_an_interrupt_saves_the_call_in_flight(curating, monkeypatch):
    working, heard, interrupt = curating.reply, threading.Event(), Sweep.interrupt
    monkeypatch.setattr(Sweep, "interrupt", lambda self: (interrupt(self), heard.set()))

    def reply(call):
        if len(curating.calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
            heard.wait(60)
        return working(call)

    curating.reply = reply
    with pytest.raises(KeyboardInterrupt):
        dcbench.sweep(config(curating), "out")
    assert [shard.reason for shard in dcbench.open_results("out").stopped] == ["interrupted"]
    assert dcbench.sweep(config(curating), "out").complete
    assert len(curating.calls) == 8


def test_bad_input_is_named(provider):
    with pytest.raises(dcbench.InputError, match="needs `out`"):
        dcbench.sweep(config(provider))
    with pytest.raises(dcbench.InputError, match="Did you mean 'limit'"):
        dcbench.sweep(config(provider, limt=1), "out")
    for name, value in (("limit", "2"), ("only", "empty")):
        with pytest.raises(dcbench.InputError, match=f"`{name}` takes"):
            dcbench.sweep(config(provider), "out", **{name: value})
    with pytest.raises(dcbench.InputError, match="not a dcbench results folder"):
        dcbench.open_results("out")


def test_the_tutorials_method_learns():
    page = (ROOT / "docs/own-methods.md").read_text()
    for name, text in re.findall(r'(?s)```\w+ title="(.+?)"\n(.+?)```', page):
        Path(name).write_text(text)
    assert len(Path("lessons.py").read_text().splitlines()) <= 30
    results = dcbench.sweep("lessons.yaml", only={"approach": "lessons", "seed": 1})
    assert results.folder == Path("runs/lessons").absolute()
    sheets = results.to_arrow()["memory"].to_pylist()
    assert sheets[:2] == ["(empty)"] * 2
    assert sheets[2] == sheets[3] == sheets[4] != "(empty)"
    database = results.connect()
    curated = database.sql("SELECT DISTINCT position FROM calls WHERE role = 'curator' ORDER BY 1").fetchall()
    assert curated == [(2,), (5,), (8,), (11,)]
    (prompt,) = database.execute("SELECT prompt FROM calls WHERE position = 4 AND sequence = 0").fetchone()
    assert sheets[2] in prompt
    assert re.findall(r"Example from question (\d+)", prompt) == ["4"]

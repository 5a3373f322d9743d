import asyncio
import os
import signal
import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import pytest

import dcbench
from dcbench import DcbenchError, InputError, Learner
from dcbench.retrieval import LocalEmbedder
from dcbench.tasks import TaskConfig, load_task
from tests.support import EVERY_APPROACH, Http, wait_until

CALLS = "SELECT position, role, messages, reply FROM calls WHERE position >= 0"


def learner_on(provider, approach="cumulative", model=None, **settings):
    return Learner(provider.model(**model or {}), approach, "memory", code_execution="none", **settings)


def calls_in(folder, where="true"):
    database = dcbench.open_results(folder).connect(partial=True)
    return sorted(database.sql(f"{CALLS} AND {where}").fetchall(), key=repr)


def test_it_sends_the_prompts_of_a_sweep_across_a_restart(simulator):
    task = load_task(TaskConfig(name="game24", size=4), Path())
    entries = [{"name": entry} if isinstance(entry, str) else entry for entry in EVERY_APPROACH]
    entries.append({"name": "retrieval", "feedback": "verdict"})
    entries = [entry | {"label": f"a{number}"} for number, entry in enumerate(entries)]
    settings = {"embedder": simulator.model("sim/embedder"), "code_execution": "none"}
    config = {"tasks": [{"name": "game24", "size": 4}], "models": [simulator.model()], "approaches": entries}
    dcbench.sweep(config | settings | {"shuffle": False}, "swept")
    for entry in entries:
        questions = zip(task.questions, task.targets, strict=True)
        for _ in range(2):
            with Learner(
                simulator.model(), entry, entry["label"], preamble=task.preamble, scorer="game24", **settings
            ) as learner:
                for question, key in islice(questions, 2):
                    learner.ask(question, key if "feedback" in entry else None)
        assert calls_in(entry["label"]) == calls_in("swept", f"approach = '{entry['label']}'") != [], entry


def test_sheets_can_be_read_set_saved_and_rolled_back(curating):
    with learner_on(curating) as learner:
        assert learner.sheet == "(empty)"
        turns = [learner.ask(question) for question in "abc"]
        assert [(turn.answer, turn.status, turn.correct) for turn in turns] == [
            (n, "ok", None) for n in "123"
        ]
        assert [learner.sheet_at(n) for n in (0, 1, -1, 3)] == ["(empty)", "sheet 2", "sheet 4", "sheet 6"]
        learner.roll_back(1)
        assert (learner.position, learner.sheet, learner.history) == (1, "sheet 2", turns[:1])
        assert learner.ask("b").output == "call 7 <answer>2</answer>"  # a new sample, not the discarded one
        learner.set_sheet("mine")
        with pytest.raises(InputError, match="no position 3"):
            learner.roll_back(3)
    with learner_on(curating) as learner:
        learner.save_sheet("sheet.txt")
        learner.ask("d")
        assert [turn.question for turn in learner.history] == ["a", "b", "d"]
    assert Path("sheet.txt").read_text() == "mine\n"
    assert "<notes>\nmine\n</notes>" in curating.calls[-2].prompt
    assert len(calls_in("memory")) == len(curating.calls) == 10


def test_a_rolled_back_question_is_no_example(curating, simulator):
    with learner_on(curating, "retrieval", embedder=simulator.model("sim/embedder")) as learner:
        for question in ("apples", "a secret", "pears"):
            learner.ask(question)
        learner.roll_back(1)
        learner.ask("plums")
        learner.ask("plums")
        assert learner.sheet is None
        with pytest.raises(InputError, match="no sheet"):
            learner.set_sheet("x")
    assert "a secret" not in curating.calls[-1].prompt
    assert "question 2 (similarity 1.00)\nplums" in curating.calls[-1].prompt


@pytest.mark.parametrize("approach", ["cumulative", {"name": "synthesis", "examples": "random"}])
def test_after_a_failure_it_pays_only_for_what_is_missing(curating, approach):
    working = curating.reply
    curating.reply = lambda call: (
        Http(401, {"error": {"message": "bad key"}}) if len(curating.calls) == 2 else working(call)
    )
    with learner_on(curating, approach) as learner:
        with pytest.raises(DcbenchError, match="own/model"):
            learner.ask("a")
        assert (learner.position, learner.sheet) == (0, "(empty)")
        assert learner.ask("a").answer == "1"
        assert len(curating.calls) == 3
        assert learner.ask("b").answer == "2"


def test_it_still_embeds_after_a_failure(curating, monkeypatch):
    monkeypatch.setattr(LocalEmbedder, "identity", "lengths")
    monkeypatch.setattr(LocalEmbedder, "embed", lambda _, texts: [[len(text), 1] for text in texts])
    working = curating.reply
    curating.reply = lambda call: Http(401, {}) if len(curating.calls) == 2 else working(call)
    with learner_on(curating, {"name": "retrieval", "top_k": 1}) as learner:
        learner.ask("a")
        with pytest.raises(DcbenchError):
            learner.ask("b")
        learner.ask("a long one")
        learner.ask("another long one")
    assert "Example from question 2" in curating.calls[-1].prompt


def test_passing_faults_are_tried_again(curating):
    working = curating.reply
    curating.reply = lambda call: Http(500, {}) if len(curating.calls) == 1 else working(call)
    with learner_on(curating) as learner:
        assert learner.ask("a").answer == "1"


def test_the_budget_holds_across_restarts(curating):
    for _ in range(2):
        with learner_on(curating, "empty", {"max_tokens": 100}, budget_usd=0.005) as learner:
            with pytest.raises(DcbenchError, match="budget_usd"):
                for _ in range(10):
                    learner.ask("a")
            assert learner.spent_usd == pytest.approx(0.0012 * len(curating.calls))
            assert 0 < learner.spent_usd <= 0.005
            assert learner.position == len(curating.calls)


def test_it_survives_a_kill_and_refuses_a_second_process(curating):
    working, release = curating.reply, threading.Event()
    curating.reply = lambda call: (len(curating.calls) != 4 or release.wait(60)) and working(call)
    program = (
        f"import dcbench; learner = dcbench.Learner({curating.model()}, 'cumulative', 'memory', "
        "code_execution='none'); learner.ask('a'); learner.ask('b')"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        try:
            wait_until(lambda: len(curating.calls) == 4)
            with pytest.raises(InputError, match=r"another dcbench.*close\(\)"):
                learner_on(curating)
        finally:
            process.kill()
            release.set()
    with learner_on(curating) as learner:
        assert (learner.position, learner.sheet) == (1, "sheet 2")
        assert learner.ask("b").output == "call 3 <answer>2</answer>"
    assert len(curating.calls) == 5


def test_a_program_that_never_closes_it_ends_cleanly():
    program = (
        "import dcbench; learner = dcbench.Learner('sim/small', 'cumulative', 'memory'); learner.ask('a')"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=100)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert len(calls_in("memory")) == 2


def test_an_interrupt_keeps_the_call_in_flight(curating):
    working, interrupted = curating.reply, threading.Event()

    def reply(call):
        if not interrupted.is_set():
            os.kill(os.getpid(), signal.SIGINT)
            interrupted.wait(60)
        return working(call)

    curating.reply = reply
    with learner_on(curating) as learner:
        with pytest.raises(KeyboardInterrupt):
            learner.ask("a")
        assert learner.history == []
        interrupted.set()
        assert learner.ask("a").output == "call 1 <answer>1</answer>"
    assert len(curating.calls) == 2


def test_it_works_inside_an_event_loop(curating):
    async def notebook():
        with learner_on(curating) as learner:
            return [learner.ask("a"), *await asyncio.gather(*map(learner.ask_async, "bcd"))]

    assert [turn.answer for turn in asyncio.run(notebook())] == ["1", "2", "3", "4"]


def test_model_code_runs_in_the_sandbox(provider):
    provider.reply = lambda call: "```python\n6 * 7\n```\nEXECUTE CODE!" if len(call.turns) == 1 else "done"
    with Learner(provider.model(), "empty", "memory") as learner:
        turn = learner.ask("a")
    assert "42" in turn.output
    assert (turn.answer, turn.status) == (None, "no_answer")


def test_a_key_is_scored_but_reaches_no_model_and_no_table(curating):
    with learner_on(curating) as learner:
        assert [learner.ask("a", key).correct for key in ("1", "hidden-key", None)] == [True, False, None]
    assert not any("hidden-key" in call.prompt for call in curating.calls)
    assert [row["accuracy"] for row in dcbench.open_results("memory").leaderboard(partial=True)] == [None]


def test_a_bug_in_an_approach_is_raised_as_it_is(provider):
    Path("own.py").write_text(
        "import dcbench\nclass Own(dcbench.Approach):\n    async def step(self, question, past, solver):\n"
        "        return dcbench.Step(await solver.generate(), str(1 / int(question.text)))\n"
    )
    with learner_on(provider, "own.py:Own") as learner:
        with pytest.raises(ZeroDivisionError):
            learner.ask("0")
        learner.ask("4")
        assert (learner.position, learner.sheet) == (1, "0.25")


def test_bad_input_costs_nothing(provider):
    with pytest.raises(InputError, match="Did you mean 'cumulative'"):
        learner_on(provider, "cumulativ")
    with pytest.raises(InputError, match="Did you mean 'budget_usd'"):
        learner_on(provider, budget=1)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        Learner("openai/gpt-4o", "empty", "memory")
    assert not Path("memory").exists()
    with learner_on(provider, {"name": "cumulative", "feedback": "verdict"}) as learner:
        with pytest.raises(InputError, match="needs its `key`"):
            learner.ask("a")
        with pytest.raises(InputError, match="not empty"):
            learner.ask(" ", "1")
    with pytest.raises(DcbenchError, match="closed"):
        learner.ask("a", "1")
    assert provider.calls == []


def test_it_leaves_a_sweeps_folder_alone(provider):
    config = {"tasks": ["game24"], "models": [provider.model()], "approaches": ["baseline"], "limit": 1}
    results = dcbench.sweep(config, "memory")
    with pytest.raises(InputError, match="folder of its own"):
        learner_on(provider)
    assert results.complete

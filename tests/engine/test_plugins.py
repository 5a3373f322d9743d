"""Users' own approaches: what they get for free, and what happens when they are wrong."""

import pytest

from dcbench.errors import InputError
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import make_plan
from tests.support import Http

HEADER = """from dcbench import Approach, Attempt, Step

class Mine(Approach):
    depth: int = 1

    async def step(self, question, past, solver):
"""


def install(workspace, *lines, **options):
    (workspace.path / "mine.py").write_text(HEADER + "".join(f"        {line}\n" for line in lines))
    return workspace.configure(approaches=[{"name": "mine.py:Mine", "label": "mine", **options}, "empty"])


def test_its_source_and_options_are_its_identity(workspace):
    line = "return Step(await solver.generate(str(await past.similar(self.depth))))"
    assert install(workspace, line).sweep().complete
    install(workspace, line, depth=2).sweep()
    assert "approach.depth 1 -> 2" in workspace.notes
    install(workspace, line + " # edited", depth=2).sweep()
    assert "approach.source" in workspace.notes


def test_a_step_that_leaves_the_memory_alone_carries_it_on(workspace):
    install(
        workspace,
        "if question.position in (1, 2): return Step(await solver.generate())",
        "return Step(await solver.generate(), await past.memory() + str(question.position))",
    )
    for limit in (3, 5):
        workspace.sweep(limit=limit)
    assert workspace.column("SELECT memory FROM results WHERE approach = 'mine' AND position = 4") == [
        "(empty)034"
    ]


@pytest.mark.parametrize(
    "lines, complaint",
    [
        (["return 1 / 0"], 'mine.py", line 7, in step\n    return 1 / 0'),
        (["raise SystemExit(0)"], "exit()"),
        (["import asyncio; raise asyncio.CancelledError"], "CancelledError"),
        (["return 'text'"], "must return a dcbench.Step"),
        (["return Step('text')"], "Step.attempt must be"),
        (["return Step(Attempt('x'), dropped_examples='all')"], "Step.dropped_examples must be"),
        (["return Step(Attempt('x'), dropped_examples=2**40)"], "Step.dropped_examples must be"),
        (["return Step(Attempt('x', 3))"], "Attempt.status must be"),
        (["solver.record_curation(True, 'whole')", "return Step(Attempt('x'))"], "record_curation takes"),
        (["return Step(await solver.ask('x', role=1))"], "role must be"),
        (["await solver.embed([question])"], "list of texts"),
        (["await solver.embed('one text')"], "list of texts"),
        (["past.publish('a')", "return Step(Attempt('x'), 'b')"], "after publishing"),
        (
            ["await solver.feedback(await solver.generate())", "return Step(await solver.generate())"],
            "after its feedback",
        ),
        (["return Step(Attempt((await solver.feedback(Attempt('x'))).key))"], "attempt that got feedback"),
    ],
)
def test_a_bug_stops_its_shards_and_no_others(workspace, lines, complaint):
    mine, empty = install(workspace, *lines, feedback="answer").sweep().runs
    assert (mine.state, mine.tally.done, empty.state) == ("stopped", 0, "complete")
    assert complaint in mine.reason


def test_it_cannot_pass_an_outage_off_as_an_answer(workspace, provider):
    provider.reply = lambda call: Http(401, {"error": {"message": "bad key"}})
    install(
        workspace,
        "try: return Step(await solver.generate())",
        "except BaseException: return Step(Attempt('oops'))",
    )
    assert not workspace.sweep(models=[provider.model()]).complete
    assert workspace.column("SELECT count(*) FROM results") == [0]


def test_a_scorers_bug_loses_no_paid_reply(workspace, provider):
    (workspace.path / "score.py").write_text("def score(answer, key):\n    return undefined\n")
    workspace.with_questions(1, scorer="score.py:score")
    (run,) = workspace.sweep(models=[provider.model()]).runs
    assert "NameError" in run.reason
    (workspace.path / "score.py").write_text("def score(answer, key):\n    return True\n")
    assert workspace.sweep().complete and len(provider.calls) == 1
    (workspace.path / "score.py").write_text("def score(answer, key):\n    return undefined\n")
    with pytest.raises(InputError, match="NameError"):
        workspace.sweep()


def test_one_that_does_not_load_is_refused_before_anything_runs(workspace):
    with pytest.raises(InputError, match="SyntaxError"):
        install(workspace, "return (").sweep()
    assert not workspace.out.exists()


def test_one_that_exits_as_it_loads_is_no_success(workspace):
    install(workspace, "pass\nraise SystemExit(0)")
    with pytest.raises(InputError, match="SystemExit"):
        workspace.sweep()


def test_an_option_that_the_engine_would_take_for_its_own_is_refused(workspace):
    install(workspace, "return Step(Attempt(self.file))\n    file: str = 'default'", file="mine.py")
    with pytest.raises(InputError, match="`file` is a key of dcbench's own"):
        workspace.sweep()


def test_a_set_among_its_options_has_the_same_identity_in_every_process(workspace):
    install(workspace, "return Step(Attempt('x'))\n    words: frozenset[str] = frozenset('hgfedcba')")
    mine = make_plan(read_config(workspace.file)).shards[0]
    assert mine.settings["approach"]["words"] == list("abcdefgh")


@pytest.mark.parametrize("field", ["thing: object = object()", "thing: 'Undefined' = 1"])
def test_an_option_that_cannot_be_set_up_or_stored_is_refused(workspace, field):
    with pytest.raises(InputError, match="options of Mine cannot be set up"):
        install(workspace, f"pass\n    {field}").sweep()

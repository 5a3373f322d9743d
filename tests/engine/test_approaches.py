"""What each approach shows its models, checked against a provider whose replies the test writes."""

import json
import re

import pytest

from dcbench.approaches.bullets import Bullet, render_playbook, trim_playbook
from tests.providers.scripted import chat
from tests.support import Http

# Unit vectors in the plane: q3 is nearest to q1, and equally near to q0 and q2.
VECTORS = [[1, 0], [0, 1], [1, 0], [0.6, 0.8], [0, 1]]


def numbered(call):
    if call.is_curator:
        return f"Notes. <cheatsheet>sheet{call.number}</cheatsheet>"
    return f"work{call.number} <answer>key{call.number - 1}</answer>"


@pytest.fixture
def bench(workspace, provider):
    provider.reply = numbered
    lines = [f'q{number}?,1,"{vector}"' for number, vector in enumerate(VECTORS)]
    (workspace.path / "vectors.csv").write_text("\n".join(["input,tokens,embedding", *lines]))
    return workspace.with_questions(5, embeddings="vectors.csv").configure(models=[provider.model()])


def shown(prompt):
    return re.findall(r"sheet\d+|work\d+|\(empty\)", prompt)


def memories(bench):
    return bench.column("SELECT memory FROM results ORDER BY position")


def test_controls_see_no_past_and_only_empty_may_run_code(bench):
    assert bench.sweep(approaches=["Baseline", "default"], code_execution="local").complete
    assert all(shown(p) == [] and "EXECUTE CODE!" not in p for p in bench.prompts(approach="baseline"))
    assert all(shown(p) == ["(empty)"] and "EXECUTE CODE!" in p for p in bench.prompts(approach="empty"))
    assert "Question #5:\nq4?" in bench.prompts(approach="empty")[4]
    assert bench.column("SELECT accuracy FROM leaderboard") == [1, 1]


def test_code_is_switched_per_approach(bench):
    bench.sweep(
        approaches=[{"name": "baseline", "code": True}, {"name": "empty", "code": False}],
        code_execution="local",
    )
    assert "EXECUTE CODE!" in bench.prompts(approach="baseline")[0]
    assert "EXECUTE CODE!" not in bench.prompts(approach="empty")[0]


def test_full_history_shows_everything_in_order(bench):
    bench.sweep(approaches=["full_history"])
    assert shown(bench.prompts()[4]) == ["work1", "work2", "work3", "work4"]


def test_retrieval_shows_the_least_similar_first_and_ties_go_to_the_earlier(bench):
    bench.sweep(approaches=[{"name": "retrieval", "top_k": 2}])
    assert bench.column("SELECT retrieved FROM results ORDER BY position") == [
        [],
        [0],
        [1, 0],
        [0, 1],
        [3, 1],
    ]
    prompt = bench.prompts()[3]
    assert shown(prompt) == ["work1", "work2"]
    assert re.findall(r"similarity ([\d.]+)", prompt) == ["0.60", "0.80"]
    assert "may be wrong" in prompt


def test_random_examples_depend_on_the_seed_alone(bench):
    bench.with_questions(12).sweep(approaches=[{"name": "retrieval", "examples": "random"}], seeds=[1, 2])
    first, second = (
        bench.column(f"SELECT retrieved FROM results WHERE seed = {n} ORDER BY position") for n in (1, 2)
    )
    assert first != second
    assert all(len(set(drawn)) == min(3, n) and all(p < n for p in drawn) for n, drawn in enumerate(first))
    assert not bench.column("SELECT 1 FROM calls WHERE role = 'embedding'")


def test_cumulative_starts_from_the_given_sheet_and_carries_each_on(bench, provider):
    (bench.path / "seed.txt").write_text("\ufeffsheet0 [[QUESTION]]\r\n")
    bench.sweep(approaches=[{"name": "cumulative", "initial_cheatsheet": "seed.txt"}])
    assert [shown(prompt) for prompt in bench.prompts()] == [[f"sheet{n}"] for n in range(5)]
    assert "\nsheet0 [[QUESTION]]\n" in bench.prompts()[0]
    assert shown(bench.prompts("curator")[2]) == ["sheet2", "work3"]
    assert memories(bench) == [f"sheet{n}" for n in range(1, 6)]
    assert {(call.is_curator, call.body["max_tokens"]) for call in provider.calls} == {
        (False, 8192),
        (True, 16384),
    }


def test_rounds_show_earlier_answers_to_the_generator_alone_and_the_last_counts(bench, provider):
    provider.reply = lambda call: (
        numbered(call) if call.is_curator or "Round 1" in call.prompt else "<answer>first</answer>"
    )
    bench.sweep(approaches=[{"name": "cumulative", "rounds": 2}], limit=1)
    assert [call.is_curator for call in provider.calls] == [False, True, False, True]
    assert "Round 1: first" in bench.prompts()[1] and shown(bench.prompts()[1]) == ["sheet1"]
    assert not any("Round 1" in prompt for prompt in bench.prompts("curator"))
    assert bench.column("SELECT answer FROM results") == ["key0"]


def test_synthesis_curates_first_and_answers_with_that_sheet(bench):
    bench.sweep(approaches=[{"name": "synthesis", "top_k": 1}])
    assert shown(bench.prompts("curator")[0]) == ["(empty)", "(empty)"]
    assert shown(bench.prompts("curator")[3]) == ["sheet3", "work2"]
    assert [shown(prompt) for prompt in bench.prompts()] == [[f"sheet{n}"] for n in range(1, 6)]


def test_hybrid_shows_examples_to_the_generator_alone(bench):
    bench.sweep(approaches=[{"name": "hybrid", "top_k": 1}])
    assert shown(bench.prompts()[3]) == ["sheet3", "work2"]
    assert shown(bench.prompts("curator")[3]) == ["sheet3", "work4"]


def test_a_batch_shares_a_sheet_and_is_curated_once(bench):
    bench.sweep(approaches=[{"name": "hybrid", "batch": 2, "top_k": 1}])
    assert bench.column("SELECT DISTINCT approach FROM results") == ["hybrid-batch2"]
    expected = [["(empty)"], ["(empty)"], ["sheet2", "work1"], ["sheet2", "work2"], ["sheet4", "work2"]]
    assert [shown(prompt) for prompt in bench.prompts()] == expected
    assert [shown(p) for p in bench.prompts("curator")] == [
        ["(empty)", "work1", "work2"],
        ["sheet2", "work3", "work4"],
    ]


def test_a_separate_curator_gets_every_curation_and_nothing_else(bench, provider):
    bench.sweep(approaches=[{"name": "cumulative", "curator": provider.model("own/wise", max_tokens=77)}])
    seen = {(call.is_curator, call.body["model"], call.body["max_tokens"]) for call in provider.calls}
    assert seen == {(False, "model", 8192), (True, "wise", 77)}


FAULTY = {
    "no_tags": ("I have nothing to add.", "sheet1"),
    "cut_off": ("<cheatsheet>\nhalf a", "half a"),
    "empty": ("<cheatsheet> </cheatsheet>", ""),
    "placeholder": (
        "<cheatsheet>\n[Previous content preserved...]\nnew\n</cheatsheet>",
        "[Previous content preserved...]\nnew",
    ),
}


@pytest.mark.parametrize("fault", FAULTY)
@pytest.mark.parametrize("policy", ["paper", "mended", "stubborn"])
def test_admission(bench, provider, fault, policy):
    reply, papers_sheet = FAULTY[fault]

    def curator(call):
        slips = call.is_curator and call.number == 2 and (len(call.turns) == 1 or policy == "stubborn")
        return reply if slips else numbered(call)

    provider.reply = curator
    bench.sweep(
        approaches=[{"name": "cumulative", "admission": "paper" if policy == "paper" else "guarded"}], limit=3
    )
    sheet, outcomes = {
        "paper": (papers_sheet, [(fault, fault != "no_tags")]),
        "mended": ("sheet2", [(fault, False), ("whole", True)]),
        "stubborn": ("sheet1", [(fault, False), (fault, False)]),
    }[policy]
    assert memories(bench) == ["sheet1", sheet, "sheet3"]
    assert f"<notes>\n{sheet}\n</notes>" in bench.prompts()[2]
    (recorded,) = bench.column("SELECT curations FROM results WHERE position = 1")
    assert [(entry["proposal"], entry["admitted"]) for entry in recorded] == outcomes


@pytest.mark.parametrize(
    "admission, generator_sees", [("paper", ["work1"]), ("guarded", ["sheet1", "work1"])]
)
def test_synthesis_without_a_sheet_falls_back_on_the_examples(bench, provider, admission, generator_sees):
    provider.reply = lambda call: "No." if call.is_curator and call.number == 2 else numbered(call)
    bench.sweep(approaches=[{"name": "synthesis", "admission": admission}], limit=2)
    assert shown(bench.prompts()[1]) == generator_sees
    assert shown(memories(bench)[1]) == generator_sees[:1]


def test_a_curator_that_spent_its_cap_on_reasoning_never_wipes_the_sheet(bench, provider):
    provider.reply = lambda call: (
        Http(200, chat(None, "length")) if call.is_curator and call.number == 2 else numbered(call)
    )
    bench.sweep(
        approaches=[{"name": name, "admission": "paper"} for name in ("cumulative", "synthesis")], limit=2
    )
    assert memories(bench) == ["sheet1"] * 4


def test_a_reply_with_no_answer_is_wrong_and_still_curated(bench, provider):
    provider.reply = lambda call: numbered(call) if call.is_curator else "work1, and no idea"
    bench.sweep(approaches=["cumulative"], limit=1)
    assert bench.rows("SELECT status, correct, memory FROM results") == [
        {"status": "no_answer", "correct": False, "memory": "sheet1"}
    ]


def test_full_history_drops_its_oldest_examples_to_fit(bench, provider):
    too_long = Http(
        400, {"error": {"code": "context_length_exceeded", "message": "exceeds the context window"}}
    )
    provider.reply = lambda call: (
        too_long if len(shown(call.prompt)) > 2 or call.number == 6 else numbered(call)
    )
    bench.with_questions(7).sweep(approaches=["full_history"])
    rows = bench.rows("SELECT status, dropped_examples FROM results ORDER BY position")
    assert [row["dropped_examples"] for row in rows] == [0, 0, 0, 1, 2, 5, 3]
    assert [row["status"] for row in rows] == ["ok"] * 5 + ["overflow", "ok"]
    assert shown(bench.prompts()[-1]) == ["work4", "work5"]


def test_the_code_loop_drops_invented_output_and_ends_after_its_rounds(bench, provider):
    provider.reply = lambda call: (
        f"```python\n{len(call.turns)} * 111\n```\nEXECUTE CODE!\ninvented <answer>x</answer>"
    )
    bench.sweep(approaches=["empty"], code_execution="local", code_rounds=2, limit=1)
    assert [text.strip() for text in bench.column("SELECT output FROM code_runs ORDER BY sequence")] == [
        "111",
        "333",
    ]
    last = provider.calls[-1].turns
    assert len(provider.calls) == 3 and "no more code" in last[4] and "no more code" not in last[2]
    assert "333" in last[3] and "invented" not in last[1] + last[3]
    assert bench.column("SELECT output FROM results")[0].startswith(last[1])


def test_majority_counts_equal_answers_together(bench, provider):
    answers = iter(["5", "7", "007", "no tags"])
    provider.reply = lambda call: (lambda text: text if " " in text else f"<answer>{text}</answer>")(
        next(answers)
    )
    bench.with_questions(1, key=lambda number: "7", scorer="integer").sweep(
        approaches=[{"name": "majority", "samples": 4}]
    )
    assert len(provider.calls) == 4 and bench.column("SELECT correct FROM results") == [True]


def test_reasoning_bank_recalls_the_lessons_of_the_nearest_question(bench, provider):
    def reply(call):
        if "<lesson>" in call.prompt:
            lesson = "<lesson><title>t</title><description>d</description><content>sheet{}</content></lesson>"
            return "".join(lesson.format(10 * call.number + n) for n in range(4))
        return "<verdict>failure</verdict>" if "<verdict>" in call.prompt else numbered(call)

    provider.reply = reply
    bench.sweep(approaches=["reasoning_bank"])
    assert shown(bench.prompts()[3]) == ["sheet20", "sheet21", "sheet22"]
    assert len(bench.prompts("judge")) == 5


def test_feedback_comes_after_the_scored_answer(bench):
    approaches = [
        {"name": "cumulative", "label": mode, "feedback": mode, "rounds": 2} for mode in ("verdict", "answer")
    ]
    bench.with_questions(1, key=lambda number: "SECRET").sweep(approaches=approaches)
    for mode in ("verdict", "answer"):
        first, last = bench.prompts("curator", mode)
        assert "was wrong" not in first and "Feedback: this answer was wrong." in last
        assert ("SECRET" in last) == (mode == "answer")
        assert not any("SECRET" in prompt for prompt in [first, *bench.prompts("generator", mode)])


def test_with_verdicts_only_right_examples_are_retrieved(bench):
    bench.with_questions(5, key=lambda n: f"key{n}" if n in (0, 2) else "other", embeddings="vectors.csv")
    bench.sweep(approaches=[{"name": "retrieval", "feedback": "verdict", "top_k": 1}])
    assert bench.column("SELECT retrieved FROM results ORDER BY position") == [[], [0], [0], [0], [0]]


def test_playbook_counts_merges_drops_duplicates_and_keeps_its_size(bench, provider):
    def add(text):
        return {"op": "add", "text": text}

    long = ["alpha beta gamma " * 5, "zero one two three " * 5, "north south east " * 5]
    operations = iter(
        [
            [add("Check the units."), add("Draw a picture."), add("Check the units.")],
            [{"op": "update", "id": "b1", "text": "Check units twice."}, {"op": "remove", "id": "b9"}],
            "nonsense",
            list(map(add, long)),
        ]
    )

    def reply(call):
        if "<operations>" in call.prompt:
            return f"<operations>{json.dumps(next(operations))}</operations>"
        return "<helpful>b1</helpful><harmful>b2</harmful>" if "<helpful>" in call.prompt else numbered(call)

    provider.reply = reply
    bench.sweep(approaches=[{"name": "playbook", "max_chars": 420}], limit=4)
    sheets = memories(bench)
    assert (
        sheets[0]
        == "[b1] helpful=0 harmful=0 :: Check the units.\n[b2] helpful=0 harmful=0 :: Draw a picture."
    )
    assert (
        sheets[2]
        == "[b1] helpful=2 harmful=0 :: Check units twice.\n[b2] helpful=0 harmful=2 :: Draw a picture."
    )
    assert re.findall(r"\[(b\d)\]", sheets[3]) == ["b1", "b3", "b4", "b5"]
    assert sheets[2] in bench.prompts()[3]


@pytest.mark.parametrize("max_chars", [10, 28, 29, 30, 58, 59, 60, 94, 95, 96, 200])
def test_a_playbook_loses_its_least_useful_bullets_and_no_more_than_it_must(max_chars):
    bullets = {"b1": Bullet("a", 2), "b2": Bullet("b\nc"), "b3": Bullet("d", 0, 1), "b4": Bullet("e")}
    expected = dict(bullets)
    for name in ("b3", "b2", "b4", "b1"):
        if len(render_playbook(expected)) > max_chars:
            del expected[name]
    trim_playbook(bullets, max_chars)
    assert bullets == expected

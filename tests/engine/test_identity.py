"""What a second command pays for."""

import pytest

from dcbench.analysis.compare import compare
from dcbench.analysis.views import connect
from dcbench.errors import InputError
from tests.support import EVERY_APPROACH, Workspace


@pytest.fixture
def bench(workspace, provider):
    provider.reply = lambda call: (
        "<cheatsheet>notes</cheatsheet>" if call.is_curator else "<answer>key1</answer>"
    )
    workspace.with_questions(4).sweep(
        models=[provider.model()], approaches=["baseline", "cumulative"], limit=3
    )
    assert len(provider.calls) == 9
    provider.calls.clear()
    return workspace


def test_the_same_command_pays_nothing_even_without_the_journal(bench, provider):
    assert not (bench.out / "journal.sqlite").exists()
    assert bench.sweep().complete and not provider.calls and not bench.notes


def test_what_decides_no_result_costs_nothing(bench, provider):
    (bench.path / "own.jsonl").rename(bench.path / "moved.jsonl")
    model = provider.model(rpm=1000, concurrency=2, timeout=9, price={"input": 5, "output": 5})
    bench.sweep(
        tasks=[{"name": "own", "path": "moved.jsonl"}], models=[model], budget_usd=100, embedder="local"
    )
    assert not provider.calls


def test_raising_the_limit_or_adding_a_model_pays_for_the_new_work_alone(bench, provider):
    bench.sweep(limit=4)
    assert [call.number for call in provider.calls] == [4, 4, 4]
    bench.sweep(models=[provider.model(), provider.model("own/other")])
    assert {call.body["model"] for call in provider.calls[3:]} == {"other"}


def test_a_limit_raised_step_by_step_gives_the_run_that_had_it_from_the_start(tmp_path):
    tasks = [{"name": "game24", "size": 10, "holdout": {"size": 2, "every": 3}}]
    whole, stepwise = (Workspace(tmp_path / name, tasks=tasks, approaches=EVERY_APPROACH) for name in "ab")
    whole.sweep()
    for limit in (2, 7, 8):
        assert stepwise.sweep(limit=limit).complete
    assert stepwise.transcript() == whole.transcript()


def test_lowering_the_limit_hides_results_and_loses_none(bench, provider):
    bench.sweep(limit=2)
    assert bench.column("SELECT n FROM leaderboard") == [2, 2] and "kept" in bench.notes
    bench.sweep(limit=3)
    assert bench.column("SELECT n FROM leaderboard") == [3, 3] and not provider.calls


def test_an_edited_prompt_supersedes_only_the_shards_that_use_it_until_it_is_undone(bench, provider):
    (bench.path / "c.txt").write_text("<cheatsheet> [[PREVIOUS_CHEATSHEET]] [[MODEL_ANSWER]] [[QUESTION]]")
    bench.sweep(prompts={"curator": "c.txt"})
    assert len(provider.calls) == 6
    assert "cumulative is superseded" in bench.notes and "prompts.curator" in bench.notes
    assert sorted(bench.column("SELECT state FROM shards")) == ["complete", "complete", "superseded"]
    assert bench.column("SELECT n FROM leaderboard") == [3, 3]
    bench.sweep(prompts={})
    assert len(provider.calls) == 6 and bench.column("SELECT count(*) FROM results") == [6]


def test_changed_settings_are_never_pooled_with_or_compared_to_old_ones(bench, provider):
    bench.sweep(seeds=[10, 11])
    bench.sweep(models=[provider.model(temperature=0.5)], seeds=[11], only=["approach=cumulative"])
    assert "model.temperature null -> 0.5" in bench.notes
    assert bench.rows("SELECT DISTINCT approach, seed FROM results") == [
        {"approach": "cumulative", "seed": 11}
    ]


def test_a_new_label_keeps_the_results_but_a_twin_is_its_own_sample(bench, provider):
    bench.sweep(approaches=[{"name": "baseline", "label": "plain"}])
    assert not provider.calls and "baseline is now plain" in bench.notes
    bench.sweep(approaches=["baseline", {"name": "baseline", "label": "plain"}])
    assert len(provider.calls) == 3
    assert bench.column("SELECT approach FROM leaderboard WHERE n = 3 ORDER BY 1") == [
        "baseline",
        "cumulative",
        "plain",
    ]


def test_a_changed_key_grades_again_for_free_unless_there_was_feedback(bench, provider):
    bench.sweep(
        approaches=["baseline", "cumulative", {"name": "cumulative", "label": "told", "feedback": "verdict"}]
    )
    provider.calls.clear()
    bench.with_questions(4, key=lambda number: "key1").sweep()
    assert bench.column("SELECT accuracy FROM leaderboard") == [1, 1, 1]
    assert (
        len(provider.calls) == 6
        and "told is superseded" in bench.notes
        and "4 stored verdicts" in bench.notes
    )


def test_embeddings_are_bought_once_and_only_when_needed(tmp_path, monkeypatch):
    monkeypatch.setenv("DCBENCH_CACHE_DIR", str(tmp_path / "cache"))
    bought = "SELECT count(*) FROM calls WHERE role = 'embedding' AND cost_usd > 0"
    first, second = Workspace(tmp_path / "a"), Workspace(tmp_path / "b")
    first.sweep(approaches=["cumulative"])
    assert first.column(bought) == [0]
    for workspace, calls in ((first, 1), (second, 0)):
        workspace.sweep(approaches=["retrieval", "hybrid"], seeds=[1, 2])
        assert workspace.column(bought) == [calls]


def test_holdout_is_shared_frozen_and_reaches_no_curator_or_index(workspace, provider):
    provider.reply = lambda call: (
        f"<cheatsheet>sheet{call.number}</cheatsheet>" if call.is_curator else "<answer>1</answer>"
    )
    approaches = ["cumulative", {"name": "synthesis", "examples": "random"}, "full_history"]
    workspace.with_questions(7, holdout={"size": 2, "every": 2}).sweep(
        models=[provider.model()], approaches=approaches, seeds=[1, 2], shuffle=True
    )
    held_out = workspace.column("SELECT DISTINCT question FROM holdout")
    assert len(held_out) == 2 and workspace.column("SELECT DISTINCT n FROM leaderboard") in ([5], [10])
    memories = workspace.rows(
        "SELECT DISTINCT checkpoint, memory FROM holdout WHERE memory IS NOT NULL ORDER BY 1"
    )
    assert [tuple(row.values()) for row in memories] == [
        (0, "(empty)"),
        (2, "sheet2"),
        (4, "sheet4"),
        (5, "sheet5"),
    ]
    for call in workspace.rows("SELECT * FROM calls"):
        is_held_out = call["checkpoint"] is not None
        assert sum(question in call["prompt"] for question in held_out) == is_held_out
        assert call["role"] == "generator" or not is_held_out
        if is_held_out and call["approach"] == "full_history":
            assert call["prompt"].count("### Example") == call["checkpoint"]


def test_frozen_answers_with_its_sources_last_sheet(workspace):
    tasks = [{"name": "game24", "size": 5}, {"name": "equations", "size": 3}]
    frozen = {"name": "frozen", "source": {"task": "game24", "approach": "cumulative"}}
    assert workspace.sweep(tasks=tasks, approaches=["cumulative", frozen], only=["approach=frozen"]).complete
    (sheet,) = workspace.column("SELECT memory FROM results WHERE approach = 'cumulative' AND position = 4")
    assert len(prompts := workspace.prompts(approach="frozen")) == 3 and all(
        sheet in prompt for prompt in prompts
    )
    workspace.sweep(limit=4)
    assert "frozen is superseded" in workspace.notes


def test_frozen_refuses_or_drops_the_questions_its_source_has_seen(workspace, paper):
    frozen = {"name": "frozen", "source": {"task": "AIME_2024", "approach": "cumulative"}}
    approaches = [{"name": "cumulative", "only": {"task": "AIME_2024"}}, frozen]
    workspace.configure(tasks=["AIME_2024", "AIME_2020_2024"], data_dir=str(paper), approaches=approaches)
    with pytest.raises(InputError, match="learns from 14 of the questions"):
        workspace.sweep()
    frozen["seen"] = "drop"
    workspace.sweep()
    assert workspace.column("SELECT done FROM shards WHERE approach = 'frozen'") == [133 - 14]


def test_frozen_follows_the_very_sample_that_it_took_its_memory_from(workspace, provider):
    provider.reply = lambda call: f"<cheatsheet>sheet{len(provider.calls)}.</cheatsheet>"
    tasks = [{"name": "game24", "size": 1}, {"name": "equations", "size": 1}]
    workspace.configure(tasks=tasks, models=[provider.model(concurrency=1)])

    def freeze(source, labels):
        twins = [{"name": "cumulative", "label": label, "only": {"task": "game24"}} for label in labels]
        workspace.sweep(
            approaches=[*twins, {"name": "frozen", "source": {"task": "game24", "approach": source}}]
        )
        (sheet,) = workspace.column(f"SELECT memory FROM results WHERE approach = '{source}'")
        assert [sheet in prompt for prompt in workspace.prompts(approach="frozen")] == [True]
        return len(provider.calls)

    assert [freeze("a", "ab"), freeze("b", "ab"), freeze("a", "ab"), freeze("c", "cb")] == [5, 6, 6, 6]


def test_a_changed_key_also_grades_the_shards_of_a_removed_entry(bench, provider):
    bench.with_questions(4, key=lambda number: "key1").sweep(approaches=["baseline"], seeds=[11])
    assert bench.column("SELECT accuracy FROM leaderboard") == [1, 1]


def test_a_removed_entry_that_cannot_keep_up_with_its_task_is_superseded(bench, provider):
    told = {"name": "cumulative", "label": "told", "feedback": "verdict"}
    approaches = "SELECT DISTINCT approach FROM results ORDER BY 1"
    bench.sweep(approaches=[told])
    bench.sweep(approaches=["empty"], shuffle=True)
    assert bench.column(approaches) == ["baseline", "cumulative", "empty", "told"]
    bench.with_questions(4, key=lambda number: "key1").sweep()
    assert bench.column(approaches) == ["baseline", "cumulative", "empty"] and "answer_key" in bench.notes
    bench.with_questions(5).sweep()
    assert bench.column(approaches) == ["empty"]
    provider.calls.clear()
    assert bench.with_questions(4).sweep(approaches=[told]).complete and not provider.calls


def test_a_removed_entry_is_superseded_when_its_task_gets_other_instructions(bench):
    bench.with_questions(4, instructions="Be brief.").sweep(approaches=["baseline"])
    assert bench.column("SELECT DISTINCT approach FROM results") == ["baseline"]
    assert "cumulative is superseded, and kept out of the tables. Changed: instructions" in bench.notes


def test_a_changed_key_grades_a_removed_entry_that_dropped_questions(workspace, provider):
    provider.reply = lambda call: "<cheatsheet>notes</cheatsheet><answer>new</answer>"

    def task(name, numbers, key, **options):
        rows = "".join(f"Question {number}?,{key(number)}\n" for number in numbers)
        (workspace.path / f"{name}.csv").write_text(f"input,target\n{rows}")
        return {"name": name, "path": f"{name}.csv", "scorer": "exact", **options}

    source, holdout = task("source", range(0, 12, 3), str), {"size": 5}
    learner = {"name": "cumulative", "only": {"task": "source"}}
    frozen = {"name": "frozen", "source": {"task": "source", "approach": "cumulative"}, "seen": "drop"}
    tasks = [source, task("other", range(12), str, holdout=holdout)]
    assert workspace.sweep(tasks=tasks, models=[provider.model()], approaches=[learner, frozen]).complete
    task("other", range(12), lambda number: "new" if number % 2 else "old")
    assert workspace.sweep(approaches=["baseline"], limit=1).complete
    graded = "SELECT question || correct FROM {} WHERE approach = 'frozen'"
    assert {*workspace.column(graded.format("results")), *workspace.column(graded.format("holdout"))} == {
        f"Question {number}?{'true' if number % 2 else 'false'}" for number in range(12) if number % 3
    }


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        ({"limit": 2}, ""),
        ({"code_execution": "local"}, "mixed=code"),
        ({"prompts": {"generator": "g.txt"}}, "mixed=prompt"),
        ({"max_tokens": 99}, "mixed=model"),
    ],
)
def test_a_removed_control_is_marked_once_shared_settings_change(workspace, provider, change, mark):
    (workspace.path / "g.txt").write_text("[[CHEATSHEET]] [[QUESTION]]")
    workspace.with_questions(2).sweep(models=[provider.model()], approaches=["empty", "full_history"])
    change = {"models": [provider.model(**change)]} if "max_tokens" in change else change
    assert workspace.sweep(approaches=["full_history"], **change).complete
    assert workspace.column("SELECT marks FROM leaderboard") == [mark, mark]
    assert [row["marks"] for row in compare(connect(workspace.out))] == [mark]
    workspace.sweep(approaches=["baseline", "empty", "full_history"])
    assert workspace.column("SELECT marks FROM leaderboard") == ["", "", ""]


@pytest.mark.parametrize("change", [{"code_execution": "local"}, {"limit": 1}])
def test_frozen_is_superseded_with_its_source_though_its_task_is_not_run(workspace, change):
    frozen = {"name": "frozen", "source": {"task": "game24", "approach": "cumulative"}}
    shown = "SELECT DISTINCT approach FROM results WHERE task = 'equations' AND method = 'frozen'"
    workspace.sweep(tasks=["game24", "equations"], approaches=["cumulative", frozen], limit=2)
    workspace.sweep(only=["task=game24"])
    assert workspace.column(shown) == ["frozen"]
    workspace.sweep(only=["task=game24"], **change)
    assert workspace.column(shown) == [] and "frozen is superseded" in workspace.notes


def test_a_frozen_memory_is_marked_by_the_feedback_that_it_was_learned_with(workspace):
    frozen = {"name": "frozen", "source": {"task": "game24", "approach": "cumulative"}}
    approaches = [{"name": "cumulative", "feedback": "answer"}, frozen]
    workspace.sweep(tasks=["game24", "equations"], approaches=approaches, limit=1)
    assert workspace.column("SELECT feedback FROM results WHERE approach = 'frozen'") == ["answer"]
    assert workspace.sweep(approaches=approaches[:1]).complete


def test_the_embedder_does_not_matter_where_a_file_has_the_vectors(workspace, provider):
    (workspace.path / "vectors.csv").write_text('input,embedding\nq0?,"[1, 0]"\nq1?,"[0, 1]"')
    workspace.with_questions(2, embeddings="vectors.csv")
    for embedder in ("sim/embedder", "openai/text-embedding-3-small"):
        assert workspace.sweep(
            models=[provider.model()], approaches=["retrieval"], embedder=embedder
        ).complete
    assert len(provider.calls) == 2

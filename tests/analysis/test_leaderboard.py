import re
import subprocess
import sys

import pytest

from dcbench.analysis.compare import compare
from dcbench.analysis.leaderboard import leaderboard
from dcbench.analysis.snapshot import snapshot
from dcbench.storage.store import Store

FORMATS = ["table", "csv", "json", "markdown", "latex"]


def board(sweep, **options):
    return {row["approach"]: row for row in leaderboard(snapshot(sweep.path, texts=False), **options)}


def pick(row, *names):
    return tuple(row[name] for name in names)


def test_ranks_and_pairs_with_the_control(sweep):
    sweep.add("empty", "1100000010")
    sweep.add("cumulative", "1111111100")
    sweep.add("baseline", "0000000111")
    rows = board(sweep)
    assert [(name, row["rank"]) for name, row in rows.items()] == [
        ("cumulative", 1),
        ("empty", 2),
        ("baseline", 2),
    ]
    assert pick(
        rows["cumulative"], "accuracy", "wins", "losses", "difference", "p_value", "p_holm"
    ) == pytest.approx((0.8, 6, 1, 0.5, 0.125, 0.25))
    assert pick(rows["cumulative"], "cost_usd", "cost_per_correct_usd", "input_tokens") == (2.5, 0.3125, 1000)
    assert board(sweep, only={"approach": ["cumulative"]})["cumulative"]["difference"] == 0.5


def test_questions_pair_by_identity_and_repeats_in_turn(sweep):
    sweep.add("empty", "1001", questions=[7, 8, 7, 9])
    sweep.add("cumulative", "1100", questions=[9, 7, 7, 8], seed=None)
    assert pick(board(sweep)["cumulative"], "paired_n", "wins", "losses", "marks") == (4, 0, 0, "")


def test_seeds_are_observations_and_pair_by_seed(sweep):
    for seed, verdicts in {1: "1000", 2: "1100", 3: "0000"}.items():
        sweep.add("empty", verdicts, seed=seed)
    for seed, verdicts in {3: "1110", 2: "1100", 1: "1100"}.items():
        sweep.add("cumulative", verdicts, seed=seed)
    row = board(sweep)["cumulative"]
    assert pick(row, "n", "seeds", "interval", "test", "losses") == (12, 3, "t", "t", 0)
    assert pick(row, "accuracy", "difference", "p_value") == pytest.approx(
        (7 / 12, 1 / 3, 0.269703), abs=1e-6
    )


def test_unfinished_and_unequal_cells_are_not_ranked(sweep):
    sweep.add("synthesis", "11..")
    sweep.add("hybrid", "111")
    sweep.add("retrieval", "1111", questions=[0, 1, 2, 99])
    sweep.add("full_history", "....")
    sweep.add("empty", "1000")
    sweep.add("baseline", "0000")
    assert [pick(row, "approach", "rank", "paired_n", "marks") for row in board(sweep).values()] == [
        ("empty", 1, None, ""),
        ("baseline", 2, 4, ""),
        ("synthesis", None, 2, "unfinished"),
        ("hybrid", None, 3, "unequal"),
        ("retrieval", None, 3, "unequal"),
        ("full_history", None, 0, "unfinished"),
    ]


def test_a_cell_graded_by_another_scorer_is_unequal(sweep, dcbench):
    for approach in ("empty", "baseline", "cumulative"):
        sweep.add(approach, "10")
    dcbench("rescore", sweep.path, "--approach", "cumulative", "--scorer", "{name: number, tolerance: 2}")
    assert pick(board(sweep)["cumulative"], "accuracy", "rank", "marks") == (1, None, "unequal")
    assert dcbench.rows("compare", sweep.path, "cumulative", "empty")[0]["marks"] == "unequal"


def test_an_unfinished_control_is_noted_on_the_others(sweep):
    sweep.add("empty", "1.")
    sweep.add("cumulative", "11")
    assert pick(board(sweep)["cumulative"], "rank", "paired_n", "marks") == (1, 1, "partly paired")


def test_no_control_is_picked_silently(sweep):
    sweep.add("with-code", "10", method="empty")
    sweep.add("cumulative", "11")
    assert board(sweep)["cumulative"]["control"] == "with-code"
    sweep.add("no-code", "00", method="empty")
    assert pick(board(sweep)["cumulative"], "control", "difference", "marks") == (
        None,
        None,
        "several controls",
    )
    assert pick(board(sweep, control="no-code")["cumulative"], "difference", "marks") == (1, "")


def test_one_unknown_makes_only_its_sums_unknown(sweep):
    sweep.add(
        "cumulative", "11", call=lambda at, _: [{}, {"role": "curator", "cost_usd": None if at else 1.0}]
    )
    sweep.add("empty", "11", call=lambda at, _: [{}, {"role": "embedding", "position": None}])
    rows = board(sweep)
    costs = ("cost_usd", "cost_per_correct_usd", "curator_cost_usd", "generator_cost_usd", "input_tokens")
    assert pick(rows["cumulative"], *costs) == (None, None, None, 0.5, 400)
    assert pick(rows["empty"], *costs, "embedding_cost_usd") == (1, 0.5, 0, 0.5, 400, 0.5)


def test_counts_faults(sweep):
    statuses = ["no_answer", "truncated", "truncated", "refused", "overflow"]
    curations = [{"proposal": "cut_off", "admitted": False}, {"proposal": "whole", "admitted": True}]
    sweep.add("cumulative", "00000", result=lambda at, _: {"status": statuses[at], "curations": curations})
    assert pick(board(sweep)["cumulative"], *dict.fromkeys(statuses), "rejected_sheets") == (1, 2, 1, 1, 5)


def test_held_out_answers_and_cost_stand_apart(sweep, dcbench):
    sweep.add("cumulative", "00", held_out={0: "0000", 2: "1110"})
    sweep.add("hybrid", "00", held_out={0: "0000", 2: "1..."})
    names = ("n", "accuracy", "cost_usd", "holdout_accuracy", "holdout_cost_usd")
    assert [pick(row, *names) for row in board(sweep).values()] == [
        (2, 0, 0.5, 0.75, 2),
        (2, 0, 0.5, None, 1.25),
    ]
    assert "75.0 (30.1, 95.4)" in dcbench("leaderboard", sweep.path).out


def test_compare_any_pair_on_shared_questions(sweep):
    sweep.add("cumulative", "1110")
    sweep.add("synthesis", "001")
    sweep.add("cumulative", "0000", model="other")
    database = snapshot(sweep.path, texts=False)
    (row,) = compare(database, "synthesis", "cumulative")
    assert pick(row, "n", "accuracy_a", "accuracy_b", "wins", "losses", "marks") == (
        3,
        1 / 3,
        1,
        0,
        2,
        "unequal",
    )
    (row,) = compare(database, between="model")
    assert pick(row, "approach", "a", "b", "difference") == ("cumulative", "other", "m", -0.75)


@pytest.mark.parametrize("command", [["leaderboard"], ["leaderboard", "--pivot"], ["compare"], ["status"]])
def test_every_table_has_the_marks_in_every_format(sweep, dcbench, command):
    sweep.add("empty", "10", simulated=True)
    sweep.add("cumulative", "11", simulated=True, feedback="verdict", batch=8)
    for format in FORMATS:
        out = dcbench(*command, sweep.path, "--format", format).out
        assert all(mark in out for mark in ("simulated", "feedback=verdict", "batch=8")), format


@pytest.mark.parametrize("width", [60, 80, 100, 120])
def test_terminal_tables_fit_and_keep_their_numbers(sweep, dcbench, monkeypatch, width):
    for number in range(7):
        name = f"a-rather-long-label-{number}" if number else "empty"
        sweep.add(name, "1" * number + "0" * (6 - number), feedback="answer", batch=number + 1)
    monkeypatch.setenv("COLUMNS", str(width))
    for command in (["leaderboard", "--pivot"], ["compare"], ["status"], ["leaderboard"]):
        out = dcbench(*command, sweep.path).out
        assert max(map(len, out.splitlines())) <= width
    assert re.search(r"100\.0 \(61(\.0)?, 100(\.0)?\)", out)
    assert out.count("$1.50") == 7 + 7 + 1  # in all, by role, and for the one with a single right answer


def test_mistakes_name_the_nearest_choice(sweep, dcbench, tmp_path):
    sweep.add("cumulative", "1")
    assert "Did you mean 'sums'" in dcbench.refusal("leaderboard", sweep.path, "--task", "sum")
    assert "Did you mean 'cumulative'" in dcbench.refusal("leaderboard", sweep.path, "--control", "cumul")
    assert "Did you mean 'cumulative'" in dcbench.refusal("compare", sweep.path, "cumulativ")
    assert "nothing to compare" in dcbench.refusal("compare", sweep.path)
    assert "not a dcbench results folder" in dcbench.refusal("status", tmp_path)


def test_a_folder_with_nothing_in_it_yet(sweep, dcbench):
    Store(sweep.path).close()
    assert dcbench.rows("leaderboard", sweep.path) == dcbench.rows("status", sweep.path) == []
    assert dcbench.rows("sql", sweep.path, "FROM results, leaderboard") == []
    assert "none yet" in dcbench("status", sweep.path).out
    sweep.add("empty", "..")
    assert "0/2" in dcbench("leaderboard", sweep.path).out


def test_the_leaderboard_loads_no_slow_library(sweep):
    sweep.add("empty", "10")
    sweep.add("cumulative", "11")
    script = (
        "import sys; from dcbench.cli.results import print_leaderboard; print_leaderboard(sys.argv[1]);"
        "print({'pandas', 'scipy.stats', 'ray', 'sympy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, sweep.path], capture_output=True, text=True)
    assert (done.stdout.splitlines()[-1], done.stderr) == ("set()", "")


@pytest.mark.parametrize("stale", [{"target": "an older key"}, {"graded_by": "mine@1+edited"}])
def test_verdicts_under_another_key_or_an_edited_scorer_are_neither_ranked_nor_paired(sweep, dcbench, stale):
    sweep.add("empty", "100", result=lambda position, _: stale if position == 2 else {})
    sweep.add("baseline", "110")
    sweep.add("cumulative", "111")
    rows = board(sweep)
    assert pick(rows["empty"], "rank", "marks") == (None, "unequal")
    assert pick(rows["cumulative"], "rank", "paired_n", "difference", "marks") == (1, 2, 0.5, "partly paired")
    assert pick(dcbench.rows("compare", sweep.path, "cumulative", "empty")[0], "n", "marks") == (2, "unequal")


def test_a_frozen_memory_is_not_passed_off_as_free(sweep, dcbench):
    sweep.add("empty", "10")
    assert "leaves out learning" not in dcbench("leaderboard", sweep.path, "--format", "markdown").out
    sweep.add("transfer", "11", method="frozen")
    assert "leaves out learning" in dcbench("leaderboard", sweep.path, "--format", "markdown").out

import shlex
import sys

import pytest

from tests.report.scripted import (
    CODE_AT,
    COLLAPSE_AT,
    LABEL,
    MARKUP,
    PLACEHOLDER,
    QUESTIONS,
    reply,
    sheet_after,
)
from tests.support import Provider, Workspace

CONTROL_CODES = set("\x1b\x07\x00\u202e")


def test_show_gives_exactly_what_the_server_got_and_sent(dcbench, scripted):
    shown = [
        ([message["content"] for message in event["messages"]], event["reply"])
        for approach in ("empty", "cumulative", LABEL)
        for transcript in dcbench.rows("show", scripted.out, "--approach", approach)
        for event in transcript["events"]
        if event["kind"] == "call"
    ]
    assert sorted(shown) == sorted((call.turns, reply(call)) for call in scripted.requests)


def test_show_puts_code_between_the_calls_and_adds_up_the_cost(dcbench, scripted):
    (transcript,) = dcbench.rows("show", scripted.out, "--approach", "cumulative", "--position", CODE_AT)
    assert [event.get("role", "code") for event in transcript["events"]] == [
        "generator",
        "code",
        "generator",
        "curator",
    ]
    query = f"SELECT sum(cost_usd) FROM calls WHERE approach = 'cumulative' AND position = {CODE_AT}"
    assert [transcript["cost_usd"]] == pytest.approx(scripted.column(query))


def test_show_is_safe_for_a_terminal(dcbench, scripted):
    shard = ["show", scripted.out, "--approach", "cumulative"]
    text = dcbench(*shard, "-p", COLLAPSE_AT).out
    assert text.count("rejected (placeholder)") == 2 and r"\x1b[2J" in text and "target: key3" in text
    listing = dcbench(*shard).out
    assert len(listing.splitlines()) == 2 + QUESTIONS
    assert not CONTROL_CODES & set(text + listing)


@pytest.mark.parametrize(
    ("options", "positions"),
    [
        ("--wrong", [0, 4]),
        ("--right --limit 2", [1, 2]),
        ("--wrong -p 4 -p 5", [4]),
        ("--search 'Q3?' --list", [3]),
        ("--search 'execute code'", [CODE_AT]),
        ("--status refused", []),
    ],
)
def test_show_filters(dcbench, scripted, options, positions):
    rows = dcbench.rows("show", scripted.out, "--approach", "cumulative", *shlex.split(options))
    assert [row["position"] for row in rows] == positions


def test_show_reads_held_out_questions_apart(dcbench, simulated):
    rows = dcbench.rows("show", simulated.out, "--approach", "told", "--seed", 1, "--checkpoint", 3)
    where = "approach = 'told' AND seed = 1 AND checkpoint = 3 ORDER BY position"
    assert [row["question"] for row in rows] == simulated.column(
        f"SELECT question FROM holdout WHERE {where}"
    )
    assert [len(row["events"]) for row in rows] == [1, 1, 1]


def test_an_ambiguous_shard_lists_options_that_work(dcbench, scripted):
    heading, *candidates = dcbench.refusal("cheatsheet", scripted.out).splitlines()
    assert "2 shards fit" in heading  # `empty` has no sheet
    assert [dcbench("cheatsheet", scripted.out, *shlex.split(line)).code for line in candidates] == [0, 0]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show --approach emty", "Did you mean 'empty'"),
        ("show --approach empty -p 6", "from 0 to 5"),
        ("show --approach empty --wrong --right", "one of them"),
        ("show --approach empty --status refuse", "Did you mean 'refused'"),
        ("show --approach empty --checkpoint 0", "no held-out"),
        ("cheatsheet --approach empty", "has no sheet"),
        ("cheatsheet --approach cumulative -p 6", "from 0 to 5"),
        ("cheatsheet --approach cumulative --diff -1", "or 'start'"),
        ("cheatsheet --approach cumulative --list -p 1", "neither"),
    ],
)
def test_bad_input_is_refused(dcbench, scripted, command, message):
    name, *options = command.split()
    assert message in dcbench.refusal(name, scripted.out, *options)


def test_a_piped_sheet_starts_another_run_byte_for_byte(dcbench, scripted, tmp_path):
    sheet = dcbench("cheatsheet", scripted.out, "--approach", "cumulative", "-p", 2).out
    assert sheet == sheet_after(2)
    workspace = Workspace(tmp_path).with_questions(1)
    (tmp_path / "seed.txt").write_bytes(sheet.encode())
    with Provider(reply) as provider:
        approach = {"name": "cumulative", "initial_cheatsheet": "seed.txt"}
        workspace.sweep(models=[provider.model()], approaches=[approach])
    assert sheet in provider.calls[0].prompt
    assert dcbench("cheatsheet", workspace.out, "-p", "start").out == sheet


def test_a_sheet_is_safe_for_a_terminal(dcbench, scripted, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = dcbench("cheatsheet", scripted.out, "--approach", "cumulative").out
    assert "lesson 5" in shown and MARKUP[:30] in shown and not CONTROL_CODES & set(shown)


def test_cheatsheet_diffs_and_lists_versions(dcbench, scripted):
    shard = ["cheatsheet", scripted.out, "--approach", LABEL]
    diff = dcbench(*shard, "-p", COLLAPSE_AT, "--diff", COLLAPSE_AT - 1).out
    assert [line for line in diff.splitlines() if line[0] == "+"] == [
        "+++ position 3",
        f"+{PLACEHOLDER}",
        "+- new",
    ]
    assert diff.count("\n-- lesson") == 3 and not CONTROL_CODES & set(diff)
    assert dcbench(*shard, "--list").out.splitlines()[2 + COLLAPSE_AT].endswith("lost over half, placeholder")


def test_cheatsheet_prints_the_notes_so_far(dcbench, simulated):
    where = "approach = 'reasoning_bank' AND seed = 1 AND position <= 2 ORDER BY position"
    printed = dcbench("cheatsheet", simulated.out, "--approach", "reasoning_bank", "--seed", 1, "-p", 2).out
    assert printed == "\n\n".join(simulated.column(f"SELECT notes FROM results WHERE {where}"))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.sheets import EMPTY_SHEET, Proposal, has_placeholder, read_proposal


@pytest.mark.parametrize(
    ("reply", "text", "kind"),
    [
        ("Here:\n```\n<cheatsheet>\n tip \n</cheatsheet>\n```", "tip", "whole"),
        ('<Cheatsheet version="2">tip</Cheatsheet>', "tip", "whole"),
        ("I write a <cheatsheet> now.\n<cheatsheet>tip</cheatsheet>", "tip", "whole"),
        ("In <cheatsheet></cheatsheet> tags: <cheatsheet>tip</cheatsheet>", "tip", "whole"),
        ("<cheatsheet>tip</cheatsheet> It is in <cheatsheet>...</cheatsheet>, as asked.", "tip", "whole"),
        ("<cheatsheet>tip</cheatsheet> That is my <cheatsheet> for now.", "tip", "whole"),
        ("<cheatsheet>\nEnd with `</cheatsheet>`.\n</cheatsheet>", "End with `</cheatsheet>`.", "whole"),
        (
            "<cheatsheet>\nRead the <cheatsheet> first.\n</cheatsheet>",
            "Read the <cheatsheet> first.",
            "whole",
        ),
        ("<cheatsheet>Tags matter</cheatsheet>", "Tags matter", "whole"),
        ("<cheatsheet>old</cheatsheet>\nNew:\n<cheatsheet>new</cheatsheet>", "new", "whole"),
        ("<think><cheatsheet>draft</cheatsheet></think><cheatsheet>tip</cheatsheet>", "tip", "whole"),
        ("<cheatsheet>a <reasoning>b</reasoning></cheatsheet>", "a <reasoning>b</reasoning>", "whole"),
        (
            "<cheatsheet>\nStart with <thinking> and go on.\n</cheatsheet>",
            "Start with <thinking> and go on.",
            "whole",
        ),
        ("<think><cheatsheet>draft</cheatsheet></think>Done.", "", "no_tags"),
        ("I cannot fill the <cheatsheet> tags.", "", "no_tags"),
        ("tip</cheatsheet>", "", "no_tags"),
        ("<cheatsheet>\nhalf a t", "half a t", "cut_off"),
        ("<cheatsheet>old</cheatsheet>\nNew:\n<cheatsheet>\nhalf", "half", "cut_off"),
        ("<cheatsheet>\n</cheatsheet>", "", "empty"),
        ("<cheatsheet>...</cheatsheet>", "...", "empty"),
        ("<cheatsheet>(empty)</cheatsheet>", "(empty)", "empty"),
        ("<cheatsheet>[Previous content]\ntip</cheatsheet>", "[Previous content]\ntip", "placeholder"),
    ],
)
def test_proposal(reply, text, kind):
    assert read_proposal(reply, "old tip") == Proposal(text, kind)


def test_a_token_cap_spoils_only_an_unfinished_sheet():
    assert read_proposal("Let me assess", "old", truncated=True) == Proposal("", "cut_off")
    assert read_proposal("<cheatsheet>tip</cheatsheet> I al", "old", truncated=True) == Proposal(
        "tip", "whole"
    )


def test_an_empty_sheet_may_stay_empty():
    assert read_proposal(f"<cheatsheet>{EMPTY_SHEET}</cheatsheet>", EMPTY_SHEET).kind == "whole"


def test_an_inherited_placeholder_blocks_only_updates_that_lose_entries():
    note, entries = "[Previous content preserved]", "\n- a tip worth keeping" * 5

    def kind(sheet):
        return read_proposal(f"<cheatsheet>{sheet}</cheatsheet>", note + entries).kind

    assert kind(f"{note}{entries}\n- new") == "whole"
    assert kind(f"{note}\n- new") == "placeholder"
    assert kind(f"{note}{entries}\n(rest unchanged)") == "placeholder"


@pytest.mark.parametrize(
    "line",
    [
        "[Previous content preserved...]",
        "**[Previous sections remain unchanged up to GEOMETRY]**",
        "[Previous memory items about Counting, Algebra, and Geometry remain unchanged]",
        "[Rest of the cheatsheet]",
        "[... existing entries ...]",
        "[Keep all previous entries]",
        "[Entries 1-12 unchanged]",
        "[Other strategies omitted for brevity]",
        "[Content from the previous version]",
        "[Same as before]",
        "[unchanged]",
        "(rest unchanged)",
        "*(All earlier entries are retained.)*",
        "(The rest of the cheatsheet remains the same)",
        "... same as before ...",
        "… previous entries kept …",
        "<!-- existing content unchanged -->",
        "All previous entries remain unchanged.",
        "The rest of the cheatsheet stays the same.",
        "- Previous strategies are retained as before.",
        "## Geometry [previous entries preserved]",
        "## Geometry (previous entries unchanged)",
        "## Geometry (unchanged)",
        "1. Geometry: [same as before]",
        "```\n[Previous content preserved]\n```",
    ],
)
def test_placeholder(line):
    assert has_placeholder(f"# Sheet\n{line}\n## Algebra\n- a tip")


@pytest.mark.parametrize(
    "line",
    [
        "- Ratios of segments are preserved",
        "- The rotation leaves all configurations unchanged.",
        "- Swap two rows; the other entries remain unchanged.",
        "All other entries remain unchanged.",
        "- Update the pivot row (all other entries stay the same).",
        "(all other entries of the matrix are unchanged)",
        "- Keep previous entries in a table, to avoid working them out again.",
        "- Check the previous solutions before starting.",
        "- Use the same trick as before.",
        "- Area scales by 4, the angle (unchanged) is 30.",
        "After some algebra (omitted for brevity), x = 3.",
        "[1, 2, ..., n]",
        "[x for x in previous if x in kept]",
        "[item for item in previous_items if item not in omitted]",
        "[text for text in existing if text in kept]",
        "dp[previous] = dp[rest]",
        "...",
        "[Previous section](#geometry)",
        "```python\n# previous entries are kept\nrest = items[1:]  # ... same as before\n```",
        "```python\nrows = [\n    (previous, entries, kept),\n]\n```",
    ],
)
def test_no_false_alarm(line):
    assert not has_placeholder(f"# Sheet\n{line}\n- a tip")


@given(st.text(st.characters(exclude_characters="<[")))
def test_a_whole_sheet_comes_back_as_written(text):
    assert read_proposal(f"<cheatsheet>\nTip: {text}\n</cheatsheet>", "old").text == f"Tip: {text}".strip()


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ("<cheatsheet>\nA\n<cheatsheet>\nB\n</cheatsheet>\nC\n</cheatsheet>", ["A", "B", "C"]),
        ("<cheatsheet>\n<cheatsheet>\nB\n</cheatsheet>\n</cheatsheet>", ["B"]),
        ("<cheatsheet>\nA\n<cheatsheet>\nB\n</cheatsheet>\nDone.", ["B"]),
    ],
)
def test_a_nested_sheet_keeps_what_surrounds_it(reply, words):
    proposal = read_proposal(reply, "")
    assert (proposal.text.split(), proposal.kind) == (words, "whole")

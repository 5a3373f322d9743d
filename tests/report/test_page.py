import shlex
import struct
from xml.etree import ElementTree

import pytest

from dcbench.report.build import write_report
from tests.report.scripted import (
    CODE_AT,
    COLLAPSE_AT,
    LABEL,
    LONG_AT,
    MARKUP,
    PLACEHOLDER,
    attempt_at,
    sheet_after,
)

VIEWS = ("overview", "charts", "history", "splits", "questions")
GUARDED, PAPER = 1, 2  # the scripted sweep's shards


def test_the_recorded_collapse_is_on_the_first_screen_and_its_diff_shows_the_placeholder(reader, recorded):
    headline = reader.open(recorded).page.get_by_text("This sheet lost 54% of its text at position 47")
    assert headline.bounding_box()["y"] < 300
    assert "AIME_2020_2024 · claude-3-5-sonnet · cumulative" in reader.texts("figure")[0]
    assert "5,569 → 2,577" in reader.click("text=See the diff").text
    assert [line.startswith("[Previous memory items") for line in reader.texts("ins.placeholder")] == [
        True
    ] * 2
    assert reader.press("4").texts("h3")[:2] == ["Only cumulative is right: 16", "Only empty is right: 5"]


@pytest.mark.parametrize(("width", "theme"), [(1360, "light"), (360, "dark")])
def test_model_text_stays_text_and_inside_the_screen(reader, scripted, width, theme):
    reader.page.set_viewport_size({"width": width, "height": 800})
    reader.page.emulate_media(color_scheme=theme)
    for view in VIEWS:
        reader.open(scripted.report, f"view={view}&shard={PAPER}&position={LONG_AT}")
        assert LABEL in reader.text
        assert (MARKUP in reader.text) == (view not in ("overview", "charts"))
        assert reader.page.evaluate("[window.ran, document.querySelector('#bold, img')]") == [None, None]
        assert reader.page.evaluate("document.documentElement.scrollWidth") <= width
    assert reader.page.get_attribute("html", "data-theme") == theme


def test_a_transcript_has_the_exact_prompts_replies_and_code(reader, scripted):
    reader.open(scripted.report, f"view=questions&shard={GUARDED}&position={LONG_AT}")
    assert reader.click("text=/Show the other/").texts(".event > pre")[0] == attempt_at(LONG_AT, "key1")
    reader.press("ArrowRight")
    assert reader.texts(".event.code pre")[1].strip() == "<b id=bold>42"
    reader.click("summary:text('Prompt')").page.wait_for_selector("pre.prompt")
    assert reader.texts("pre.prompt") == [scripted.prompts(approach="cumulative")[CODE_AT]]


def test_history_steps_by_key_and_shows_rejected_proposals(reader, scripted):
    reader.open(scripted.report, f"view=history&shard={GUARDED}&position=0")
    assert reader.texts("del") == ["(empty)"]
    assert "\n".join(reader.press("ArrowRight").texts(".line")) == sheet_after(1)
    assert f"Position {COLLAPSE_AT}" in reader.press("n").texts("h2")[0]
    assert reader.texts("main summary") == ["Proposal rejected: has a placeholder"] * 2
    assert "The sheet is unchanged." in reader.text
    reader.click("main summary").page.wait_for_selector("main details pre")
    assert PLACEHOLDER in reader.texts("main details pre")[0]
    reader.page.go_back()
    assert "Position 1" in reader.settle().texts("h2")[0]


def test_a_click_on_the_curve_goes_to_that_version(reader, scripted):
    reader.open(scripted.report, f"view=history&shard={PAPER}&position=0")
    box = reader.page.locator("[aria-label=dot] path").first.bounding_box()
    reader.page.mouse.move(box["x"], box["y"])
    reader.page.wait_for_selector("[aria-label=tip] text")
    reader.page.mouse.click(box["x"], box["y"])
    assert reader.settle().texts(".callout q") == [PLACEHOLDER]


def test_any_diff_rebuilds_both_versions(reader, scripted):
    mismatches = reader.open(scripted.report).page.evaluate("""() => {
        const draw = d3.randomInt.source(d3.randomLcg(1));
        const lines = ["", "", "<a>", "one two three", "one two four", "a long line".repeat(3), "x"];
        const sheet = () => d3.range(draw(40)()).map(() => lines[draw(lines.length)()]).join("\\n");
        return d3.range(300).map(() => [sheet(), sheet()]).filter(([before, after]) => {
            const diff = sheetDiff(before, after, [3]);
            diff.querySelectorAll("button").forEach((button) => button.click());
            diff.querySelectorAll(".badge").forEach((badge) => badge.remove());
            const side = (not) => [...diff.querySelectorAll(`.line:not(${not})`)].map((l) => l.textContent);
            return side("ins").join("\\n") !== before || side("del").join("\\n") !== after;
        });
    }""")
    assert mismatches == []


def test_a_rewritten_passage_is_not_shredded_by_blank_lines(reader, scripted):
    script = "sheets => [...sheetDiff(...sheets).children].map((line) => line.tagName)"
    tags = reader.open(scripted.report).page.evaluate(script, ["a\nb\n\nc\nd", "e\nf\n\ng\nh"])
    assert tags == ["DEL"] * 5 + ["INS"] * 5


def test_numbers_are_rounded_as_in_the_terminal(reader, scripted):
    shares = [right / n for n in (16, 30, 80, 400, 2000) for right in range(n + 1)]
    script = "shares => shares.map((share) => [points(share, 1), points(share, 0), fixed(share, 3)])"
    expected = [[f"{share * 100:.1f}", f"{share * 100:.0f}", f"{share:.3f}"] for share in shares]
    assert reader.open(scripted.report).page.evaluate(script, shares) == expected


def test_the_leaderboard_sorts_filters_and_marks(reader, simulated):
    rows = simulated.rows("FROM leaderboard")
    reader.open(simulated.report)
    assert reader.texts("td.name + td b") == [f"{row['accuracy'] * 100:.1f}" for row in rows]
    by_cost = [row["approach"] for row in sorted(rows, key=lambda row: row["cost_usd"])]
    assert reader.click("#sort-cost_usd").texts("td.name a") == by_cost
    assert reader.press("Enter").texts("td.name a") == by_cost[::-1]
    reader.page.fill("#filter", "TOLD game")
    assert reader.texts("td.name .badge") == ["simulated", "feedback=verdict", "batch=2"]


def test_splits_pair_questions_not_positions(reader, sweep):
    sweep.add("cumulative", "1101", questions=[7, 8, 9, 7])
    sweep.add("empty", "1100", questions=[9, 7, 8, 7], seed=3)
    reader.open(write_report(sweep.path).path, "view=splits&shard=0")
    assert (reader.texts(".chip.right"), reader.texts(".chip.wrong")) == (["1", "3"], ["2"])
    assert reader.click(".chip.wrong").texts("main pre") == [
        "What is 9?",
        "<answer>10</answer>",
        "<answer>9</answer>",
    ]


def test_figures_export_with_their_marks(reader, simulated):
    titles = reader.open(simulated.report, "view=charts").texts(".canvas > svg > text[font-weight]")
    assert titles == [
        "Accuracy so far",
        "Accuracy on held-out questions",
        "Accuracy, with 95% intervals",
        "Accuracy against cost",
        "Tokens by role",
        "Memory size",
    ]

    def saved(kind):
        with reader.page.expect_download() as download:
            reader.page.get_by_label(f"Save as {kind}: Accuracy on held-out").click()
        return download.value.path().read_bytes()

    svg, png = ElementTree.fromstring(saved("SVG")), saved("PNG")
    words = " ".join(svg.itertext())
    assert "simulated" in words and "feedback=verdict" in words and "control: empty" in words
    assert png.startswith(b"\x89PNG") and struct.unpack(">I", png[16:20]) == (3 * int(svg.get("width")),)


def test_held_out_transcripts_notes_and_large_seeds(reader, simulated):
    reader.open(simulated.report, "view=questions").pick("approach", "reasoning_bank")
    reader.pick("seed", str(2**62 + 1)).pick("questions", "Held out, after 3")
    where = f"approach = 'reasoning_bank' AND seed = {2**62 + 1} AND position = 0"
    assert reader.texts("main pre")[0] == simulated.column(f"SELECT question FROM holdout WHERE {where}")[0]
    assert "Retrieved examples" in reader.text
    reader.click("nav >> text=Sheet history").open(
        simulated.report, reader.page.url.split("#")[1] + "&position=0"
    )
    assert ["\n".join(reader.texts("ins"))] == simulated.column(f"SELECT notes FROM results WHERE {where}")


def test_a_sweep_that_has_barely_begun_shows_every_view(reader, sweep):
    sweep.add("cumulative", "....", state="running", seed=None)
    sweep.add("empty", "1..0", state="running")
    sweep.add("baseline", "....", state="pending", task="later")
    report = write_report(sweep.path).path
    assert "Unfinished: 3 shards interrupted" in reader.open(report).text
    for address in [f"view={view}&shard={shard}" for view in VIEWS for shard in (0, 1, 2, "nonsense")]:
        shown = reader.open(report, address).text
        assert shown and not any(word in shown for word in ("NaN", "undefined", "null"))


def test_text_that_was_left_out_comes_with_the_command_that_shows_it(reader, scripted, tmp_path, dcbench):
    report = write_report(scripted.out, tmp_path / "small.html", text_mb=0).path
    assert "18 of 18 transcripts are left out" in reader.open(report).text
    for view, expected in [("history", f"+{PLACEHOLDER}"), ("questions", "admitted (placeholder)")]:
        (command,) = reader.open(report, f"view={view}&shard={PAPER}&position=3").texts(".left-out pre")
        arguments = [scripted.out if word == "DIR" else word for word in shlex.split(command)[1:]]
        assert expected in dcbench(*arguments).out

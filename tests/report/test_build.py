import json
import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.analysis import statistics
from dcbench.report import gpqa
from dcbench.report.build import write_report
from dcbench.report.curves import WINDOW, curves_of
from tests.report.scripted import everything_in, parts_of

SECRET = (
    "Which imaginary particle, of all those that this test has made up, is the heaviest one in a quiet room?"
)


def with_sheets(sheet_at):
    def result(position, texts):
        sheet = sheet_at(position)
        return {"memory_id": texts.add(sheet), "memory_chars": len(sheet), "placeholder": False}

    return result


def test_the_command_writes_one_file_that_may_load_nothing(dcbench, simulated, tmp_path):
    output = tmp_path / "new" / "r.html"
    assert dcbench("report", simulated.out, "--output", output, "--approach", "told") == (
        0,
        f"{output}\n",
        "",
    )
    policy = re.search('Content-Security-Policy" content="(.*?)"', output.read_text())[1]
    assert policy.startswith("default-src &#39;none&#39;") and "unsafe" not in policy
    cells = parts_of(output)["sweep"]["cells"]
    assert [{name: cell[name] for name in cell if name != "shards"} for cell in cells] == dcbench.rows(
        "leaderboard", simulated.out, "--approach", "told"
    )
    assert str(simulated.path) not in everything_in(output)


def test_bad_input_is_refused(dcbench, sweep, tmp_path):
    assert "missing" in dcbench.refusal("report", tmp_path / "missing")
    sweep.add("empty", "10")
    (tmp_path / "folder.html").mkdir()
    assert "must end in .html" in dcbench.refusal("report", sweep.path, "-o", sweep.path / "shards.parquet")
    assert "cannot write" in dcbench.refusal("report", sweep.path, "-o", tmp_path / "folder.html")
    assert "Did you mean 'empty'" in dcbench.refusal("report", sweep.path, "--approach", "emty")
    assert "1000" in dcbench.refusal("report", sweep.path, "--text-mb", "1e9")


def test_curves_end_on_the_leaderboard_and_match_the_holdout_view(simulated):
    parts = parts_of(simulated.report)
    for index, cell in enumerate(parts["sweep"]["cells"]):
        curves = parts[f"curves-{index}"]
        last = curves["so_far"][-1]
        assert [last["value"], last["low"], last["high"]] == [
            cell[f"accuracy{end}"] for end in ("", "_low", "_high")
        ]
        expected = simulated.rows(
            "SELECT checkpoint, avg(correct::INT) AS share FROM holdout "
            f"WHERE approach = '{cell['approach']}' GROUP BY 1 ORDER BY 1"
        )
        assert [point["x"] for point in curves["held_out"]] == [0, 3, 6]
        assert [point["value"] for point in curves["held_out"]] == pytest.approx(
            [r["share"] for r in expected]
        )


@given(st.lists(st.lists(st.booleans(), max_size=90), min_size=1, max_size=3))
def test_each_point_takes_the_seeds_that_reached_it(seeds):
    def results(verdicts):
        return {"learning": [{"position": n, "correct": v} for n, v in enumerate(verdicts)], "held_out": []}

    curves = curves_of([({"checkpoints": None}, results(verdicts)) for verdicts in seeds])
    assert max((point["x"] for point in curves["so_far"]), default=0) == max(map(len, seeds))
    for name, window in [("so_far", 1000), ("recent", WINDOW)]:
        for point in curves[name]:
            reached = [verdicts[: point["x"]][-window:] for verdicts in seeds if len(verdicts) >= point["x"]]
            expected = statistics.accuracy([(sum(verdicts), len(verdicts)) for verdicts in reached])
            assert (point["value"], point["low"], point["high"], point["seeds"]) == (
                *expected[:3],
                len(reached),
            )


def test_curves_of_a_running_sweep_leave_out_what_came_early(sweep):
    sweep.add("empty", "10.1", held_out={0: "10", 2: "1."})
    curves = parts_of(write_report(sweep.path).path)["curves-0"]
    assert [(point["x"], point["value"]) for point in curves["so_far"]] == [(1, 1), (2, 0.5)]
    assert [(point["x"], point["value"]) for point in curves["held_out"]] == [(0, 0.5)]


def test_a_large_sweep_keeps_faults_then_last_sheets_then_early_questions(sweep):
    for seed in (1, 2):
        sheets = with_sheets(
            lambda at, seed=seed: f"{seed}.{at:02}" * (100 if (seed, at) == (2, 20) else 2500)
        )
        sweep.add("cumulative", "1" * 30, seed=seed, result=sheets)
    written = write_report(sweep.path, text_mb=0.07)
    parts = parts_of(written.path)
    kept = [[question["position"] for question in parts[f"transcripts-{n}"]["questions"]] for n in (0, 1)]
    assert kept == [[0, 1, 2, 29], [20]]
    assert parts["texts-0"][parts["transcripts-1"]["questions"][0]["previous"]] == "2.19" * 2500
    assert sum(map(len, parts["texts-0"])) <= 70_000
    assert [len(parts[f"results-{n}"]["learning"]) for n in (0, 1)] == [30, 30]
    assert written.notes == parts["sweep"]["notes"] and written.notes[0].startswith("55 of 60 transcripts")


@pytest.mark.parametrize("superseded", [False, True])
def test_gpqa_stays_out_under_any_name_and_in_any_heir(sweep, monkeypatch, superseded):
    monkeypatch.setattr(gpqa, "_known_openings", lambda: {gpqa.opening_digest(SECRET)})

    def asking(position, texts):
        sheet = "(empty)" if position == 0 else "hidden lesson"
        question = {"question_id": texts.add(f" {SECRET.upper()}\n(A) hidden"), "answer": "hidden answer"}
        return question | with_sheets(lambda _: sheet)(position, texts)

    def add(task, sheet, **shard):
        sweep.add("cumulative", "11", task=task, result=with_sheets(lambda _: sheet), **shard)

    sweep.add("cumulative", "11", task="science", result=asking, fingerprint="f", superseded=superseded)
    add("my-gpqa", "hidden by name")
    add("frozen", "hidden by source", settings=json.dumps({"source": {"shard": "f"}}))
    add("child", "hidden in a child", initial_memory="hidden lesson")
    add("grandchild", "hidden in a grandchild", initial_memory="hidden in a child")
    add("edited", "hidden by a quote", initial_memory=f"From elsewhere: {SECRET}")
    add("unrelated", "public lesson", initial_memory="(empty)")

    written = write_report(sweep.path)
    content = json.dumps(parts_of(written.path))
    assert "hidden" not in content and "particle" not in content.lower() and "public lesson" in content
    assert f"{6 - superseded} shards is left out" in written.notes[0]
    written = write_report(sweep.path, include_gpqa=True)
    assert "hidden by source" in everything_in(written.path) and "may hold GPQA" in written.notes[0]


def test_the_shipped_digests_know_gpqa_and_no_other_task(paper):
    for file in paper.glob("data/*/*.arrow"):
        questions = pa.ipc.open_stream(file).read_all()["input"].to_pylist()
        known = {gpqa.opening_digest(question[:400]) in gpqa._known_openings() for question in questions}
        assert known == {file.parent.name == "GPQA_Diamond"}


def test_recorded_gpqa_imported_under_another_name_stays_out(paper, dcbench, tmp_path):
    (file,) = paper.glob("results/GPQA_Diamond/*.jsonl")
    assert dcbench("import", file, "--out", tmp_path, "--task", "science", "--scorer", "choice").code == 0
    assert "GPQA" in dcbench("report", tmp_path).err
    assert sorted(parts_of(tmp_path / "report.html")) == ["curves-0", "results-0", "sweep"]

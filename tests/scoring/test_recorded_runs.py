"""The paper's own data and runs."""

import json

import pyarrow as pa
import pytest

from dcbench.scoring import Grader, ScorerSpec
from dcbench.sheets import has_placeholder

SCORER_BY_PREFIX = {
    "AIME": "integer",
    "GPQA": "choice",
    "MMLU": "choice",
    "Math": "equation",
    "Game": "game24",
}


def grader_for(task):
    return Grader(ScorerSpec(SCORER_BY_PREFIX[task[:4]]))


def read_rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def data_sets(paper):
    sets = {
        path.parent.name: pa.ipc.open_stream(path).read_all().to_pylist()
        for path in paper.glob("data/*/*.arrow")
    }
    return sets | {"GameOf24": read_rows(paper / "data/GameOf24.jsonl")}


def test_every_recorded_answer_gets_its_verdict(paper):
    graded = 0
    for run, expected in json.loads((paper / "verdicts.json").read_text()).items():
        grader, rows = grader_for(run), read_rows(paper / "results" / f"{run}.jsonl")
        verdicts = [grader.grade(row["final_output"], row["target"], row["raw_input"]) for row in rows]
        assert [index for index, verdict in enumerate(verdicts) if verdict.correct] == expected["correct"], (
            run
        )
        graded += len(rows)
    assert graded == 2153


def test_every_key_is_readable_and_right_against_itself(data_sets):
    assert len(data_sets) == 8
    for task, rows in data_sets.items():
        grader = grader_for(task)
        for index, row in enumerate(rows):
            grader.check_key(row["target"], row["input"])
            if task != "GameOf24" and " or " not in row["target"]:
                assert grader.grade(
                    f"<answer>{row['target']}</answer>", row["target"], row["input"]
                ).correct, index


def test_every_option_copied_whole_is_read_as_that_option(data_sets):
    grader, misread = grader_for("MMLU"), []
    for task in ("GPQA_Diamond", "MMLU_Pro_Engineering", "MMLU_Pro_Physics"):
        for index, row in list(enumerate(data_sets[task]))[::5]:
            for option in row["input"].rpartition("Options:")[2].split("\n(")[1:]:
                if grader.grade(f"<answer>({option}</answer>", "A", row["input"]).answer != f"({option[0]})":
                    misread.append((task, index, option[0]))
    assert misread == []


def test_placeholders_are_found_in_the_recorded_sheets(paper):
    found = {
        f"{path.parent.name}/{path.stem}": sum(
            has_placeholder(row["final_cheatsheet"]) for row in read_rows(path)
        )
        for path in paper.glob("results/*/*DynamicCheatsheet*.jsonl")
    }
    assert found["AIME_2020_2024/claude-3-5-sonnet_DynamicCheatsheet_Cumulative"] == 44
    assert not any(count for run, count in found.items() if "gpt-4o" in run)

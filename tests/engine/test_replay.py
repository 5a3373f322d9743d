"""The paper's recorded AIME 2024 runs, served to the real engine."""

import json
import re

import pytest

from tests.support import Workspace

TABLE_ROW = {
    "claude-3-5-sonnet": [23.3, 36.7, 43.3, 50.0, 46.7],
    "gpt-4o": [20.0, 36.7, 26.7, 36.7, 40.0],
}
APPROACHES = [
    "Baseline",
    "EmptyCheatsheet",
    "Dynamic_Retrieval",
    "DynamicCheatsheet_Cumulative",
    "DynamicCheatsheet_RetrievalSynthesis",
]


def is_fallback(row):
    return row["final_cheatsheet"].startswith("### PREVIOUS SOLUTIONS")


@pytest.mark.parametrize("model", TABLE_ROW)
@pytest.mark.parametrize("column, approach", list(enumerate(APPROACHES)))
def test_a_recorded_run_replays(tmp_path, paper, provider, model, column, approach):
    lines = (paper / "results" / "AIME_2024" / f"{model}_{approach}.jsonl").read_text().split("\n")
    recorded = [json.loads(line) for line in lines if line]

    def reply(call):
        # Sheets cite question numbers, and an attempt follows the question in the curator's prompt.
        row = recorded[int(re.search(r"<question>\nQuestion #(\d+):", call.prompt)[1]) - 1]
        assert row["raw_input"] in call.prompt
        if not call.prompt.startswith("You keep the cheatsheet"):
            return row["final_output"]
        return "No sheet." if is_fallback(row) else f"<cheatsheet>\n{row['final_cheatsheet']}\n</cheatsheet>"

    provider.reply = reply
    curates = approach.startswith("DynamicCheatsheet")
    workspace = Workspace(tmp_path, tasks=["AIME_2024"], data_dir=str(paper), embedder="paper")
    wire = "anthropic" if model.startswith("claude") else "openai"
    entry = {"name": approach} | ({"admission": "paper"} if curates else {})
    assert workspace.sweep(models=[provider.model(wire=wire, retry_for=1)], approaches=[entry]).complete

    ours = workspace.rows("SELECT * FROM results ORDER BY position")
    assert [row["question"] for row in ours] == [row["raw_input"] for row in recorded]
    for row, theirs in zip(ours, recorded, strict=True):
        examples = [ours[position] for position in row["retrieved"] or []]
        assert [example["question"] for example in examples[::-1]] == theirs.get("top_k_original_inputs", [])
        if curates and is_fallback(theirs):
            assert all(e["question"] in row["memory"] and e["output"] in row["memory"] for e in examples)
        elif curates:
            assert row["memory"] == theirs["final_cheatsheet"]
    (accuracy,) = workspace.column("SELECT accuracy FROM leaderboard")
    assert round(100 * accuracy, 1) == TABLE_ROW[model][column]

"""Opt-in: a real server and a real small model. See docs/development.md."""

import os

import pytest

from tests.support import EVERY_APPROACH

URL = os.environ.get("DCBENCH_LLAMA_URL")
FROZEN = {"name": "frozen", "source": {"task": "game24", "approach": "cumulative"}}
TOLD = {"name": "retrieval", "label": "told", "feedback": "verdict"}


@pytest.mark.skipif(not URL, reason="set DCBENCH_LLAMA_URL to a llama-server on loopback")
def test_every_method_completes_against_llama_cpp(workspace, wire):
    model = {
        "name": "llamacpp/smol",
        "base_url": f"{URL}/v1",
        "wire": wire,
        "max_tokens": 48,
        "concurrency": 2,
    }
    approaches = [*EVERY_APPROACH[:10], TOLD, {"name": "cumulative", "batch": 2}]
    approaches = [{"name": entry} if isinstance(entry, str) else entry for entry in approaches]
    outcome = workspace.sweep(
        tasks=[{"name": "game24", "size": 3, "holdout": {"size": 1}}, {"name": "equations", "size": 1}],
        models=[model],
        approaches=[*(entry | {"only": {"task": "game24"}} for entry in approaches), FROZEN],
        embedder="local",
        code_execution="local",
    )
    assert outcome.complete, [run.reason for run in outcome.runs]
    roles = workspace.rows(
        "SELECT role, min(input_tokens) > 50 AND max(output_tokens) > 0 AS counted, "
        "max(reported_model) AS model FROM calls GROUP BY role ORDER BY role"
    )
    assert [row["role"] for row in roles] == ["curator", "distiller", "generator", "judge", "reflector"]
    assert all(row["counted"] and row["model"] for row in roles)
    assert workspace.column(
        "SELECT count(*) FROM results WHERE approach = 'cumulative' AND len(curations) > 0"
    ) == [2]

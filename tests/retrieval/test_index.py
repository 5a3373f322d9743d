import json
import tracemalloc
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.retrieval import Index, read_embeddings
from dcbench.retrieval.vectors import unit_rows


def random_rows(count, width, seed=0):
    return unit_rows(np.random.default_rng(seed).normal(size=(count, width)))


@given(st.integers(0, 999), st.integers(0, 300), st.integers(1, 300), st.sampled_from([2, 7, 384]))
def test_the_ranking_is_that_of_exact_arithmetic(seed, before, distinct, width):
    vectors = random_rows(distinct, width, seed)[np.random.default_rng(seed).integers(distinct, size=301)]
    query = vectors[before]
    scores = [round(float(row.astype(float) @ query.astype(float)), 6) for row in vectors[:before]]
    assert list(Index(vectors).ranked(query, before)) == sorted(enumerate(scores), key=lambda hit: -hit[1])


def test_identical_vectors_tie_and_the_earlier_wins():
    vectors = np.repeat(random_rows(1, 1536), 203, axis=0)
    hits = list(Index(vectors).ranked(random_rows(1, 1536, seed=1)[0], 203))
    assert hits == [(position, hits[0][1]) for position in range(203)]


def test_a_search_does_not_copy_the_matrix():
    index = Index(vectors := random_rows(5000, 384))
    next(index.ranked(vectors[1], 1))
    tracemalloc.start()
    assert next(index.ranked(vectors[7], 4999)) == (7, 1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes / 10


@pytest.mark.parametrize("model", ["claude-3-5-sonnet", "gpt-4o"])
@pytest.mark.parametrize("approach", ["Dynamic_Retrieval", "DynamicCheatsheet_RetrievalSynthesis"])
def test_the_papers_retrievals_are_reproduced(paper, model, approach):
    run = paper / "results" / "AIME_2024" / f"{model}_{approach}.jsonl"
    rows = [json.loads(line) for line in run.read_bytes().splitlines()]
    questions = [row["raw_input"] for row in rows]
    index = Index(vectors := read_embeddings(paper / "embeddings" / "AIME_2024.csv", questions))
    for position, row in enumerate(rows):
        nearest = [questions[hit] for hit, _ in islice(index.ranked(vectors[position], position), 3)]
        assert nearest == row["top_k_original_inputs"]

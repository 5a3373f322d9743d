import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dcbench.errors import DcbenchError, InputError
from dcbench.retrieval import EmbeddingCache, LocalEmbedder, read_embeddings

CSV = 'input,tokens,embedding\nother,1,"[1, 1]"\n007,1,"[3, 4]"\n"two\nlines",2,"[0, -2]"\n'


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("DCBENCH_CACHE_DIR", str(tmp_path))


@pytest.fixture(scope="module")
def embedder():
    embedder = LocalEmbedder()
    try:
        embedder.embed(["warm up"])
    except InputError as error:
        pytest.skip(str(error))
    return embedder


@pytest.mark.parametrize("content", [CSV, "\ufeffVectors\n" + CSV.replace("\n", "\r\n"), CSV + CSV])
def test_vectors_are_matched_by_text_and_normalised(tmp_path, content):
    (path := tmp_path / "v.csv").write_bytes(content.encode())
    vectors = read_embeddings(path, ["two\nlines ", "007", "007"])
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[0, -1], [0.6, 0.8], [0.6, 0.8]], rtol=1e-6)


def test_vectors_can_be_a_column_of_lists(tmp_path):
    pq.write_table(pa.table({"input": ["a"], "embedding": [[0.0, 2.0]]}), tmp_path / "v.parquet")
    assert read_embeddings(tmp_path / "v.parquet", ["a"]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("", "no vector for 1 of the 2 questions, such as 'new'"),
        ('new,1,"[1, 2, 3]"', "line 6: this vector has 3 numbers"),
        ('new,1,"[0, 0]"', "line 6: .*all zeros"),
        ('new,1,"[1, NaN]"', "line 6: `embedding` must be a list"),
        ("new,1,[0.1 ... 0.2]", "line 6: `embedding` must be a list"),
        ("new,1,", "line 6: `embedding` must be a list"),
        ('007,1,"[4, -3]"', "line 6: a second, different vector for '007'"),
    ],
)
def test_vectors_that_do_not_match_are_refused(tmp_path, row, message):
    (path := tmp_path / "v.csv").write_text(CSV + row)
    with pytest.raises(InputError, match=message):
        read_embeddings(path, ["007", "new"])


def test_the_cache_keeps_the_first_vector_of_each_text(empty_cache):
    cache = EmbeddingCache("provider/model")
    assert cache.missing(["b", "a", "b"]) == ["b", "a"]
    cache.add(["a"], [[0, 2]])
    cache.add(["a", "b"], [[1, 1], [-5, 0]])
    assert EmbeddingCache("provider/model").get(["b", "a", "b"]).tolist() == [[-1, 0], [0, 1], [-1, 0]]
    assert cache.missing(["a", "A"]) == ["A"]
    assert EmbeddingCache("provider/other").missing(["a"]) == ["a"]
    assert len(cache.get([])) == 0


@pytest.mark.parametrize("vectors", [[[0, 0]], [[1, np.nan]], [[1, 2], [3, 4]], [[1, 2, 3]], [1, 2]])
def test_the_cache_takes_no_bad_vector(empty_cache, vectors):
    cache = EmbeddingCache("provider/model")
    cache.add(["a"], [[1, 0]])
    with pytest.raises(DcbenchError, match="provider/model"):
        cache.add(["b"], vectors)
    assert cache.missing(["b"]) == ["b"]


def test_a_damaged_cache_is_named(empty_cache):
    cache = EmbeddingCache("provider/model")
    cache.add(["a"], [[1, 0]])
    cache.path.write_text("damaged" * 100)
    with pytest.raises(DcbenchError, match=cache.path.name):
        cache.missing(["a"])


def test_racing_processes_and_threads_see_the_same_vectors(empty_cache):
    script = """
import sys
from dcbench.retrieval import EmbeddingCache
cache = EmbeddingCache("raced")
for text in map(str, range(30)):
    cache.add([text], [[1, int(sys.argv[1])]])
    print(cache.get([text]).tolist())
"""
    cache = EmbeddingCache("raced")
    with ThreadPoolExecutor() as pool:
        outputs = set(pool.map(lambda n: subprocess.check_output([sys.executable, "-c", script, n]), "123"))
        stored = list(pool.map(lambda number: str(cache.get([str(number)]).tolist()), range(30)))
    assert [output.decode().splitlines() for output in outputs] == [stored]


def test_a_model_that_cannot_be_fetched_names_the_ways_out(empty_cache, monkeypatch, capfd):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DCBENCH_DOWNLOAD_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot download .*`embeddings`.*`embedder`"):
            LocalEmbedder().embed(["text"])
    assert capfd.readouterr() == ("", "")


def test_the_local_model_knows_meaning_and_ignores_batch_mates(embedder):
    vectors = embedder.embed(["A cat sat down.", "The kitten is sitting.", "Tax law. " * 50, ""])
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    assert np.array_equal(embedder.embed(["A cat sat down."])[0], vectors[0])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, rtol=1e-6)


def test_the_end_of_a_long_question_counts(embedder):
    opening = "Read the following report with care. " * 90
    cats, taxes, query = embedder.embed(
        [opening + "Cats purr. " * 60, opening + "Taxes rise. " * 60, "kitten"]
    )
    assert cats @ query > taxes @ query + 0.05


def test_a_cached_model_needs_no_network_and_prints_nothing(embedder, monkeypatch, capfd):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    assert np.array_equal(LocalEmbedder().embed(["text"]), embedder.embed(["text"]))
    assert capfd.readouterr() == ("", "")

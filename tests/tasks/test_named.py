import hashlib
import io
import json
import subprocess
import sys
from fractions import Fraction
from itertools import permutations
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dcbench.errors import InputError
from dcbench.scoring import Grader
from dcbench.tasks import PAPER_TASKS, TaskConfig, load_task, paper_prompt, paper_scorer, question_order
from dcbench.tasks.catalogue import NAMED_TASKS, PAPER_PROMPTS
from dcbench.tasks.downloads import download

ROWS = b'{"input": "q", "target": 1}'


def named(name, data_dir=None, **options):
    return load_task(TaskConfig(name=name, **options), Path(), data_dir)


def address(name):
    return urlsplit(NAMED_TASKS[name].source.url).path


def makes_24(numbers):
    if len(numbers) == 1:
        return numbers[0] == 24
    return any(
        makes_24([value, *rest])
        for a, b, *rest in set(permutations(numbers))
        for value in {a + b, a - b, a * b, Fraction(a, b) if b else 0}
    )


def test_generated_hands_are_distinct_and_solvable():
    task = named("game24", size=2000)
    hands = [list(map(int, question.split())) for question in task.questions]
    assert len(set(task.questions)) == 2000
    assert all(len(hand) == 4 and hand == sorted(hand) and makes_24(hand) for hand in hands[::15])
    assert max(map(max, hands[:1000])) == 13


def test_generated_equations_are_distinct_and_their_keys_hold():
    task = named("equations", size=2000)
    grader = Grader(task.scorer)
    assert len(set(task.questions)) == 2000
    for question, key in zip(task.questions, task.targets, strict=True):
        assert grader.grade(f"<answer>{key}</answer>", key, question).correct


@pytest.mark.parametrize(
    ("name", "first", "word"),
    [("game24", "2 3 7 12", "24"), ("equations", "20 ? 7 ? 21 = -127", "operators")],
)
def test_a_larger_size_extends_a_smaller(name, first, word):
    task = named(name)
    assert task.questions == named(name, size=1200).questions[:100]
    assert task.questions[0] == first
    assert word in task.preamble


def test_light_tasks_load_no_heavy_library(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(ROWS)
    script = """
import sys, pathlib
from dcbench.tasks import TaskConfig, load_task
for config in (TaskConfig(name="game24"), TaskConfig(name="a", path="a.jsonl")):
    load_task(config, pathlib.Path(), None)
import dcbench.retrieval
print({"duckdb", "pyarrow", "pooch", "faiss", "fastembed", "python_calamine"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "set()\n"


@pytest.mark.parametrize(
    ("name", "count"), list(zip(PAPER_TASKS, [30, 30, 133, 100, 198, 250, 969, 1299], strict=True))
)
def test_the_papers_tasks_download_and_come_in_its_order(paper, mirror, name, count):
    mirror.files[address(name)] = (paper / NAMED_TASKS[name].source.path).read_bytes()
    task, local = named(name), named(name, paper)
    assert (len(task.questions), task.scorer.name) == (count, paper_scorer(name))
    assert (task.questions, task.targets) == (local.questions, local.targets)
    assert len(mirror.requests) == 1
    vectors = paper / "embeddings" / f"{name}.csv"
    assert local.embeddings == (vectors.resolve() if vectors.exists() else None)
    order = question_order(count, 10, True)
    for run in (paper / "results" / name).glob("*.jsonl"):
        recorded = [json.loads(line)["raw_input"] for line in run.read_bytes().splitlines()]
        assert recorded == [task.questions[row] for row in order[: len(recorded)]]


def test_gsm8k_keys_are_the_number_after_the_solution(mirror, tmp_path):
    buffer = io.BytesIO()
    pq.write_table(pa.table({"question": ["How many?"], "answer": ["2 * 600 = 1,200\n#### 1,200"]}), buffer)
    (folder := tmp_path / "data" / "GSM8K").mkdir(parents=True)
    (folder / "test-00000-of-00001.parquet").write_bytes(buffer.getvalue())
    task = named("GSM8K", tmp_path)
    assert (task.questions, task.targets, task.scorer.name) == (["How many?"], ["1200"], "number")


def test_math_500_keys_are_its_answers(mirror, tmp_path):
    (folder := tmp_path / "data" / "MATH-500").mkdir(parents=True)
    (folder / "test.jsonl").write_text(json.dumps({"problem": "Half?", "solution": "So", "answer": "1/2"}))
    task = named("MATH-500", tmp_path)
    assert (task.questions, task.targets, task.scorer.name) == (["Half?"], ["1/2"], "math")


def test_a_download_happens_once_unless_its_copy_is_damaged(mirror):
    mirror.files["/a.jsonl"] = ROWS
    arguments = (f"{mirror.url}/a.jsonl", hashlib.sha256(ROWS).hexdigest(), "")
    download(*arguments)
    download(*arguments).write_text("damaged")
    assert len(mirror.requests) == 1
    assert download(*arguments).read_bytes() == ROWS


def test_a_download_with_another_hash_is_refused(mirror):
    mirror.files[address("GameOf24")] = b'{"input": "1 2 3 4", "target": "24"}'
    with pytest.raises(InputError, match=r"expected sha256.*data_dir"):
        named("GameOf24")


def test_a_cut_download_is_not_kept(mirror, load):
    mirror.files["/datasets/o/n/resolve/main/a.jsonl"], mirror.missing_bytes = ROWS, 5
    with pytest.raises(InputError, match="cannot download"):
        load("hf://datasets/o/n/a.jsonl")
    mirror.files["/datasets/o/n/resolve/main/a.jsonl"], mirror.missing_bytes = ROWS * 2, 0
    assert load("hf://datasets/o/n/a.jsonl").questions == ["q", "q"]


def test_being_offline_points_to_data_dir(mirror, tmp_path):
    with pytest.raises(InputError, match=r"answered 404.*data_dir"):
        named("AIME_2025")
    with pytest.raises(InputError, match="data_dir: there is no folder"):
        named("AIME_2025", tmp_path / "typo")
    mirror.shutdown()
    mirror.server_close()
    with pytest.raises(InputError, match=r"no connection.*data_dir"):
        named("AIME_2025")


def test_the_hubs_token_goes_to_the_hub_only(mirror, load, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    monkeypatch.setenv("HF_ENDPOINT", f"{mirror.url}/hub")
    mirror.files["/datasets/o/n/resolve/v%2F1/my%20data/a.jsonl"] = ROWS
    mirror.files["/hub/datasets/o/n/resolve/main/a.jsonl"] = ROWS
    load("hf://datasets/o/n@v%2F1/my data/a.jsonl")
    monkeypatch.delenv("DCBENCH_DOWNLOAD_URL")
    load("hf://datasets/o/n/a.jsonl")
    assert [token for _, token in mirror.requests] == [None, "Bearer secret"]


def test_the_papers_prompts_come_from_data_dir_or_by_hash(mirror, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "generator_prompt.txt").write_text("[[QUESTION]]")
    assert paper_prompt("generator", tmp_path) == "[[QUESTION]]"
    mirror.files[urlsplit(PAPER_PROMPTS["curator"].url).path] = b"something else"
    with pytest.raises(InputError, match="expected sha256"):
        paper_prompt("curator", tmp_path)

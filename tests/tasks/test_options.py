import json
from collections import Counter

import pytest
from pydantic import ValidationError

from dcbench.errors import InputError
from dcbench.scoring import Grader
from dcbench.tasks import TaskConfig, load_task


def jsonl(*records):
    return "\n".join(map(json.dumps, records))


def test_a_template_is_filled_in_one_pass(load):
    content = "Subject,body text,label\n{body_text},Hello,spam\n,No subject,ham\n"
    task = load("a.csv", content, input="{subject}: {body_text} {{x}} \\boxed{}", target="label")
    assert task.questions == ["{body_text}: Hello {x} \\boxed{}", ": No subject {x} \\boxed{}"]


def test_a_template_whose_cells_are_all_empty_is_a_missing_question(load):
    with pytest.raises(InputError, match="line 2: the question"):
        load("a.csv", "a,b,target\n,,1\n", input="Compare {a} and {b}")


def test_dots_reach_into_nested_values(load):
    record = {"q": {"stem": "Which?"}, "choices": {"text": ["x", True]}, "keys": ["B", "A"]}
    task = load("a.jsonl", jsonl(record), input="q.stem", choices="choices.text", target="keys.0")
    assert (task.questions, task.targets) == (["Which?\nOptions:\n(A) x\n(B) true"], ["(B)"])


def test_the_key_cannot_be_part_of_the_question(load):
    with pytest.raises(InputError, match="would show the model"):
        load("a.csv", "q,answer\nx,1\n", input="{q} {Answer}", target="answer")


@pytest.mark.parametrize("keys", [("A", "c"), ("(A)", "C."), ("0", "2"), ("1", "3"), ("red", "Fish")])
def test_choice_keys_in_any_clear_format(load, keys):
    content = "input,A,B,C,target\nColour?,red,tall,,{}\nSwims?,cat,hen,fish,{}\n".format(*keys)
    task = load("a.csv", content, choices=["A", "B", "C"])
    assert task.questions[0] == "Colour?\nOptions:\n(A) red\n(B) tall"
    assert task.targets == ["(A)", "(C)"]
    assert Grader(task.scorer).grade("<answer>fish</answer>", task.targets[1], task.questions[1]).correct


@pytest.mark.parametrize(("key_format", "key"), [("text", "(C)"), ("index0", "(B)"), ("index1", "(A)")])
def test_ambiguous_choice_keys_need_a_format(load, key_format, key):
    with pytest.raises(InputError, match="text or index0 or index1"):
        load("a.jsonl", jsonl({"input": "q", "options": [3, 2, 1], "target": 1}), choices="options")
    assert load("a.jsonl", choices="options", key_format=key_format).targets == [key]


@pytest.mark.parametrize(
    ("options", "key", "message"),
    [
        (["x", "y"], "C", "does not name exactly one"),
        (["xx", "xx", "yy"], "xx", "does not name exactly one"),
        (["x", None, "z"], "C", "option 2 is empty"),
        (["x"], "A", "2 to 26 options"),
        ("x, y", "A", "not a list"),
    ],
)
def test_bad_choices_are_refused(load, options, key, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        load("a.jsonl", jsonl({"input": "q", "options": options, "target": key}), choices="options")


def test_a_column_of_right_options_is_not_always_the_first_letter(load):
    content = "input,right,w1,w2\n" + "".join(f"q{n},yes,no,maybe\n" for n in range(90))
    task = load("a.csv", content, target="right", choices=["right", "w1", "w2"])
    assert all(f"{key} yes" in text for text, key in zip(task.questions, task.targets, strict=True))
    assert max(Counter(task.targets).values()) < 45


@pytest.mark.parametrize(
    ("question", "keys", "scorer"),
    [
        ("q", ["5", "-1.50"], "number"),
        ("q", ["5e-05", "1.2345E+03", "−7", "1,234.5"], "number"),
        ("q", ["5", "1E5"], "exact"),
        ("q", ["5", "1,5"], "exact"),
        ("q", ["5", "007"], "exact"),
        ("q", [*"123456789", "007"], "exact"),
        ("q", ["5", "five"], "exact"),
        ("Blood group?", ["A", "B"], "exact"),
        ("q\n(A) x\n(B) y", ["A", "(B)"], "choice"),
    ],
)
def test_the_default_scorer_follows_the_keys(load, question, keys, scorer):
    assert load("a.jsonl", jsonl(*({"input": question, "target": key} for key in keys))).scorer.name == scorer


def test_one_odd_key_among_numbers_does_not_choose_the_scorer(load):
    content = "input,target\n" + "q,2.5\n" * 9 + "r,3/4\n"
    with pytest.raises(
        InputError, match=r"a\.csv, line 11: nearly every key is a plain number, but not '3/4'"
    ):
        load("a.csv", content)
    assert load("a.csv", content, scorer="number").targets[-1] == "3/4"


def test_a_key_that_the_scorer_cannot_read_is_refused(load):
    with pytest.raises(InputError, match=r"a\.csv, line 3: the scorer integer cannot read the key 'many'"):
        load("a.csv", "input,target\nq,1\nr,many\n", scorer="integer")


def test_a_bug_in_a_users_key_check_shows_their_line(load, tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n    def grade(self, answer, key): return True\n    def check_key(self, key): {}[key]\n"
    )
    with pytest.raises(InputError, match=r"(?s)a\.csv, line 2: .*mine\.py.*KeyError"):
        load("a.csv", "input,target\nq,1\n", scorer="mine.py:Mine")


def test_a_named_task_takes_other_wording(tmp_path):
    task = load_task(
        TaskConfig(name="game24", label="bare", preamble="", instructions="Go.\n"), tmp_path, None
    )
    assert (task.name, task.preamble, task.instructions) == ("bare", "", "Go.")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("aime2024", "Did you mean 'AIME_2024'"),
        ({"name": "AIME_2024", "size": 5}, "Did you mean `limit`"),
        ({"name": "game24", "input": "q"}, "`input` applies only"),
        ({"name": "game24", "embeddings": "none.csv"}, "no embeddings file"),
        ({"name": "x", "path": "a.csv", "key_format": "text"}, "`key_format` applies only"),
        ({"name": "x", "path": "ftp://127.0.0.1/a.csv"}, "Download it first"),
        ({"name": "x", "path": "hf://datasets/owner/name"}, "must name one file"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        load_task(TaskConfig.model_validate(entry), tmp_path, None)


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"limit": True}, {"size": 10**7}, {"holdout": {"size": 0}}]
)
def test_counts_are_checked(options):
    with pytest.raises(ValidationError):
        TaskConfig(name="game24", **options)

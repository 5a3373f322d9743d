from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.errors import InputError
from dcbench.tasks import TaskConfig, load_task, question_order, shared_questions, split_holdout

PROSE = (
    "Let the garden have width $w$ and length $l$, with $w + l = 12$. "
    "Find the largest whole number of square tiles that fit inside the garden."
)


def task_of(questions):
    return replace(load_task(TaskConfig(name="game24", size=1), Path(), None), questions=questions)


def test_order():
    assert sorted(question_order(30, 10, True)) == question_order(30, 10, False) == list(range(30))
    assert question_order(30, 10, True) != question_order(30, 11, True)


def test_the_aime_sets_share_fourteen_questions(paper):
    old, new, newest = (
        load_task(TaskConfig(name=name), Path(), paper)
        for name in ("AIME_2020_2024", "AIME_2024", "AIME_2025")
    )
    in_new, in_old = (
        shared_questions(old.questions, new.questions),
        shared_questions(new.questions, old.questions),
    )
    assert len(in_new) == len(in_old) == 14
    assert {int(new.targets[row]) for row in in_new} == {int(old.targets[row]) for row in in_old}
    assert not shared_questions(old.questions, newest.questions)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("What is 2+2?", "what is  2 + 2 ?"),
        (r"Find $\tfrac{1}{2}\overline{AB}$ .", r"Find \frac{1}{2} AB."),
        (PROSE, PROSE.replace("whole", "positive whole")),
        (PROSE, PROSE.replace("width $w$ and length $l$", "length $l$ and width $w$")),
        (PROSE, f"{PROSE} [asy] draw((0,0)--(3,4)); [/asy]"),
        (PROSE, f"{PROSE}\n\nHint: try 6."),
    ],
)
def test_a_retyped_question_is_shared(one, other):
    assert (
        shared_questions([one], ["unrelated", other]) == shared_questions([other], ["unrelated", one]) == {1}
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1 1 11 12", "1 11 1 12"),
        ("1 ? 2 ? 3 = 4", "1 ? 2 ? 3 = -4"),
        ("Halve 1.5", "Halve 1 5"),
        (r"Write 0.\overline{3} as a fraction", "Write 0.3 as a fraction"),
        ("Name a prime", "Name a large prime"),
        ("Translate:", "Translate:\n\nGood day"),
        (PROSE, PROSE.replace("12", "13")),
        (PROSE, PROSE.replace("+", "-")),
        (PROSE, PROSE.replace("largest", "smallest")),
        (PROSE, PROSE.replace("fit", "cannot fit")),
        (PROSE, PROSE.replace("width $w$ and length $l$", "width $l$ and length $w$")),
        (f"{PROSE}\n\nIn spring?", f"{PROSE}\n\nIn autumn?"),
    ],
)
def test_different_questions_stay_apart(one, other):
    assert shared_questions([one], [other]) == shared_questions([other], [one]) == set()


@pytest.mark.parametrize("name", ["game24", "equations"])
def test_puzzles_of_one_kind_stay_apart(name):
    puzzles = load_task(TaskConfig(name=name, size=2000), Path(), None).questions
    assert shared_questions(puzzles[:1000], puzzles) == set(range(1000))


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from(["Add {}", "add  {}"]))), st.integers(1, 8))
def test_a_holdout_is_disjoint_complete_and_independent_of_file_order(rows, size):
    numbers = [number for number, _ in rows]
    questions = [form.format(number) for number, form in rows]
    if size >= len(set(numbers)):
        with pytest.raises(InputError, match="leaves none"):
            split_holdout(task_of(questions), size)
        return
    learning, held = split_holdout(task_of(questions), size)
    held_numbers = {numbers[row] for row in held}
    assert len(held) == len(held_numbers) == size
    assert learning == [row for row, number in enumerate(numbers) if number not in held_numbers]
    assert {numbers[::-1][row] for row in split_holdout(task_of(questions[::-1]), size)[1]} == held_numbers

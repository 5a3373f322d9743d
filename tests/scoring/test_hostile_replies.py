"""No reply hangs or crashes a scorer, and the puzzle scorers agree with independent arithmetic."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from operator import add, mul, sub, truediv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcbench.scoring import Grader, ScorerSpec, math_process
from dcbench.sheets import read_proposal

TASKS = {
    "exact": ("Paris", ""),
    "integer": ("73", ""),
    "number": ("7.3", ""),
    "choice": ("(C)", "Which?\n(A) 1\n(B) 2 m\n(C) blue"),
    "game24": ("24", "3 3 8 8"),
    "equation": ("1 + 2 * 3 = 7", "1 ? 2 ? 3 = 7"),
}
PIECES = [
    *"0189()[]{}+-*/=^.,:$%!?_\\ \n`'\"xeAB²½×−٣①\x01\x02",
    *[
        "**",
        "```",
        "\\frac",
        "\\boxed{",
        "\\text{",
        "}{",
        "<answer>",
        "</answer>",
        "FINAL ANSWER",
        "(A)",
        " or ",
    ],
    *[
        " is ",
        "not ",
        "so ",
        " and ",
        "answer: ",
        "10^",
        "e999",
        ",000",
        "<cheatsheet>",
        "</think>",
        "where ",
    ],
]
SOUP = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("scorer", TASKS)
@settings(max_examples=200)
@given(answer=SOUP | st.text())
def test_any_text_gets_a_verdict(scorer, answer):
    grader = Grader(ScorerSpec(scorer))
    for output in (answer, f"<answer>{answer}</answer>", f"FINAL ANSWER: {answer}"):
        verdict = grader.grade(output, *TASKS[scorer])
        assert verdict.answer or (verdict.answer is None and not verdict.correct)
    assert isinstance(grader.canonical(answer, TASKS[scorer][1]), str)


@pytest.mark.parametrize(
    "piece",
    [
        "9",
        "9^",
        "(",
        "{",
        "\\boxed{",
        "\\frac{1}{",
        "<answer>",
        "FINAL ANSWER ",
        "1, =",
        "**1 ",
        "9*",
        "(A) ",
    ],
)
def test_huge_replies_are_wrong(piece):
    for scorer, size in itertools.product(TASKS, (4_500, 200_000)):
        text = piece * (size // len(piece))
        assert not Grader(ScorerSpec(scorer)).grade(f"<answer>{text}</answer>", *TASKS[scorer]).correct
    assert read_proposal(f"<cheatsheet>\n{text}", "").kind == "cut_off"


def test_deep_brackets_are_still_worked_out():
    answer = "(" * 4000 + "8/(3-8/3)" + ")" * 4000
    assert Grader(ScorerSpec("game24")).grade(f"<answer>{answer}</answer>", "24", "3 3 8 8").correct


def test_math_gives_up_on_endless_work_and_carries_on_in_threads(monkeypatch):
    grader = Grader(ScorerSpec("math"))

    def is_right(answer):
        return grader.grade(f"<answer>{answer}</answer>", "2\\sqrt{2}", "").correct

    with ThreadPoolExecutor(4) as threads:
        with monkeypatch.context() as patch:
            patch.setattr(math_process, "CPU_SECONDS", 0.3)
            assert not threads.submit(is_right, "9^{9^{9^{9}}}").result()
        answers = [f"\\sqrt{{{number}}}" for number in range(5, 11)]
        assert list(threads.map(is_right, answers)) == [False, False, False, True, False, False]


OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}


def combine(parts):
    (left, left_value), sign, (right, right_value) = parts
    is_undefined = None in (left_value, right_value) or (sign == "/" and not right_value)
    text = f"\\frac{{{left}}}{{{right}}}" if sign == "/" and len(left) % 2 else f"({left} {sign} {right})"
    return text, None if is_undefined else OPERATIONS[sign](left_value, right_value)


LEAVES = st.integers(1, 13).map(lambda number: (str(number), Fraction(number)))
TREES = st.deferred(lambda: st.tuples(BRANCHES, st.sampled_from("+-*/"), BRANCHES).map(combine))
BRANCHES = st.recursive(
    LEAVES, lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(combine), max_leaves=4
)


@given(TREES)
def test_an_expression_reaches_its_own_value_and_no_other(tree):
    text, value = tree
    numbers = "".join(character if character.isdigit() else " " for character in text)
    for goal in (24, int(value or 0)):
        verdict = Grader(ScorerSpec("game24")).grade(f"<answer>{text}</answer>", str(goal), numbers)
        assert verdict.correct == (value == goal)


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from(["{}", "{:,}", "**{}**", "$x = {:,}$", "It is {}.", "{}.00"]),
)
def test_an_integer_is_read_in_any_dress(number, dress):
    grader, output = Grader(ScorerSpec("integer")), f"<answer>{dress.format(number)}</answer>"
    assert grader.grade(output, str(number), "") == (str(number), True)
    assert not grader.grade(output, str(number + 1), "").correct

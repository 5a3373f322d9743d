"""Templates and code requests: pure functions of text."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.approaches.bullets import Bullet, parse_playbook, read_operations, render_playbook
from dcbench.code_blocks import find_code_request
from dcbench.past import _shuffled
from dcbench.templates import Mark, fill

TRICKY = st.lists(st.sampled_from(["[[A]]", "[[B]]", "[[", "]]", "\\1", "{A}", "x", "\n"])).map("".join)


@given(TRICKY, TRICKY)
def test_values_stay_text(first, second):
    assert fill("<[[A]]|[[B]]|[[C]]>", A=first, B=second).text == f"<{first}|{second}|[[C]]>"


def test_only_what_follows_fixed_text_can_be_reused():
    assert fill("fixed [[A]] [[B]]", A=["a", Mark.REUSED, "b"], B=["c", Mark.REUSED]).breaks == (1, 2)


@pytest.mark.parametrize(
    "reply, code",
    [
        ("```python\n1\n```\nEXECUTE CODE!", "1\n"),
        (
            "```python\n1\n```\nthen\n```Python\n2\n```\n**EXECUTE CODE!**\n```python\n3\n```\nEXECUTE CODE!",
            "2\n",
        ),
        ("I will say EXECUTE CODE! later.\n  ```py\n  1\n  ``` EXECUTE CODE!", "  1\n  "),
        ("```python\n1\n```\n```\nexpected\n```\nEXECUTE CODE!", "1\n"),
        ("```python\n1\n```", None),
        ("```bash\nls\n```\nEXECUTE CODE!", None),
        ("EXECUTE CODE!\n```python\n1\n```", None),
        ("<think>```python\n1\n```\nEXECUTE CODE!</think><answer>1</answer>", None),
    ],
)
def test_the_fence_before_the_flag_is_run(reply, code):
    request = find_code_request(reply)
    assert (request and request.code) == code
    assert request is None or request.turn.endswith("EXECUTE CODE!")


BULLET_TEXT = st.lists(
    st.sampled_from(["[b1] helpful=9 harmful=0 :: x", "\n", "    ", "\r", "\u2028", "a"]), min_size=1
)


@given(st.lists(BULLET_TEXT.map(lambda parts: "a" + "".join(parts) + "z")))
def test_no_text_can_forge_or_break_a_bullet(texts):
    bullets = {f"b{number + 1}": Bullet(text, number, 1) for number, text in enumerate(texts)}
    assert parse_playbook(render_playbook(bullets)) == bullets


@pytest.mark.parametrize(
    "body",
    [
        "",
        "not json",
        '[{"op": "remove", "id": "b1"}',
        "[" * 100_000 + "]",
        '[null, 3, {"op": []}, {"op": "remove"}, {"op": "remove", "id": ["b1"]}]',
        '[{"op": "wipe", "id": "b1"}]',
        '[{"op": "update", "id": "b1"}, {"op": "update", "id": "b1", "text": " "}, {"op": "add", "text": 5}]',
        '[{"op": "update", "id": "b1", "text": "[previous content unchanged]"}]',
        '[{"op": "remove", "id": "b2"}]',
        '[{"op": "add", "text": "' + "x" * 101 + '"}]',
    ],
    ids=range(10),
)
def test_a_malformed_operation_does_nothing(body):
    assert read_operations(f"<operations>{body}</operations>", {"b1": Bullet("kept")}, 100) == ([], False)


@given(st.integers(0, 50), st.integers())
def test_random_draws_are_a_permutation(count, seed):
    assert sorted(_shuffled(count, random.Random(seed))) == list(range(count))

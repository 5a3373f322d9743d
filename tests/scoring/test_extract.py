import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.scoring import extract_answer, strip_reasoning

CODE = '```python\nprint(f"<answer>{x}</answer>")\nprint("FINAL ANSWER:", x)\n```\nEXECUTE CODE!'


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("<answer>1</answer> No: <answer>\n2\n</answer> Done.", "2"),
        ("<ANSWER>2</ANSWER>", "2"),
        ("<answer>2</answer>\nFINAL ANSWER: 3 \\boxed{4}", "2"),
        ("<answer>2</answer> is wrapped in <answer> tags", "2"),
        ("<answer>2</answer> is wrapped in <answer></answer> tags", "2"),
        ("<answer>2</answer>, between `<answer>` and `</answer>`", "2"),
        ("I will use <answer> as asked. <answer>2</answer>", "2"),
        ("<answer>2</answer>\nThe format:\n<answer>\n(final answer)\n</answer>", "2"),
        ("<answer>a < b</answer>", "a < b"),
        ("<answer> </answer>", None),
        ("<answer>2", "2"),
        ("Work.\n<answer>\n2\n</answer", "2"),
        ("<answer>2<answer>", "2"),
        ("I will put it after <answer> when I have it", None),
        ("<final_answer>2</final_answer>", "2"),
        ("<answer>2</answer> Format: <answer>[insert final answer here]</answer>", "2"),
        ("<answer>2</answer> No. <answer>(no answer)</answer>", "(no answer)"),
        ('```python\nprint(f"<answer>{x}</answer>")\n```\nFINAL ANSWER: 2', "2"),
        ('```python\nprint("Final answer:", x)\n```\nSo \\boxed{2}', "2"),
        ("### Final Answer\n- m = 1\n- n = 1\n\nThus m+n = \\boxed{2}", "2"),
        ("FINAL ANSWER:\n<answer>\n2", "2"),
        ("\\boxed{1}\nFINAL ANSWER: 1\nFINAL ANSWER: 2\n\nCheck: \\boxed{3}", "2"),
        ("FINAL ANSWER 2", "2"),
        ("The FINAL ANSWER is 2", "2"),
        ("FINAL ANSWER: Paris\nHope that helps you.", "Paris"),
        ("FINAL ANSWER:\n```\n2\n```\nBye", "2"),
        ("FINAL ANSWER:\n'''\n2\n'''", "2"),
        ("**FINAL ANSWER:** 2", "2"),
        ("**Final Answer**: **2**", "**2**"),
        ("**Final answer: 2**", "2"),
        ("so\nFinal answer\n2", "2"),
        ("### Final Answer:\n\\[\n2\n\\]\n\nBye", "2"),
        ("### Final Answer\nThe number of ways is:\n\n2", "The number of ways is:\n2"),
        ("### Final Answer:\nWe add the two parts.\n\n\\[ \\boxed{2} \\]", "2"),
        ("FINAL ANSWER: 2\n\nA note on the final answer: it is even.", "2"),
        ("\\boxed{1} was a slip. Here is my final answer: 2", "2"),
        ("\\boxed{2}. The final answer is an integer.", "2"),
        ("The final answer is 2.", "2."),
        ("I give the FINAL ANSWER after checking 5.", None),
        ("Now for the final answer\n1 + 1", None),
        ("\\boxed{2}\n### Final Answer:", "2"),
        ("\\boxed{1} \\boxed{\\frac{1}{\\{2\\}}} \\boxed{3", "\\frac{1}{\\{2\\}}"),
        ("\\boxed{\\boxed{2}} in a \\boxed{}", "2"),
        ("$\\boxed 2$", "2"),
        ("Add them. Thus the answer is 2.", None),
        ("Work\n\n**Answer**: 2\n", None),
        ("Thus the correct option is:\n\n**(C) 2 ft**", None),
        ("(C)", "(C)"),
        ("If the answer is 2, then", None),
        ("So the answer is 2? Let me", None),
        ("The answer is 2.\nWait, that misses a case. We", None),
        (f"{CODE}\nOutput:\n```\n2\n```", None),
        (CODE, None),
        (f"{CODE}\nOutput: 2\nSo \\boxed{{2}}", "2"),
        ("<think><answer>1</answer></think>", None),
        ("<think>FINAL ANSWER: 1", None),
        ("\\boxed{1}</think>Unsure.", None),
        ("<answer>2</answer><thinking><answer>1</answer>", "2"),
        ("<think>a</think>Run it.<think><answer>1</answer></think><answer>2</answer>", "2"),
        ("<answer>2</answer> I used no `</think>` and no <think> tags.", "2"),
    ],
)
def test_extraction(output, answer):
    assert extract_answer(output) == answer


@pytest.mark.parametrize(
    ("text", "visible"),
    [
        (" untouched\n", " untouched\n"),
        ("<think>a</think>\n\nb <THINKING>c</THINKING>d", "b d"),
        ("a</think>b", "b"),
        ("a<think>b", "a"),
        ("[THINK]a[/THINK]b", "b"),
    ],
)
def test_strip_reasoning(text, visible):
    assert strip_reasoning(text) == visible


NOISE = st.lists(
    st.sampled_from(["<answer>", "</answer>", "FINAL ANSWER:", "\\boxed{", "}", "7", " ", "\n", "```", "x"])
).map("".join)


@given(NOISE, NOISE, st.integers())
def test_the_last_tagged_answer_outside_reasoning_wins(before, hidden, number):
    assert extract_answer(f"{before}\n<answer>{number}</answer><think>{hidden}</think>") == str(number)


@given(NOISE)
def test_reasoning_alone_is_no_answer(hidden):
    assert extract_answer(f"<think>{hidden}") is None
    assert extract_answer(f"{hidden}</think>") is None

"""What each built-in scorer accepts and rejects."""

from pathlib import Path

import pytest

from dcbench.scoring import Grader, ScorerSpec, Verdict, scorer_spec

OPTIONS = (
    "How long?\nOptions:\n(A) 5\n(B) 25\n(C) Both (A) and (B)\n(D) None of the above\n(E) 7 mW\n(F) 7 MW\n"
)
OPTIONS += "(G) 2.5 ft\n(H) $3 \\times 10^{8} \\mathrm{~m}$\n(I) - 2.5 ft\n(J) A ball falls."


def cases(scorer, key, question, right, wrong):
    return [
        pytest.param(scorer, key, question, answer, answer in right, id=f"{scorer}-{key}-{answer}")
        for answer in (*right, *wrong)
    ]


# fmt: off
CASES = [
    *cases("integer", "73", "", right=[
        "073", "73.", "$73$", "73.0", "+73", "**73**", "*73*", "`73`", "```\n73\n```", "(73)", "[73]",
        '"73"', "７３", r"\boxed{73}", r"\boxed{\boxed{073}}", r"\(\boxed{\textbf{(073)}}\)",
        r"\[ \text{73} \]", r"73^\circ", r"73^{\circ}", "73°", "73 cm²", r"73\text{ square units}", "73%",
        r"\$73", "73rd", r"\frac{146}{2}", "Answer: 73", "The answer is **73**.", "m + n = 73",
        "m+n = 70 + 3 = 73", "73 = 70 + 3", "73 is the answer",
        "The remainder when $N$ is divided by 1000 is 73.", "There are 73 ways.", "73 (that is, 70 + 3)",
        "73 (70 + 3)", "73\n\nThis follows from step 4.", "73, not 72", "73 because 146 / 2 is whole",
        "m = 70, n = 3, so m + n = 73", "m = 70\nn = 3\nm + n = 73", "73\n73", r"\boxed{73} \boxed{73}",
        "73 (mod 1000)", "The 12-gon has \\boxed{73} of them", "Since m = 70 and n = 3, the answer is 73.",
        "73 ✅", "m + n = 73, where m = 70 and n = 3", "Sum: 73",
        r"N \equiv 73 \pmod{1000}", "p + q = 73 (p = 25, q = 48)", r"\frac{25}{48} \Rightarrow 73", "<73>",
        "The maximum is 73, achieved at x = 5", "73 (approximately)",
    ], wrong=[
        "7.3", "173", "730", "-73", "−73", "72 or 73", "73 or 72", "73 (or 74)", "73, 74", "72\n73", "73\n72",
        "73 and 74", "7 3", "7,3", "7³", "73²", "73^2", "73!", r"73\pi", "73π", r"\sqrt{73}", "√73", "73/2",
        "1/73", "73k", "73 million", "not 73", "It is not 73", "73 is wrong", "at least 73", "> 73",
        "x >= 73", "x != 73", "x = 72 or x = 73", "x = 72, x = 73", "x = 72\nx = 73", "72-73", "73+1",
        "2^73", "negative 73", "Q73", r"\boxed{72} or \boxed{73}", "73\nActually, it is 74", "No idea",
        "73/0", "70 + 3 = 74", "73 or more", "between 70 and 73", "±73", "log 73", "1:73", r"73 \sqrt{2}",
        "73 sqrt(2)", "It cannot be 73", "73 is too large", "The maximum is 5 when x = 73",
    ]),
    *cases("integer", "080 or 081 (both were accepted)", "", right=["81", "080"], wrong=["82", "8081"]),
    *cases("integer", "1,080", "", right=["1080", "1,080", r"1{,}080", r"1\,080", r"1,\!080", "$1,080.00",
           "1.08e3"],
           wrong=["1.080", "1, 080", "10,80", "80"]),
    *cases("integer", "-3", "", right=["-3", "−3", "–3", "- 3", "-$3", "$-3", "x = -3", "negative 3"],
           wrong=["3"]),
    *cases("integer", "1500000", "", right=["$1.5 million", r"1.5 \times 10^{6}", "1.5×10⁶"], wrong=["1.5"]),
    *cases("integer", "1" + "0" * 20, "", right=["10^20"], wrong=["1" + "0" * 19 + "1"]),
    *cases("number", "2.50", "", right=["2.5", "5/2", "2 1/2", "2½", r"2\frac{1}{2}", r"\dfrac52",
           "≈ 2.5 m/s", "25e-1"],
           wrong=["25", "2.51", "2,5", "21/2"]),
    *cases("number", "-1/2", "", right=["-.5", r"-\frac{1}{2}", r"\frac{-1}{2}"], wrong=["0.5"]),
    *cases("number", "0.3", "", right=["0.30000000000000004"], wrong=["0.3000001"]),
    *cases("number", "5e-05", "", right=["0.00005", r"5 \times 10^{-5}"], wrong=["5", "0.0005"]),
    *cases("number", "1,234.5", "", right=["1234.5"], wrong=["1", "234.5"]),
    *cases("number", "−7", "", right=["-7"], wrong=["7"]),
    *cases("number", "1e-20", "", right=["10^{-20}"], wrong=["0", "2e-20"]),
    *cases({"name": "number", "tolerance": 0.01}, "3.14", "", right=["3.15", "3.13", "22/7"],
           wrong=["3.151"]),
    *cases({"name": "number", "relative_tolerance": "1e-2"}, "200", "", right=["202"], wrong=["203"]),
    *cases("choice", "(G)", OPTIONS, right=[
        "G", "(g)", "g", "G.", "G)", "[G]", "**(G)**", "(**G**)", r"\boxed{\text{(G)}}", r"$\mathbf{G}$",
        "Option G", "(G) 2.5 feet (approx.)", "Answer: Answer: G", "2.5 ft", "2.5ft", r"$2.5\,\text{ft}$",
        "2.50 ft", "G 2.5 ft", "G. 2.5 feet", "G: 2.5 ft", "(G) - 2.5 ft", "2.5 ft (G)",
        "The correct option is (G).", "I think it is G.", "I choose (G)", "G, not A", "(G), not (A)",
        "Not (A) but (G)", "(G) because (A) and (B) are too large",
        "(G)\n\nOption (A) is too large, and (B) is too.", "(G) is right, (A) is wrong",
        "(A) is wrong; (G) is right", "None match exactly; the closest is (G).", "(G) 2.5 ft (G)",
        "The answer is 2.5 ft.", "G\nIt is the nearest.", "(G) (a) 2.5 ft, (b) 3 ft", "(G) A = 2.5, B = 3",
        "Option G is correct", "(G) 2.5 ft, or about 76 cm", "The length is 2.5 ft", "（G）",
        "(G) 2.5 ft at 20 (C)", "(G) or thereabouts",
        "<G>", "G 2.51 ft", "The best is G because A is too large", "h ≈ 2.5 ft", "about 2.5 ft (rounded)",
        "Closest match: G", "The correct option is (g).", "The correct option is G: 2.5 ft",
        "(G), although it lies between (G) and (A)",
    ], wrong=[
        "(A)", "(G) or (A)", "(A) or (G)", "G or A", "G, A", "G/A", "(G), (A)", "(G) (A)", "(G)(A)",
        "G and A", "GA", "(G) 2.5 ft, (A) 5", "(G) 2.5 ft\n(A) 5", "(G) (or maybe (A))",
        "(G) 2.5 ft or (A) 5", "(g), (a)", "(G) 25", "Not (G)", "(G) is wrong", "A, not G",
        "Either (G) or (A)", "-2.5 ft", "2.5 m", "25 ft", "Gravity", "(Z)", "None of the options match.",
        "(G). Or maybe (A).", "G A", "G\nA", "It is not 2.5 ft", "Option G or A",
        "(G) - (I)", "The closest is (G) 25", "None of the options, including (G), is right",
        "x = 1, h = 2.5 ft",
    ]),
    *cases("choice", "(A)", OPTIONS, right=["5", "5.0", "(A) 5", "a"],
           wrong=["(B) 25", "25", "B, not A", "(A), (F)", "A ball falls", "A good question",
           "Both (A) and (B)", "0.5"]),
    *cases("choice", "C", OPTIONS, right=["(C) Both (A) and (B)", "both (A) and (B)",
           "The closest is (C) Both (A) and (B)"], wrong=["(A) and (B)"]),
    *cases("choice", "None of the above", OPTIONS, right=["D", "none of the above."], wrong=["None"]),
    *cases("choice", "F", OPTIONS, right=["7 MW"], wrong=["7 mW", "7 mw", "7"]),
    *cases("choice", "H", OPTIONS, right=["3 × 10^8 m", r"\(3\times10^{8}\,\text{m}\)"],
           wrong=["3 × 10^9 m"]),
    *cases("choice", "I", OPTIONS, right=["I", "(I) - 2.5 ft", "−2.5 ft"],
           wrong=["I do not know", "I, for one, pass"]),
    *cases("choice", "A", "Which?\nA. red\nB. blue\nC. red", right=["A", "C", "red"], wrong=["B", "D"]),
    *cases("choice", "A", OPTIONS, right=["A is correct", "A is the best fit", "B is a ketone, so (A)",
           "A is the exception", "A is a true statement", "B is one isomer, so the answer is A"],
           wrong=["A is a ketone", "A is a right triangle", "A is ethanol, so (D)", "A is not correct"]),
    *cases("choice", "B", "Which? (A) red (B) blue", right=["blue"], wrong=["red"]),
    *cases("choice", "A", "Which?\n(A) b\n(B) a\n(C) V", right=["b", "A", "(A) b"], wrong=["a", "B", "V"]),
    *cases("choice", "B", "Options are in the picture.", right=["(b)", "B) blue"], wrong=["A", "B or C"]),
    *cases("equation", "27 - 26 * 3 = -51", "27 ? 26 ? 3 = -51", right=[
        "27 - 26 × 3 = -51", "27-26*3=-51", "27 − 26 x 3 = −51", "27 - (26 * 3) = -51", "27 - 26 * 3",
        r"\[ 27 - 26 \times 3 = -51 \]", "**27 - 26 * 3 = -51**", "27 - 26 * 3 = 27 - 78 = -51",
        "-51 = 27 - 26 * 3", "The equation is: `27 - 26 * 3 = -51`.",
        "27 ? 26 ? 3 = -51 becomes 27 - 26 * 3 = -51", r"27 - 26 \* 3 = -51",
        "27 - 26 * 3 = -51 (since 26 * 3 = 78)", "27 - 26 * 3 = -51 ✓",
        "27 ? 26 ? 3 = -51\n27 - 26 * 3 = -51", "27 + 26 + 3 = 56 (no)\n27 - 26 * 3 = -51",
    ], wrong=[
        "27 - 26 * 3 = 51", "27 + 26 * -3 = -51", "27 - 3 * 26 = -51", "(27 - 26) * 3 = -51",
        "27 - 78 = -51", "-51", "27 + 26 + 3 = -51", "27 + 26 + 3 = 56", "27 ? 26 ? 3 = -51",
        "27 - 26 * 3 != -51",
        "27 - 26 * 3 ≠ -51", "No solution", "27 - 26 * 3 = -51 or 27 + 26 * 3 = -51",
    ]),
    *cases("equation", "1 + 23 = 24", "1 ? 23 = 24", right=["1+23=24"],
           wrong=["12 + 12 = 24", "1 + 2 3 = 24", "24 = 24"]),
    *cases("equation", "2 + 2 + 3 = 7", "2 ? 2 ? 3 = 7", right=["2 * 2 + 3 = 7"],
           wrong=["2 ** 2 + 3 = 7", "2^2 + 3 = 7"]),
    *cases("equation", "2 * 3 + 2 = 8", "", right=["2 + 3 * 2 = 8"], wrong=["2 * (3 + 2) = 8"]),
    *cases("equation", "2 * 2 * 4 / 2 = 8", "", right=["(2 + 2 * 4 - 2 = 8)"], wrong=["(2 + 2) * 4 / 2 = 8"]),
    *cases("equation", "-2", "Fill in: 3 ? -5 = -2", right=["3 + -5 = -2", "3 + (-5) = -2"],
           wrong=["3 - -5 = -2"]),
    *[case for key, question in [("24", "3 3 8 8"), ("3 3 8 8", ""), ("24", "Make 24 from 3, 3, 8 and 8."),
                                 ("8/(3-8/3) = 24", "")] for case in cases("game24", key, question, right=[
        "8/(3-8/3) = 24", "8 ÷ [3 − (8 ÷ 3)]", r"\frac{8}{3 - \frac{8}{3}} = 24", "24 = 8/(3-8/3)",
        r"\( 8 \div \left( 3 - \dfrac{8}{3} \right) = 24 \)", "8/(3-8/3) = 8/(1/3) = 24", "**8/(3-8/3)**.",
        "```python\n8/(3-8/3)\n```", "8/(3-8/3) = 23.99999999999999",
        "With 3 3 8 8: 8/(3-8/3) = 24 (each used once)", "3 - 8/3 = 1/3, so 8/(3 - 8/3) = 24",
        "- 8/(3-8/3) = 24", "8/(3-8/3) equals 24", "8/(3-8/3) => 24",
        "8/(3-8/3) = 24!", "8/(3-8/3) (=24)", "8/(3-8/3) (3, 3, 8 and 8 used once)",
        "1) 8/(3-8/3)", "*8/(3-8/3) = 24*", "3, 3, 8, 8 → 8/(3-8/3)", "8/(1/3) = 8/(3-8/3) = 24",
        "8/(3-8/3) = 24 (3-8/3 = 1/3, 8*3 = 24)", "8/(3-8/3) (8 * 3 = 24)", "8 divided by (3 minus 8/3)",
        "8+8+3+3 = 22, but 8/(3-8/3) = 24",
    ], wrong=[
        "24", "3 * 8 = 24", "3*8*3/3", "8*3*8/8 = 24", "8/(3-8/3", "8/(3-3)*8", "8+8+3+3 = 24",
        "8/(3-8/3) = 25", "8//(3-8/3)", "8/(3-8/3) + 0", "No solution", "3 3 8 8", "8+8+3+3 or 8/(3-8/3)",
        "8/(3-8/3)!", "8/(3-8/3) times 2", "8+8+3+3 = 22", "8+8+3+3 = 24, or 8/(3-8/3) = 24",
        "3 - 8/3 = 1/3\n8 / (1/3) = 24",
    ])],
    *cases("game24", "24", "2 3 3 1", right=["2(3)(3+1)", "(3+1) x 3 x 2 = 24", "3(3+1)2"],
           wrong=["2**3*3*1", "2^3*3*1", "2³*3*1", "23+1", "sqrt(3+1)*3*2", r"\sqrt{3+1}*3*2", "√(3+1)*3*2"]),
    *cases("exact", "New York", "", right=["new  york", "**New York**.", '"New York"', "Answer: New York",
                                           r"\boxed{\text{New York}}"], wrong=["New York City", "NewYork",
           "York"]),
    *cases("exact", "007", "", right=["007"], wrong=["7"]),
    *cases("exact", "C++", "", right=["c++"], wrong=["C", "C#"]),
    *cases("exact", "café", "", right=["cafe\u0301"], wrong=["cafe"]),
    *cases({"name": "exact", "case_sensitive": True}, "Co", "", right=["Co"], wrong=["CO"]),
    *cases("math", r"\frac{1}{2}", "", right=["0.5", "1/2", r"\dfrac12", r"The value is $\frac{2}{4}$.",
           "x = 1/2", "½"],
           wrong=["2", r"$\frac12$ or $\frac13$", r"not $\frac12$", "1/2 or 1/3",
           r"\boxed{1/3} or \boxed{1/2}"]),
    *cases("math", r"\left( 3, \frac{\pi}{2} \right)", "", right=[r"(3,\pi/2)", "(3, π/2)", "(3, pi/2)"],
           wrong=[r"(\pi/2, 3)", "3"]),
    *cases("math", r"3\sqrt{13}", "", right=[r"\sqrt{117}", "3√13", "3*sqrt(13)"], wrong=["3", "13", "10.8"]),
    *cases("math", r"\text{Evelyn}", "", right=["Evelyn", "evelyn"], wrong=["Angela", "Evenly"]),
    *cases("math", r"\text{east}", "", right=["East"], wrong=["seat"]),
    *cases("math", r"\text{(C)}", "", right=["C", "(C)"], wrong=["B"]),
    *cases("math", r"90^\circ", "", right=["90", "90°", "90 degrees"], wrong=["9"]),
    *cases("math", r"10,\!080", "", right=["10080", "10,080"], wrong=["10", "80"]),
    *cases("math", r"\$32,\!348", "", right=["32348", "$32,348"], wrong=["32"]),
    *cases("math", "x^2+2x+1", "", right=["(x+1)^2", "(x + 1)**2"], wrong=["x^2+1", "1"]),
    *cases("math", r"(-\infty, 2) \cup (3, \infty)", "", right=["(-∞,2) ∪ (3,∞)"],
           wrong=[r"(-\infty,2] \cup (3,\infty)"]),
    *cases("math", "1,-2", "", right=["-2, 1", "$-2$ and $1$"], wrong=["1", "-2"]),
    *cases("math", "6 - 5i", "", right=["-5i + 6"], wrong=["6 + 5i", "6"]),
    *cases("math", "52_8", "", right=["52_{8}"], wrong=["53_8"]),
    *cases("math", r"\begin{pmatrix} 1/5 \\ -18/5 \end{pmatrix}", "",
           right=[r"\begin{pmatrix} \frac{1}{5} \\ -\frac{18}{5} \end{pmatrix}"],
           wrong=[r"\begin{pmatrix} -18/5 \\ 1/5 \end{pmatrix}"]),
    *cases("math", "0.0000001", "", right=["10^{-7}"], wrong=["0.0000002", "0", r"2 \times 10^{-7}"]),
    *cases("math", "73", "", right=["073", "There are 73 ways.", "70+3"],
           wrong=["72 or 73", "7 3", r"\foo{73}", "73x"]),
]
# fmt: on


@pytest.mark.parametrize(("scorer", "key", "question", "answer", "right"), CASES)
def test_verdict(scorer, key, question, answer, right):
    grader = Grader(scorer_spec(scorer, Path()))
    grader.check_key(key, question)
    verdict = grader.grade(f"Working: 1 + 1 = 2, so (B).\n<answer>\n{answer}\n</answer>", key, question)
    assert verdict.correct is right, verdict
    assert verdict.answer


@pytest.mark.parametrize(
    ("scorer", "key", "question", "answer", "read"),
    [
        ("integer", "1", "", "**073**", "73"),
        ("integer", "1", "", "72 or 73", "72 or 73"),
        ("number", "1", "", "-5/2 m", "-2.5"),
        ("choice", "A", OPTIONS, "2.5 ft", "(G)"),
        ("game24", "24", "3 3 8 8", "8÷(3−8/3)=24", "8 / (3 - 8 / 3) = 24"),
        ("equation", "1 - 3 = -2", "", "1×3=-2", "1 * 3 = -2"),
        ("math", "1", "", r"It is $\frac{1}{2}$.", r"\frac{1}{2}"),
    ],
)
def test_the_answer_is_stored_as_read(scorer, key, question, answer, read):
    assert Grader(ScorerSpec(scorer)).grade(f"<answer>{answer}</answer>", key, question).answer == read


def test_a_reply_without_an_answer_is_wrong():
    assert Grader(ScorerSpec("integer")).grade("I get 73", "73", "") == Verdict(None, False)


@pytest.mark.parametrize(
    ("scorer", "question", "same", "other"),
    [
        ("integer", "", ["73", "073", "$73$", "m+n = 73"], "37"),
        ("number", "", ["0.50", "1/2"], "0.51"),
        ("choice", OPTIONS, ["g", "(G) 2.5 feet", "2.5 ft"], "(A)"),
        ("exact", "", ["New York", "new york."], "York"),
        ("game24", "1 2 3 4", ["1*2*3*4", "1 × 2 × 3 × 4 = 24"], "1+2+3+4"),
        ("math", "", [r"\frac12", "0.5", "2/4"], "0.51"),
        ("math", "", ["(x+1)^2", "x^2+2x+1"], "x^2"),
        ("math", "", [r"\text{Evelyn}", "evelyn"], "Evenly"),
    ],
)
def test_equal_answers_share_a_vote(scorer, question, same, other):
    grader = Grader(ScorerSpec(scorer))
    [shared] = {grader.canonical(answer, question) for answer in same}
    assert grader.canonical(other, question) != shared


@pytest.mark.parametrize(
    ("scorer", "key", "question", "reason"),
    [
        ("exact", " ", "", "empty"),
        ("integer", "2.5", "", "whole number"),
        ("integer", "Paris", "", "not a number"),
        ("number", "1, 2", "", "not a number"),
        ("number", "3x", "", "not a number"),
        ("choice", "K", OPTIONS, "A to J"),
        ("choice", "2", OPTIONS, "A to J"),
        ("choice", "Paris", "Capital?", "lists no options"),
        ("game24", "24", "Make it.", "does not list"),
        ("game24", "yes", "1 2 3 4", "neither"),
        ("equation", "+, *", "1 ? 2 ? 3 = 7", "not an equation"),
        ("equation", "8", "1 ? 2 ? 3 = 7", "right-hand side"),
        ("math", r"\frac{1}{2", "", "braces"),
    ],
)
def test_an_unreadable_key_is_refused(scorer, key, question, reason):
    with pytest.raises(ValueError, match=reason):
        Grader(ScorerSpec(scorer)).check_key(key, question)

import json
import re
from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.providers.simulator import model
from dcbench.providers.simulator.call import Call, Turn
from dcbench.providers.simulator.puzzles import recognise
from dcbench.providers.simulator.reading import Prompt
from dcbench.providers.simulator.settings import SimSettings
from dcbench.providers.simulator.sheet import MAX_ENTRIES
from dcbench.sheets import read_proposal
from dcbench.tasks import generated
from dcbench.templates import SLOT, SLOTS, built_in, fill

ROLES = {"baseline": "generator", "synthesis": "curator"}
TEMPLATES = [name for name in SLOTS if name != "playbook_note"]
QUESTION = "Make 24.\n\nQuestion #3:\n4 5 6 10"


def reply(*texts, name="small", **settings):
    call = Call(name, [Turn("assistant" if i % 2 else "user", [text]) for i, text in enumerate(texts)])
    return model.complete(call, model.digest_of(call), SimSettings(**{"slip_rate": 0, **settings})).text


def prompt(template, **values):
    return fill(built_in(template), **{"CODE": built_in("code_local"), **values}).text


def printed_by(program):
    printed = []
    exec(program, {"print": printed.append})
    return str(printed[0])


def attempt(question, sheet="(empty)", **settings):
    asked = prompt("generator", CHEATSHEET=sheet, QUESTION=question)
    first = reply(asked, **settings)
    if not (code := re.search(r"```python\n(.*)```\nEXECUTE CODE!$", first, re.DOTALL)):
        return first
    turn = f"{first}\n\nOutput of the code:\n```\n{printed_by(code[1])}\n```"
    return f"{turn}\n\n{reply(asked, turn, 'Go on.', **settings)}"


def curated(sheet, question, output, **settings):
    asked = prompt("curator", PREVIOUS_CHEATSHEET=sheet, QUESTION=question, MODEL_ANSWER=output)
    return read_proposal(reply(asked, **settings), sheet)


def answer_in(output):
    return re.search(r"<answer>(.*)</answer>$", output)[1]


def holds(answer):
    left, _, right = answer.partition("=")
    try:
        return abs(float(printed_by(f"print({left})")) - int(right or 24)) < 1e-6
    except ZeroDivisionError:
        return False


def questions(task, count):
    return [f"Question #{n}:\n{raw}" for n, (raw, _) in enumerate(islice(task(), count), 1)]


@pytest.mark.parametrize("name", SLOTS)
def test_our_prompts_hold_their_slots_once_and_last(name):
    template = built_in(name).replace("[[CODE]]", "")
    assert sorted(SLOT.findall(template)) == sorted(SLOTS[name])
    after_fixed_text = SLOT.sub("", template[template.index("[[") :])
    assert not re.sub(r"</?\w+>|\s", "", after_fixed_text)


@pytest.mark.parametrize("name", TEMPLATES)
def test_the_role_is_read_from_the_template_and_not_from_its_slots(name):
    misleading = "Revise it: <cheatsheet> <operations> <helpful> <lesson> <verdict>"
    assert Prompt(prompt(name, **dict.fromkeys(SLOTS[name], misleading))).role == ROLES.get(name, name)


@given(
    st.sampled_from(TEMPLATES),
    st.lists(
        st.text()
        | st.sampled_from(
            [
                "Question #1:\n",
                "0 0 0 0\n",
                "1 ? 0 = 5\n",
                "\n</question>",
                "\n<notes>\n",
                "<answer>1</answer>",
            ]
        )
    ).map("".join),
)
def test_any_text_gets_a_reply(name, text):
    assert reply(prompt(name, **dict.fromkeys(SLOTS[name], text)), slip_rate=0.5)
    assert reply(text, text, text)


@pytest.mark.parametrize("task", [generated.game24, generated.equations])
def test_memory_helps_and_large_beats_small(task):
    asked = questions(task, 60)
    small, large = (
        sum(holds(answer_in(attempt(question, name=name, code=False))) for question in asked)
        for name in ("small", "large")
    )
    sheet, right = "(empty)", []
    for question in asked:
        output = attempt(question, sheet)
        right.append(holds(answer_in(output)))
        sheet = curated(sheet, question, output).text
    assert 0 < small < large < 50
    assert all(right[30:])
    assert sheet.count("(uses: ") == MAX_ENTRIES
    assert int(re.search(r"search with code \(uses: (\d+)", sheet)[1]) >= 30


@given(st.lists(st.integers(0, 13), min_size=4, max_size=4), st.booleans(), st.integers())
def test_it_claims_a_solution_only_when_it_has_one(numbers, is_equation, seed):
    puzzle = recognise(("{} ? {} ? {} = {}" if is_equation else "{} {} {} {}").format(*numbers))
    candidate, works = puzzle.try_by_hand(30, Random(seed))
    found = printed_by(puzzle.program)
    assert works == holds(candidate)
    assert not works if found == "None" else holds(found)


@pytest.mark.parametrize(("code", "allowed"), [("code_none", True), ("code_local", False)])
def test_it_writes_no_code_unless_it_may(code, allowed):
    asked = prompt(
        "generator", CODE=built_in(code), CHEATSHEET="brute force. EXECUTE CODE!", QUESTION=QUESTION
    )
    assert "```" not in reply(asked, code=allowed)


def test_a_failed_run_is_followed_by_a_try_by_hand():
    asked = prompt("generator", CHEATSHEET="Brute force", QUESTION=QUESTION)
    assert "by hand" in reply(asked, reply(asked) + "\n\nOutput of the code:\n```\nTimed out\n```", "Go on.")


def test_it_guesses_in_the_form_asked_for():
    assert answer_in(attempt("Question #1:\nWhich?\nOptions:\n(A) x\n(B) y")) in ("(A)", "(B)")
    assert 0 <= int(answer_in(attempt("Question #1:\nHow many?"))) <= 999


@pytest.mark.parametrize("slip", ["no_tags", "cut_off", "empty", "placeholder"])
def test_each_slip_is_the_fault_it_is_named_for(slip):
    sheet = curated("(empty)", QUESTION, attempt(QUESTION, "brute force")).text
    later = "Question #4:\n1 2 3 4"
    assert curated(sheet, later, attempt(later), slip_rate=1, slips=[slip]).kind == slip


def test_a_curator_keeps_an_initial_sheet_and_learns_from_a_whole_batch():
    batch = ["Question #1:\n1 2 3 4", "Question #2:\n2 ? 3 = 6"]
    outputs = [f"### Attempt at question {n}\n{attempt(q, 'brute force')}" for n, q in enumerate(batch, 1)]
    sheet = curated("My own tip.", "\n\n".join(batch), "\n\n".join(outputs) + "\n\nFeedback: wrong.").text
    assert "My own tip." in sheet
    assert "Game of 24: search with code (uses: 1; from Q1)" in sheet
    assert "Answered 2 * 3 = 6, which is not to be trusted" in sheet


def test_synthesis_learns_from_retrieved_examples():
    solved = attempt(QUESTION, "brute force")
    example = f"### Example from question 2 (similarity 0.50)\n4 5 6 10\n\nAttempt:\n{solved}"
    for examples, learnt in (("(empty)", False), (example, True)):
        asked = prompt(
            "synthesis",
            PREVIOUS_CHEATSHEET="(empty)",
            PREVIOUS_INPUT_OUTPUT_PAIRS=examples,
            NEXT_INPUT=QUESTION,
        )
        proposal = read_proposal(reply(asked), "(empty)")
        assert (proposal.kind, "from Q2" in proposal.text) == ("whole", learnt)


def test_other_templates_work_too():
    generator = "<cheatsheet>{}</cheatsheet>\nEnd code with EXECUTE CODE!\n{}"
    curator = "Old:\n{}\n\n{}\n\nIts answer:\n{}\n\nUpdate the notes, inside <cheatsheet> tags."
    output = attempt(QUESTION, "brute force")
    sheet = read_proposal(reply(curator.format("(empty)", QUESTION, output)), "(empty)").text
    assert reply(generator.format(sheet, QUESTION)).endswith("EXECUTE CODE!")
    assert "(uses: 2; from Q3, Q4)" in reply(curator.format(sheet, "Question #4:\n1 2 3 4", output))


def test_padding_reaches_its_size_and_does_not_pile_up():
    sheet = "(empty)"
    for question in questions(generated.game24, 4):
        output = attempt(question, sheet, reply_chars=4000, code=False)
        sheet = curated(sheet, question, output, reply_chars=4000).text
        assert len(output) == 4000
        assert 3990 < len(sheet) <= 4000


def test_the_playbook_roles_pass_a_strategy_on():
    def review(playbook, output):
        return reply(prompt("reflector", PLAYBOOK=playbook, QUESTION=QUESTION, MODEL_ANSWER=output))

    def operations(playbook, reflection):
        written = reply(prompt("playbook_curator", PLAYBOOK=playbook, REFLECTION=reflection))
        return json.loads(re.fullmatch("<operations>(.*)</operations>", written)[1])

    [added] = operations("(empty)", review("(empty)", attempt(QUESTION, "brute force")))
    playbook = f"[b4] helpful=3 harmful=0 :: {added['text']}\n[b5] helpful=0 harmful=9 :: Guess."
    output = attempt(QUESTION, prompt("playbook_note", PLAYBOOK=playbook))
    assert "<used>b4</used>" in output
    reflection = review(playbook, output)
    assert reflection.endswith("<helpful>b4</helpful><harmful></harmful>")
    assert [(op["op"], op["id"]) for op in operations(playbook, reflection)] == [
        ("update", "b4"),
        ("remove", "b5"),
    ]


def test_the_reasoning_bank_roles_pass_a_strategy_on():
    solved = attempt(QUESTION, "brute force")
    for output, verdict in ((solved, "success"), ("<answer>1</answer>", "failure")):
        assert f"<verdict>{verdict}</verdict>" in reply(
            prompt("judge", QUESTION=QUESTION, MODEL_ANSWER=output)
        )
    lessons = reply(prompt("distiller", QUESTION=QUESTION, MODEL_ANSWER=solved, VERDICT="success"))
    assert "My notes recommend" in attempt("Question #4:\n1 2 3 4", lessons)


def test_no_prompt_shares_a_phrase_with_the_papers(paper):
    def phrases(text):
        words = re.findall(r"[a-z']+", text.lower())
        return {tuple(words[i : i + 7]) for i in range(len(words) - 6)}

    recorded = set()
    for run in (paper / "results" / "AIME_2024").glob("*.jsonl"):
        with run.open() as rows:
            recorded |= phrases(json.loads(next(rows))["steps"][0]["generator_prompt"])
    assert recorded
    for name in [*SLOTS, "code_local", "code_provider", "code_none"]:
        assert not phrases(built_in(name)) & recorded

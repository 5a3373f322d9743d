"""The simulated model. A reply is a pure function of its name, its settings and the conversation."""

import io
from functools import partial
from hashlib import sha256
from random import Random
from typing import cast

from dcbench.providers.simulator import reviewers
from dcbench.providers.simulator.call import CHARS_PER_TOKEN, Call, Completion, Ending, ToolRun
from dcbench.providers.simulator.generator import RUN_FLAG, Generator
from dcbench.providers.simulator.padding import padding
from dcbench.providers.simulator.reading import Prompt
from dcbench.providers.simulator.settings import QUESTION_FAULTS, SimSettings
from dcbench.providers.simulator.sheet import curate

_UNCAPPED_REASONING_TOKENS = 4096
_MAX_TOOL_NUMBERS = 8  # the tool runs inside the server, which a longer search would stall


def digest_of(call: Call) -> str:
    """Names the conversation's text, however it was split into blocks."""
    digest = sha256()
    for turn in call.turns:
        digest.update(f"\0{turn.role}\0".encode())
        for block in turn.blocks:
            digest.update(block.encode())
    return digest.hexdigest()[:32]


def complete(call: Call, digest: str, settings: SimSettings) -> Completion:
    # A name means the same model with or without its provider's prefix.
    name = call.model.removeprefix("sim/")
    if settings.faults and (faulty := _question_fault(call, f"{name} {digest}", settings)):
        return faulty
    completion = _write(call, settings, Random(f"{name} {digest}"))
    if call.max_tokens is not None and completion.output_tokens > call.max_tokens:
        return Completion(completion.text[: call.max_tokens * CHARS_PER_TOKEN], "length")
    return completion


def _question_fault(call: Call, seed: str, settings: SimSettings) -> Completion | None:
    for kind in QUESTION_FAULTS:
        if (rate := settings.faults.get(kind)) and Random(f"{kind} {seed}").random() < rate:
            spent = (call.max_tokens or _UNCAPPED_REASONING_TOKENS) if kind == "reasoning_ate_cap" else 0
            return Completion("", cast(Ending, kind), reasoning_tokens=spent)
    return None


def _write(call: Call, settings: SimSettings, random: Random) -> Completion:
    texts = ["".join(turn.blocks) for turn in call.turns]
    own = [index for index, turn in enumerate(call.turns) if turn.role == "assistant"]
    prompt = Prompt("\n".join(texts[: own[0]] if own else texts))
    since_last_reply = "\n".join(texts[own[-1] :]) if own else None
    role = prompt.role
    if role == "generator":
        completion = _answer(call, prompt, since_last_reply, settings, random)
        completion.text = padding(len(completion.text), settings.reply_chars, random) + completion.text
        return completion

    slip = random.choice(settings.slips) if random.random() < settings.slip_rate else None
    match role:
        case "curator":
            shorter = bool(own) and "shorter" in texts[-1]
            return Completion(curate(prompt, slip, shorter, settings.reply_chars, random))
        case "playbook_curator":
            return Completion(reviewers.edit_playbook(prompt, slip))
        case "reflector":
            return Completion(reviewers.reflect(prompt))
        case "judge":
            return Completion(reviewers.judge(prompt))
        case "distiller":
            return Completion(reviewers.distil(prompt))


def _answer(
    call: Call, prompt: Prompt, since_last_reply: str | None, settings: SimSettings, random: Random
) -> Completion:
    generator = Generator(call.model, prompt, random)
    if since_last_reply is not None:
        return Completion(generator.answer_after_code(since_last_reply))
    puzzle = generator.puzzle
    can_run = settings.code and (call.code_tool or RUN_FLAG in prompt.instructions)
    if puzzle and can_run and (plan := generator.plan_search()):
        if not call.code_tool:
            return Completion(f"{plan}\n\n```python\n{puzzle.program}\n```\n{RUN_FLAG}")
        if len(puzzle.numbers) <= _MAX_TOOL_NUMBERS:
            run = _run_own_program(puzzle.program)
            solution = run.output.strip()
            text = (
                generator.answer_by_hand() if solution == "None" else generator.answer_from_search(solution)
            )
            return Completion(text, tool_run=run)
    return Completion(generator.answer_by_hand())


def _run_own_program(program: str) -> ToolRun:
    """Safe only because the program is a fixed text of ours with parsed integers filled in."""
    printed = io.StringIO()
    exec(program, {"print": partial(print, file=printed)})
    return ToolRun(program, printed.getvalue())

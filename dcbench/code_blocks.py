"""Finding the code that a reply asks to have run."""

import re
from dataclasses import dataclass

from dcbench.scoring import strip_reasoning

EXECUTE_FLAG = "EXECUTE CODE!"
# A closing fence may share its line with the last statement or with the flag.
_FENCE = re.compile(r"```[ \t]*(?P<python>(?:python3?|py)[ \t]*\r?\n)?", re.IGNORECASE)


@dataclass(frozen=True)
class CodeRequest:
    turn: str  # the reply up to the flag; what follows it is output that the model made up
    code: str


def find_code_request(reply: str, flag: str = EXECUTE_FLAG) -> CodeRequest | None:
    """The last Python fence before the first flag that has one, outside any reasoning block."""
    if flag not in reply:
        return None
    text = strip_reasoning(reply)
    code, code_start, flag_at = None, None, -1
    for fence in _FENCE.finditer(text):
        if code is not None and flag_at < fence.start():
            break
        if fence["python"]:
            code_start = fence.end()
        elif code_start is not None:
            if flag_at < fence.end():
                flag_at = text.find(flag, fence.end())
            if flag_at < 0:
                return None
            code, code_start = text[code_start : fence.start()], None
    return None if code is None else CodeRequest(text[: flag_at + len(flag)], code)

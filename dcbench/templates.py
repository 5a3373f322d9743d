"""Prompt templates with `[[SLOTS]]`, filled in one pass so that a slot's name inside a value stays text."""

import re
from collections.abc import Sequence
from enum import Enum
from functools import cache
from importlib.resources import files

from dcbench.providers.contract import Message

SLOTS = {
    "baseline": ("QUESTION",),
    "generator": ("QUESTION", "CHEATSHEET"),
    "curator": ("QUESTION", "MODEL_ANSWER", "PREVIOUS_CHEATSHEET"),
    "synthesis": ("PREVIOUS_INPUT_OUTPUT_PAIRS", "NEXT_INPUT", "PREVIOUS_CHEATSHEET"),
    "playbook_note": ("PLAYBOOK",),
    "reflector": ("PLAYBOOK", "QUESTION", "MODEL_ANSWER"),
    "playbook_curator": ("PLAYBOOK", "REFLECTION"),
    "judge": ("QUESTION", "MODEL_ANSWER"),
    "distiller": ("QUESTION", "MODEL_ANSWER", "VERDICT"),
}
SLOT = re.compile(r"\[\[([A-Z_]+)\]\]")


class Mark(Enum):
    REUSED = "everything up to here also starts a later prompt"


# Pieces stay apart, so that an output quoted in a hundred prompts is stored once.
Text = str | Sequence[str | Mark]


def pieces(text: Text) -> Sequence[str | Mark]:
    return (text,) if isinstance(text, str) else text


def joined(text: Text) -> str:
    return "".join(piece for piece in pieces(text) if isinstance(piece, str))


def fill(template: str, **values: Text) -> Message:
    """The template as one user message. A slot with no value stays as it is."""
    parts: list[str] = []
    breaks: list[int] = []
    copied_to, first_slot = 0, True
    for start, end, name in _slots(template):
        if name not in values:
            continue
        if start > copied_to:
            parts.append(template[copied_to:start])
        for piece in (Mark.REUSED, *pieces(values[name])):
            if isinstance(piece, str):
                if piece:
                    parts.append(piece)
            elif first_slot and parts and len(parts) not in breaks[-1:]:
                breaks.append(len(parts))
        copied_to, first_slot = end, False
    if copied_to < len(template):
        parts.append(template[copied_to:])
    return Message("user", tuple(parts), tuple(breaks))


@cache
def _slots(template: str) -> list[tuple[int, int, str]]:
    return [(match.start(), match.end(), match[1]) for match in SLOT.finditer(template)]


@cache
def built_in(name: str) -> str:
    return files("dcbench.prompts").joinpath(f"{name}.txt").read_text(encoding="utf-8")

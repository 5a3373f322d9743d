"""Reading the sheet that a curator proposes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dcbench.reasoning import is_mention, visible_spans

EMPTY_SHEET = "(empty)"

Kind = Literal["whole", "no_tags", "cut_off", "empty", "placeholder"]


@dataclass(frozen=True)
class Proposal:
    text: str
    kind: Kind


def read_proposal(reply: str, previous: str, truncated: bool = False) -> Proposal:
    """The last sheet in a curator's reply, and what is wrong with it, if anything.

    `truncated` says that the reply hit its token cap: without tags it is then cut off, with no text.
    """
    text, closed = _last_sheet(reply)
    if text is None:
        return Proposal("", "cut_off" if truncated else "no_tags")
    if not closed:
        return Proposal(text, "cut_off")
    if _is_blank(text):
        # With nothing learnt so far, saying so again loses nothing.
        return Proposal(text, "whole" if text == previous.strip() == EMPTY_SHEET else "empty")
    found = set(_placeholders(text))
    if found and _drops_entries(text, found, previous):
        return Proposal(text, "placeholder")
    return Proposal(text, "whole")


def has_placeholder(sheet: str) -> bool:
    """Whether a note such as "[Previous content preserved]" stands where entries should be."""
    return any(_placeholders(sheet))


_TAG = re.compile(r"<(/?)cheatsheet(?:\s[^<>\n]{0,200})?>", re.IGNORECASE)
_JOINS_TWO_TAGS = re.compile(r"[ `.…]*(?:and[ `]+)?")


def _last_sheet(reply: str) -> tuple[str | None, bool]:
    """The sheet's text, and whether it was closed."""
    opening: re.Match[str] | None = None
    sheet: str | None = None
    for tag in (tag for span in visible_spans(reply) for tag in _TAG.finditer(reply, *span)):
        if is_mention(tag):
            continue
        if not tag[1]:
            # Inside a sheet that began on a line of its own, a tag in mid-sentence is part of the text.
            if opening is None or _stands_apart(tag) or not _stands_apart(opening):
                opening = tag
        elif opening:
            inner = reply[opening.end() : tag.start()]
            if sheet is None or not _JOINS_TWO_TAGS.fullmatch(inner):
                sheet = inner.strip()
            opening = None
    if opening and (sheet is None or _stands_apart(opening)):
        return reply[opening.end() :].strip(), False
    return sheet, True


def _stands_apart(tag: re.Match[str]) -> bool:
    text, (start, end) = tag.string, tag.span()
    return start == 0 or text[start - 1] == "\n" or text[end : end + 1] in ("\n", "\r")


def _is_blank(text: str) -> bool:
    return text.lower() == EMPTY_SHEET or not any(character.isalnum() for character in text)


def _drops_entries(text: str, placeholders: set[str], previous: str) -> bool:
    """A placeholder carried over from the previous sheet is harmless, unless that sheet shrank behind it."""
    return not placeholders <= set(_placeholders(previous)) or len(text) < len(previous.strip()) / 2


_EARLIER = r"(?:previous(?:ly)?|prior|earlier|existing|original|old(?:er)?|above|other|remaining|rest|all)"
_CONTENT = (
    r"(?:contents?|entry|entries|items?|sections?|(?:cheat ?)?sheet|memory|memories|strateg(?:y|ies)"
    r"|notes|insights|snippets|tips|heuristics|examples|solutions|material|text|versions?)"
)
_KEPT = (
    r"(?:preserved|unchanged|retained|kept|maintained|omitted|truncated|elided|intact|unmodified|not shown"
    r"|not repeated|carried (?:over|forward)|continues?|continued|(?:remains?|stays?|are|is) the same"
    r"|remains?(?=\W*$)|(?:same )?as (?:before|above|is|previously)|(?:go(?:es)? )?here(?=\W*$))"
)
_KEEP = (
    r"(?:keep(?:ing)?|retain(?:ing)?|preserv(?:e|ing)|insert|include|copy|see|same as|as in|unchanged from)"
)
_LINK = r"(?:(?:is|are|has|have|been|will|be|all|remains?|stays?)\s+)*"
_TAIL = rf"(?:\s+(?:{_KEPT}|and|below|above|for (?:brevity|space|length)|(?:from|in) (?:the )?[\w ]{{0,20}}{_CONTENT}))*"
_SHEET_PART = r"(?:contents?|entries|items|sections?|(?:cheat ?)?sheet|memory|strategies)"

# A note that is set off by brackets or dots need only speak of earlier content being kept.
_ASIDE = re.compile(
    rf"\b{_EARLIER}\b.*\b{_CONTENT}\b.*\b{_KEPT}\b"
    rf"|^(?:the |all )?(?:{_CONTENT}|rest|remainder|everything else)\b(?:[\s\dq#,–-]|and|to|through)*{_LINK}{_KEPT}\b"
    rf"|^{_KEEP}\b.*\b(?:previous|prior|earlier|existing)\b.*\b{_SHEET_PART}\b"
    rf"|^(?:the |all )?(?:previous|prior|earlier|existing|rest of)\b[\w -]{{0,40}}\b{_SHEET_PART}$"
    rf"|^{_CONTENT} from (?:the )?(?:previous|prior|earlier)\b"
)
# On a line of its own, such a note need not even say what is kept.
_LONE_ASIDE = re.compile(
    r"(?:unchanged|no changes?|(?:same )?as before|same as (?:above|previous(?:ly)?)|omitted for brevity"
    rf"|(?:remains?|kept|preserved) (?:unchanged|the same|as is)){_TAIL}"
)
# A plain sentence must say that and nothing else, or it could be advice.
_SENTENCE = re.compile(
    rf"(?:note: )?(?:(?:the |all |all the )?{_EARLIER}(?: of)?(?: the)?(?: [\w-]+){{0,2}} {_SHEET_PART}"
    rf"(?<!other entries)(?<!remaining entries)(?<!other items)(?<!remaining items)"
    rf"(?: (?:about|on|from) .{{1,200}}?)?|(?:the )?rest(?= unchanged))"
    rf":? {_LINK}{_KEPT}{_TAIL}|same as (?:before|(?:in )?(?:the )?previous {_CONTENT})"
)
_SET_OFF = re.compile(r"\[([^\[\]]+)\]|\(([^()]+)\)|<!--(.+?)-->|<([^<>]+)>|\{([^{}]+)\}")
_TRIGGER = re.compile(
    r"previous|prior|earlier|existing|original|unchanged|change|same|before|omitted|preserved|retained|kept"
    r"|truncated|remain|rest|continue|carried|maintained|intact|unmodified|elided|not shown|not repeated"
)
_DECORATION = " \t\r#*_>`-•.…:"
_LONGEST_NOTE = 600


def _placeholders(sheet: str) -> Iterator[str]:
    in_code = False
    for line in sheet.split("\n"):
        if line.lstrip().startswith("```") and line.count("```") == 1:
            in_code = not in_code
        elif len(line) <= _LONGEST_NOTE and _TRIGGER.search(line.lower()) and _is_note(line.lower(), in_code):
            yield line.strip()


def _is_note(line: str, in_code: bool) -> bool:
    bare = line.strip(_DECORATION)
    if whole := _SET_OFF.fullmatch(bare):
        note = whole[whole.lastindex or 0].strip(_DECORATION)
        return bool(_ASIDE.search(note) or _LONE_ASIDE.fullmatch(note))
    if in_code:  # comments and strings may say anything
        return False
    if _SENTENCE.fullmatch(bare):
        return True
    if line.strip(" \t\r#*_-").startswith(("...", "…")):
        return bool(_ASIDE.search(bare) or _LONE_ASIDE.fullmatch(bare))
    # Within a line, round brackets hold ordinary remarks; square ones may hold a note.
    return any(
        _ASIDE.search(part[1].strip(_DECORATION))
        if part[1]
        else _SENTENCE.fullmatch(part[0].strip("()<>!-.… "))
        for part in _SET_OFF.finditer(line)
    )

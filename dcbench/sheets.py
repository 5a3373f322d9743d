"""Reading the sheet that a curator proposes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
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
    found = _placeholders(text)
    if found and _drops_entries(text, found, previous):
        return Proposal(text, "placeholder")
    return Proposal(text, "whole")


def has_placeholder(sheet: str) -> bool:
    """Whether a note such as "[Previous content preserved]" stands where entries should be."""
    return bool(_placeholders(sheet))


_TAG = re.compile(r"<(/?)cheatsheet(?:\s[^<>\n]{0,200})?>", re.IGNORECASE)
_JOINS_TWO_TAGS = re.compile(r"[ `.…]*(?:and[ `]+)?")


def _last_sheet(reply: str) -> tuple[str | None, bool]:
    """The sheet's text, and whether it was closed."""
    opening: re.Match[str] | None = None
    outer: re.Match[str] | None = None
    sheet: str | None = None
    for tag in (tag for span in visible_spans(reply) for tag in _TAG.finditer(reply, *span)):
        if is_mention(tag):
            continue
        if not tag[1]:
            # Inside a sheet that began on a line of its own, a tag in mid-sentence is part of the text.
            if opening is None or not _stands_apart(opening):
                outer, opening = outer if opening else None, tag
            elif _stands_apart(tag):
                outer, opening = outer or opening, tag
        elif opening:
            inner = reply[opening.end() : tag.start()]
            if sheet is None or not _JOINS_TWO_TAGS.fullmatch(inner):
                sheet = inner.strip()
            opening = None
        elif outer:  # a second closing tag: the inner sheet was nested, not a fresh start
            sheet, outer = _TAG.sub("", reply[outer.end() : tag.start()]).strip(), None
    if opening and (sheet is None or _stands_apart(opening)):
        # A sheet that speaks of <thinking> seems to open a reasoning block, which hides its closing tag.
        closing = next(
            (tag for tag in _TAG.finditer(reply, opening.end()) if tag[1] and not is_mention(tag)), None
        )
        return reply[opening.end() : closing.start() if closing else None].strip(), closing is not None
    return sheet, True


def _stands_apart(tag: re.Match[str]) -> bool:
    text, (start, end) = tag.string, tag.span()
    return start == 0 or text[start - 1] == "\n" or text[end : end + 1] in ("\n", "\r")


def _is_blank(text: str) -> bool:
    return text.lower() == EMPTY_SHEET or not any(character.isalnum() for character in text)


def _drops_entries(text: str, placeholders: frozenset[str], previous: str) -> bool:
    """A placeholder carried over from the previous sheet is harmless, unless that sheet shrank behind it."""
    return not placeholders <= _placeholders(previous) or len(text) < len(previous.strip()) / 2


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
_LINK = r"(?:(?:is|are|has|have|been|will|be|all|remains?|stays?)\s+){0,4}"
_TAIL = (
    rf"(?:\s+(?:{_KEPT}|and|below|above|for (?:brevity|space|length)"
    rf"|(?:from|in) [\w ]{{0,24}}{_CONTENT})){{0,4}}"
)
_SHEET_PART = r"(?:contents?|entries|items|sections?|(?:cheat ?)?sheet|memory|strategies)"

# A note that is set off by brackets or dots need only speak of earlier content being kept.
_ASIDE = re.compile(
    rf"^(?>.*?\b{_EARLIER}\b)(?>.*?\b{_CONTENT}\b).*\b{_KEPT}\b"
    rf"|^(?:the |all )?(?:{_CONTENT}|rest|remainder|everything else)\b"
    rf"(?:[\s\dq#,–-]|and|to|through)*{_LINK}{_KEPT}\b"
    rf"|^{_KEEP}\b(?>.*?\b(?:previous|prior|earlier|existing)\b).*\b{_SHEET_PART}\b"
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
_SET_OFF = re.compile(r"\[([^\[\]]+)\](?!\()|\(([^()]+)\)|\{([^{}]+)\}")
_CODE_OR_MATHS = re.compile(
    r"\bfor [\w, ]{1,30} in \w|=|\b(?:entries|items) (?:of|in) (?:the|a) (?!.*(?:sheet|section))"
)
_TRIGGERS = (
    "previous prior earlier existing original change same before omitted preserved retained kept truncated "
    "remain rest continue carried maintained intact unmodified elided shown repeated"
)
_DECORATION = " \t\r#*_>`-•.…:"
_LONGEST_NOTE = 600


@lru_cache(maxsize=32)  # a sheet is read when it is proposed, and again when it is stored
def _placeholders(sheet: str) -> frozenset[str]:
    lowercase = sheet.lower()
    triggers = [word for word in _TRIGGERS.split() if word in lowercase]
    return frozenset(_notes(sheet, triggers) if triggers else ())


def _notes(sheet: str, triggers: list[str]) -> Iterator[str]:
    lines = [line for line in map(str.strip, sheet.split("\n")) if line]
    in_code = False
    for line, following in pairwise([*lines, "#"]):
        lowered = line.lower().replace("<!--", "[").replace("-->", "]")
        if line.startswith("```") and line.count("```") == 1:
            in_code = not in_code
        if len(line) > _LONGEST_NOTE or not any(map(lowered.__contains__, triggers)):
            continue
        # Comments and strings may say anything, but a whole sheet is sometimes fenced too.
        if _is_aside(lowered) or (not in_code and _holds_note(lowered, following)):
            yield line


def _speaks_of_kept_content(note: str) -> bool:
    return bool(_ASIDE.search(note)) and not _CODE_OR_MATHS.search(note)


def _is_aside(line: str) -> bool:
    """Whether the whole line is a note, set off by brackets or dots."""
    note = line.strip(_DECORATION)
    if whole := _SET_OFF.fullmatch(note):
        note = whole[whole.lastindex or 0].strip(_DECORATION)
    elif not line.lstrip(" *_-").startswith(("...", "…")):
        return False
    return _speaks_of_kept_content(note) or bool(_LONE_ASIDE.fullmatch(note))


def _holds_note(line: str, following: str) -> bool:
    bare = line.strip(_DECORATION)
    heads_nothing = line.startswith("#") and following.startswith("#")
    for part in _SET_OFF.finditer(bare):
        note, is_square = part[part.lastindex or 0].strip(_DECORATION), bool(part[1])
        # Within a line, round brackets mostly hold ordinary remarks.
        if _speaks_of_kept_content(note) if is_square else _SENTENCE.fullmatch(note):
            return True
        is_whole_entry = part.end() == len(bare) and (heads_nothing or bare[: part.start()].endswith(": "))
        if is_whole_entry and _LONE_ASIDE.fullmatch(note):
            return True
    return bool(_SENTENCE.fullmatch(bare))

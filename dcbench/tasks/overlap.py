"""Finds the questions that two collections share, although they were typed up separately.

Numbers and symbols must agree, in order, so puzzles made from one template stay apart.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

Tokens = tuple[str, ...]
Texts = dict[Tokens, list[int]]

_DIGITS = re.compile(r"[0-9]+")
_TOKEN = re.compile(r"[^\W\d_]+|\.?\d+|[^\s$\\,.]")
_STYLED = re.compile(r"\\(?:text\w*|mathrm|mathbf|emph|overline(?=\{[A-Z]))\{([^{}]*)\}")
_SIZED = re.compile(r"\\(?:[dt](?=frac)|left\b|right\b)")
# A diagram's code, a hint or a solution may follow the question in one collection only.
_APPENDIX = re.compile(r"\n\n|\[asy\]")
_NEGATIONS = frozenset({"never", "cannot", "except", "without", "neither", "none"})
_WORDS_IN_PROSE = 12
# Keeps the time linear when many texts are permutations of the same words.
_MOST_RIVALS = 20


def shared_questions(seen: list[str], questions: list[str]) -> set[int]:
    """The indexes of the `questions` that are also in `seen`."""
    shared: set[int] = set()
    seen_leads, leads = list(map(_lead, seen)), list(map(_lead, questions))
    for known, asked, prose_only in (
        (seen, questions, False),
        (seen, leads, True),
        (seen_leads, questions, True),
    ):
        if any(known) and any(asked):
            shared.update(_matches(known, asked, prose_only))
    return shared


def tokens_of(question: str) -> Tokens:
    """Words, numbers and symbols, without case, spacing, stops, commas or LaTeX's styling."""
    if "\\" in question:
        question = _SIZED.sub(" ", _STYLED.sub(r" \1 ", question))
    return tuple(_TOKEN.findall(unicodedata.normalize("NFC", question).casefold()))


def _lead(question: str) -> str:
    appendix = _APPENDIX.search(question)
    return question[: appendix.start()] if appendix else ""


def _matches(seen: list[str], questions: list[str], prose_only: bool) -> Iterator[int]:
    seen_groups, question_groups = _by_digits(seen), _by_digits(questions)
    for digits in seen_groups.keys() & question_groups.keys():
        known, asked = _by_tokens(seen, seen_groups[digits]), _by_tokens(questions, question_groups[digits])
        found = {text for text in asked.keys() & known.keys() if not prose_only or _is_prose(text)}
        found.update(text for text, _ in _rewordings(asked, known))
        found.update(text for _, text in _rewordings(known, asked))
        for text in found:
            yield from asked[text]


def _by_digits(texts: list[str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for row, text in enumerate(texts):
        if text:
            groups[" ".join(_DIGITS.findall(text))].append(row)
    return groups


def _by_tokens(texts: list[str], rows: list[int]) -> Texts:
    groups = defaultdict(list)
    for row in rows:
        groups[tokens_of(texts[row])].append(row)
    return groups


def _rewordings(texts: Texts, others: Texts) -> Iterator[tuple[Tokens, Tokens]]:
    """Pairs of a text and another that has the same words, or lacks one of them."""
    by_sum: dict[int, list[Tokens]] = defaultdict(list)
    for other in others:
        by_sum[sum(map(hash, other))].append(other)
    for text in texts:
        total = sum(map(hash, text))
        for wanted in by_sum.keys() & {total, *map(total.__sub__, map(hash, text))}:
            for other in by_sum[wanted][:_MOST_RIVALS]:
                if _is_rewording(text, other) and _is_prose(other):
                    yield text, other


def _is_rewording(text: Tokens, other: Tokens) -> bool:
    """Whether `text` is `other` with one more word, or with `x and y` turned into `y and x`."""
    start = _common_start(text, other)
    end = _common_start(text[start:][::-1], other[start:][::-1])
    ours, theirs = text[start : len(text) - end], other[start : len(other) - end]
    if not all(map(str.isalpha, ours)):
        return False
    if len(ours) == 1 and not theirs:
        return len(ours[0]) > 3 and ours[0] not in _NEGATIONS
    if "and" not in ours:
        return False
    joint = ours.index("and")
    return theirs == (*ours[joint + 1 :], "and", *ours[:joint])


def _common_start(text: Tokens, other: Tokens) -> int:
    differences = (index for index, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _is_prose(text: Tokens) -> bool:
    return sum(len(token) > 1 and token.isalpha() for token in text) >= _WORDS_IN_PROSE

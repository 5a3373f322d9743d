"""`math`: equal as mathematics, by math-verify."""

import re
from fractions import Fraction

from dcbench.scoring.contract import Scorer, Verdict
from dcbench.scoring.extract import sole_box
from dcbench.scoring.markup import braces_balance, plain, unwrap
from dcbench.scoring.math_process import ask
from dcbench.scoring.quantity import read_quantity, spell, stated_number

_LETTERS = re.compile(r"[a-zA-Z]{4,}(?: [a-zA-Z]+)*")
_DELIMITED = re.compile(r"(?<!\\)\$\$?(.+?)(?<!\\)\$|\\\((.+?)\\\)|(?<!\\)\\\[(.+?)\\\]", re.DOTALL)
_WORD = re.compile(r"(?<![\\a-zA-Z{])[a-zA-Z]{2,} ")
_CHANGES_MEANING = re.compile(r"\d|\b(?:not|or|than|least|most)\b|n't")
_TEXT = re.compile(r"\\(?:text\w*|mbox)\{[^{}]*\}")
_ROOT = re.compile(r"(?:√|(?<![\\a-z])sqrt)(?:\(([^()]*)\)|(\d+|[a-z]))")
_NAMES = re.compile(r"(?<![\\a-zA-Z])(?=pi\b)")
_SYMBOLS = str.maketrans(
    {
        "−": "-",
        "–": "-",
        "×": r"\times ",
        "·": r"\cdot ",
        "÷": "/",
        "π": r"\pi ",
        "∞": r"\infty ",
        "°": r"^\circ",
    }
    | {"≤": r"\le ", "≥": r"\ge ", "∪": r"\cup ", "±": r"\pm ", "²": "^2", "³": "^3"}
)


class Math(Scorer):
    slow = True

    def check_key(self, key: str, question: str) -> None:
        # Parsing takes milliseconds a key, and a key that does not parse is still compared as text.
        if not braces_balance(key):
            raise ValueError("its braces do not balance")
        if len(key) > self.longest_answer:
            raise ValueError(f"it is longer than {self.longest_answer:,} characters")

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        given, right = _latex(answer), _latex(key)
        return Verdict(given or answer, _equal(given, right))

    def canonical(self, answer: str, question: str) -> str | None:
        given = _latex(answer)
        if (value := _rational(given)) is not None:
            return str(value)
        reply = None if _is_word(given) else ask("canonical", given)
        return reply if isinstance(reply, str) else _squash(given)


def _equal(given: str, right: str) -> bool:
    if _squash(given) == _squash(right):
        return True
    if _is_word(given) and _is_word(right):  # as products of letters, "east" would equal "seat"
        return False
    value, right_value = _rational(given), _rational(right)
    if value is not None and right_value is not None:
        if value == right_value:
            return True
        # math-verify rounds decimals to six places: fine for 0.333333 and 1/3, not for 0.0000001 and 0.
        is_rounded = "." in given + right and "/" in plain(given) + plain(right)
        if not is_rounded or abs(value - right_value) * 10**5 > abs(right_value):
            return False
    return ask("equal", given, right) is True


def _rational(latex: str) -> Fraction | None:
    quantity = read_quantity(plain(latex))
    return quantity.value if quantity and not quantity.unit else None


def _is_word(latex: str) -> bool:
    return bool(_LETTERS.fullmatch(plain(latex)))


def _squash(latex: str) -> str:
    if _is_word(latex):
        return plain(latex).casefold()
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(latex.split()))


def _latex(answer: str) -> str:
    """The mathematics in an answer, without delimiters or a sentence around it."""
    text = unwrap(answer)
    text = sole_box(text) or text
    formulas = [found[found.lastindex or 0] for found in _DELIMITED.finditer(text)]
    if len(formulas) == 1 and not _CHANGES_MEANING.search(_DELIMITED.sub("", text)):
        text = formulas[0]
    elif formulas:
        text = _DELIMITED.sub(lambda found: found[found.lastindex or 0], text)
    if _WORD.search(_TEXT.sub("", f"{text} ")) and (value := stated_number(plain(text))) is not None:
        return spell(value)
    text = _ROOT.sub(lambda root: rf"\sqrt{{{root[1] or root[2] or ''}}}", text)
    return _NAMES.sub(r"\\", text).translate(_SYMBOLS).replace("**", "^").strip()

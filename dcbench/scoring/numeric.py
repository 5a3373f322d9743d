"""`integer` and `number`."""

import math
import re
from fractions import Fraction

from dcbench.scoring.contract import Scorer, Verdict
from dcbench.scoring.extract import sole_box
from dcbench.scoring.markup import plain
from dcbench.scoring.quantity import read_quantity, spell, stated_number

_DIGITS = re.compile(r"-?\d{1,400}")
_REMARK = re.compile(r" \([^\d()]*\)$")


class Integer(Scorer):
    def check_key(self, key: str, question: str) -> None:
        if not _DIGITS.fullmatch(key) and any(value.denominator != 1 for value in _accepted(key)):
            raise ValueError("it is not a whole number; the scorer `number` reads decimals and fractions")

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        value = _read(answer)
        if value is None:
            return Verdict(answer, False)
        return Verdict(spell(value), any(self._equal(value, right) for right in _accepted(key)))

    def canonical(self, answer: str, question: str) -> str | None:
        value = _read(answer)
        return None if value is None else spell(value)

    def _equal(self, value: Fraction, right: Fraction) -> bool:
        return value == right


class Number(Integer):
    # The default forgives binary floating point (0.30000000000000004) and nothing else.
    def __init__(self, tolerance: float = 0, relative_tolerance: float = 1e-14) -> None:
        self._absolute = _margin("tolerance", tolerance)
        self._relative = _margin("relative_tolerance", relative_tolerance)
        self._is_default = not tolerance and relative_tolerance == 1e-14

    def check_key(self, key: str, question: str) -> None:
        if not _DIGITS.fullmatch(key):
            _accepted(key)

    def _equal(self, value: Fraction, right: Fraction) -> bool:
        if self._is_default and value.denominator == right.denominator == 1:
            return value == right
        return abs(value - right) <= max(self._absolute, self._relative * abs(right))


def _margin(name: str, given: object) -> Fraction:
    try:
        margin = float(str(given))  # YAML reads 1e-3 as text
    except ValueError:
        margin = math.nan
    if not 0 <= margin < math.inf:
        raise ValueError(f"{name} must be a number, 0 or more, not {given!r}")
    return Fraction(str(margin))


def _read(answer: str) -> Fraction | None:
    if _DIGITS.fullmatch(answer):
        return Fraction(int(answer))
    value = stated_number(plain(answer))
    if value is None and (box := sole_box(answer)):
        return stated_number(plain(box))
    return value


def _accepted(key: str) -> list[Fraction]:
    """A key is a number, or several joined by "or", and may end in a remark in brackets."""
    if _DIGITS.fullmatch(key):
        return [Fraction(int(key))]
    values = []
    for alternative in _REMARK.sub("", plain(key)).split(" or "):
        quantity = read_quantity(alternative.strip())
        if quantity is None:
            raise ValueError("it is not a number; the scorer `math` reads expressions, and `exact` any text")
        values.append(quantity.value)
    return values

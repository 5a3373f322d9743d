"""Puzzles that need no download. Each stream is endless and fixed, so a larger size extends a smaller."""

from collections.abc import Callable, Iterator
from math import isqrt
from random import Random

Ratio = tuple[int, int]
Draw = Callable[[int], int]

# Cards 1 to 13 make only 1,362 solvable hands; later hands take larger numbers.
_HANDS_OF_PLAYING_CARDS = 1000


def game24() -> Iterator[tuple[str, str]]:
    draw = _drawer(24)
    seen: set[str] = set()
    while True:
        highest = 13 + isqrt(max(0, len(seen) - _HANDS_OF_PLAYING_CARDS))
        hand = _solvable_hand(draw, highest)
        if hand and hand not in seen:
            seen.add(hand)
            yield hand, "24"


def equations() -> Iterator[tuple[str, str]]:
    draw = _drawer(42)
    seen: set[str] = set()
    while True:
        first = 1 + draw(30)
        steps = [("+-*/"[draw(4)], 1 + draw(30)) for _ in range(2 + draw(3))]
        if (value := _whole(_evaluate(first, steps))) is None:
            continue
        question = f"{first}{''.join(f' ? {number}' for _, number in steps)} = {value}"
        if question not in seen:
            seen.add(question)
            yield question, f"{first}{''.join(f' {sign} {number}' for sign, number in steps)} = {value}"


def _drawer(seed: int) -> Draw:
    # Python promises the same stream across versions for random() only.
    random = Random(seed).random
    return lambda count: int(random() * count)


def _solvable_hand(draw: Draw, highest: int) -> str | None:
    """Draw three cards and work back from 24 to the fourth, which may turn out to be no card."""
    cards = [1 + draw(highest) for _ in range(3)]
    pair, third = _combine((cards[0], 1), (cards[1], 1), draw), (cards[2], 1)
    if draw(2):
        known = _combine(pair, third, draw)
        fourth = _combine((24, 1), known, draw)
    else:
        known = _combine((24, 1), pair, draw)
        fourth = _combine(known, third, draw)
    if not all((*pair, *known, *fourth)):  # a step through zero cannot be undone
        return None
    card = _whole(fourth)
    if card is None or not 1 <= card <= highest:
        return None
    return " ".join(map(str, sorted([*cards, card])))


def _combine(left: Ratio, right: Ratio, draw: Draw) -> Ratio:
    """One of the six ways to join two numbers. Each is undone by another of the six."""
    (a, b), (c, d) = left, right
    ad, bc, bd = a * d, b * c, b * d
    return ((ad + bc, bd), (ad - bc, bd), (bc - ad, bd), (a * c, bd), (ad, bc), (bc, ad))[draw(6)]


def _whole(ratio: Ratio) -> int | None:
    numerator, denominator = ratio
    return None if numerator % denominator else numerator // denominator


def _evaluate(first: int, steps: list[tuple[str, int]]) -> Ratio:
    total, term, denominator = 0, first, 1
    for sign, number in steps:
        if sign == "*":
            term *= number
        elif sign == "/":
            total, denominator = total * number, denominator * number
        else:
            total, term = total + term, number * denominator * (1 if sign == "+" else -1)
    return total + term, denominator

"""The two puzzles the simulated model can really solve: by a few tries, or by code."""

import re
from abc import ABC, abstractmethod
from itertools import permutations, product
from math import nan
from random import Random
from typing import ClassVar

_NUMBER = r"-?\d{1,12}"
_GAME24 = re.compile(rf"{_NUMBER}(?: {_NUMBER}){{3}}")
_EQUATION = re.compile(rf"{_NUMBER}(?: \? {_NUMBER}){{1,20}} = {_NUMBER}")
_OPENINGS = list(product(permutations(range(4)), "+-*/", "+-*/"))


class Puzzle(ABC):
    name: ClassVar[str]
    searched: ClassVar[str]
    function: ClassVar[str]

    def __init__(self, line: str) -> None:
        self.numbers = [int(number) for number in re.findall(_NUMBER, line)]

    @property
    def program(self) -> str:
        return f"{self.function}\n\nprint({self.invocation})"

    @property
    @abstractmethod
    def invocation(self) -> str: ...

    @abstractmethod
    def try_by_hand(self, tries: int, random: Random) -> tuple[str, bool]:
        """The last candidate tried, and whether it works."""


class Game24(Puzzle):
    name = "Game of 24"
    searched = "every way to combine two numbers at a time"
    function = """\
def make_24(items):
    if len(items) == 1:
        return items[0][1] if abs(items[0][0] - 24) < 1e-9 else None
    for i, (a, x) in enumerate(items):
        for j, (b, y) in enumerate(items):
            if i == j:
                continue
            rest = [item for k, item in enumerate(items) if k not in (i, j)]
            steps = [(a + b, "+"), (a - b, "-"), (a * b, "*")] + ([(a / b, "/")] if abs(b) > 1e-9 else [])
            for value, op in steps:
                if found := make_24(rest + [(value, f"({x} {op} {y})")]):
                    return found"""

    @property
    def invocation(self) -> str:
        return f"make_24([(n, str(n)) for n in {self.numbers}])"

    def try_by_hand(self, tries: int, random: Random) -> tuple[str, bool]:
        numbers = self.numbers
        for (a, b, c, d), first, second in random.choices(_OPENINGS, k=tries):
            value = _apply(_apply(numbers[a], first, numbers[b]), second, numbers[c])
            for last in "+-*/":
                if works := abs(_apply(value, last, numbers[d]) - 24) < 1e-9:
                    break
            if works:
                break
        return f"(({numbers[a]} {first} {numbers[b]}) {second} {numbers[c]}) {last} {numbers[d]}", works


class Equation(Puzzle):
    name = "Missing operators"
    searched = "every choice of operators, with exact fractions"
    function = """\
from fractions import Fraction
def fill(rest, goal, total, term, text):
    if not rest:
        return f"{text} = {goal}" if total + term == goal else None
    n = rest[0]
    steps = [("+", total + term, n), ("-", total + term, -n), ("*", total, term * n)]
    for op, new_total, new_term in steps + ([("/", total, Fraction(term, n))] if n else []):
        if found := fill(rest[1:], goal, new_total, new_term, f"{text} {op} {n}"):
            return found"""

    @property
    def invocation(self) -> str:
        first, *rest, goal = self.numbers
        return f'fill({rest}, {goal}, 0, {first}, "{first}")'

    def try_by_hand(self, tries: int, random: Random) -> tuple[str, bool]:
        first, *rest, goal = self.numbers
        for _ in range(tries):
            operators = random.choices("+-*/", k=len(rest))
            total, term = 0.0, float(first)
            for operator, number in zip(operators, rest, strict=True):
                if operator in "+-":
                    total, term = total + term, _apply(0, operator, number)
                else:
                    term = _apply(term, operator, number)
            if works := abs(total + term - goal) < 1e-9:
                break
        filled = "".join(f" {operator} {number}" for operator, number in zip(operators, rest, strict=True))
        return f"{first}{filled} = {goal}", works


def recognise(line: str) -> Puzzle | None:
    if _GAME24.fullmatch(line):
        return Game24(line)
    return Equation(line) if _EQUATION.fullmatch(line) else None


def _apply(left: float, operator: str, right: float) -> float:
    if operator == "+":
        return left + right
    if operator == "-":
        return left - right
    if operator == "*":
        return left * right
    return left / right if right else nan

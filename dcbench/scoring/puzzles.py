"""`game24` and `equation`: any arithmetic that solves the puzzle is right, not just the key's."""

import re
from abc import abstractmethod
from fractions import Fraction
from typing import NamedTuple

from dcbench.scoring.arithmetic import (
    NUMBER,
    Chain,
    Tokens,
    evaluate,
    exact,
    find_chains,
    is_expression,
    numbers_in,
    spell,
)
from dcbench.scoring.contract import Scorer, Verdict
from dcbench.scoring.markup import plain

_NUMBER = re.compile(NUMBER)
_SIGNED = re.compile(rf"-?{NUMBER}")
_NUMBER_LIST = re.compile(rf"(?<![\d#]){NUMBER}(?:(?:,? and |, ?| +){NUMBER})+")
_OPERAND = rf"\(?-?{NUMBER}\)?"
_EQUATION = re.compile(rf"(?<![\d.])({_OPERAND}(?: ?[-+*/?_□] ?{_OPERAND}){{1,50}}) ?= ?(-?{NUMBER})")
_NEXT_OPERAND = re.compile(rf"(?:^|[-+*/?_□])[ (]*(-?{NUMBER})")


class Puzzle(NamedTuple):
    numbers: list[int | Fraction]
    goal: int | Fraction


class Attempt(NamedTuple):
    expression: Tokens
    claims: Chain
    """The plain numbers that it is said to equal."""


class _PuzzleScorer(Scorer):
    @abstractmethod
    def _puzzle(self, key: str, question: str) -> Puzzle: ...

    @abstractmethod
    def _obeys_rules(self, expression: Tokens, puzzle: Puzzle) -> bool: ...

    def check_key(self, key: str, question: str) -> None:
        self._puzzle(key, question)

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        """Working and admitted misses are passed over; of the other attempts, all must be right."""
        puzzle, chains = self._puzzle(key, question), find_chains(answer)
        if not chains:
            return Verdict(answer, False)
        wanted = sorted(max(number, -number) for number in puzzle.numbers)
        attempts = [attempt for chain in chains if (attempt := _attempt_with(wanted, chain))]
        if not attempts:
            return Verdict(_spell(_fullest(chains)), False)
        attempts = [attempt for attempt in attempts if not _admits_missing(attempt, puzzle)] or attempts
        failed = next((attempt for attempt in attempts if not self._solves(attempt, puzzle)), None)
        return Verdict(_spell(failed or attempts[0]), failed is None)

    def canonical(self, answer: str, question: str) -> str | None:
        chains = find_chains(answer)
        return spell(_fullest(chains).expression) if chains else None

    def _solves(self, attempt: Attempt, puzzle: Puzzle) -> bool:
        sides = [attempt.expression, *attempt.claims]
        return all(_equals(side, puzzle) for side in sides) and self._obeys_rules(attempt.expression, puzzle)


def _equals(side: Tokens, puzzle: Puzzle) -> bool:
    value = evaluate(side)
    if value is not None and len(side) == 1 and "." in side[0]:  # copied from Python: 23.99999999999999
        return -1e-9 < value - puzzle.goal < 1e-9
    return value == puzzle.goal


def _admits_missing(attempt: Attempt, puzzle: Puzzle) -> bool:
    """Whether it is truly said to equal something other than the goal."""
    value = evaluate(attempt.expression)
    return value not in (None, puzzle.goal) and set(map(evaluate, attempt.claims)) == {value}


def _attempt(expression: Tokens, chain: Chain) -> Attempt:
    return Attempt(expression, [side for side in chain if len(numbers_in(side)) == 1])


def _attempt_with(numbers: list[int | Fraction], chain: Chain) -> Attempt | None:
    for side in filter(is_expression, chain):
        if sorted(map(exact, numbers_in(side))) == numbers:
            return _attempt(side, chain)
    return None


def _fullest(chains: list[Chain]) -> Attempt:
    sides = ((side, chain) for chain in chains for side in chain if is_expression(side))
    return _attempt(*max(sides, key=lambda pair: len(numbers_in(pair[0]))))


def _spell(attempt: Attempt) -> str:
    return " = ".join(map(spell, [attempt.expression, *attempt.claims[-1:]]))


class Game24(_PuzzleScorer):
    def _puzzle(self, key: str, question: str) -> Puzzle:
        """The key is the goal and the question lists the numbers; or the key lists or uses them."""
        left, equals, right = key.partition("=")
        numbers = _NUMBER.findall(left)
        if len(numbers) > 1 and not re.search("[a-wyz]", plain(key)):
            goal = right.strip() if equals else "24"
        else:
            goal, lists = key.strip(), _NUMBER_LIST.findall(question)
            numbers = max(map(_NUMBER.findall, reversed(lists)), key=len, default=[])
        if not _SIGNED.fullmatch(goal):
            raise ValueError("it is neither the goal, such as 24, nor the puzzle's numbers, such as 3 3 8 8")
        if not numbers:
            raise ValueError("the question does not list the puzzle's numbers, as in 3 3 8 8")
        return Puzzle(list(map(exact, numbers)), exact(goal))

    def _obeys_rules(self, expression: Tokens, puzzle: Puzzle) -> bool:
        return True  # any order and any brackets


class Equation(_PuzzleScorer):
    def _puzzle(self, key: str, question: str) -> Puzzle:
        """The key is a solved equation; or it is the right-hand side, and the question has the blanks."""
        if _SIGNED.fullmatch(key.strip()):
            sides = _EQUATION.findall(question)[-1:]
            if sides and exact(sides[0][1]) != exact(key.strip()):
                raise ValueError("it is not the right-hand side of the question's equation")
        else:
            found = _EQUATION.fullmatch(key) or _EQUATION.fullmatch(plain(key))
            sides = [found.groups()] if found else []
        if not sides:
            raise ValueError("it is not an equation such as 1 + 2 * 3 = 7")
        left, right = sides[0]
        return Puzzle(_operands(left), exact(right))

    def _obeys_rules(self, expression: Tokens, puzzle: Puzzle) -> bool:
        """The numbers keep their order and signs, and any brackets could be left out."""
        flat = tuple(token for token in expression if token not in "()")
        return _operands("".join(flat)) == puzzle.numbers and evaluate(flat) == puzzle.goal


def _operands(expression: str) -> list[int | Fraction]:
    return list(map(exact, _NEXT_OPERAND.findall(expression)))

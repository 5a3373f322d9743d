"""Finding sums in an answer and working them out exactly, with + - * / and brackets only."""

import re
from fractions import Fraction
from itertools import pairwise
from operator import add, mul, sub, truediv

from dcbench.scoring.markup import plain

Tokens = tuple[str, ...]
Chain = list[Tokens]
"""The sides of `a = b = c`."""

NUMBER = r"\d{1,100}(?:\.\d{1,100})?"

_BULLET = re.compile(r"^ ?(?:[-*•>]|#+|\d[.)]) (?=[\d(])", re.MULTILINE)
_SIGNS = {"x": "*", "times": "*", "multiplied by": "*", "divided by": "/", "plus": "+", "minus": "-"}
_SPELT_SIGN = re.compile(rf"(?<=[\d)]) ?({'|'.join(_SIGNS)}) ?(?=[\d(])", re.IGNORECASE | re.ASCII)
# The puzzle's numbers before an arrow, and a bracket after a result or with a sum of its own, stand apart.
_BREAK = re.compile(r"(?:\d{1,9}, ){2,9}\d{1,9} ?=|(= ?-?\d{1,9}) (?=\()|(?<=[\d)]) (?=\(\d[^()=]*=)")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_BRACKETS = str.maketrans({"[": "(", "]": ")", "{": "(", "}": ")", "&": "", "≈": "=", "→": "="})
# Forbidden operations are part of a run, so that they spoil it instead of being skipped as prose.
_RUN = re.compile(r"(?:[\d+*/()=^%√⌊⌋⌈⌉|?_□≠ -]|\.(?=\d)|(?<=[\d)])!|(?<![a-zA-Z])[a-zA-Z]+(?=[\d(])|sqrt)+")
_OPEN_REMARK = re.compile(r"(?<=[\d)]) \((?:=|[\d ]*$)")
_TOKEN = re.compile(rf"{NUMBER}|\S")
_IS_NUMBER = re.compile(NUMBER).fullmatch
_BLANKS = frozenset("?_□")
_OPERATIONS = {"+": add, "-": sub, "*": mul, "/": truediv}
_PRECEDENCE = {"(": 0, "+": 1, "-": 1, "*": 2, "/": 2, "negate": 3}


def find_chains(answer: str) -> list[Chain]:
    """Each stretch of arithmetic in the answer, split at its equals signs."""
    text = _THOUSANDS.sub("", _BULLET.sub("", plain(answer).translate(_BRACKETS))).replace(" != ", " ≠ ")
    text = _BREAK.sub(r"\1;", _SPELT_SIGN.sub(lambda sign: _SIGNS[sign[1].lower()], text))
    chains = []
    for run in _RUN.findall(text):
        chain = [tokens for side in _trimmed(run).split("=") if (tokens := tuple(_TOKEN.findall(side)))]
        if any(map(is_expression, chain)):
            chains.append([_with_implied_products(side) for side in chain])
    return chains


def _trimmed(run: str) -> str:
    """Without italics, or the brackets of a remark that it borders on or stands in."""
    run = run.lstrip(" )?").rstrip(" (-?")
    if run[:1] + run[-1:] in ("**", "__"):
        run = run.strip("*_")
    if remark := _OPEN_REMARK.search(run):
        run = run[: remark.start()]
    left, equals, right = run.rpartition("=")
    if equals and right.endswith("!"):
        return run.rstrip("!")
    if equals and right.endswith(")") and "(" not in right:
        return run[left.startswith("(") and left.count("(") > left.count(")") : -1]
    return run


def is_expression(side: Tokens) -> bool:
    """Whether numbers are combined here, and not just listed or shown with blanks as in the question."""
    return len(numbers := numbers_in(side)) > 1 and len(side) > len(numbers) and _BLANKS.isdisjoint(side)


def _with_implied_products(tokens: Tokens) -> Tokens:
    written = [tokens[0]]
    for left, right in pairwise(tokens):
        if (right == "(" and (left == ")" or left[0].isdecimal())) or (left == ")" and right[0].isdecimal()):
            written.append("*")
        written.append(right)
    return tuple(written)


def numbers_in(tokens: Tokens) -> list[str]:
    return [token for token in tokens if token[0].isdecimal()]


def exact(number: str) -> int | Fraction:
    return Fraction(number) if "." in number else int(number)


def evaluate(tokens: Tokens) -> int | Fraction | None:
    """The value, or None for bad syntax, another operation or division by zero. It never recurses."""
    values: list[int | Fraction] = []
    waiting: list[str] = []

    def reduce(precedence: int) -> None:
        while waiting and _PRECEDENCE[waiting[-1]] >= precedence:
            operator, right = waiting.pop(), values.pop()
            if operator == "negate":
                values.append(-right)
            else:
                values[-1] = _OPERATIONS[operator](values[-1], Fraction(right) if operator == "/" else right)

    wants_operand = True
    try:
        for token in ("(", *tokens, ")"):
            if wants_operand and token in ("(", "-"):
                waiting.append("negate" if token == "-" else token)
            elif wants_operand and _IS_NUMBER(token):
                values.append(exact(token))
                wants_operand = False
            elif not wants_operand and token in _OPERATIONS and waiting:
                reduce(_PRECEDENCE[token])
                waiting.append(token)
                wants_operand = True
            elif not wants_operand and token == ")" and waiting:
                reduce(1)
                waiting.pop()
            else:
                return None
    except ZeroDivisionError:
        return None
    return None if waiting else values[0]


def spell(tokens: Tokens) -> str:
    """The expression with even spacing: `8 / (3 - 8 / 3)`."""
    text = [tokens[0]]
    for index, (left, right) in enumerate(pairwise(tokens)):
        after_sign = left == "-" and (index == 0 or tokens[index - 1] in "(+-*/")
        is_tight = left == "(" or right == ")" or after_sign or left == right == "*"
        text.append(right if is_tight or (left.isalpha() and not right[0].isdecimal()) else f" {right}")
    return "".join(text)

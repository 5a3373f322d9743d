"""Filler that brings a reply to a benchmark's size."""

from functools import cache
from random import Random

LABEL = "Padding:"
_STOCK_CHARS = 1 << 18


def padding(length: int, wanted: int, random: Random) -> str:
    """One line that takes a text of `length` characters to at least `wanted`."""
    if length >= wanted:
        return ""
    size = max(wanted - length - len(LABEL) - 1, 1)
    start = random.randrange(_STOCK_CHARS)
    filler = _stock()[start : start + size]
    while len(filler) < size:
        filler += _stock()[: size - len(filler)]
    return f"{LABEL}{filler}\n"


@cache
def _stock() -> str:
    """Made-up words: repeating one character would flatter anything that compresses replies."""
    random = Random(0)
    words = ["".join(random.choices("aeioudgklmnstvz", k=random.randint(3, 8))) for _ in range(1000)]
    return " ".join(random.choices(words, k=_STOCK_CHARS // 6))

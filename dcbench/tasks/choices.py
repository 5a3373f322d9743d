"""Multiple-choice rows, laid out as in the paper's tasks: lettered options and a key like `(B)`."""

import hashlib
import re
from string import ascii_uppercase
from typing import get_args

from dcbench.errors import InputError
from dcbench.tasks.table import Table
from dcbench.tasks.task import KeyFormat

_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_INDEX = re.compile(r"(\d{1,2})(?:\.0)?")


def read_options(table: Table, choices: str | list[str]) -> list[list[str]]:
    """Each row's options, from one column of lists or from one column for each."""
    cells = (
        table.columns[choices] if isinstance(choices, str) else zip(*map(table.texts, choices), strict=True)
    )
    rows = []
    for row, cell in enumerate(cells):
        if not isinstance(cell, list | tuple) or not all(isinstance(item, str | None) for item in cell):
            raise InputError(
                f"{table.place(row)}: '{choices}' is not a list of texts. Give `choices` a column for each "
                f"option, as [A, B, C], or the field that holds the list, as '{choices}.text'."
            )
        options = [(option or "").strip() for option in cell]
        while options and not options[-1]:
            options.pop()
        if "" in options:
            raise InputError(f"{table.place(row)}: option {options.index('') + 1} is empty")
        if not 2 <= len(options) <= len(ascii_uppercase):
            raise InputError(f"{table.place(row)}: a question needs 2 to 26 options, not {len(options)}")
        rows.append(options)
    return rows


def shuffled(question: str, options: list[str]) -> list[str]:
    """The options in an order that depends on the texts alone."""
    return sorted(options, key=lambda option: hashlib.sha256(ascii((question, option)).encode()).digest())


def with_options(question: str, options: list[str]) -> str:
    lines = [f"({letter}) {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]
    return "\n".join([question, "Options:", *lines])


def lettered_keys(
    table: Table, keys: list[str], options: list[list[str]], key_format: KeyFormat | None
) -> list[str]:
    """Read every key in one format: the given one, or the only one that fits the whole file."""
    readings = {
        form: [_option_index(key.strip(), row, form) for key, row in zip(keys, options, strict=True)]
        for form in ([key_format] if key_format else get_args(KeyFormat))
    }
    best = min(readings, key=lambda form: readings[form].count(-1))
    if -1 in readings[best]:
        row = readings[best].index(-1)
        raise InputError(
            f"{table.place(row)}: the key '{keys[row][:80]}' does not name exactly one of the "
            f"{len(options[row])} options (keys read as key_format: {best})"
        )
    rivals = [form for form, reading in readings.items() if -1 not in reading and reading != readings[best]]
    if rivals:
        raise InputError(
            f"{table.source}: the keys can be read as {' or '.join([best, *rivals])}, which differ. "
            "Set `key_format`: letter, text (the option itself), index0 (0 is the first) or index1."
        )
    return [f"({ascii_uppercase[index]})" for index in readings[best]]


def _option_index(key: str, options: list[str], form: str) -> int:
    """The option that `key` names, or -1."""
    if form == "text":
        if key not in options:
            key, options = key.casefold(), [option.casefold() for option in options]
        return options.index(key) if options.count(key) == 1 else -1
    if not (match := (_LETTER if form == "letter" else _INDEX).fullmatch(key)):
        return -1
    index = (
        ascii_uppercase.index(match[1].upper()) if form == "letter" else int(match[1]) - (form == "index1")
    )
    return index if 0 <= index < len(options) else -1

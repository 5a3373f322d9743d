"""Embeddings from a file in the reference's layout: columns `input` and `embedding`."""

import unicodedata
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dcbench.errors import InputError
from dcbench.retrieval.vectors import Vectors, unit_rows
from dcbench.tasks.files import read_table

# Providers return slightly different vectors for one text on different calls.
_SAME_VECTOR = 0.99


def read_embeddings(path: Path, questions: list[str]) -> Vectors:
    """A unit vector for each question, found by its text. Rows for other questions are ignored."""
    table = read_table(path, ["input", "embedding"])
    keys = [_key(question) for question in questions]
    wanted = set(keys)
    found: dict[str, Vectors] = {}
    width = 0
    for row, (text, cell) in enumerate(zip(table.texts("input"), table.columns["embedding"], strict=True)):
        if (key := _key(text)) not in wanted:
            continue
        vector = _parse(cell, table.place(row))
        width = width or len(vector)
        if len(vector) != width:
            raise InputError(
                f"{table.place(row)}: this vector has {len(vector)} numbers, the first has {width}"
            )
        if found.setdefault(key, vector) @ vector < _SAME_VECTOR:
            raise InputError(f"{table.place(row)}: a second, different vector for {_excerpt(text)}")
    if missing := [question for question, key in zip(questions, keys, strict=True) if key not in found]:
        raise InputError(
            f"{path} has no vector for {len(missing):,} of the {len(questions):,} questions, such as "
            f"{_excerpt(missing[0])}. Its `input` column must hold each question's whole text."
        )
    return np.array([found[key] for key in keys], dtype=np.float32).reshape(len(keys), width)


def _parse(cell: Any, place: str) -> Vectors:
    try:
        if isinstance(cell, str):
            return unit_rows(msgspec.json.decode(cell, type=list[float]))
        return unit_rows([float(number) for number in cell])
    except (ValueError, TypeError, msgspec.DecodeError) as error:
        raise InputError(f"{place}: `embedding` must be a list like [0.1, -0.2] ({error})") from error


def _key(text: str) -> str:
    """The text without what saving or pasting it can change."""
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").strip()


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}...")

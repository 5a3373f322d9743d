"""Rows as text, in five formats. Whatever a cell holds stays text in each of them."""

import csv
import io
import json
import math
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

Row = dict[str, Any]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    latex = "latex"

    @property
    def is_data(self) -> bool:
        """Whether a program will read it, and so needs every column, unrounded."""
        return self in (Format.csv, Format.json)


@dataclass(frozen=True)
class Column:
    title: str
    text: Callable[[Row], str]
    numeric: bool = False  # aligned right, and never broken across lines


# Control codes, and the marks that reorder or hide the text around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_MARKDOWN = re.compile(r"[\\`*|~$\[\]<>&@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's end, LaTeX would take these as its options
)
# What pdfLaTeX cannot set without a package. One such character stops the whole document.
_BEYOND_PDFLATEX = re.compile("(?:[^\x00-\xff–—‘’“”…]|[«»ÐÞðþ])+")
_GAP = "  "
_NARROWEST_TEXT = 16
_UNBROKEN = re.compile(r"\W{0,3}\d[\d.,eE+-]{0,60}\W{0,3}")  # a number, with its signs and brackets


def plain(text: str) -> str:
    """Text that a terminal can only display: control codes, but for newline and tab, are spelt out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(message: str) -> None:
    """A remark for the person at the terminal, kept out of the results on stdout."""
    print(plain(message), file=sys.stderr)


def terminal_width() -> int:
    return shutil.get_terminal_size((120, 0)).columns


def render_rows(names: Sequence[str], rows: Sequence[Row], format: Format) -> str:
    """Every column, unrounded."""
    if format is Format.json:
        return json.dumps([{name: _json_value(row[name]) for name in names} for row in rows], indent=2)
    if format is Format.csv:
        out = io.StringIO()
        lines = [names, *([row[name] for name in names] for row in rows)]
        csv.writer(out, lineterminator="\n").writerows([_csv_cell(value) for value in line] for line in lines)
        return out.getvalue().removesuffix("\n")
    return render([_raw_column(name, rows) for name in names], rows, format)


def render(
    columns: Sequence[Column],
    rows: Sequence[Row],
    format: Format,
    sections: Sequence[Column] = (),
    notes: Sequence[str] = (),
) -> str:
    """For people. In a terminal the `sections` columns become headings, to save width."""
    if format is Format.table:
        return _terminal(columns, rows, sections, notes)
    columns = [*sections, *columns]
    lines = [[column.title for column in columns], *([c.text(row) for c in columns] for row in rows)]
    return (_markdown if format is Format.markdown else _latex)(columns, lines, notes)


def _raw_column(name: str, rows: Sequence[Row]) -> Column:
    numeric = all(type(row[name]) in (int, float, Decimal, type(None)) for row in rows)
    return Column(name, lambda row: "NULL" if row[name] is None else _text(row[name]), numeric)


def _json_value(value: object) -> object:
    if isinstance(value, dict):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _text(value: object) -> str:
    is_nested = isinstance(value, bool | list | tuple | dict)
    return json.dumps(_json_value(value), ensure_ascii=False) if is_nested else str(value)


def _csv_cell(value: object) -> str:
    text = "" if value is None else plain(_text(value))
    is_formula = isinstance(value, str) and _FORMULA.match(text) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _markdown(columns: Sequence[Column], lines: list[list[str]], notes: Sequence[str]) -> str:
    def escape(text: str) -> str:
        entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
        return _MARKDOWN.sub(lambda m: entities.get(m[0], f"\\{m[0]}"), plain(text)).replace("\n", "<br>")

    header, *body = ([escape(cell) for cell in line] for line in lines)
    rule = ["---:" if column.numeric else "---" for column in columns]
    table = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
    return "\n\n".join([table, *map(escape, notes)])


def _latex(columns: Sequence[Column], lines: list[list[str]], notes: Sequence[str]) -> str:
    def escape(text: str) -> str:
        escaped = re.sub("-(?=-)", "-{}", " ".join(plain(text).split()).translate(_LATEX))
        return _BEYOND_PDFLATEX.sub(by_engine, escaped)

    def by_engine(found: re.Match[str]) -> str:
        """XeLaTeX and LuaLaTeX get the characters, and pdfLaTeX their numbers."""
        numbers = "".join(f"(U+{ord(character):04X})" for character in found[0])
        return rf"\ifdefined\Umathchar{{}}{found[0]}\else{{}}{numbers}\fi{{}}"

    header, *body = (" & ".join(map(escape, line)) + r" \\" for line in lines)
    begin = rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in columns)}}}"
    table = [begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*table, *(f"% {escape(note)}" for note in notes)])


def _terminal(
    columns: Sequence[Column], rows: Sequence[Row], sections: Sequence[Column], notes: Sequence[str]
) -> str:
    from rich.cells import cell_len

    room = terminal_width()
    lines = [[column.title for column in columns], *([c.text(row) for c in columns] for row in rows)]
    cells = [[plain(cell).expandtabs(4).split("\n") for cell in line] for line in lines]
    widths = [max(cell_len(part) for line in cells for part in line[i]) for i in range(len(columns))]
    least = [w if c.numeric else min(w, _NARROWEST_TEXT) for c, w in zip(columns, widths, strict=True)]
    room_for_cells = room - len(_GAP) * (len(columns) - 1)
    if sum(least) > room_for_cells and not sections:
        return _records(cells, room)
    names = next((index + 1 for index, column in enumerate(columns[:2]) if not column.numeric), 0)
    if sum(least) > room_for_cells and len(columns) > names + 1:
        middle = (names + len(columns) + 1) // 2
        left = _terminal(columns[:middle], rows, sections, ())
        return f"{left}\n\n{_terminal([*columns[:names], *columns[middle:]], rows, sections, notes)}"
    widths = _shrink(widths, least, room_for_cells)

    def lay_out(line: list[list[str]]) -> list[str]:
        wrapped = [_wrap(cell, width) for cell, width in zip(line, widths, strict=True)]
        laid = []
        for level in range(max(map(len, wrapped))):
            parts = (cell[level] if level < len(cell) else "" for cell in wrapped)
            padded = (
                " " * (width - cell_len(part)) + part
                if column.numeric
                else part + " " * (width - cell_len(part))
                for part, width, column in zip(parts, widths, columns, strict=True)
            )
            laid.append(_GAP.join(padded).rstrip())
        return laid

    out = [*lay_out(cells[0]), _GAP.join("-" * width for width in widths)]
    heading = ""
    for index, (row, line) in enumerate(zip(rows, cells[1:], strict=True)):
        if heading != (heading := " / ".join(plain(section.text(row)) for section in sections)):
            out += [*([""] if index else []), *_wrap([heading], room)]
        out += lay_out(line)
    return "\n".join([*out, *([""] if notes else []), *_wrap([plain(note) for note in notes], room)])


def _shrink(widths: list[int], least: list[int], room: int) -> list[int]:
    """Narrow the widest text columns first."""
    for cap in range(min(max(widths), room), 0, -1):
        capped = [max(low, min(width, cap)) for width, low in zip(widths, least, strict=True)]
        if sum(capped) <= room:
            return capped
    return least


def _records(cells: list[list[list[str]]], room: int) -> str:
    """Too many columns for the screen: a line for each value instead."""
    titles = [" ".join(title) for title in cells[0]]
    indent = max(map(len, titles))
    records = [
        "\n".join(
            f"{'' if level else title:<{indent}}{_GAP}{part}".rstrip()
            for title, cell in zip(titles, line, strict=True)
            for level, part in enumerate(_wrap(cell, max(room - indent - len(_GAP), 40)))
        )
        for line in cells[1:]
    ]
    return "\n\n".join(records or titles)


def _wrap(lines: list[str], width: int) -> list[str]:
    """Break at spaces. A word that is too long is chopped, unless it is a number."""
    from rich.cells import cell_len, chop_cells

    wrapped = []
    for line in lines:
        current, used = "", 0
        for word in [line] if cell_len(line) <= width else re.findall(r"\s*\S+", line) or [""]:
            if used and used + cell_len(word) > width:
                wrapped.append(current)
                current, used, word = "", 0, word.lstrip()
            if cell_len(word) > width and not _UNBROKEN.fullmatch(word):
                *whole, word = chop_cells(word, width)
                wrapped += whole
            current, used = current + word, used + cell_len(word)
        wrapped.append(current)
    return wrapped

"""`input` and `target`: the name of a column, or text with `{column}` fields."""

import re

from dcbench.tasks.table import Table

_PART = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")


def columns_of(template: str) -> list[str]:
    return [name for name in _PART.findall(template) if name] or [template]


def fill(template: str, table: Table) -> list[str]:
    """The template's text for each row, or '' where all of its cells are empty."""
    if template in table.columns:
        return table.texts(template)
    cells = {name: table.texts(name) for name in columns_of(template)}

    def text(row: int) -> str:
        if not any(column[row].strip() for column in cells.values()):
            return ""
        return _PART.sub(lambda part: cells[part[1]][row] if part[1] else part[0][0], template)

    return [text(row) for row in range(len(table))]

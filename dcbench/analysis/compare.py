"""Paired differences, on the questions that both sides answered."""

from itertools import combinations
from statistics import fmean

from dcbench.analysis import statistics
from dcbench.analysis.cells import Cell, read_cells
from dcbench.analysis.conditions import mixed_marks
from dcbench.analysis.selection import Selection, select
from dcbench.analysis.snapshot import Database
from dcbench.errors import InputError
from dcbench.storage.rows import Row


def compare(
    database: Database,
    a: str | None = None,
    b: str | None = None,
    only: Selection | None = None,
    between: str = "approach",
) -> list[Row]:
    """`a` minus `b`: two approaches, or two models. A side that is not named takes every value."""
    if a is not None and a == b:
        raise InputError(f"both sides are '{a}'. Name two different ones.")
    fixed = "model" if between == "approach" else "approach"
    named = select([cell.names | {"cell": cell} for cell in read_cells(database)], only)
    select(named, {between: [side for side in (a, b) if side is not None]})
    groups: dict[tuple[str, str], dict[str, Cell]] = {}
    for row in named:
        groups.setdefault((row["task"], row[fixed]), {})[row[between]] = row["cell"]
    rows = [
        {"task": task, fixed: name, "a": first, "b": second} | paired(cells[first], cells[second])
        for (task, name), cells in groups.items()
        for first, second in _pairs(list(cells), a, b)
    ]
    if not rows:
        raise InputError(f"nothing to compare: no task and {fixed} here has both sides.")
    return with_holm(rows)


def paired(a: Cell, b: Cell) -> Row:
    orders = a.against(b)
    n = sum(order.n for order in orders)
    estimate = statistics.difference(orders)
    marks = list(dict.fromkeys(a.marks + b.marks)) + mixed_marks(a.conditions | b.conditions)
    if a.finished and b.finished and not n == a.n == b.n:
        marks.append("unequal")
    return {
        "n": n,
        "seeds": len(orders),
        "accuracy_a": fmean((order.both + order.wins) / order.n for order in orders) if orders else None,
        "accuracy_b": fmean((order.both + order.losses) / order.n for order in orders) if orders else None,
        "wins": sum(order.wins for order in orders),
        "losses": sum(order.losses for order in orders),
        "difference": estimate.value,
        "difference_low": estimate.low,
        "difference_high": estimate.high,
        "p_value": estimate.p_value,
        "p_holm": None,
        "test": estimate.method,
        "marks": ", ".join(marks),
    }


def with_holm(rows: list[Row]) -> list[Row]:
    adjusted = statistics.holm([row["p_value"] for row in rows])
    return [row | {"p_holm": p} for row, p in zip(rows, adjusted, strict=True)]


def _pairs(names: list[str], a: str | None, b: str | None) -> list[tuple[str, str]]:
    if a is None and b is None:
        return [(later, earlier) for earlier, later in combinations(names, 2)]
    return [(x, y) for x in names for y in names if x != y and a in (None, x) and b in (None, y)]

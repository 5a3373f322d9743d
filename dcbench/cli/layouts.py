"""How the leaderboard, comparisons and status look to a person. CSV and JSON get the rows as they are."""

import shutil
from collections.abc import Callable, Sequence

from dcbench.cli.tables import Column, Format, Row, render

_MARKS = {
    "simulated": "a rule-based stand-in, which says nothing about real models",
    "feedback": "told its verdict or the key after each answer",
    "batch": "answered several questions with each sheet, which is another method",
    "unfinished": "some planned questions have no answer; not ranked",
    "unequal": "not the same questions or number of seeds as the others; not ranked",
    "partly paired": "the control has answered only some of these questions",
    "several controls": "there are several variants of `empty`; choose with --control",
}
_FAULTS = {
    "no_answer": "no answer",
    "truncated": "truncated",
    "refused": "refused",
    "overflow": "overflow",
    "rejected_sheets": "rejected sheets",
}
_METHODS = {
    "wilson": "Accuracy has a 95% Wilson interval.",
    "t": "Over several seeds, each seed is one observation, with a 95% t interval and test.",
    "mcnemar": "On one order, questions are paired (exact McNemar test), which leaves out the variance "
    "between orders.",
}
_WIDE = 120  # a terminal with room for the marks beside the numbers


def leaderboard_text(rows: Sequence[Row], format: Format) -> str:
    columns = [
        Column("#", lambda row: _count(row["rank"], "-"), numeric=True),
        _named("approach"),
        Column("accuracy %", _accuracy, numeric=True),
        Column("n", _answered, numeric=True),
    ]
    notes = _method_notes(rows, "interval")
    if controls := dict.fromkeys(row["control"] for row in rows if row["control"]):
        title = f"vs {next(iter(controls))}" if len(controls) == 1 else "vs control"
        columns += [Column(title, _against_control, numeric=True), _p("p Holm", "p_holm")]
        notes += ["Differences are in points, on shared questions.", *_test_notes(rows)]
    if any(row["cost_usd"] is not None for row in rows):
        columns.append(Column("cost", lambda row: dollars(row["cost_usd"]), numeric=True))
    else:
        notes.append("Costs are unknown.")
    notes = [" ".join(dict.fromkeys(notes))]
    tables = [_marked_table(columns, rows, format, ("task", "model"), notes)]
    if format is not Format.latex and (details := _detail_columns(rows)):
        tables.append(_marked_table([_named("approach"), *details], rows, format, ("task", "model"), None))
    return "\n\n".join(reversed(tables) if format is Format.table else tables)


def pivot_text(rows: Sequence[Row], approaches: Sequence[str], format: Format) -> str:
    """The paper's table: a line for each task and model, a column for each approach."""
    lines: dict[tuple[str, str], Row] = {}
    for row in rows:
        line = lines.setdefault((row["task"], row["model"]), {"task": row["task"], "model": row["model"]})
        line.setdefault("cells", {})[row["approach"]] = row

    def cell(approach: str) -> Callable[[Row], str]:
        def text(line: Row) -> str:
            if (row := line["cells"].get(approach)) is None:
                return "-"
            marks = [mark for mark in _marks(row) if mark not in ("partly paired", "several controls")]
            marks += [f"n={_answered(row)}"] if row["rank"] is None else []
            if format is Format.table:
                return "\n".join([*_accuracy(row).split(" ", 1), *marks])
            return f"{_accuracy(row)} ({', '.join(marks)})" if marks else _accuracy(row)

        return text

    columns = [Column(approach, cell(approach), numeric=True) for approach in approaches]
    notes = [" ".join(["In %.", *_method_notes(rows, "interval")]), *_mark_notes(rows)]
    return render(columns, list(lines.values()), format, [_named("task"), _named("model")], notes)


def comparison_text(rows: Sequence[Row], format: Format) -> str:
    columns = [
        Column("a - b", lambda row: f"{row['a']} - {row['b']}"),
        Column("n", lambda row: _over_seeds(row["n"], row["seeds"]), numeric=True),
        Column("won:lost", lambda row: f"{row['wins']}:{row['losses']}", numeric=True),
        Column("difference", _difference, numeric=True),
        _p("p", "p_value"),
        _p("p Holm", "p_holm"),
    ]
    notes = " ".join(
        ["Differences are in points, on shared questions, with 95% intervals.", *_test_notes(rows)]
    )
    return _marked_table(
        columns, rows, format, ("task", "model" if "model" in rows[0] else "approach"), [notes]
    )


def status_text(rows: Sequence[Row], format: Format, summary: Sequence[str]) -> str:
    def progress(title: str, done: str, planned: str) -> Column:
        return Column(title, lambda row: f"{row[done]}/{row[planned]}", numeric=True)

    columns = [
        _named("approach"),
        Column("seed", lambda row: _count(row["seed"], "?"), numeric=True),
        _named("state"),
        progress("done", "done", "planned"),
        *(
            [progress("held out", "holdout_done", "holdout_planned")]
            * any(r["holdout_planned"] for r in rows)
        ),
        Column("right", lambda row: str(row["correct"]), numeric=True),
        Column("cost", lambda row: dollars(row["cost_usd"]), numeric=True),
    ]
    stopped: dict[str, list[str]] = {}
    for row in rows:
        if row["reason"] and row["state"] == "stopped":
            stopped.setdefault(row["reason"], []).append(
                f"{row['task']} / {row['model']} / {row['approach']}"
            )
    reasons = [
        f"Stopped ({names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}): {reason}"
        for reason, names in stopped.items()
    ]
    return _marked_table(columns, rows, format, ("task", "model"), [*reasons, *summary])


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def _marked_table(
    columns: list[Column], rows: Sequence[Row], format: Format, by: tuple[str, str], notes: list[str] | None
) -> str:
    """In a terminal, marks that a whole section shares go in its heading."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row[by[0]], row[by[1]]), []).append(row)
    marked = []
    for group in groups.values():
        shared = [
            m for m in _marks(group[0]) if format is Format.table and all(m in _marks(r) for r in group)
        ]
        for row in group:
            heading = f"{row[by[1]]} ({', '.join(shared)})" if shared else row[by[1]]
            marked.append(
                row | {by[1]: heading, "marks": ", ".join(m for m in _marks(row) if m not in shared)}
            )
    if any(row["marks"] for row in marked):
        if format is Format.table and shutil.get_terminal_size((_WIDE, 0)).columns < _WIDE:
            name = next(column for column in columns if not column.numeric)
            under = Column(name.title, lambda row: "\n ".join([name.text(row), *_marks(row)]))
            columns = [under if column is name else column for column in columns]
        else:
            columns = [*columns, _named("marks")]
    notes = [] if notes is None else [*notes, *_mark_notes(rows)]
    return render(columns, marked, format, [_named(name) for name in by], notes)


def _detail_columns(rows: Sequence[Row]) -> list[Column]:
    roles = [name.removesuffix("_cost_usd") for name in rows[0] if name.endswith("_cost_usd")]

    def by_role(row: Row) -> str:
        usage = (
            (r, *(row[f"{r}_{name}"] for name in ("input_tokens", "output_tokens", "cost_usd")))
            for r in roles
        )
        return "\n".join(
            f"{role} {_tokens(read)}/{_tokens(written)} {dollars(cost)}"
            for role, read, written, cost in usage
            if read or written or cost
        )

    def faults(row: Row) -> str:
        return ", ".join(f"{label}: {row[name]}" for name, label in _FAULTS.items() if row[name])

    def per_right(row: Row) -> str:
        return dollars(row["cost_per_correct_usd"]) if row["correct"] else "-"

    columns = [Column("tokens in/out and cost", by_role), Column("faults", faults)]
    columns = [column for column in columns if any(map(column.text, rows))]
    if any(row["cost_per_correct_usd"] is not None for row in rows):
        columns.insert(0, Column("per right", per_right, numeric=True))
    return columns


def _named(name: str) -> Column:
    return Column(name, lambda row: str(row[name]))


def _p(title: str, name: str) -> Column:
    def text(row: Row) -> str:
        return "" if row[name] is None else "<0.001" if row[name] < 0.001 else f"{row[name]:.3f}"

    return Column(title, text, numeric=True)


def _count(value: int | None, missing: str) -> str:
    return missing if value is None else str(value)


def _tokens(count: int | None) -> str:
    if count is None:
        return "?"
    return (
        f"{count / 1e6:.1f}M" if count >= 999_950 else f"{count / 1e3:.1f}k" if count >= 1000 else str(count)
    )


def _over_seeds(n: int, seeds: int) -> str:
    return str(n) if seeds < 2 else f"{seeds}x{n // seeds}" if n % seeds == 0 else f"{n} in {seeds}"


def _answered(row: Row) -> str:
    return (
        f"{row['n']}/{row['planned']}" if row["n"] < row["planned"] else _over_seeds(row["n"], row["seeds"])
    )


def _accuracy(row: Row) -> str:
    if row["accuracy"] is None:
        return "-"
    return f"{row['accuracy'] * 100:.1f} [{row['accuracy_low'] * 100:.0f}, {row['accuracy_high'] * 100:.0f}]"


def _difference(row: Row) -> str:
    if row["difference"] is None:
        return "-"
    if row["difference_low"] is None:
        return f"{row['difference'] * 100:+.1f} [no spread]"
    low, high = row["difference_low"] * 100, row["difference_high"] * 100
    return f"{row['difference'] * 100:+.1f} [{low:+.0f}, {high:+.0f}]"


def _against_control(row: Row) -> str:
    return "control" if row["control"] == row["approach"] else _difference(row)


def _marks(row: Row) -> list[str]:
    return row["marks"].split(", ") if row["marks"] else []


def _mark_notes(rows: Sequence[Row]) -> list[str]:
    used = {mark.partition("=")[0] for row in rows for mark in _marks(row)}
    return [f"{mark}: {meaning}." for mark, meaning in _MARKS.items() if mark in used]


def _method_notes(rows: Sequence[Row], column: str) -> list[str]:
    return [note for method, note in _METHODS.items() if any(row[column] == method for row in rows)]


def _test_notes(rows: Sequence[Row]) -> list[str]:
    tests = sum(row["p_value"] is not None for row in rows)
    return _method_notes(rows, "test") + [f"Holm adjusts p for this table's {tests} tests."] * (tests > 1)

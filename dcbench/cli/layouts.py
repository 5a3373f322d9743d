"""How the leaderboard, comparisons and status look to a person. CSV and JSON get the rows as they are."""

from collections.abc import Sequence
from functools import partial

from dcbench.cli.tables import Column, Format, Row, render, terminal_width

_MARKS = {
    "simulated": "a rule-based stand-in, which says nothing about real models",
    "feedback": "told its verdict or the key after each answer",
    "batch": "answered several questions with each sheet, which is another method",
    "unfinished": "some planned questions have no answer, so it is not ranked",
    "unequal": "its questions, keys, scorer or number of seeds differ from the others', so it is not ranked",
    "mixed": "these rows come from configs that differ in this setting, which may explain a difference",
    "partly paired": "the control has not answered all these questions under the same keys and scorer",
    "several controls": "there are several variants of `empty`; choose with --control",
}
_ABOUT_THE_CONTROL = ("partly paired", "several controls")
_FAULTS = {
    "no_answer": "no answer",
    "truncated": "truncated",
    "refused": "refused",
    "overflow": "overflow",
    "rejected_sheets": "rejected sheets",
}
_METHODS = {
    "wilson": "Accuracy has a 95% Wilson interval.",
    "t": "Over several seeds, each seed is one observation, with a 95% t interval, which holds for "
    "these questions only.",
    "mcnemar": "On one order, questions are paired (exact McNemar test), which leaves out the variance "
    "between orders.",
}
_DIFFERENCES = "Differences are in points, on shared questions, with 95% intervals."
_ROOMY = 110  # a terminal with room for the intervals' decimals, and for marks beside the numbers
_BY_TASK_AND_MODEL = ("task", "model")


def leaderboard_text(rows: Sequence[Row], format: Format) -> str:
    columns = [
        Column("#", lambda row: str(row["rank"] or "-"), numeric=True),
        _named("approach"),
        Column("accuracy %", partial(_estimate, "accuracy", format), numeric=True),
        Column("n", _answered, numeric=True),
    ]
    notes = _method_notes(rows, "interval")
    if controls := dict.fromkeys(row["control"] for row in rows if row["control"]):

        def difference(row: Row) -> str:
            return "control" if row["control"] == row["approach"] else _estimate("difference", format, row)

        title = f"vs {next(iter(controls))}" if len(controls) == 1 else "vs control"
        columns += [Column(title, difference, numeric=True), _p("p Holm", "p_holm")]
        notes += _test_notes(rows)
    if any(row["cost_usd"] is not None for row in rows):
        columns.append(_money("cost", "cost_usd"))
    else:
        notes.append("Costs are unknown.")
    if any(row["method"] == "frozen" for row in rows):
        notes.append("A frozen memory's cost leaves out learning it.")
    main = _marked_table(columns, rows, format, [" ".join(dict.fromkeys(notes)), *_mark_notes(rows)])
    if format is Format.latex:
        return main
    # In a terminal the main table comes last, where it stays on the screen.
    more = [*_details(rows, format), *_held_out(rows, format)]
    return "\n\n".join([*more, main] if format is Format.table else [main, *more])


def pivot_text(rows: Sequence[Row], approaches: Sequence[str], format: Format) -> str:
    """The paper's table: a line for each task and model, a column for each approach."""
    rows = [row | {"marks": ", ".join(m for m in _marks(row) if m not in _ABOUT_THE_CONTROL)} for row in rows]
    lines = [
        group[0] | {"cells": {row["approach"]: row for row in group}}
        for group in _sections(rows, _BY_TASK_AND_MODEL, share_marks=True)
    ]

    def cell(approach: str, line: Row) -> str:
        if (row := line["cells"].get(approach)) is None:
            return "-"
        accuracy = _estimate("accuracy", format, row)
        marks = _marks(row) + [f"n={_answered(row)}"] * (row["rank"] is None)
        return (
            "\n".join([*accuracy.split(" ", 1), *marks])
            if format is Format.table
            else ", ".join([accuracy, *marks])
        )

    columns = [Column(approach, partial(cell, approach), numeric=True) for approach in approaches]
    notes = [" ".join(["In %.", *_method_notes(rows, "interval")]), *_mark_notes(rows)]
    return render(columns, lines, format, [_named(name) for name in _BY_TASK_AND_MODEL], notes)


def comparison_text(rows: Sequence[Row], format: Format) -> str:
    columns = [
        Column("a - b", lambda row: f"{row['a']} - {row['b']}"),
        Column("n", lambda row: _over_seeds(row["n"], row["seeds"]), numeric=True),
        Column("won:lost", lambda row: f"{row['wins']}:{row['losses']}", numeric=True),
        Column("difference", partial(_estimate, "difference", format), numeric=True),
        _p("p", "p_value"),
        _p("p Holm", "p_holm"),
    ]
    notes = [" ".join(_test_notes(rows)), *_mark_notes(rows)]
    return _marked_table(
        columns, rows, format, notes, ("task", "model" if "model" in rows[0] else "approach")
    )


def status_text(rows: Sequence[Row], format: Format, summary: Sequence[str]) -> str:
    def progress(title: str, done: str, planned: str) -> Column:
        return Column(title, lambda row: f"{row[done]}/{row[planned]}", numeric=True)

    columns = [
        _named("approach"),
        Column("seed", lambda row: "?" if row["seed"] is None else str(row["seed"]), numeric=True),
        _named("state"),
        progress("done", "done", "planned"),
        Column("right", lambda row: str(row["correct"]), numeric=True),
        _money("cost", "cost_usd"),
    ]
    if any(row["holdout_planned"] for row in rows):
        columns.insert(-1, progress("held out", "holdout_done", "holdout_planned"))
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
    return _marked_table(columns, rows, format, [*_mark_notes(rows), *reasons, *summary])


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


def _details(rows: Sequence[Row], format: Format) -> list[str]:
    roles = [name.removesuffix("_input_tokens") for name in rows[0] if name.endswith("_input_tokens")]

    def by_role(row: Row) -> str:
        lines = []
        for role in roles:
            read, written, cost = (row[f"{role}_{n}"] for n in ("input_tokens", "output_tokens", "cost_usd"))
            if read or written or cost:
                lines.append(f"{role} {_tokens(read)}/{_tokens(written)} {dollars(cost)}")
        return "\n".join(lines)

    def faults(row: Row) -> str:
        return "\n".join(f"{label}: {row[name]}" for name, label in _FAULTS.items() if row[name])

    def per_right(row: Row) -> str:
        return "" if row["cost_per_correct_usd"] is None else dollars(row["cost_per_correct_usd"])

    columns = [
        Column("cost/right", per_right, numeric=True),
        Column("tokens in/out, and cost", by_role),
        Column("faults", faults),
    ]
    columns = [column for column in columns if any(map(column.text, rows))]
    rows = [row for row in rows if any(column.text(row) for column in columns)]
    return [_marked_table([_named("approach"), *columns], rows, format)] if rows else []


def _held_out(rows: Sequence[Row], format: Format) -> list[str]:
    columns = [
        _named("approach"),
        Column("held out %, final memory", partial(_estimate, "holdout_accuracy", format), numeric=True),
        _money("held-out cost", "holdout_cost_usd"),
    ]
    rows = [row for row in rows if row["holdout_accuracy"] is not None or row["holdout_cost_usd"]]
    return [_marked_table(columns, rows, format)] if rows else []


def _marked_table(
    columns: list[Column],
    rows: Sequence[Row],
    format: Format,
    notes: Sequence[str] = (),
    by: tuple[str, str] = _BY_TASK_AND_MODEL,
) -> str:
    rows = [row for group in _sections(rows, by, share_marks=format is Format.table) for row in group]
    if any(row["marks"] for row in rows):
        if _is_narrow(format):
            name = next(column for column in columns if not column.numeric)
            under = Column(name.title, lambda row: "\n ".join([name.text(row), *_marks(row)]))
            columns = [under if column is name else column for column in columns]
        else:
            columns = [*columns, _named("marks")]
    return render(columns, rows, format, [_named(name) for name in by], notes)


def _sections(rows: Sequence[Row], by: tuple[str, str], share_marks: bool) -> list[list[Row]]:
    """With `share_marks`, the marks that all of a section's rows have move into its name."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row[by[0]], row[by[1]]), []).append(dict(row))
    for group in groups.values() if share_marks else ():
        if shared := [mark for mark in _marks(group[0]) if all(mark in _marks(row) for row in group)]:
            for row in group:
                row[by[1]] += f" ({', '.join(shared)})"
                row["marks"] = ", ".join(mark for mark in _marks(row) if mark not in shared)
    return list(groups.values())


def _is_narrow(format: Format) -> bool:
    return format is Format.table and terminal_width() < _ROOMY


def _named(name: str) -> Column:
    return Column(name, lambda row: str(row[name]))


def _money(title: str, name: str) -> Column:
    return Column(title, lambda row: dollars(row[name]), numeric=True)


def _p(title: str, name: str) -> Column:
    def text(row: Row) -> str:
        return "" if row[name] is None else "<0.001" if row[name] < 0.001 else f"{row[name]:.3f}"

    return Column(title, text, numeric=True)


def _estimate(name: str, format: Format, row: Row) -> str:
    if row[name] is None:
        return "-"
    sign = "+" if name == "difference" else ""
    bounds = (
        f"{row[name + end] * 100:{sign}.{0 if _is_narrow(format) else 1}f}" for end in ("_low", "_high")
    )
    return f"{row[name] * 100:{sign}.1f} ({'no spread' if row[f'{name}_low'] is None else ', '.join(bounds)})"


def _tokens(count: int | None) -> str:
    if count is None:
        return "?"
    if count >= 999_950:
        return f"{count / 1e6:.1f}M"
    return f"{count / 1e3:.1f}k" if count >= 1000 else str(count)


def _over_seeds(n: int, seeds: int) -> str:
    return str(n) if seeds < 2 else f"{seeds}x{n // seeds}" if n % seeds == 0 else f"{n} in {seeds}"


def _answered(row: Row) -> str:
    return (
        f"{row['n']}/{row['planned']}" if row["n"] < row["planned"] else _over_seeds(row["n"], row["seeds"])
    )


def _marks(row: Row) -> list[str]:
    return row["marks"].split(", ") if row["marks"] else []


def _mark_notes(rows: Sequence[Row]) -> list[str]:
    used = {mark.partition("=")[0] for row in rows for mark in _marks(row)}
    return [f"{mark}: {meaning}." for mark, meaning in _MARKS.items() if mark in used]


def _method_notes(rows: Sequence[Row], column: str) -> list[str]:
    return [note for method, note in _METHODS.items() if any(row[column] == method for row in rows)]


def _test_notes(rows: Sequence[Row]) -> list[str]:
    tests = sum(row["p_value"] is not None for row in rows)
    holm = [f"Holm adjusts p for this table's {tests} tests."] if tests > 1 else []
    return [_DIFFERENCES, *_method_notes(rows, "test"), *holm]

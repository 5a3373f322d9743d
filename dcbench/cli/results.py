"""The commands that read a results folder. Each loads DuckDB only when it runs."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from dcbench.cli.layouts import comparison_text, dollars, leaderboard_text, pivot_text, status_text
from dcbench.cli.tables import Format, Row, render_rows, say
from dcbench.errors import InputError
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME

FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.", show_default=False)]
FormatOption = Annotated[Format, typer.Option("--format", "-f", help="csv and json have every column.")]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", metavar="NAME", help="Only this task. Repeatable.")
]
Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="NAME", help="Only this model. Repeatable.")
]
Approaches = Annotated[
    list[str] | None, typer.Option("--approach", metavar="NAME", help="Only this approach. Repeatable.")
]
Control = Annotated[
    str | None, typer.Option(metavar="NAME", help="The approach to compare with. [default: empty]")
]


def print_leaderboard(folder: Path) -> None:
    leaderboard(folder)


def leaderboard(
    folder: FolderArgument,
    format: FormatOption = Format.table,
    pivot: Annotated[
        bool, typer.Option("--pivot", help="One column for each approach, as in the paper.")
    ] = False,
    task: Tasks = None,
    model: Models = None,
    approach: Approaches = None,
    control: Control = None,
) -> None:
    """Accuracy, the paired difference from the control, and cost."""
    from dcbench.analysis import leaderboard as board
    from dcbench.analysis.snapshot import snapshot

    only = {"task": task, "model": model, "approach": approach}
    rows = board.leaderboard(snapshot(folder, texts=False), only, control)
    if pivot and rows:
        approaches = list(
            dict.fromkeys(approach or (row["approach"] for row in sorted(rows, key=_as_in_paper)))
        )
        print(
            _pivot_data(rows, approaches, format) if format.is_data else pivot_text(rows, approaches, format)
        )
    elif format.is_data:
        print(render_rows(list(rows[0] if rows else board.COLUMNS), rows, format))
    elif rows:
        print(leaderboard_text(rows, format))
    else:
        say(f"{folder} has no results yet.")


def compare(
    folder: FolderArgument,
    a: Annotated[str | None, typer.Argument(help="An approach. [default: every pair]")] = None,
    b: Annotated[str | None, typer.Argument(help="The one to subtract. [default: every other]")] = None,
    format: FormatOption = Format.table,
    models: Annotated[bool, typer.Option("--models", help="Compare models instead of approaches.")] = False,
    task: Tasks = None,
    model: Models = None,
    approach: Approaches = None,
) -> None:
    """A minus B, with an interval and a p-value.

    Only the questions that both answered count.
    """
    from dcbench.analysis import compare as comparison
    from dcbench.analysis.snapshot import snapshot

    only = {"task": task, "model": model, "approach": approach}
    rows = comparison.compare(snapshot(folder, texts=False), a, b, only, "model" if models else "approach")
    print(render_rows(list(rows[0]), rows, format) if format.is_data else comparison_text(rows, format))


def sql(
    folder: FolderArgument,
    query: Annotated[str, typer.Argument(help="DuckDB SQL.", show_default=False)],
    format: FormatOption = Format.table,
    table: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=FILE", help="Add your own CSV, JSON or Parquet file as a table. Repeatable."
        ),
    ] = None,
) -> None:
    """Query the results with DuckDB's SQL.

    The views are results, holdout, calls, code_runs, shards and leaderboard.
    """
    from dcbench.analysis.snapshot import fetch
    from dcbench.analysis.views import connect, run_query

    own_tables = {}
    for entry in table or ():
        name, _, file = entry.partition("=")
        if not name.isidentifier() or not file:
            raise InputError(f"--table takes NAME=FILE, such as topics=topics.csv, not '{entry}'.")
        own_tables[name] = Path(file).expanduser()
    database = connect(folder, sealed=True, own_tables=own_tables)
    print(render_rows(*run_query(database, query), format))
    if simulated := fetch(database, "SELECT DISTINCT model FROM current_shards WHERE simulated ORDER BY 1"):
        say(f"Simulated, not real: {', '.join(row['model'] for row in simulated)}.")


def status(folder: FolderArgument, format: FormatOption = Format.table) -> None:
    """Progress, spend, and why a shard stopped."""
    from dcbench.analysis import status as progress

    shards, unconfirmed_usd, running, unsaved = progress.status(folder)
    states = ", ".join(f"{count} {state}" for state, count in Counter(row["state"] for row in shards).items())
    spent = dollars(sum(row["known_cost_usd"] for row in shards))
    if any(row["cost_usd"] is None for row in shards):
        spent = (
            f"{spent}, and calls of unknown cost" if any(r["known_cost_usd"] for r in shards) else "unknown"
        )
    if any(row["simulated"] for row in shards):
        spent += " (simulated)" if all(row["simulated"] for row in shards) else " (partly simulated)"
    summary = [f"Shards: {states or 'none yet'}. Spent: {spent}."]
    if superseded := sum(row["known_cost_usd"] for row in shards if row["state"] == "superseded"):
        summary.append(f"Superseded shards cost {dollars(superseded)} of that.")
    if unconfirmed_usd:
        summary.append(f"Calls with no stored reply may have cost up to {dollars(unconfirmed_usd)} more.")
    if running:
        summary.append("A dcbench is writing here now.")
    if unsaved:
        summary.append("The last writer was cut off. Run its command again to bring in its newest rows.")
    if format.is_data:
        print(render_rows([*progress.COLUMNS, "marks"], shards, format))
        say("\n".join(summary))
    else:
        print(status_text(shards, format, summary))


def _as_in_paper(row: Row) -> tuple[int, str]:
    methods = list(APPROACH_BY_REFERENCE_NAME.values())
    return methods.index(row["method"]) if row["method"] in methods else len(methods), row["approach"]


def _pivot_data(rows: list[Row], approaches: list[str], format: Format) -> str:
    fields = {"": "accuracy", " low": "accuracy_low", " high": "accuracy_high", " n": "n", " marks": "marks"}
    names = ["task", "model", *(approach + suffix for approach in approaches for suffix in fields)]
    lines: dict[tuple[str, str], Row] = {}
    for row in rows:
        blank = dict.fromkeys(names) | {"task": row["task"], "model": row["model"]}
        line = lines.setdefault((row["task"], row["model"]), blank)
        line |= {row["approach"] + suffix: row[name] for suffix, name in fields.items()}
    return render_rows(names, list(lines.values()), format)

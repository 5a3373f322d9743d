"""One row for each task, model and approach: accuracy, the difference from the control, and cost."""

from collections import Counter
from collections.abc import Hashable, Iterable

from dcbench.analysis import statistics
from dcbench.analysis.cells import Cell, read_cells
from dcbench.analysis.compare import paired, with_holm
from dcbench.analysis.conditions import mixed_marks
from dcbench.analysis.selection import Selection, select
from dcbench.analysis.snapshot import Database, fetch
from dcbench.storage.rows import Row

CONTROL_METHOD = "empty"
USAGE = ("input_tokens", "output_tokens", "cost_usd")
FAULTS = ("no_answer", "truncated", "refused", "overflow", "rejected_sheets")
HELD_OUT = ("holdout_accuracy", "holdout_accuracy_low", "holdout_accuracy_high", "holdout_cost_usd")

# Each role that made a call adds its own USAGE columns, such as `curator_cost_usd`.
COLUMNS: dict[str, type] = {
    **dict.fromkeys(("task", "model", "approach"), str),
    **dict.fromkeys(("rank", "n", "planned", "seeds", "correct"), int),
    **dict.fromkeys(("accuracy", "accuracy_low", "accuracy_high"), float),
    **dict.fromkeys(("interval", "control"), str),
    **dict.fromkeys(("paired_n", "wins", "losses"), int),
    **dict.fromkeys(("difference", "difference_low", "difference_high", "p_value", "p_holm"), float),
    "test": str,
    **dict.fromkeys(("cost_usd", "cost_per_correct_usd"), float),
    **dict.fromkeys(("input_tokens", "output_tokens", *FAULTS), int),
    **dict.fromkeys(HELD_OUT, float),
    "method": str,
    "feedback": str,
    "batch": int,
    "simulated": bool,
    "marks": str,
}

_FAULTS_BY_SHARD = """
    SELECT shard, count_if(status = 'no_answer') AS no_answer, count_if(status = 'truncated') AS truncated,
        count_if(status = 'refused') AS refused, count_if(status = 'overflow') AS overflow,
        sum_if_all_known(rejected_sheets) AS rejected_sheets
    FROM result_rows WHERE checkpoint IS NULL GROUP BY shard
"""
_USAGE_BY_ROLE = """
    SELECT shard, role, sum_if_all_known(cost_usd) AS cost_usd,
        sum_if_all_known(input_tokens) AS input_tokens, sum_if_all_known(output_tokens) AS output_tokens
    FROM call_rows WHERE checkpoint IS NULL GROUP BY shard, role ORDER BY role
"""
_HELD_OUT_BY_SHARD = """
    WITH last_checkpoint AS (
        SELECT shard, count(*) AS n, count_if(correct) AS correct
        FROM result_rows JOIN current_shards USING (shard)
        WHERE checkpoint = list_max(checkpoints) GROUP BY shard
    ), spending AS (
        SELECT shard, sum_if_all_known(cost_usd) AS cost_usd
        FROM call_rows WHERE checkpoint IS NOT NULL GROUP BY shard
    )
    SELECT shard, n, correct, n * len(checkpoints) = holdout_planned AS finished,
        if(spending.shard IS NULL, 0.0, cost_usd) AS cost_usd
    FROM current_shards LEFT JOIN last_checkpoint USING (shard) LEFT JOIN spending USING (shard)
    WHERE holdout_planned > 0
"""


def leaderboard(database: Database, only: Selection | None = None, control: str | None = None) -> list[Row]:
    """Best first within each task and model, then the cells that cannot be ranked."""
    cells = read_cells(database)
    if control is not None:
        select([cell.names for cell in cells], {"approach": [control]})
    holds_out = any(chain.shard["holdout_planned"] for cell in cells for chain in cell.chains)
    faults, usage = _by_shard(database, _FAULTS_BY_SHARD), _by_shard(database, _USAGE_BY_ROLE)
    held_out = _by_shard(database, _HELD_OUT_BY_SHARD) if holds_out else {}
    roles = sorted({row["role"] for rows in usage.values() for row in rows}, key=_generator_first)
    usual = _usual_exams(cells)

    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        groups.setdefault((cell.task, cell.model), []).append(cell)
    table: list[Row] = []
    for group in groups.values():
        baseline, control_marks = _control(group, control)
        conditions = frozenset().union(*(cell.conditions for cell in group))
        rows = []
        for cell in group:
            whole = cell.finished and cell.exam == usual[cell.task]
            row: Row = dict.fromkeys(COLUMNS) | cell.names | cell.kind | _accuracy(cell)
            row |= _usage(cell, _rows_of(cell, usage), roles) | _held_out(_rows_of(cell, held_out))
            row |= {name: _total(each[name] for each in _rows_of(cell, faults)) for name in FAULTS}
            if row["correct"] and row["cost_usd"] is not None:
                row["cost_per_correct_usd"] = row["cost_usd"] / row["correct"]
            marks = [*cell.marks, *(["unequal"] if cell.finished and not whole else []), *control_marks]
            marks += mixed_marks(cell.conditions, conditions)
            if baseline is not None:
                row["control"] = baseline.approach
                if cell is not baseline:
                    row |= _difference(cell, baseline)
                    marks += ["partly paired"] if whole and row["paired_n"] < cell.n else []
            rows.append((row | {"marks": ", ".join(marks)}, whole and cell.n > 0))
        table += _ranked(rows)
    return with_holm(select(table, only))


def _by_shard(database: Database, query: str) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in fetch(database, query):
        rows.setdefault(row["shard"], []).append(row)
    return rows


def _rows_of(cell: Cell, by_shard: dict[str, list[Row]]) -> list[Row]:
    return [row for chain in cell.chains for row in by_shard.get(chain.shard["shard"], ())]


def _held_out(shards: list[Row]) -> Row:
    """The accuracy with the final memory, once every seed has it, and the cost of all checkpoints."""
    if not shards:
        return {}
    finished = all(shard["finished"] for shard in shards)
    estimate = statistics.accuracy([(shard["correct"], shard["n"]) for shard in shards if finished])
    return dict(zip(HELD_OUT, (*estimate[:3], _total(shard["cost_usd"] for shard in shards)), strict=True))


def _accuracy(cell: Cell) -> Row:
    orders = [(int(chain.correct.sum()), len(chain.correct)) for chain in cell.chains if len(chain.correct)]
    estimate = statistics.accuracy(orders)
    return {
        "n": cell.n,
        "planned": cell.planned,
        "seeds": len(orders),
        "correct": sum(correct for correct, _ in orders),
        "accuracy": estimate.value,
        "accuracy_low": estimate.low,
        "accuracy_high": estimate.high,
        "interval": estimate.method,
    }


def _difference(cell: Cell, control: Cell) -> Row:
    pair = paired(cell, control)
    kept = ("wins", "losses", "difference", "difference_low", "difference_high", "p_value", "test")
    return {"paired_n": pair["n"]} | {name: pair[name] for name in kept}


def _usage(cell: Cell, by_role: list[Row], roles: list[str]) -> Row:
    imported = any(chain.shard["source"] is not None for chain in cell.chains)  # its files omit calls
    row: Row = {}
    for prefix, rows in [("", by_role), *((f"{r}_", [x for x in by_role if x["role"] == r]) for r in roles)]:
        row |= {prefix + name: None if imported else _total(each[name] for each in rows) for name in USAGE}
    return {name: float(v) if v is not None and name.endswith("usd") else v for name, v in row.items()}


def _total(values: Iterable[float | None]) -> float | None:
    total: float = 0
    for value in values:
        if value is None:
            return None
        total += value
    return total


def _control(group: list[Cell], named: str | None) -> tuple[Cell | None, list[str]]:
    """Of several variants of the control, only the one with no label of its own is an obvious choice."""
    variants = [cell for cell in group if cell.kind["method"] == CONTROL_METHOD]
    if named is None and len(variants) < 2:
        return next(iter(variants), None), []
    candidates = variants if named is None else group
    chosen = next((cell for cell in candidates if cell.approach == (named or CONTROL_METHOD)), None)
    return chosen, ["several controls"] if named is None else []


def _usual_exams(cells: list[Cell]) -> dict[str, Hashable]:
    """What most finished cells of each task answered. A tie goes to the larger set."""
    counts = Counter((cell.task, cell.n, cell.exam) for cell in cells if cell.finished)
    return {task: exam for task, _, exam in sorted(counts, key=lambda key: (counts[key], key[1]))}


def _ranked(rows: list[tuple[Row, bool]]) -> list[Row]:
    def score(row: Row) -> float:
        return round(float(row["accuracy"]), 12)  # means over seeds that tie may differ in the last bit

    whole = sorted((row for row, is_whole in rows if is_whole), key=score, reverse=True)
    for row in whole:
        row["rank"] = 1 + sum(score(other) > score(row) for other in whole)
    return whole + [row for row, is_whole in rows if not is_whole]


def _generator_first(role: str) -> tuple[bool, str]:
    return role != "generator", role

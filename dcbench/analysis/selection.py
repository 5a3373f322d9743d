"""Choosing rows by task, model, approach and seed."""

from collections.abc import Mapping, Sequence

from dcbench.errors import InputError, unknown
from dcbench.storage.rows import Row

Selection = Mapping[str, Sequence[object] | None]  # a column's wanted values; none means all


def select(rows: Sequence[Row], only: Selection | None) -> list[Row]:
    """A name that no row has is a mistake, and so is a combination that leaves nothing."""
    wanted = {column: [str(value) for value in values] for column, values in (only or {}).items() if values}
    for column, values in wanted.items():
        present = dict.fromkeys(str(row[column]) for row in rows)
        for value in values:
            if value not in present:
                raise InputError(unknown(column, value, present))
    chosen = [row for row in rows if all(str(row[column]) in values for column, values in wanted.items())]
    if wanted and not chosen:
        asked = " and ".join(f"{column} {' or '.join(values)}" for column, values in wanted.items())
        raise InputError(f"nothing here has {asked}.")
    return chosen


def marks_of(shard: Row) -> list[str]:
    """What a reader must know before comparing this shard with others."""
    marks = ["simulated"] if shard["simulated"] else []
    if shard["feedback"] != "none":
        marks.append(f"feedback={shard['feedback']}")
    if shard["batch"] > 1:
        marks.append(f"batch={shard['batch']}")
    return marks

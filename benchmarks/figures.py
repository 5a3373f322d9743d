"""What a benchmark returns, and how the repeats of one figure become a row of the table."""

from dataclasses import dataclass
from statistics import median

HEADER = "| What | Target | Median | Same-run ratio | Runs | Met |\n|---|---|---|---|---|---|"


class BenchmarkError(Exception):
    """A command failed, or did other work than it was given. Its figures would mean nothing."""


@dataclass(frozen=True)
class Figure:
    """The target is for `ratio` if there is one, and else for `value`."""

    what: str
    value: float
    unit: str = ""
    ratio: float | None = None
    at_most: float | None = None
    at_least: float | None = None


def table_row(repeats: list[Figure]) -> str:
    first = repeats[0]
    value = median(figure.value for figure in repeats)
    ratios = [figure.ratio for figure in repeats if figure.ratio is not None]
    judged, unit = (median(ratios), "×") if ratios else (value, f" {first.unit}")
    target = met = ""
    if first.at_most is not None:
        target, met = f"≤ {first.at_most:g}{unit}", "yes" if judged <= first.at_most else "NO"
    elif first.at_least is not None:
        target, met = f"≥ {first.at_least:g}{unit}", "yes" if judged >= first.at_least else "NO"
    shown = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    cells = first.what, target, f"{shown} {first.unit}", f"{judged:.3f}×" if ratios else "", len(repeats), met
    return f"| {' | '.join(str(cell).strip() for cell in cells)} |"

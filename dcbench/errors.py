"""Errors meant for the user: printed as they are, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class DcbenchError(Exception):
    """Work stopped early. The same command resumes it once the cause is gone."""

    exit_code = 1


class InputError(DcbenchError):
    """Bad input, found before anything was spent."""

    exit_code = 2


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, and offer the nearest choice."""
    by_lowercase = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(name).lower(), by_lowercase, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_lowercase[nearest[0]]}'?" if nearest else ""
    listed = f" Choices: {', '.join(by_lowercase.values())}." if 0 < len(by_lowercase) <= 30 else ""
    return f"unknown {kind} '{name}'.{hint}{listed}"

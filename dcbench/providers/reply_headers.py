"""Rate limits and waiting times, from a reply's headers (names in lower case)."""

import math
import re
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime

from dcbench.providers.contract import Limit, Resource

_FIELDS = ("limit", "remaining", "reset")
_OPENAI: dict[str, Resource] = {"requests": "requests", "tokens": "tokens", "project-tokens": "tokens"}
_ANTHROPIC: dict[str, Resource] = {
    "requests": "requests",
    "tokens": "tokens",
    "input-tokens": "input_tokens",
    "output-tokens": "output_tokens",
}
_ANTHROPIC_TOKEN_ROUNDING = 500  # it gives the nearest thousand
_LIMIT_HEADERS = [
    *((kind, 0, [f"x-ratelimit-{field}-{name}" for field in _FIELDS]) for name, kind in _OPENAI.items()),
    *(
        (
            kind,
            0 if kind == "requests" else _ANTHROPIC_TOKEN_ROUNDING,
            [f"anthropic-ratelimit-{name}-{field}" for field in _FIELDS],
        )
        for name, kind in _ANTHROPIC.items()
    ),
]
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|h|m|s)")
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def read_limits(headers: Mapping[str, str]) -> dict[Resource, Limit]:
    limits: dict[Resource, Limit] = {}
    for resource, rounding, (size_name, remaining_name, reset_name) in _LIMIT_HEADERS:
        if size_name not in headers:
            continue
        size, remaining = _number(headers[size_name]), _number(headers.get(remaining_name, ""))
        if size and remaining is not None and (resource not in limits or size < limits[resource].size):
            full_in_s = read_wait(headers.get(reset_name, ""))
            limits[resource] = Limit(size, min(remaining, size), full_in_s, rounding)
    if "input_tokens" in limits and "output_tokens" in limits:
        limits.pop("tokens", None)  # Anthropic's then only repeat whichever of the two is tighter just now
    return limits


def read_retry_after(headers: Mapping[str, str]) -> float | None:
    milliseconds = _number(headers.get("retry-after-ms", ""))
    return read_wait(headers.get("retry-after", "")) if milliseconds is None else milliseconds / 1000


def read_wait(text: str) -> float | None:
    """Seconds from now, given as `1.5`, `6m0s`, an RFC 3339 time or an HTTP date."""
    if len(text) > 64:
        return None
    if parts := _DURATION_PART.findall(text):
        return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
    if ":" not in text:
        return _number(text)
    try:
        moment = datetime.fromisoformat(text) if text[0].isdigit() else parsedate_to_datetime(text)
        return max(0.0, moment.timestamp() - time.time())
    except ValueError, OverflowError:
        return None


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if 0 <= number < math.inf else None

"""Text on its way to and from a provider."""

import re

from dcbench.providers.models import Model

_ERROR_CHARS = 500
_SHORTEST_SECRET = 4
_KEY_LIKE = re.compile(r"\b(?:sk|xai)-[\w*.-]{8,}")  # providers echo a partly masked key


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry and UTF-8 cannot."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def quotable(text: str, model: Model) -> str:
    """A server's words, fit for a log or a terminal: one short line with no secret in it."""
    secrets = [model.api_key or "", *(value.rpartition(" ")[2] for _, value in model.account_headers)]
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "[redacted]")
    start = _KEY_LIKE.sub("[redacted]", text[: 4 * _ERROR_CHARS])
    line = " ".join("".join(char if char.isprintable() else " " for char in start).split())
    return line if len(line) <= _ERROR_CHARS else f"{line[:_ERROR_CHARS]}..."

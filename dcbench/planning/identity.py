"""What decides a shard's results. Equal settings mean that stored work can be used again."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

# Raise it when the engine's own wording changes: how questions, examples, code output and re-asks are shown.
PROMPT_LAYOUT_VERSION = 1


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]


def what_changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    return "; ".join(_differences(old, json.loads(json.dumps(new, default=str)), "")) or "its settings"


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        is_opaque = path.startswith(("prompts.", "source.", "dropped_questions")) or path.endswith("_digest")
        yield path.removesuffix("_digest") if is_opaque else f"{path} {json.dumps(old)} -> {json.dumps(new)}"

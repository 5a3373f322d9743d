"""Settings that a config gives to all its shards alike. One folder can hold the work of several configs."""

import json
from collections import Counter

from dcbench.storage.rows import Row

# Each is named by its kind, and then by whatever must be the same for two values to be comparable.
Conditions = frozenset[tuple[tuple[str, ...], str]]


def conditions_of(shard: Row) -> Conditions:
    settings = json.loads(shard["settings"] or "{}")
    if "prompts" not in settings:  # an imported run
        return frozenset()
    # A prompt speaks of code only where code runs, and an approach may turn code off on purpose.
    code = settings["code"]
    found: dict[tuple[str, ...], object] = {
        **{("prompt", name, code["execution"]): text for name, text in settings["prompts"].items()},
        ("prompt",): [settings["layout_version"], settings["instructions_digest"]],
        ("model", shard["model"]): settings["model"],
        ("code",): code if settings["approach"]["code"] else None,
        ("embedder",): settings.get("embedder"),
    }
    return frozenset((name, json.dumps(value, sort_keys=True)) for name, value in found.items() if value)


def mixed_marks(own: Conditions, beside: Conditions = frozenset()) -> list[str]:
    """A mark that names the kinds of setting in which `own` is at odds with itself or with `beside`."""
    variants = Counter(name for name, _ in own | beside)
    kinds = sorted({name[0] for name, _ in own if variants[name] > 1})
    return [f"mixed={'+'.join(kinds)}"] if kinds else []

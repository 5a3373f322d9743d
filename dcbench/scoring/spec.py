"""Which scorer a task uses: checked once, then sent to workers and stored with the results."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dcbench.errors import InputError, unknown
from dcbench.plugins import Plugin, is_plugin, read_plugin, user_traceback
from dcbench.scoring.choice import Choice
from dcbench.scoring.contract import Scorer
from dcbench.scoring.custom import Custom, check_options
from dcbench.scoring.exact import Exact
from dcbench.scoring.numeric import Integer, Number
from dcbench.scoring.puzzles import Equation, Game24
from dcbench.scoring.symbolic import Math

SCORERS: dict[str, type[Scorer]] = {
    "exact": Exact,
    "integer": Integer,
    "number": Number,
    "math": Math,
    "choice": Choice,
    "game24": Game24,
    "equation": Equation,
}


@dataclass(frozen=True)
class ScorerSpec:
    name: str
    """A built-in scorer's name, or a plug-in's reference as the config gives it."""
    options: dict[str, Any] = field(default_factory=dict, hash=False)
    plugin: Plugin | None = None

    def to_json(self) -> str:
        """Holds a plug-in's path but never its source: results get shared, and must not carry code."""
        stored: dict[str, Any] = {"name": self.name, "options": self.options}
        if self.plugin:
            stored |= {"path": self.plugin.filename, "package": self.plugin.package}
        return json.dumps(stored, sort_keys=True)

    def build(self) -> Scorer:
        if self.plugin is None and self.name not in SCORERS:
            raise InputError(f"{unknown('scorer', self.name, SCORERS)} Name your own as file.py:Name.")
        target = self.plugin.load() if self.plugin else SCORERS[self.name]
        try:
            if self.plugin:
                return Custom(target, self.options)
            check_options(target, self.options)
            return SCORERS[self.name](**self.options)
        except ValueError as error:
            raise InputError(f"scorer {self.name}: {error}") from error
        except Exception as error:
            raise InputError(f"scorer {self.name} failed to start:\n{user_traceback(error)}") from error


def scorer_spec(entry: str | Mapping[str, Any], base: Path) -> ScorerSpec:
    """Check a config's `scorer:` value. A plug-in's path is relative to `base`."""
    options = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise InputError(
            "a scorer is a name, or a mapping with `name`, as in {name: number, tolerance: 0.01}"
        )
    try:
        options = json.loads(json.dumps(options))  # as `rescore` will see them
    except (TypeError, ValueError) as error:
        raise InputError(
            f"scorer {name}: options must be text, numbers, lists or mappings: {error}"
        ) from error
    spec = ScorerSpec(name, options, read_plugin(name, base) if is_plugin(name) else None)
    spec.build()
    return spec

"""Approaches by name."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dcbench.approaches.base import Approach
from dcbench.approaches.baseline import Baseline
from dcbench.approaches.cumulative import Cumulative
from dcbench.approaches.empty import Empty
from dcbench.approaches.frozen import Frozen
from dcbench.approaches.full_history import FullHistory
from dcbench.approaches.hybrid import Hybrid
from dcbench.approaches.majority import Majority
from dcbench.approaches.playbook import Playbook
from dcbench.approaches.reasoning_bank import ReasoningBank
from dcbench.approaches.retrieval import Retrieval
from dcbench.approaches.synthesis import Synthesis
from dcbench.errors import InputError, unknown
from dcbench.plugins import Plugin, is_plugin, read_plugin
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME

BUILT_IN: dict[str, type[Approach]] = {
    "baseline": Baseline,
    "empty": Empty,
    "full_history": FullHistory,
    "retrieval": Retrieval,
    "cumulative": Cumulative,
    "synthesis": Synthesis,
    "hybrid": Hybrid,
    "playbook": Playbook,
    "reasoning_bank": ReasoningBank,
    "majority": Majority,
    "frozen": Frozen,
}


@dataclass(frozen=True)
class ApproachSpec:
    """An approach in a form that can travel to a worker."""

    name: str
    options: dict[str, Any]
    plugin: Plugin | None = None

    @property
    def kind(self) -> type[Approach]:
        if self.plugin is None:
            return BUILT_IN[self.name]
        found = self.plugin.load()
        if not (isinstance(found, type) and issubclass(found, Approach)):
            raise InputError(f"{self.name} must be a subclass of dcbench.Approach.")
        if inspect.isabstract(found) or not inspect.iscoroutinefunction(found.step):
            raise InputError(f"{self.name} needs a method `async def step(self, question, past, solver)`.")
        return found

    def build(self) -> Approach:
        return self.kind.model_validate(self.options)


def approach_spec(name: str, options: dict[str, Any], base: Path) -> ApproachSpec:
    if is_plugin(name):
        plugin = read_plugin(name, base)
        return ApproachSpec(plugin.attribute, options, plugin)
    canonical = APPROACH_BY_REFERENCE_NAME.get(name, name)
    if canonical not in BUILT_IN:
        raise InputError(unknown("approach", name, [*BUILT_IN, *APPROACH_BY_REFERENCE_NAME]))
    return ApproachSpec(canonical, options)

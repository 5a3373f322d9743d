"""An entry of `approaches`, checked and ready to be given a task and a model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from dcbench.approaches.base import Approach
from dcbench.approaches.examples import Retrieving
from dcbench.approaches.frozen import Frozen
from dcbench.approaches.registry import ApproachSpec, approach_spec
from dcbench.errors import InputError, unknown
from dcbench.planning.config import ApproachEntry
from dcbench.planning.config_file import read_text
from dcbench.plugins import user_traceback
from dcbench.sheets import EMPTY_SHEET

_FROZEN_KEYS = {"file", "source", "seen"}


@dataclass(frozen=True)
class Method:
    title: str
    entry: ApproachEntry
    spec: ApproachSpec
    approach: Approach
    options: dict[str, Any]  # defaults too, as they go into a shard's identity
    first_memory: str | None

    @property
    def searches(self) -> bool:
        """Whether it may look for similar questions."""
        return self.approach.embeds and (
            isinstance(self.approach, Retrieving) or self.spec.plugin is not None
        )

    def applies_to(self, task: str, model: str) -> bool:
        only, source = self.entry.only, self.entry.source
        is_own_source = source is not None and (source.task or task, source.model or model) == (task, model)
        return task in (only.task or [task]) and model in (only.model or [model]) and not is_own_source


def engine_keys(kind: type[Approach]) -> set[str]:
    """The keys of an entry that the engine handles for this approach."""
    keys = {"label", "only"}
    keys |= {"curator", "curator_max_tokens"} if kind.curates else set()
    return keys | (_FROZEN_KEYS if kind is Frozen else {"initial_cheatsheet"} if kind.has_sheet else set())


def resolve_method(entry: ApproachEntry, base: Path) -> Method:
    spec = approach_spec(entry.name, entry.options, base)
    kind, is_frozen = spec.kind, spec.plugin is None and spec.name == "frozen"
    for key in sorted(kind.model_fields.keys() & entry.model_fields_set - {"options"}):
        raise InputError(
            f"`{key}` is a key of dcbench's own, and would not reach {spec.name}: rename that field."
        )
    valid = sorted({*kind.model_fields, *engine_keys(kind)})
    for key in [*entry.options, *sorted(entry.model_fields_set - {"name", "options"})]:
        if key not in valid:
            raise InputError(unknown(f"option of {spec.name}", key, valid))
    if is_frozen and (entry.file is None) == (entry.source is None):
        raise InputError(
            "frozen needs either `file` or `source`, such as {task: AIME_2024, approach: cumulative}."
        )
    try:
        approach = spec.build()
        options = to_jsonable_python(_with_sets_sorted(approach.model_dump()))
    except InputError, ValidationError:
        raise
    except Exception as error:
        raise InputError(f"the options of {spec.name} cannot be set up:\n{user_traceback(error)}") from error
    name = entry.name if spec.plugin else spec.name
    title = entry.label or (name if approach.batch_size == 1 else f"{name}-batch{approach.batch_size}")
    file = entry.file or entry.initial_cheatsheet
    first_memory = (read_text(base / file).strip() if file else "") or EMPTY_SHEET
    return Method(title, entry, spec, approach, options, first_memory if kind.has_sheet else None)


def _with_sets_sorted(value: Any) -> Any:
    """A set's order changes from one process to the next, and every resume would start afresh."""
    if isinstance(value, dict):
        return {key: _with_sets_sorted(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_with_sets_sorted, value), key=repr)
    return list(map(_with_sets_sorted, value)) if isinstance(value, list | tuple) else value

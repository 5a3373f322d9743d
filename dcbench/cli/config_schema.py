"""The JSON Schema of a config: pydantic's, widened to the short forms that a config may use."""

from typing import Any

from dcbench.approaches.registry import BUILT_IN
from dcbench.planning.config import SweepConfig
from dcbench.planning.methods import engine_keys
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.scoring import SCORERS
from dcbench.tasks import TASK_NAMES
from dcbench.templates import SLOTS

Schema = dict[str, Any]
_TEXT = {"type": "string"}
_PLUGIN = {"type": "string", "pattern": ":", "description": "Your own, as file.py:Name or module:Name."}


def config_schema() -> Schema:
    root = SweepConfig.model_json_schema()
    kinds, keys = root["$defs"], root["properties"]
    kinds["TaskConfig"] = _task(kinds["TaskConfig"])
    kinds["ModelConfig"] = _either(_TEXT, kinds["ModelConfig"])
    kinds["ApproachEntry"] = _approach(kinds["ApproachEntry"]["properties"])
    for name in ("tasks", "models", "approaches", "seeds"):
        keys[name] = _one_or_more(keys[name])
    for name, key in kinds["Only"]["properties"].items():
        kinds["Only"]["properties"][name] = _one_or_more(key["anyOf"][0])
    files = _mapping(dict.fromkeys(SLOTS, _TEXT))
    keys["prompts"] = _either({"const": "paper"}, files) | {"description": keys["prompts"]["description"]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "title": "A dcbench sweep"}


def _task(entry: Schema) -> Schema:
    named, keys = {"enum": list(TASK_NAMES)}, entry["properties"]
    scorer = {"anyOf": [{"enum": list(SCORERS)}, _PLUGIN]}
    with_options = {"type": "object", "properties": {"name": scorer}, "required": ["name"]}
    keys["scorer"] = _either(scorer, with_options) | {"description": keys["scorer"]["description"]}
    for name in ("input", "target", "sheet"):  # YAML reads a column called 2024 as a number
        keys[name] = {"type": ["string", "number"], "description": keys[name]["description"]}
    needs_known_name = {"if": {"not": {"required": ["path"]}}, "then": {"properties": {"name": named}}}
    return _either(named, entry | needs_known_name)


def _approach(common: Schema) -> Schema:
    name = {"anyOf": [{"enum": [*BUILT_IN, *APPROACH_BY_REFERENCE_NAME]}, _PLUGIN]}
    cases = []
    for ours, kind in BUILT_IN.items():
        names = [ours, *(theirs for theirs, same in APPROACH_BY_REFERENCE_NAME.items() if same == ours)]
        keys = {key: common[key] for key in ["name", *sorted(engine_keys(kind))]}
        cases.append(
            {
                "if": {"properties": {"name": {"enum": names}}, "required": ["name"]},
                "then": _mapping(keys | kind.model_json_schema()["properties"]),
            }
        )
    return _either(
        name, {"type": "object", "properties": {"name": name}, "required": ["name"], "allOf": cases}
    )


def _mapping(keys: Schema) -> Schema:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _either(short: Schema, mapping: Schema) -> Schema:
    """Unlike anyOf, this lets an editor say what is wrong inside the mapping."""
    return {"if": {"type": "object"}, "then": mapping, "else": short}


def _one_or_more(array: Schema) -> Schema:
    about: Schema = {key: array[key] for key in ("description", "default") if key in array}
    return {"if": {"type": "array"}, "then": array, "else": array["items"], **about}

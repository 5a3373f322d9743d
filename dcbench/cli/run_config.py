"""The config that the flags of `dcbench run` stand for."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from dcbench.api.model_names import default_embedder, with_provider
from dcbench.errors import InputError
from dcbench.tasks import TASK_NAMES

Flags = dict[str, Any]  # those that were given, by their parameter's name
Config = dict[str, Any]


def config_of(flags: Flags) -> Config:
    if missing := [f"--{name}" for name in ("task", "model", "approach") if name not in flags]:
        raise InputError(
            f"give {' and '.join(missing)}, as in: "
            "dcbench run --task game24 --model sim/small --approach cumulative"
        )
    task, model = _task(flags["task"]), {"name": flags["model"]}
    if "base_url" not in flags:
        model["name"] = with_provider(flags["model"])
    if "{" in flags.get("scorer", ""):
        flags = flags | {"scorer": _value("--scorer", flags["scorer"])}
    approach = {"name": flags["approach"]}
    config: Config = {"tasks": [task], "models": [model], "approaches": [approach]}
    for entry, names, pairs in (
        (task, ("input", "target", "scorer"), "task_option"),
        (model, ("base_url", "api_key_env", "max_tokens", "temperature"), "model_option"),
        (approach, ("label", "top_k", "rounds", "initial_cheatsheet"), "option"),
        (config, ("limit", "code_execution", "embedder", "budget_usd", "data_dir"), "setting"),
    ):
        entry |= {name: flags[name] for name in names if name in flags}
        _add_pairs(entry, f"--{pairs.replace('_', '-')}", flags.get(pairs, ()))
    if "seed" in flags:
        put(config, "seeds", [flags["seed"]], "--seed")
    return config


def with_defaults(config: Config) -> Config:
    return {"embedder": default_embedder(config["models"][0]["name"])} | config


def put(entry: dict[str, Any], key: str, value: object, flag: str) -> None:
    if entry.setdefault(key, value) != value:
        raise InputError(f"{flag} sets `{key}`, and another flag sets it otherwise. Give one of them.")


def _task(name: str) -> dict[str, Any]:
    path = Path(name)
    is_file = name not in TASK_NAMES and (path.suffix or "/" in name or os.path.exists(name))
    return {"name": path.stem or path.resolve().name, "path": name} if is_file else {"name": name}


def _add_pairs(entry: dict[str, Any], flag: str, pairs: Sequence[str]) -> None:
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"{flag} takes KEY=VALUE, such as --option admission=paper.")
        put(entry, key.strip(), _value(f"{flag} {key}", text), flag)


def _value(flag: str, text: str) -> Any:
    """Numbers, switches, lists and mappings are read as in a config. A sentence stays as it is typed."""
    is_compound = text.lstrip().startswith(("{", "["))
    try:
        value = yaml.safe_load(text)
    except yaml.YAMLError, ValueError, RecursionError:
        if is_compound:
            raise InputError(
                f"{flag}: this is not valid YAML. Write a mapping as '{{a: 1, b: 2}}'."
            ) from None
        return text
    return value if is_compound or (isinstance(value, int | float) and " " not in text.strip()) else text

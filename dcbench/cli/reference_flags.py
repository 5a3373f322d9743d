"""What the reference's flags mean here. As there, a flag that the approach has no use for is ignored."""

from pathlib import Path
from typing import Any

import msgspec
from pydantic import TypeAdapter, ValidationError

from dcbench.analysis.reference_files import params_file, read_params
from dcbench.api.model_names import with_provider
from dcbench.approaches.registry import approach_spec
from dcbench.cli.run_config import Config, Flags, put
from dcbench.code_blocks import EXECUTE_FLAG
from dcbench.errors import InputError
from dcbench.planning.config_file import read_text
from dcbench.plugins import is_plugin
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.tasks import PAPER_TASKS

NO_CODE = "_no-code-execution"  # ends the name of a file whose run had no code
_DEFAULTS = {"task": "GameOf24", "approach": "DynamicCheatsheet_Cumulative"}
_SWITCHES = ("execute_python_code", "use_code_interpreter", "no_shuffle")
_OUR_NAMES = {
    "model_name": "model",
    "approach_name": "approach",
    "cheatshet_prompt_path": "cheatsheet_prompt_path",
}
_MAY_CHANGE = ("max_n_samples", "additional_flag_for_save_path")


class _Earlier(msgspec.Struct):
    """The settings in a `_params.json` that a continued run takes on."""

    task: str | None = None
    model: str | None = None
    approach: str | None = None
    generator_prompt_path: str | None = None
    cheatsheet_prompt_path: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_num_rounds: int | None = None
    retrieve_top_k: int | None = None
    reasoning_effort: str | None = None
    execute_python_code: bool | None = None
    use_code_interpreter: bool | None = None
    no_shuffle: bool | None = None
    max_n_samples: int | None = None
    additional_flag_for_save_path: str | None = None


def completed(flags: Flags) -> Flags:
    """With the reference's defaults, and the settings of the run that is continued."""
    flags = flags | {name: _switch(name, flags[name]) for name in _SWITCHES if name in flags}
    if "continue_from_last_run_path" in flags:
        file = params_file(Path(flags["continue_from_last_run_path"]))
        earlier = _read_earlier(file)
        for name in (flags.keys() & earlier.keys()).difference(_MAY_CHANGE):
            if _meant(name, flags[name]) != _meant(name, earlier[name]):
                raise InputError(
                    f"--{name} is {flags[name]}, but {file} says {earlier[name]}. "
                    "Leave the flag out to go on as that run began."
                )
        if "limit" in flags:
            earlier.pop("max_n_samples", None)
        flags = earlier | flags
    return _DEFAULTS | flags


def apply(flags: Flags, config: Config) -> None:
    (approach,), (model,), (task,) = config["approaches"], config["models"], config["tasks"]
    spec = approach_spec(approach["name"], {}, Path.cwd())
    kind = spec.kind
    if "generator_prompt_path" in flags:
        file = flags["generator_prompt_path"]
        text = read_text(Path(file))
        is_minimal = spec.name == "baseline" or (spec.name == "empty" and "[[CHEATSHEET]]" not in text)
        if is_minimal:
            approach["name"] = "baseline"
            approach.setdefault("code", EXECUTE_FLAG in text)
        _set_prompt(config, "baseline" if is_minimal else "generator", file)
    if "cheatsheet_prompt_path" in flags and kind.curates:
        _set_prompt(
            config, "synthesis" if spec.name == "synthesis" else "curator", flags["cheatsheet_prompt_path"]
        )
    if "max_num_rounds" in flags and spec.name == "cumulative":
        put(approach, "rounds", max(1, flags["max_num_rounds"]), "--max_num_rounds")
    if "retrieve_top_k" in flags and "top_k" in kind.model_fields:
        put(approach, "top_k", flags["retrieve_top_k"], "--retrieve_top_k")
    if "initialize_cheatsheet_path" in flags and kind.has_sheet:
        put(
            approach,
            "initial_cheatsheet",
            flags["initialize_cheatsheet_path"],
            "--initialize_cheatsheet_path",
        )
    if "reasoning_effort" in flags:
        put(
            model.setdefault("params", {}),
            "reasoning_effort",
            flags["reasoning_effort"],
            "--reasoning_effort",
        )
    if flags.get("max_n_samples", -1) > 0:
        put(config, "limit", flags["max_n_samples"], "--max_n_samples")
    if flags.get("no_shuffle"):
        put(config, "shuffle", False, "--no_shuffle")
    if flags.get("use_code_interpreter"):
        put(config, "code_execution", "provider", "--use_code_interpreter")
    elif "execute_python_code" in flags:
        put(
            config,
            "code_execution",
            "local" if flags["execute_python_code"] else "none",
            "--execute_python_code",
        )
    # Two flags mean two runs there, so they must not share one shard's answers here.
    if (suffix := file_suffix(flags)) and suffix != flags["approach"]:
        approach.setdefault(
            "label", f"{APPROACH_BY_REFERENCE_NAME.get(approach['name'], approach['name'])}-{suffix}"
        )
    _use_checkout(config, task["name"])


def file_suffix(flags: Flags) -> str:
    return str(flags.get("additional_flag_for_save_path", "")).replace(NO_CODE, "")


def as_params(flags: Flags) -> dict[str, Any]:
    """For `_params.json`, so that the run can be continued from its file."""
    theirs = {"model": "model_name", "approach": "approach_name"}
    return {theirs.get(name, name): flags[name] for name in _Earlier.__struct_fields__ if name in flags}


def _read_earlier(file: Path) -> Flags:
    stored = {_OUR_NAMES.get(name, name): value for name, value in read_params(file)[0].items()}
    try:
        earlier = msgspec.convert(stored, _Earlier, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"cannot read {file}: {error}.") from error
    # A plug-in is code, so a file that someone sent must not be able to choose one.
    if is_plugin(earlier.approach or ""):
        raise InputError(f"{file} names {earlier.approach}, which is not an approach of the reference.")
    return {name: value for name, value in msgspec.structs.asdict(earlier).items() if value is not None}


def _use_checkout(config: Config, task: str) -> None:
    """Run from the reference's repository, a command reads that copy's data and vectors, as it did before."""
    if task in PAPER_TASKS and "path" not in config["tasks"][0]:
        if any(Path("data").glob(f"{task}*")) or Path("embeddings", f"{task}.csv").is_file():
            config.setdefault("data_dir", ".")
        if Path(config.get("data_dir", "."), "embeddings", f"{task}.csv").is_file():
            config.setdefault("embedder", "paper")


def _set_prompt(config: Config, name: str, file: str) -> None:
    if not isinstance(prompts := config.setdefault("prompts", {}), dict):
        raise InputError("give the prompts as files or with --setting, not both.")
    put(prompts, name, file, f"the {name} prompt's flag")


def _switch(name: str, text: str) -> bool:
    try:
        return TypeAdapter(bool).validate_python(text)
    except ValidationError:
        raise InputError(f"--{name} takes True, False or no value, not '{text}'.") from None


def _meant(name: str, value: Any) -> Any:
    if name == "approach":
        return APPROACH_BY_REFERENCE_NAME.get(str(value), value)
    if name == "model":
        return with_provider(str(value))
    return Path(str(value)).name if name.endswith("_path") else value  # its folder may have moved

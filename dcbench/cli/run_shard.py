"""What `dcbench run` does with its flags."""

from pathlib import Path

import typer

from dcbench.cli import reference_flags
from dcbench.cli.execution import execute, preview
from dcbench.cli.run_config import Config, Flags, config_of, with_defaults
from dcbench.cli.tables import say
from dcbench.errors import InputError
from dcbench.planning.config_file import ConfigSource
from dcbench.planning.plan import Plan, make_plan


def run_shard(flags: Flags, from_reference: bool) -> None:
    if flags.get("address") and flags["in_process"]:
        raise InputError("--in-process runs without Ray, so it takes no --address.")
    if from_reference:
        return _run_as_the_reference(reference_flags.completed(flags))
    plan = _plan(config_of(flags))
    return _start(plan, flags)


def _plan(config: Config) -> Plan:
    plan = make_plan(ConfigSource(with_defaults(config), Path.cwd(), "dcbench run"))
    if len(plan.shards) > 1:
        raise InputError("dcbench run takes one seed. Several need a config and `dcbench sweep`.")
    return plan


def _folder(plan: Plan, flags: Flags) -> Path:
    return Path(flags.get("out") or Path("runs", plan.shards[0].slot.task))


def _start(plan: Plan, flags: Flags) -> None:
    """Another label here is another run, and not a new name for one that is in the folder."""
    if flags["dry_run"]:
        preview(plan, _folder(plan, flags), follow_renames=False)
    else:
        execute(plan, _folder(plan, flags), flags.get("address"), flags["in_process"], follow_renames=False)


def _run_as_the_reference(flags: Flags) -> None:
    from dcbench.cli.reference_runs import read_begun, take_over, write_jsonl

    config = config_of(flags)
    reference_flags.apply(flags, config)
    plan = _plan(config)
    out, model = _folder(plan, flags), plan.planner.config.models[0]
    if "temperature" not in model.model_fields_set:
        say("No --temperature was given: the provider's default applies, where the reference used 0.")
    if "max_tokens" not in model.model_fields_set:
        say(f"No --max_tokens was given: the cap is {model.max_tokens}, where the reference used 2048.")
    if "continue_from_last_run_path" in flags:
        begun = read_begun(Path(flags["continue_from_last_run_path"]), plan.shards[0])
        if flags["dry_run"]:
            say(f"{begun.run.path} has {len(begun.rows)} answers, which this estimate does not subtract.")
        else:
            plan.require_keys()
            for note in take_over(begun, plan, out):
                say(note)
    stopped = None
    try:
        _start(plan, flags)
    except typer.Exit as early:
        stopped = early
    if not flags["dry_run"] and (file := write_jsonl(flags, plan, out)):
        say(f"In the reference's format{', unfinished' if stopped else ''}: {file}")
    if stopped:
        raise stopped

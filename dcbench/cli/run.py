"""`dcbench run`: one shard, described by flags instead of a config."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from dcbench.cli.exchange import ScorerOption
from dcbench.cli.sweep import Address, DryRun, InProcess

# What each means with no value. The reference's parser turns a switch to the opposite of its default.
_SWITCHES = {"--execute_python_code": "false", "--use_code_interpreter": "true", "--no_shuffle": "true"}
_BARE_SWITCH_NOTE = (
    "As in the reference, --execute_python_code with no value turns code off. Add True to turn it on."
)


class RunCommand(TyperCommand):
    """Lets the reference's switches go without a value, and notes whether any flag is spelt its way."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from dcbench.cli.tables import say

        ctx.meta["from_reference"] = any(
            arg.startswith("--") and "_" in arg.partition("=")[0] for arg in args
        )
        completed = []
        for arg, following in zip(args, [*args[1:], "--"], strict=False):
            is_bare = arg in _SWITCHES and following.startswith("-")
            completed.append(f"{arg}={_SWITCHES[arg]}" if is_bare else arg)
            if is_bare and arg == "--execute_python_code" and not ctx.resilient_parsing:
                say(_BARE_SWITCH_NOTE)
        return super().parse_args(ctx, completed)


def _pairs(what: str) -> Any:
    return typer.Option(metavar="KEY=VALUE", help=f"Any option of {what}, as in a config. Repeatable.")


def _theirs(name: str, meaning: str, *aliases: str, metavar: str | None = None) -> Any:
    return typer.Option(f"--{name}", *aliases, metavar=metavar, help=f"The reference's: {meaning}")


def _their_switch(name: str, meaning: str) -> Any:
    return _theirs(name, meaning, metavar="[True|False]")


def run(
    context: typer.Context,
    task: Annotated[str | None, typer.Option(help="A task's name, or a data file.")] = None,
    model: Annotated[str | None, typer.Option("--model", "--model_name", help="provider/model.")] = None,
    approach: Annotated[
        str | None, typer.Option("--approach", "--approach_name", help="A name, or file.py:Name.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The results folder. [default: runs/<task>]")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="The first N questions of the order.")] = None,
    seed: Annotated[int | None, typer.Option(help="The question order. [default: 10]")] = None,
    label: Annotated[str | None, typer.Option(help="What tables call the approach.")] = None,
    top_k: Annotated[int | None, typer.Option(help="Examples to retrieve.")] = None,
    rounds: Annotated[int | None, typer.Option(help="Answers and curations for each question.")] = None,
    initial_cheatsheet: Annotated[Path | None, typer.Option(help="The sheet to start from.")] = None,
    option: Annotated[list[str] | None, _pairs("the approach")] = None,
    base_url: Annotated[str | None, typer.Option(help="The model's server.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable that holds its key.")] = None,
    max_tokens: Annotated[
        int | None, typer.Option("--max-tokens", "--max_tokens", help="The cap on a reply. [default: 8192]")
    ] = None,
    temperature: Annotated[float | None, typer.Option(help="[default: the provider's]")] = None,
    model_option: Annotated[list[str] | None, _pairs("the model")] = None,
    input: Annotated[str | None, typer.Option(help="A data file's question column.")] = None,
    target: Annotated[str | None, typer.Option(help="A data file's answer column.")] = None,
    scorer: ScorerOption = None,
    task_option: Annotated[list[str] | None, _pairs("the task")] = None,
    code_execution: Annotated[str | None, typer.Option(help="local, provider or none.")] = None,
    embedder: Annotated[str | None, typer.Option(help="local, paper or provider/model.")] = None,
    budget_usd: Annotated[float | None, typer.Option(help="A hard cap on the folder's spending.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="A copy of the reference's repository.")] = None,
    setting: Annotated[list[str] | None, _pairs("the sweep")] = None,
    address: Address = None,
    dry_run: DryRun = False,
    in_process: InProcess = False,
    generator_prompt_path: Annotated[
        str | None, _theirs("generator_prompt_path", "the generator's prompt.")
    ] = None,
    cheatsheet_prompt_path: Annotated[
        str | None, _theirs("cheatsheet_prompt_path", "the curator's prompt.", "--cheatshet_prompt_path")
    ] = None,
    max_num_rounds: Annotated[int | None, _theirs("max_num_rounds", "--rounds.")] = None,
    retrieve_top_k: Annotated[int | None, _theirs("retrieve_top_k", "--top-k.")] = None,
    max_n_samples: Annotated[int | None, _theirs("max_n_samples", "--limit; -1 is all.")] = None,
    initialize_cheatsheet_path: Annotated[
        str | None, _theirs("initialize_cheatsheet_path", "--initial-cheatsheet.")
    ] = None,
    reasoning_effort: Annotated[str | None, _theirs("reasoning_effort", "sent to the provider.")] = None,
    execute_python_code: Annotated[
        str | None, _their_switch("execute_python_code", "run code here. With no value, it means False.")
    ] = None,
    use_code_interpreter: Annotated[
        str | None, _their_switch("use_code_interpreter", "run code at the provider.")
    ] = None,
    no_shuffle: Annotated[str | None, _their_switch("no_shuffle", "keep the file's order.")] = None,
    save_directory: Annotated[
        str | None, _theirs("save_directory", "where its JSONL file goes. [default: results]")
    ] = None,
    additional_flag_for_save_path: Annotated[
        str | None, _theirs("additional_flag_for_save_path", "ends that file's name, and labels the run.")
    ] = None,
    continue_from_last_run_path: Annotated[
        Path | None, _theirs("continue_from_last_run_path", "take over its half-finished JSONL file.")
    ] = None,
) -> None:
    """Run, or resume, one task with one model and one approach."""
    from dcbench.cli.run_shard import run_shard

    given = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    run_shard(given, context.meta["from_reference"])

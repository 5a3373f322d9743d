"""The commands that bring results in, take them out, and grade them again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dcbench.cli.results import Approaches, FolderArgument, Models, Tasks
from dcbench.cli.tables import plain, say
from dcbench.errors import InputError

if TYPE_CHECKING:
    from dcbench.scoring import ScorerSpec

ScorerOption = Annotated[
    str | None, typer.Option(help="A scorer as in a config: number, or '{name: number, tolerance: 0.01}'.")
]


def import_(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="JSONL files, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The results folder to add them to.")],
    task: Annotated[str | None, typer.Option(help="The task, where the path does not tell.")] = None,
    model: Annotated[str | None, typer.Option(help="The model, where the path does not tell.")] = None,
    approach: Annotated[str | None, typer.Option(help="The approach, where the path does not tell.")] = None,
    label: Annotated[str | None, typer.Option(help="What tables call it. [default: the approach]")] = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63 - 1, help="The question order's seed.")] = None,
    scorer: ScorerOption = None,
) -> None:
    """Add the reference's result files, and grade them."""
    from dcbench.analysis.reference_files import Overrides
    from dcbench.analysis.reference_import import import_runs

    outcomes = import_runs(paths, out, Overrides(task, model, approach, label, seed, _scorer(scorer)))
    for path, shard, added, notes in outcomes:
        if shard and added:
            print(plain(f"{shard['task']} / {shard['model']} / {shard['approach']}: {added} rows"))
        if notes:
            say(f"{path}: {'; '.join(notes)}.")
    added_to = {outcome.shard["shard"] for outcome in outcomes if outcome.shard and outcome.added}
    print(plain(f"Added {sum(outcome.added for outcome in outcomes)} rows of {len(added_to)} runs to {out}."))


def export(
    folder: FolderArgument,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. [default: export/ in the results folder]"),
    ] = None,
    task: Tasks = None,
    model: Models = None,
    approach: Approaches = None,
) -> None:
    """Write results in the reference's JSONL format."""
    from dcbench.analysis.reference_export import export_runs

    for path in export_runs(
        folder, out or folder / "export", {"task": task, "model": model, "approach": approach}
    ):
        print(plain(str(path)))


def rescore(
    folder: FolderArgument,
    task: Tasks = None,
    model: Models = None,
    approach: Approaches = None,
    scorer: ScorerOption = None,
) -> None:
    """Grade the stored outputs again, with no model call."""
    from dcbench.analysis import rescore as grading

    done = grading.rescore(folder, {"task": task, "model": model, "approach": approach}, _scorer(scorer))
    print(f"Graded {done.shards} shards again: {done.changed} verdicts changed.")
    if done.with_feedback:
        say(f"Left alone: {done.with_feedback} shards that learnt from their scorer's feedback.")
    if scorer:
        say("A later sweep into this folder grades with its config's scorer: change it there too.")


def _scorer(text: str | None) -> ScorerSpec | None:
    import yaml

    from dcbench.scoring import scorer_spec

    try:
        return (
            None if text is None else scorer_spec(yaml.safe_load(text) if "{" in text else text, Path.cwd())
        )
    except yaml.YAMLError as error:
        raise InputError(
            f"--scorer: write a name, or '{{name: number, tolerance: 0.01}}': {error}"
        ) from error

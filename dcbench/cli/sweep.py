"""`dcbench sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from dcbench.errors import InputError

Address = Annotated[
    str | None, typer.Option(help="Join this Ray cluster. [default: $RAY_ADDRESS, or start one]")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the work and its cost; call nothing.")]
InProcess = Annotated[bool, typer.Option("--in-process", help="Run the same chains without Ray.")]


def sweep(
    config: Annotated[
        Path, typer.Argument(help="A YAML file of tasks, models and approaches.", show_default=False)
    ],
    out: Annotated[
        Path | None, typer.Option(help="The results folder. [default: runs/<config's name>]")
    ] = None,
    address: Address = None,
    dry_run: DryRun = False,
    limit: Annotated[int | None, typer.Option(help="The first N questions of each order.")] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Only this task, model, approach or seed. Repeatable."),
    ] = None,
    in_process: InProcess = False,
) -> None:
    """Run, or resume, every task x model x approach x seed."""
    from dcbench.cli.execution import execute, preview
    from dcbench.planning.config_file import read_config
    from dcbench.planning.plan import make_plan

    if address and in_process:
        raise InputError("--in-process runs without Ray, so it takes no --address.")
    plan, out = make_plan(read_config(config), limit, only or ()), out or Path("runs", config.stem)
    if dry_run:
        preview(plan, out)
    else:
        execute(plan, out, address, in_process)

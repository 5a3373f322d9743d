"""`dcbench doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from dcbench.cli.tables import plain
from dcbench.errors import DcbenchError, InputError


def doctor(
    config: Annotated[
        Path | None, typer.Argument(metavar="CONFIG", help="Check what this config needs.")
    ] = None,
    address: Annotated[
        str | None, typer.Option(help="Also start workers on this Ray cluster. [default: $RAY_ADDRESS]")
    ] = None,
) -> None:
    """Check keys, data, the embedder, the sandbox and a cluster. No model is called."""
    from dcbench.cli.checks import checks

    problems = 0
    for name, check in checks(config, address):
        try:
            mark, finding = "ok", check()
        except DcbenchError as error:
            mark, finding, problems = "PROBLEM", str(error), problems + 1
        print(plain(f"{mark:8}{name}: {finding}"), flush=True)
    if problems:
        raise InputError(f"{problems} of the checks found a problem.")

"""The command that writes the HTML report."""

from pathlib import Path
from typing import Annotated

import typer

from dcbench.cli.results import Approaches, Control, FolderArgument, Models, Tasks
from dcbench.cli.tables import plain, say
from dcbench.report import DEFAULT_TEXT_MB, MOST_TEXT_MB


def report(
    folder: FolderArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="[default: DIR/report.html]")
    ] = None,
    task: Tasks = None,
    model: Models = None,
    approach: Approaches = None,
    control: Control = None,
    text_mb: Annotated[
        float,
        typer.Option(
            min=0, max=MOST_TEXT_MB, help="Megabytes of transcripts and sheets, before compression."
        ),
    ] = DEFAULT_TEXT_MB,
    include_gpqa: Annotated[
        bool, typer.Option("--include-gpqa", help="Keep GPQA's text in. Do not publish such a report.")
    ] = False,
) -> None:
    """Write one HTML file that works offline.

    It has the leaderboard, curves, each sheet's history and transcripts.
    """
    from dcbench.report.build import write_report

    only = {"task": task, "model": model, "approach": approach}
    written = write_report(folder, output, only, control, text_mb, include_gpqa)
    for note in written.notes:
        say(note)
    print(plain(str(written.path)))

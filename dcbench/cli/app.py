"""The `dcbench` command."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

import dcbench
from dcbench.cli import doctor, exchange, init, report, results, run, schema, sweep, transcripts
from dcbench.cli.tables import say
from dcbench.errors import DcbenchError

app = typer.Typer(
    help="Find out whether test-time memory helps a language model.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(sweep.sweep)
app.command(cls=run.RunCommand)(run.run)
app.command()(results.status)
app.command()(results.leaderboard)
app.command()(results.compare)
app.command()(results.sql)
app.command()(transcripts.show)
app.command()(transcripts.cheatsheet)
app.command()(report.report)
app.command("import")(exchange.import_)
app.command()(exchange.export)
app.command()(exchange.rescore)
app.command()(init.init)
app.command()(doctor.doctor)
app.command()(schema.schema)


def _print_version(asked: bool) -> None:
    if asked:
        print(dcbench.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    # Arrow's own allocator holds on to what each write to Parquet has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a model's text must not crash an ASCII terminal
    try:
        app()
    except DcbenchError as error:
        say(f"error: {error}")
        sys.exit(error.exit_code)
    finally:
        gc.freeze()  # spares the interpreter a last collection of everything

"""Running a plan from the terminal: signals, progress, the closing words and the exit code."""

import gc
import signal
from collections import defaultdict
from pathlib import Path

import typer

from dcbench.cli.progress import Progress
from dcbench.cli.results import print_leaderboard
from dcbench.cli.tables import say
from dcbench.control.runs import Run
from dcbench.driver import Sweep
from dcbench.errors import DcbenchError
from dcbench.planning.plan import Plan

_NAMED_SHARDS = 3


def preview(plan: Plan, out: Path, follow_renames: bool = True) -> None:
    from dcbench.cli.forecast import forecast_text
    from dcbench.control.forecast import forecast

    expected = forecast(plan, out, follow_renames)
    for note in expected.notes:
        say(note)
    print(forecast_text(plan, expected))


def execute(
    plan: Plan, out: Path, address: str | None, in_process: bool, follow_renames: bool = True
) -> None:
    gc.freeze()  # or each full collection would walk all that was imported, while workers wait
    with Progress({model.title for model in plan.planner.models if model.simulated}) as progress:
        sweep = Sweep(
            plan,
            out,
            address=address,
            in_process=in_process,
            follow_renames=follow_renames,
            observer=progress,
        )
        _stop_on_signals(sweep)
        try:
            outcome = sweep.run()
        except KeyboardInterrupt:
            raise DcbenchError("interrupted before any call was made.") from None
    print_leaderboard(out)
    say(f"\n{progress.summary()} Results are in {out}.")
    if not outcome.complete:
        _explain_stops(outcome.runs)
        raise typer.Exit(1)
    if outcome.bottleneck:
        say(str(outcome.bottleneck))


def _stop_on_signals(sweep: Sweep) -> None:
    def stop(*_: object) -> None:
        if not sweep.is_calling:
            raise KeyboardInterrupt
        sweep.interrupt()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def _explain_stops(runs: list[Run]) -> None:
    by_reason = defaultdict(list)
    for run in runs:
        if run.state != "complete":
            by_reason[run.reason].append(str(run.shard.slot))
    for reason, names in by_reason.items():
        more = f"; and {len(names) - _NAMED_SHARDS} more" if len(names) > _NAMED_SHARDS else ""
        say(f"Stopped: {'; '.join(names[:_NAMED_SHARDS])}{more}\n  {reason}")
    say("Run the same command again to resume.")

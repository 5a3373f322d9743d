"""Runs benchmarks, and prints a Markdown table as each one ends."""

import argparse
import json
import platform
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path

import psutil

from benchmarks import startup
from benchmarks.bench import Bench
from benchmarks.catalogue import BENCHMARKS
from benchmarks.figures import HEADER, BenchmarkError, Figure, table_row
from dcbench.actors.sizing import local_cpus
from dcbench.errors import unknown


def main() -> int:
    options = _options()
    machine, raw, failed = _hardware(), {}, False
    print(machine + (" Quick sizes: the figures mean nothing." if options.quick else ""), flush=True)
    with tempfile.TemporaryDirectory(prefix="dcbench-") as folder:
        list(startup.measure(Bench(Path(folder), True, None)))  # compiles bytecode and fills the disk cache
    for name in options.names or BENCHMARKS:
        print(f"\n### {name}\n", flush=True)
        if BENCHMARKS[name].needs_paper and not options.paper:
            print("Skipped: it needs --paper.")
            continue
        started, figures = time.monotonic(), defaultdict(list)
        try:
            _repeat(name, options, figures)
        except Exception as error:  # the other benchmarks are still worth their minutes
            failed = True
            print(f"FAILED: {error if isinstance(error, BenchmarkError) else traceback.format_exc()}\n")
        print(HEADER, *map(table_row, figures.values()), sep="\n")
        print(f"\n`python -m benchmarks {name}` took {time.monotonic() - started:.0f} s.", flush=True)
        raw[name] = [asdict(figure) for repeats in figures.values() for figure in repeats]
        if options.json:
            options.json.write_text(
                json.dumps({"hardware": machine, "quick": options.quick, **raw}, indent=1)
            )
    return int(failed)


def _repeat(name: str, options: argparse.Namespace, figures: dict[str, list[Figure]]) -> None:
    benchmark = BENCHMARKS[name]
    with tempfile.TemporaryDirectory(prefix="dcbench-") as folder:
        bench = Bench(Path(folder), options.quick, options.paper and options.paper.resolve())
        for repeat in range(1 if benchmark.once else options.repeats or (1 if options.quick else 3)):
            for figure in benchmark.measure(replace(bench, repeat=repeat)):
                figures[figure.what].append(figure)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--repeats", type=int, metavar="N", help="default: 3; figures that hardly vary get 1")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that everything runs")
    parser.add_argument("--paper", type=Path, metavar="DIR", help="a copy of the reference's repository")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every repeat's figures")
    options = parser.parse_args()
    for name in options.names:
        if name not in BENCHMARKS:
            parser.error(unknown("benchmark", name, BENCHMARKS))
    if options.repeats is not None and options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if options.paper and not (options.paper / "results").is_dir():
        parser.error(f"--paper: {options.paper} has no `results` folder")
    return options


def _hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next(
        (line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine()
    )
    return (
        f"{local_cpus()} cores of {cpu}, {psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()} "
        f"{platform.release()}, Python {platform.python_version()}. The simulator shares these cores. "
        f"Load average at the start: {psutil.getloadavg()[0]:.1f}."
    )


if __name__ == "__main__":
    sys.exit(main())

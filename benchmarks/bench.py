"""Runs `dcbench`, or a peer, against a fresh simulator in a process of its own."""

import http.client
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import json as typed_json

from benchmarks.meter import Metered, run_metered
from dcbench.analysis.snapshot import fetch, snapshot
from dcbench.providers.simulator.ledger import ModelStats
from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.providers.simulator.settings import SimSettings

Config = dict[str, Any]

DCBENCH = Path(sys.executable).with_name("dcbench")
MODEL = "small"
_URL = "SIMULATOR_URL"  # in a config, until the simulator has a port
# No keys, proxies or RAY_ADDRESS: a benchmark talks to this machine alone.
_INHERITED = ("PATH", "LANG", "TMPDIR", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Run:
    command: Metered
    stats: dict[str, ModelStats]  # the simulator's, by model
    out: Path

    @property
    def model(self) -> ModelStats:
        return self.stats[MODEL]

    def rows(self, query: str) -> list[dict[str, Any]]:
        return fetch(snapshot(self.out, texts=False), query)


@dataclass
class Bench:
    folder: Path  # lasts through the repeats of one benchmark
    quick: bool
    paper: Path | None
    repeat: int = 0

    def size[T](self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def run(self, *command: object, **variables: str) -> Metered:
        """In an empty folder that is also its home, so that no run finds the caches of another."""
        home = self.new_folder()
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return run_metered(command, home, inherited | {"HOME": str(home)} | variables)

    def write_config(self, config: Config, url: str | None = None) -> Path:
        """Without `url`, dcbench starts the simulator itself."""
        embedder = simulated("embedder", {"latency": 0})
        text = json.dumps({"code_execution": "none", "embedder": embedder} | config)
        path = self.new_folder() / "sweep.yaml"
        path.write_text(text.replace(f'"{_URL}"', json.dumps(url)))
        return path

    def sweep(self, config: Config, *flags: str) -> Run:
        return self.against_simulator(
            lambda url, out: self.run(DCBENCH, "sweep", self.write_config(config, url), "--out", out, *flags)
        )

    def against_simulator(self, client: Callable[[str, Path], Metered], sim: Config | None = None) -> Run:
        """`sim` is for peers. dcbench sends its models' settings with each request."""
        out = self.new_folder() / "out"
        with SimulatorProcess(SimSettings(**sim or {})) as simulator:
            _stats(simulator.url)  # its start-up is not the client's
            return Run(client(simulator.url, out), _stats(simulator.url), out)


def simulated(name: str, sim: Config, **options: Any) -> Config:
    """A model's entry in a config. Each name has its own quota, cache and statistics."""
    return {"name": f"sim/{name}", "base_url": _URL, "sim": sim, **options}


def span_s(*models: ModelStats) -> float:
    """From the first call to the last reply, as the simulator saw them."""
    return max(m.last_reply_at or 0 for m in models) - min(m.first_request_at or 0 for m in models)


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _stats(url: str) -> dict[str, ModelStats]:
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("GET", "/stats")
    with connection.getresponse() as response:
        stats = typed_json.decode(response.read(), type=dict[str, ModelStats])
    connection.close()
    return stats

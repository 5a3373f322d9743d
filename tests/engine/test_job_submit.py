"""The cluster page's commands, on a head node with Ray's dashboard and no network but its own loopback."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.engine.test_cluster import RAY_SETTINGS
from tests.support import ROOT, Workspace
from tests.test_docs import BLOCK

pytest.importorskip("aiohttp_cors", reason="needs ray[default]")

START = "ray start --head --node-ip-address 127.0.0.1 --num-cpus 2 --disable-usage-stats"


def test_a_sweep_joins_by_address_and_runs_as_a_job(tmp_path, isolate):
    calm = Workspace(tmp_path / "calm", approaches=["empty", "cumulative"])
    assert calm.sweep().complete
    for folder in ("configs", "project"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "full.yaml").write_text(calm.file.read_text())
    ((_, _, commands),) = BLOCK.findall((ROOT / "docs" / "cluster.md").read_text())
    commands = commands.replace("10.0.0.5", "127.0.0.1").replace("/data/", f"{tmp_path}/data/")
    # Short, as Ray's socket paths lie under it.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        # With this file, Ray has no reason to ask the cloud metadata addresses where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [*isolate, "bash", "-ec", f"{START}\n{commands}"],
            cwd=tmp_path,
            env=os.environ | RAY_SETTINGS | {"HOME": home, "RAY_TMPDIR": home, "PATH": path},
            capture_output=True,
            text=True,
            timeout=240,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    remote = Workspace(tmp_path / "remote")
    for folder in (tmp_path, tmp_path / "data"):
        remote.out = folder / "runs" / "full"
        assert remote.transcript() == calm.transcript()

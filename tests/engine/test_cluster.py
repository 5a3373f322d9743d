"""Two Ray nodes on loopback, in a home of their own, which cannot import dcbench."""

import json
import os
import secrets
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from tests.chaos import kill, workers_of
from tests.support import PAPER_APPROACHES, Workspace, finish, wait_until

KEY = "sk-canary-5b1f0c7e9d2a4c68"
RAY_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
PLUGIN = """
from dcbench import Approach, Step

class Tally(Approach):
    async def step(self, question, past, solver):
        sheet = await past.memory()
        return Step(await solver.generate(sheet), sheet + ".")
"""


class Cluster(NamedTuple):
    home: Path
    address: str
    raylets: list[int]


def kill_tree(pid):
    kill([psutil.Process(pid), *psutil.Process(pid).children(recursive=True)])


def python_without_dcbench(home):
    """An environment that sees our dependencies, but not the hook of an editable install."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    (packages,) = (home / "env").glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "dcbench" not in entry.name:
            (packages / entry.name).symlink_to(entry)
    python = home / "env" / "bin" / "python"
    assert subprocess.run([python, "-c", "import dcbench"], cwd=home, capture_output=True).returncode
    return python


@pytest.fixture
def cluster():
    # Short, as Ray's socket paths lie under it.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        home = Path(folder)
        # With this file, Ray has no reason to ask the cloud metadata addresses where it is.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        command = [python_without_dcbench(home), Path(__file__).with_name("two_nodes.py"), home / "ray"]
        environment = os.environ | RAY_SETTINGS | {"HOME": folder, "RAY_TMPDIR": folder}
        with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.PIPE) as starter:
            try:
                yield Cluster(home, **json.loads(starter.stdout.readline()))
            finally:
                kill_tree(starter.pid)


def test_a_node_dies_and_the_sweep_ends_the_same_with_the_key_written_nowhere(tmp_path, cluster, simulator):
    model = {
        "name": "own/small",
        "base_url": f"{simulator.url}/v1",
        "api_key_env": "MY_KEY",
        "concurrency": 4,
    }
    config = {"tasks": [{"name": "game24", "size": 12}], "models": [model], "code_execution": "local"}
    config["approaches"] = [*PAPER_APPROACHES, "playbook", "../tally.py:Tally"]
    (tmp_path / "tally.py").write_text(PLUGIN)
    (tmp_path / ".env").write_text(f"MY_KEY={KEY}")
    calm, stormy = Workspace(tmp_path / "calm", **config), Workspace(tmp_path / "stormy", **config)
    for workspace in (calm, stormy):
        (workspace.path / ".env").symlink_to(tmp_path / ".env")
    assert calm.sweep().complete
    needed = len(simulator.requests())

    sweep = stormy.start("--address", cluster.address, environment=RAY_SETTINGS)
    wait_until(lambda: len(simulator.requests()) > needed * 1.2 or sweep.poll() is not None)
    assert all(map(workers_of, cluster.raylets)), finish(sweep).stderr
    kill_tree(cluster.raylets[1])
    ended = finish(sweep)
    assert ended.returncode == 0 and "A worker was lost" in ended.stderr, ended.stderr
    assert stormy.transcript() == calm.transcript()
    assert len(simulator.requests()) <= 2 * needed + model["concurrency"]

    written = [
        path for folder in (cluster.home / "ray", stormy.out) for path in folder.rglob("*") if path.is_file()
    ]
    assert len(written) > 20 and [path for path in written if KEY.encode() in path.read_bytes()] == []
    assert KEY not in ended.stdout + ended.stderr + repr(
        stormy.rows("FROM shards") + stormy.rows("FROM calls")
    )

import shutil
import subprocess

import pytest

from dcbench.providers.simulator.process import SimulatorProcess
from tests.support import Provider, Workspace, read_log


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def provider():
    with Provider() as server:
        yield server


@pytest.fixture
def isolate():
    """Put before a command: it has no network but a loopback of its own, and leaves no process behind."""
    namespaces = ["unshare", "--net", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
    words = [*namespaces, "sh", "-c", 'ip link set lo up && "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace, so that a failure reaches nobody")
    return words


class Simulator(SimulatorProcess):
    def __init__(self, log):
        super().__init__(log=log)
        self.log = log

    def model(self, name="sim/small", sim=None, **options):
        return {"name": name, "base_url": self.url, "sim": {"latency": 0.001} | (sim or {}), **options}

    def requests(self):
        return read_log(self.log)


@pytest.fixture
def simulator(tmp_path):
    with Simulator(tmp_path / "requests.jsonl") as process:
        yield process


@pytest.fixture(params=["openai", "anthropic"])
def wire(request):
    return request.param

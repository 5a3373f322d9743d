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

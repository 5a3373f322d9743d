import json
import urllib.request

import anthropic
import openai
import pytest

from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.providers.simulator.settings import HEADER, SimSettings


class Server:
    """A running simulator, reached through the real SDKs."""

    def __init__(self, url, log):
        self.url, self.log = url, log
        options = {"api_key": "none", "max_retries": 0, "timeout": 20}
        self.openai = openai.OpenAI(base_url=f"{url}/v1", **options)
        self.anthropic = anthropic.Anthropic(base_url=url, **options)

    @staticmethod
    def headers(**settings):
        return {HEADER: SimSettings(**{"latency": 0, **settings}).header()}

    def raw(self, wire, content="hello", model="small", cap=500, options=None, **settings):
        endpoint = self.openai.chat.completions if wire == "openai" else self.anthropic.messages
        return endpoint.with_raw_response.create(
            model=model,
            messages=[{"role": "user", "content": content}],
            max_tokens=cap,
            extra_headers=self.headers(**settings),
            **(options or {}),
        )

    def ask(self, *arguments, **keywords):
        return self.raw(*arguments, **keywords).parse()

    def stats(self):
        with urllib.request.urlopen(f"{self.url}/stats") as reply:
            return json.load(reply)

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def reset(self):
        urllib.request.urlopen(f"{self.url}/reset", b"").close()
        self.log.write_text("")


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    log = tmp_path_factory.mktemp("simulator") / "requests.jsonl"
    with SimulatorProcess(log=log) as process:
        yield Server(process.url, log)


@pytest.fixture
def server(running_server):
    running_server.reset()
    return running_server


@pytest.fixture(params=["openai", "anthropic"])
def wire(request):
    return request.param

import json
import os
import signal
import subprocess
import sys
import urllib.request

import psutil
import pytest
from pydantic import ValidationError

from dcbench.providers.simulator.process import SimulatorProcess
from dcbench.providers.simulator.settings import SimSettings

PARENT = """
import signal, time
from dcbench.providers.simulator.process import SimulatorProcess
signal.signal(signal.SIGINT, lambda *_: print("interrupted", flush=True))
simulator = SimulatorProcess()
print(simulator.url, flush=True)
for _ in range(6000):  # a signal that lands just before a sleep is handled only after it
    time.sleep(0.01)
"""


def ask(url, **headers):
    body = json.dumps({"model": "small", "messages": [{"role": "user", "content": "hi"}]}).encode()
    with urllib.request.urlopen(urllib.request.Request(f"{url}/v1/chat/completions", body, headers)) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


def test_the_child_has_its_defaults_no_keys_and_only_loopback(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "canary")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "uvloop.py").write_text("raise SystemExit")
    with SimulatorProcess(SimSettings(reply_chars=900)) as simulator:
        assert len(ask(simulator.url)) == 900
        assert len(ask(simulator.url, **{"x-dcbench-sim": "{}"})) < 200
        child = psutil.Process(simulator.pid)
        assert "canary" not in child.environ().values()
        assert {socket.laddr.ip for socket in child.net_connections()} == {"127.0.0.1"}
    assert not child.is_running()
    simulator.close()


def test_the_child_outlasts_ctrl_c_but_not_its_parent():
    command = [sys.executable, "-c", PARENT]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as parent:
        try:
            url = parent.stdout.readline().strip()
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.stdout.readline() == "interrupted\n"
            assert ask(url)
        finally:
            parent.kill()
        _, errors = parent.communicate(timeout=30)  # the child holds stderr open until it exits
    assert errors == ""


def test_it_runs_alone_and_names_a_bad_setting():
    command = [sys.executable, "-m", "dcbench.providers.simulator"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, text=True) as alone:
        try:
            assert ask(alone.stdout.readline().strip())
        finally:
            alone.kill()
    refused = subprocess.run([*command, "--settings", '{"rmp": 1}'], capture_output=True, text=True)
    assert refused.returncode == 2
    assert "Did you mean 'rpm'?" in refused.stderr


def test_identity_holds_only_what_decides_replies():
    assert SimSettings(latency=9, rpm=1, code=True, faults={429: 0.5, "filter": 0}).identity() == {}
    deciding = {"context": 9, "code": False, "faults": {"refusal": 0.1}}
    assert SimSettings(**deciding).identity() == deciding


def test_the_header_carries_every_setting():
    settings = SimSettings(latency=1, tpm=5, slips=["empty"], faults={500: 0.5})
    assert SimSettings.model_validate(json.loads(settings.header())) == settings


def test_an_unknown_fault_is_named():
    with pytest.raises(ValidationError, match="Did you mean 'refusal'"):
        SimSettings(faults={"refuse": 1})

import asyncio
import tempfile
import threading
import time
from contextlib import suppress

import psutil
import pytest
import uvloop

from dcbench.sandbox import Sandbox, SandboxSettings


class Driven:
    """A sandbox on a uvloop outside the main thread, as in a Ray actor."""

    def __init__(self, loop, parallel=None, **settings):
        self.loop = loop
        self.sandbox = Sandbox(SandboxSettings(**settings), parallel)

    def submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def start(self, code):
        return self.submit(self.sandbox.run(code))

    def run(self, code):
        return self.start(code).result(120)

    def check(self):
        self.submit(self.sandbox.check()).result(120)

    def close(self):
        self.submit(self.sandbox.close()).result(120)


@pytest.fixture(scope="session")
def sandbox_loop():
    loop = uvloop.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    yield loop
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture(scope="module")
def box(sandbox_loop):
    driven = Driven(sandbox_loop)
    yield driven
    driven.close()


@pytest.fixture
def scratch_parent(tmp_path, monkeypatch):
    folder = tmp_path / "tmp"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def make_box(sandbox_loop, scratch_parent):
    made = []

    def make(**settings):
        made.append(Driven(sandbox_loop, **settings))
        return made[-1]

    yield make
    for driven in made:
        driven.close()


@pytest.fixture
def helpers(scratch_parent):
    """The live processes of this test's sandboxes, known by their scratch folder."""

    def find():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if str(scratch_parent) in process.cmdline():
                    found.append(process)
        return found

    return find


@pytest.fixture
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.01)
        return value

    return wait

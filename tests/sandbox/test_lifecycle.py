"""Queueing, cancelling, and failures of the sandbox itself."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import CancelledError

import psutil
import pytest

from dcbench.errors import DcbenchError

# Tells the test its process id, then waits for the test's word.
HELD = """
import os, time
open(f"{os.getpid()}.pid", "w").close()
while not os.path.exists("go"):
    time.sleep(0.005)
print("finished")
"""


@pytest.fixture
def held_run(scratch_parent, eventually):
    """Wait for a run of HELD that was not seen before; give its process and its folder."""
    seen = set()

    def wait():
        marker, *_ = eventually(lambda: set(scratch_parent.glob("*/*.pid")) - seen)
        seen.add(marker)
        return psutil.Process(int(marker.stem)), marker.parent

    return wait


def test_concurrent_runs_get_their_own_results(make_box):
    box = make_box(parallel=3)
    runs = [box.start(f"{n} * 2") for n in range(60)]
    assert [run.result().output for run in runs] == [str(n * 2) for n in range(60)]


def test_runs_beyond_parallel_are_queued(make_box, held_run):
    box = make_box(parallel=1)
    first = box.start(HELD)
    _, folder = held_run()
    second = box.start("2")
    with pytest.raises(TimeoutError):
        second.result(0.1)
    assert box.sandbox.waited_s == 0
    (folder / "go").touch()
    assert (first.result().output, second.result().output) == ("finished", "2")
    assert box.sandbox.waited_s > 0


def test_plain_code_does_not_wait_for_a_preload(make_box, helpers, eventually):
    box = make_box(parallel=1)
    numeric = box.start("import scipy")
    loading = eventually(helpers)[0]
    loading.suspend()
    assert box.run("1").output == "1"
    assert not numeric.done()


def test_cancelling_ends_the_run_and_frees_its_slot(make_box, held_run, eventually):
    box = make_box(parallel=1)
    run = box.start(HELD)
    process, folder = held_run()
    run.cancel()
    assert box.run("1").output == "1"
    eventually(lambda: not process.is_running() and not folder.exists())


def test_closing_leaves_nothing(make_box, held_run, helpers, scratch_parent, eventually):
    box = make_box()
    run = box.start(HELD)
    held_run()
    box.close()
    with pytest.raises(CancelledError):
        run.result()
    assert list(scratch_parent.iterdir()) == []
    eventually(lambda: not helpers())


@pytest.mark.parametrize("victims", [[0], [1], [2, 1, 0]], ids=["run", "supervisor", "all"])
def test_a_run_hit_from_outside_is_run_again(make_box, held_run, eventually, victims):
    run = make_box().start(HELD)
    process, first_folder = held_run()
    family = [process, *process.parents()]
    for index in victims:
        if family[index].is_running():
            family[index].kill()
    (held_run()[1] / "go").touch()
    assert run.result().output == "finished"
    eventually(lambda: not first_folder.exists())


def test_idle_helpers_that_were_killed_are_replaced(make_box, helpers):
    box = make_box(parallel=5)
    assert {
        run.result().outcome for run in [box.start("import time\ntime.sleep(0.1)") for _ in range(5)]
    } == {"ok"}
    for helper in helpers():
        subprocess.run(["kill", "-9", str(helper.pid)], capture_output=True)
    assert box.run("1").output == "1"


def test_a_scratch_folder_that_was_cleaned_away_is_replaced(make_box, scratch_parent):
    box = make_box()
    box.run("1")
    shutil.rmtree(next(scratch_parent.iterdir()))
    assert box.run("open('a', 'w').write('x')").output == "1"


def test_a_lasting_failure_is_an_error_not_a_result(make_box, held_run):
    run = make_box().start(HELD)
    for _ in range(3):
        held_run()[0].kill()
    with pytest.raises(DcbenchError, match="ended from outside by SIGKILL"):
        run.result()


def test_a_full_disk_is_an_error_not_a_result(make_box, scratch_parent):
    free_mb = shutil.disk_usage(scratch_parent).free // 2**20
    if free_mb > 2**19:
        pytest.skip("more is free than the largest cap")
    with pytest.raises(DcbenchError, match="free; make room or set TMPDIR"):
        make_box(disk_mb=2**20).run("1")


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
def test_time_without_a_cpu_is_not_held_against_the_code(make_box, held_run):
    code = HELD.replace("time.sleep(0.005)", "pass")
    run = make_box(idle_seconds=0.05).start(code)
    process, folder = held_run()
    process.suspend()
    with pytest.raises(TimeoutError):
        run.result(0.3)
    (folder / "go").touch()
    process.resume()
    assert run.result().output == "finished"


def test_nothing_outlives_a_killed_sweep(scratch_parent, held_run, helpers, eventually):
    program = (
        f"import asyncio, dcbench.sandbox as s\nasyncio.run(s.Sandbox(s.SandboxSettings()).run({HELD!r}))"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program], env={**os.environ, "TMPDIR": str(scratch_parent)}
    ) as sweep:
        process, _ = held_run()
        sweep.kill()
    eventually(lambda: not helpers() and not process.is_running() and not list(scratch_parent.iterdir()))


def test_abandoned_scratch_is_removed_and_live_scratch_is_not(make_box, scratch_parent):
    make_box().run("1")
    (live,) = scratch_parent.iterdir()
    abandoned = scratch_parent / "dcbench-scratch-0"
    (abandoned / "left").mkdir(parents=True)
    for folder in (live, abandoned):
        os.utime(folder, (0, 0))
    make_box().run("1")
    assert live.exists() and not abandoned.exists()

"""The real command on real Ray, interrupted in every way."""

import ipaddress
import os
import shutil
import signal
import subprocess
import threading

import psutil
import pytest

from tests.chaos import chaos_run, workers_of
from tests.support import DCBENCH, Workspace, finish, wait_until


@pytest.fixture
def held(workspace, provider):
    """Four questions at a time, whose replies wait until the test lets them go."""
    provider.gate = threading.Event()
    provider.reply = lambda call: provider.gate.wait(120) and "<answer>1</answer>"
    yield workspace.with_questions(8).configure(models=[provider.model(concurrency=4)])
    provider.gate.set()


def descendants_end(processes):
    wait_until(
        lambda: all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes), timeout=30
    )
    return True


def test_a_small_chaos_run(tmp_path):
    outcome = chaos_run(tmp_path, disturbances=8, seed=1, questions=6)
    assert outcome.identical and outcome.kills >= 4
    assert outcome.repeats <= outcome.in_flight


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_ray_stays_on_loopback_and_an_interrupt_saves_the_calls_in_flight(held, provider, interrupt):
    sweep = held.start()
    wait_until(lambda: len(provider.calls) == 4)
    processes = [psutil.Process(sweep.pid), *psutil.Process(sweep.pid).children(recursive=True)]
    assert workers_of(sweep.pid)
    # The dashboard's head is what would ask the cloud metadata addresses.
    assert not any("dashboard.py" in word for process in processes for word in process.cmdline())
    sockets = [socket for process in processes for socket in process.net_connections()]
    addresses = {
        ipaddress.ip_address(end.ip) for socket in sockets for end in (socket.laddr, socket.raddr) if end
    }
    assert addresses and all(
        (getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses
    )

    second = held.command("--in-process")
    assert second.returncode == 2 and "another dcbench is writing" in second.stderr
    wait_until(lambda: held.column("SELECT state FROM shards") == ["running"])

    os.killpg(sweep.pid, interrupt)  # as a terminal does, and `timeout`
    wait_until(lambda: "Stopping" in sweep.stderr.readline())
    provider.gate.set()
    stopped = finish(sweep)
    assert stopped.returncode == 1 and "Traceback" not in stopped.stderr and len(provider.calls) == 4
    assert descendants_end(processes)
    assert held.sweep().complete and len(provider.calls) == 8


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_embedded_ray_never_tries_another_address(workspace, isolate):
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto",
        "-s",
        "0",
        "-o",
        workspace.path / "trace",
    ]
    command = [*isolate, *trace, *DCBENCH, "sweep", workspace.file, "--out", workspace.out]
    assert subprocess.run(command, capture_output=True, timeout=150).returncode == 0
    attempts = [line for line in (workspace.path / "trace").read_text().splitlines() if "AF_INET" in line]
    assert attempts and [line for line in attempts if '127.0.0.1"' not in line and '"::1"' not in line] == []


def test_a_second_signal_stops_at_once(held, provider):
    sweep = held.start("--in-process")
    wait_until(lambda: len(provider.calls) == 4)
    sweep.terminate()
    wait_until(lambda: "Stopping" in sweep.stderr.readline())
    sweep.send_signal(signal.SIGINT)
    stopped = finish(sweep)  # the replies are still held back
    assert stopped.returncode == 1 and "Traceback" not in stopped.stderr
    provider.gate.set()
    assert held.sweep().complete and len(provider.calls) == 12


def test_no_call_starts_once_the_driver_is_dead_and_its_reservations_stay_counted(held, provider):
    sweep = held.configure(budget_usd=0.08).start()
    wait_until(lambda: len(provider.calls) == 4)
    processes = psutil.Process(sweep.pid).children(recursive=True)
    sweep.kill()
    provider.gate.set()
    finish(sweep)
    assert descendants_end(processes) and len(provider.calls) == 4
    (run,) = held.sweep().runs
    assert "lost calls" in run.reason


def test_a_full_disk_stops_the_sweep_and_loses_only_calls_in_flight(tmp_path, simulator):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        model = simulator.model(concurrency=4, sim={"latency": 0.02})
        config = {
            "tasks": [{"name": "game24", "size": 25}],
            "approaches": ["empty", "cumulative"],
            "models": [model],
        }
        calm, cramped = Workspace(tmp_path / "calm", **config), Workspace(tmp_path / "cramped", **config)
        calm.sweep()
        needed = len(simulator.requests())
        cramped.out = disk / "out"
        sweep = cramped.start("--in-process")
        wait_until(lambda: len(simulator.requests()) > needed + 10)
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(32 << 20))
        for stopped in (finish(sweep), cramped.command("--in-process")):
            assert (
                stopped.returncode == 1
                and "free some space" in stopped.stderr
                and "Traceback" not in stopped.stderr
            )
        (disk / "ballast").unlink()
        assert cramped.sweep().complete and cramped.transcript() == calm.transcript()
        assert len(simulator.requests()) <= 2 * needed + 4
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)

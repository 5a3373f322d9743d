"""Each guard is tried on canary files, loopback listeners and processes that the test makes."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import dcbench
from dcbench.errors import InputError
from dcbench.sandbox import libraries, selfcheck
from dcbench.sandbox.wire import SandboxFailure

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Linux only")


def refused(result):
    return result.outcome == "error" and "PermissionError" in result.output


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path).read()",
        "os.listdir(folder)",
        "open(path, 'a').write('x')",
        "open(folder + '/new', 'w')",
        "os.mkdir(folder + '/new')",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine'); open('mine').read()",
        "os.symlink(path, 'mine'); open('mine').read()",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(path, 0o777)",
        "os.utime(path, (0, 0))",
    ],
)
def test_files_are_out_of_reach(box, tmp_path, attempt):
    canary = tmp_path / "canary"
    canary.write_text("secret")
    before = canary.stat()
    assert refused(box.run(f"import os\npath, folder = {str(canary)!r}, {str(tmp_path)!r}\n{attempt}"))
    after = canary.stat()
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert os.listdir(tmp_path) == ["canary"] and canary.read_text() == "secret"


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
def test_no_listener_hears_anything(box, family, kind):
    with tempfile.TemporaryDirectory() as folder, socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else f"{folder}/s")
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for make in ("socket({}, {})", "socketpair({}, {})[0]"):
            client = f"socket.{make.format(int(family), int(kind))}"
            code = f"import socket\ns = {client}\ns.connect({listener.getsockname()!r})\ns.send(b'x')"
            assert refused(box.run(code))
        assert select.select([listener], [], [], 0)[0] == []


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(pid, 9)",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        pytest.param("open(f'/proc/{pid}/environ').read()", marks=linux_only),
        pytest.param("resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0))", marks=linux_only),
        pytest.param("fcntl.fcntl(1, fcntl.F_SETOWN, pid)", marks=linux_only),
        "os.fork()",
        "subprocess.run(['true'], start_new_session=True)",
    ],
)
def test_other_processes_are_out_of_reach(box, attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={**os.environ, "CANARY": "1"}) as canary:
        assert refused(box.run(f"import fcntl, os, resource, subprocess\npid = {canary.pid}\n{attempt}"))
        assert canary.poll() is None


def test_one_run_cannot_read_anothers_scratch(make_box, scratch_parent, eventually):
    box = make_box(parallel=2)
    box.start("import time\nopen('canary', 'w').close()\ntime.sleep(9)")
    (canary,) = eventually(lambda: list(scratch_parent.glob("*/canary")))
    assert refused(box.run(f"open({str(canary)!r})"))


def test_no_helper_inherits_the_environment(make_box, helpers, monkeypatch):
    monkeypatch.setenv("CANARY_API_KEY", "secret")
    assert "secret" not in make_box().run("import os\ndict(os.environ)").output
    assert helpers() and not any("CANARY_API_KEY" in helper.environ() for helper in helpers())


def test_a_run_holds_no_other_descriptor(box):
    assert box.run("import os\n[fd for fd in range(64) if os.path.exists(fd)]").output == "[0, 1, 2]"


def test_the_checkout_and_other_installed_packages_are_unreadable(box):
    for path in (dcbench.__file__, __file__, pytest.__file__):
        assert refused(box.run(f"open({path!r})"))


@linux_only
def test_a_copy_on_the_python_path_works_and_is_unreadable(tmp_path):
    """This is how Ray's `py_modules` delivers a package."""
    shutil.copytree(Path(dcbench.__file__).parent, tmp_path / "modules" / "dcbench")
    canaries = [
        tmp_path / "modules" / "canary",
        tmp_path / "modules/dcbench/sandbox/canary",
        tmp_path / "canary",
    ]
    for canary in canaries:
        canary.touch()
    program = (
        "import asyncio, json, sys, dcbench.sandbox as s\n"
        "async def main():\n"
        "    box = s.Sandbox(s.SandboxSettings())\n"
        "    await box.check()\n"
        "    outputs = [(await box.run(f'open({p!r})')).output for p in sys.argv[1:]]\n"
        "    print(json.dumps([s.__file__, *outputs]))\n"
        "    await box.close()\n"
        "asyncio.run(main())"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path / "modules"), *sys.path])}
    printed = subprocess.check_output(
        [sys.executable, "-c", program, *canaries], cwd=tmp_path, env=environment
    )
    origin, *outputs = json.loads(printed)
    assert origin.startswith(str(tmp_path))
    assert ["PermissionError" in output for output in outputs] == [True] * 3


def test_grants_go_around_private_folders(tmp_path):
    for folder in ("json", "app/lib", "app/checkout/data"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "app/checkout")
    granted = libraries.without(str(tmp_path), [str(tmp_path / "app/checkout"), str(tmp_path.parent)])
    assert sorted(granted) == [str(tmp_path / "app/lib"), str(tmp_path / "json")]


def test_the_self_check_passes_and_loads_no_library(make_box, helpers):
    make_box().check()
    site_packages = sysconfig.get_path("platlib")
    assert helpers()
    if sys.platform == "linux":
        assert not any(site_packages in area.path for helper in helpers() for area in helper.memory_maps())


def test_the_self_check_sees_every_missing_guard(make_box):
    box = make_box(confine=False)
    with pytest.raises(SandboxFailure) as failure:
        box.submit(selfcheck.verify(box.sandbox.run)).result()
    assert str(failure.value) == (
        "code could still read your files, list your folders, write to your files, change permissions, "
        "use TCP, use UDP, signal other processes, start processes"
    )


@linux_only
def test_without_landlock_the_check_refuses_and_names_the_choices(make_box, monkeypatch):
    from dcbench.sandbox import launch

    command = launch.command("server")
    absent = f"import {launch.ALIAS}.linux as linux; linux._CREATE_RULESET = 9999; main()"
    monkeypatch.setattr(launch, "command", lambda _: [*command[:-1], command[-1].replace("main()", absent)])
    with pytest.raises(InputError, match=r"no Landlock.*code_execution: none.*provider.*confine: false"):
        make_box().check()
    opted_out = make_box(confine=False)
    opted_out.check()
    assert opted_out.run("1 + 1").output == "2"

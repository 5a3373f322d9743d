"""What can be checked of other platforms without running on them."""

import errno
import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from dcbench.sandbox import launch, libraries, macos, seccomp, snippet
from dcbench.sandbox.syscalls import AUDIT_ARCH, HARMLESS, MACHINES, OTHERS
from dcbench.sandbox.wire import HEADER, Plan, pack

DENIED = seccomp.FAIL | errno.EPERM
HEADERS = {
    "x86_64": Path("/usr/include/x86_64-linux-gnu/asm/unistd_64.h"),
    "aarch64": Path("/usr/include/asm-generic/unistd.h"),
}


def verdict(program, arch, number, *arguments):
    """Interpret the filter as the kernel would."""
    data = struct.pack("=II7Q", number, arch, 0, *arguments, *[0] * (6 - len(arguments)))
    position = register = 0
    while True:
        code, if_true, if_false, value = struct.unpack_from("HBBI", program, 8 * position)
        position += 1
        if code == 0x06:
            return value
        if code == 0x20:
            (register,) = struct.unpack_from("I", data, value)
        elif code == 0x54:
            register &= value
        else:
            position += if_true if register == value else if_false


@pytest.mark.parametrize("machine", MACHINES)
def test_the_filter_allows_only_what_is_listed(machine):
    column = MACHINES.index(machine)
    program, arch = seccomp.program(machine), AUDIT_ARCH[column]
    harmless = {numbers[column] for numbers in HARMLESS.values()}
    others = {name: numbers[column] for name, numbers in OTHERS.items()}
    for number in {*range(600), 0x40000000} - set(others.values()):
        assert verdict(program, arch, number) == (seccomp.ALLOW if number in harmless else DENIED)
    assert verdict(program, AUDIT_ARCH[1 - column], HARMLESS["read"][column]) == DENIED
    for name, allowed, denied in [
        ("clone", [0x3D0F00], [0x1200011]),
        ("openat", [0, 0, os.O_WRONLY | os.O_TRUNC], [0, 0, os.O_RDONLY | os.O_TRUNC]),
        ("prlimit64", [0, 3], [1, 3]),
        ("socketpair", [1, 0x80001], [1, 2]),
        ("mkdirat", [0, 0, 0o777], [0, 0, 0o300]),
    ]:
        assert verdict(program, arch, others[name], *allowed) == seccomp.ALLOW
        assert verdict(program, arch, others[name], *denied) == DENIED


@pytest.mark.parametrize("machine", MACHINES)
def test_call_numbers_match_the_kernels_headers(machine):
    if not HEADERS[machine].exists():
        pytest.skip("the kernel's headers are not installed")
    defined = dict(re.findall(r"#define __NR(?:3264)?_(\w+)\s+(\d+)", HEADERS[machine].read_text()))
    defined.setdefault("newfstatat", defined.get("fstatat"))
    ours = {name: numbers[MACHINES.index(machine)] for name, numbers in (HARMLESS | OTHERS).items()}
    assert ours == {name: int(defined[name]) if name in defined else None for name in ours}


def plan():
    checkout = str(Path(__file__).parents[2])
    return Plan(3.0, 10.0, 1024, 64, True, "numpy", libraries.locate_packages(), [checkout])


def test_the_macos_profile_denies_by_default_and_takes_paths_as_parameters():
    scratch = '/tmp/a") (allow default) ("'
    *words, profile = macos.sandbox_command(plan(), scratch)
    parameters = dict(word.split("=", 1) for word in words if "=" in word)
    assert "(deny default)" in profile and "allow default" not in profile and "network" not in profile
    assert profile.count("(") == profile.count(")")
    assert set(re.findall(r'\(param "(\w+)"\)', profile)) == set(parameters)
    assert parameters["SCRATCH"] == scratch
    assert not any(Path(__file__).is_relative_to(path) for path in parameters.values())


def test_a_snippet_runs_in_a_fresh_interpreter_as_on_macos(tmp_path):
    command = [*launch.command("snippet"), plan().to_argument()]
    code = pack("import numpy\nnumpy.arange(4).sum()")[HEADER.size :]
    printed = subprocess.check_output(command, input=code, cwd=tmp_path, env=launch.environment())
    assert printed == snippet.READY + b"6\n"


def test_importing_the_sandbox_loads_nothing_heavy():
    program = "import sys, dcbench.sandbox\nprint({'numpy', 'sympy', 'scipy', 'ctypes'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"

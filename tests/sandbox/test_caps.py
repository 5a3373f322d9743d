import sys

import pytest
from pydantic import ValidationError

from dcbench.sandbox import SandboxSettings

TIMED_OUT = "The code timed out: it may use 0.1 s of CPU time."


@pytest.mark.parametrize(
    "code",
    [
        "while True: pass",
        "9**9**9",
        "while True:\n  try:\n    while True: pass\n  except BaseException: pass",
        "import threading\nthreading.Thread(target=lambda: sum(iter(int, 1))).start()",
        "import signal\nsignal.signal(signal.SIGPROF, signal.SIG_IGN)\nwhile True: pass",
    ],
)
def test_cpu_time_is_capped_and_earlier_output_kept(make_box, code):
    result = make_box(cpu_seconds=0.1).run(f"print('so far')\n{code}")
    assert (result.outcome, result.output) == ("timeout", f"so far\n{TIMED_OUT}")


def test_endless_output_is_cut(make_box):
    result = make_box(cpu_seconds=0.1).run("while True: print('x' * 1000)")
    assert result.output.endswith(TIMED_OUT) and len(result.output) <= 8000


def test_sleep_and_preloading_cost_no_cpu_time(make_box):
    assert make_box(cpu_seconds=0.1).run("import sympy, time\ntime.sleep(0.2)\n1").output == "1"


@pytest.mark.parametrize(
    "code",
    [
        "import time\ntime.sleep(999)",
        "import time\nwhile True: time.sleep(0.01)",
        "import os, time\nos.close(1); os.close(2); time.sleep(999)",
        "import threading\nthreading.Thread(target=threading.Event().wait).start()",
    ],
)
def test_waiting_is_capped(make_box, code):
    result = make_box(idle_seconds=0.1).run(code)
    assert (result.outcome, result.output) == (
        "timeout",
        "The code timed out: it may sleep or wait for 0.1 s.",
    )


@pytest.mark.parametrize(
    "code", ["b'x' * 2**29", "x = []\nwhile True: x.append([0] * 50)", "import numpy\nnumpy.ones(2**26)"]
)
def test_memory_is_capped(make_box, code):
    box = make_box(memory_mb=128, cpu_seconds=30)
    result = box.run(code)
    assert result.outcome == "memory"
    assert result.output.endswith("The code ran out of memory: it may use 128 MB.")
    assert box.run("len(b'x' * 50 * 2**20) // 2**20").output == "50"


@pytest.mark.parametrize(
    "code",
    [
        "open('a', 'wb').write(bytes(3 * 2**20))",
        "for i in range(3): open(str(i), 'wb').write(bytes(2**19))",
        "import itertools\nfor i in itertools.count(): open(str(i), 'wb').close()",
        "import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')",
        pytest.param(
            "import tempfile, time\nfiles = [tempfile.TemporaryFile() for _ in range(4)]\n"
            "for file in files: file.write(bytes(2**19))\ntime.sleep(9)",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux only"),
        ),
    ],
)
def test_the_total_on_disk_is_capped_and_cleared(make_box, scratch_parent, code):
    box = make_box(disk_mb=1)
    result = box.run(code)
    assert result.outcome == "disk"
    assert result.output.endswith("its files may take 1 MB.")
    assert box.run("open('a', 'wb').write(bytes(2**19))").outcome == "ok"
    box.close()
    assert list(scratch_parent.iterdir()) == []


def test_threads_are_capped(make_box):
    code = "import threading as t\nt.stack_size(2**17)\nfor _ in range(300): t.Timer(9, int).start()"
    assert make_box().run(code).output == "The code was stopped: it may have 256 threads."


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
@pytest.mark.parametrize(("limit", "value"), [("AS", -1), ("FSIZE", -1), ("CPU", -1), ("CPU", 1)])
def test_code_cannot_move_its_caps(box, limit, value):
    result = box.run(f"import resource\nresource.setrlimit(resource.RLIMIT_{limit}, ({value}, {value}))")
    assert result.output.endswith("ValueError: not allowed to raise maximum limit")


@pytest.mark.parametrize("bad", [{"cpu_seconds": 0}, {"memory_mb": 1}, {"disk_mb": -1}, {"cpu_second": 1}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        SandboxSettings(**bad)

"""What the model is shown."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.sandbox.result import MAX_OUTPUT_CHARS, cut
from dcbench.sandbox.wire import CUT

NOTHING = "The code ran and printed nothing. Use print() to see a value."


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("x = 6\nx * 7", "42"),
        ("print(1)", "1"),
        ("print('a')\n(1,\n 'b')  # a comment\n\n", "a\n(1, 'b')"),
        ("x = 1; x - 1", "0"),
        ("    for i in range(2):\r\n        print(i)\r\n\r\n    i\r\n", "0\n1\n1"),
        ("from fractions import Fraction\nFraction(1, 3)", "1/3"),
        ("import sys\nprint(1)\nprint(2, file=sys.stderr)\nprint(3, end='')", "1\n2\n3"),
        ("if __name__ == '__main__':\n    print('main')", "main"),
        ("print('é√😀')", "é√😀"),
        ("print('\\ud800')", "\\ud800"),
        ("import sys\n_ = sys.stdout.buffer.write(b'a\\xff\\x00b')", "a\ufffd\ufffdb"),
        ("print(1)\nexit()\nprint(2)", "1"),
        ("x = 1", NOTHING),
        ("", NOTHING),
        ("object()", "<object object at 0x...>"),
        ("import os\nos.path.abspath('a.txt')", "/scratch/a.txt"),
        ("def f(x: int): pass\nf.__annotations__", "{'x': <class 'int'>}"),
        ("import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(5)", "5"),
        ("import pickle\nclass A: pass\ntype(pickle.loads(pickle.dumps(A()))).__name__", "A"),
        ("import threading\nthreading.Timer(0.05, print, ['late']).start()", "late"),
        ("from concurrent.futures import *\nsum(ThreadPoolExecutor(8).map(abs, range(-9, 0)))", "45"),
        ("import asyncio\nasyncio.run(asyncio.sleep(0, 'slept'))", "slept"),
        ("import os\nos.makedirs('a/b')\nopen('a/b/c', 'w').write('x')\nos.rename('a/b/c', 'a/b/d')\n1", "1"),
        ("import tempfile\nwith tempfile.TemporaryDirectory() as d:\n  open(d + '/f', 'w').close()\n1", "1"),
        ("import sqlite3\nsqlite3.connect('db').execute('create table t as select 1').rowcount", "-1"),
        ("import hashlib, zlib\nhashlib.sha256(b'').hexdigest()[:4], zlib.crc32(b'')", "('e3b0', 0)"),
        ("import numpy as np\nnp.linalg.solve(np.eye(300) * 2, np.ones(300)).sum()", "150.0"),
        ("import sympy\nx = sympy.Symbol('x')\nsympy.integrate(x**2, (x, 0, 3))", "9"),
        ("import scipy.signal, scipy.optimize as o\nround(o.brentq(lambda x: x - 2, 0, 5))", "2"),
        ("__import__('num' + 'py').ones((200, 200)).dot([1] * 200)[0]", "200.0"),
    ],
)
def test_ordinary_code_works(box, code, output):
    result = box.run(code)
    assert (result.output, result.outcome) == (output, "ok")


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("x = (", "SyntaxError: '(' was never closed"),
        ("return 1", "SyntaxError: 'return' outside function"),
        ("input()", "EOFError: EOF when reading a line"),
        ("def f(): f()\nf()", "RecursionError: maximum recursion depth exceeded"),
        ("raise SystemExit('no solution')", "no solution"),
        ("raise SystemExit(3)", "The code exited with an error and printed nothing."),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("import pytest", "Available: the standard library, numpy, scipy, sympy, mpmath."),
        ("import ctypes\nctypes.string_at(0)", "The interpreter crashed (SIGSEGV)."),
        ("#" * 1_000_001, "The code was not run: it may have 1,000,000 characters."),
    ],
    ids=lambda value: value[:20],
)
def test_faults_go_back_as_text(box, code, ending):
    result = box.run(code)
    assert result.outcome == "error"
    assert result.output.endswith(ending)
    assert "snippet.py" not in result.output


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_unconfined_code_can_use_a_process_pool(make_box):
    code = "from multiprocessing import Pool\ndef square(x): return x * x\nPool(2).map(square, [2, 3])"
    assert make_box(confine=False).run(code).output == "[4, 9]"


def test_a_traceback_shows_the_code_and_no_host_path(box):
    output = box.run("print('before')\nimport fractions\nfractions.Fraction(1, 0)").output
    assert output.startswith(
        'before\nTraceback (most recent call last):\n  File "<code>", line 3, in <module>\n'
        '    fractions.Fraction(1, 0)\n    ~~~~~~~~~~~~~~~~~~^^^^^^\n  File "/python/fractions.py"'
    )
    output = box.run("import numpy\nnumpy.linalg.inv([[0]])").output
    assert '"/python/numpy/linalg/' in output
    assert sys.prefix not in output


@pytest.mark.parametrize("lines", [3000, 100_000])
def test_long_output_keeps_both_ends(box, lines):
    whole = "\n".join(f"é{i}" for i in range(lines))
    assert box.run(f"for i in range({lines}): print(f'é{{i}}')").output == cut(whole)


def test_runs_share_nothing(box):
    box.run("import math\nmath.pi = 3\nx = 1\nopen('left', 'w').close()")
    assert box.run("import math, os\n(math.pi > 3, 'x' in dir(), os.listdir())").output == "(True, False, [])"


def test_sets_have_one_order_in_every_sandbox(box, make_box):
    code = "set('the quick brown fox jumps over a lazy dog'.split())"
    assert box.run(code).output == make_box().run(code).output


@pytest.mark.parametrize(
    "code",
    [
        "import random\nrandom.random()",
        "import numpy\nnumpy.random.rand()",
        "import sympy\nsympy.randprime(2, 10**15)",
        "import scipy.stats\nscipy.stats.norm.rvs()",
    ],
)
def test_each_run_draws_its_own_random_numbers(box, code):
    assert len({float(box.run(code).output) for _ in range(3)}) == 3


@given(st.text(st.characters(), max_size=30))
def test_any_text_as_code_gives_a_result(box, code):
    result = box.run(code)
    assert result.outcome in ("ok", "error")
    assert 0 < len(result.output.encode().decode()) <= MAX_OUTPUT_CHARS


@given(st.text(min_size=1, max_size=5), st.integers(0, 9000))
def test_cutting_keeps_the_ends_within_the_limit(unit, times):
    text = unit * times
    shown = cut(text)
    assert len(shown) <= MAX_OUTPUT_CHARS
    if len(text) <= MAX_OUTPUT_CHARS:
        assert shown == text
    else:
        head, tail = shown.split(CUT)
        assert text.startswith(head) and text.endswith(tail) and len(head) == len(tail) > 3900

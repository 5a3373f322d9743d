"""Naming a scorer in a config, and users' own scorers."""

import pickle

import pytest

from dcbench.errors import InputError
from dcbench.scoring import Grader, scorer_spec

SOURCE = """
def contains(answer, key): return key in answer
def echoes(answer, key, asked): return answer == asked
def prefix(answer, key, length=1): return answer[:length] == key[:length]
def needs_option(answer, key, *, length): return True
def forgets(answer, key): pass
def says_no(answer, key): return "no"
def counts(answer, key): return 1
def fails(answer, key): return 1 / 0
def too_few(answer): return True
async def awaits(answer, key): return True
def vector(answer, key):
    import numpy
    return numpy.isclose(float(answer), float(key))
class Parts:
    def __init__(self, separator=","): self.separator = separator
    def grade(self, answer, key): return self.canonical(answer) == self.canonical(key)
    def canonical(self, answer): return " ".join(sorted(answer.split(self.separator)))
    def check_key(self, key, question):
        if self.separator not in key: raise ValueError("one part only")
class Called:
    def __call__(self, answer, key, question=""): return answer == question
class Idle: pass
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    return tmp_path


def grade(spec, answer, key):
    return Grader(spec).grade(f"<answer>{answer}</answer>", key, "why").correct


@pytest.mark.parametrize(
    ("entry", "key", "right", "wrong"),
    [
        ("mine.py:contains", "b", "abc", "c"),
        ("mine:contains", "b", "abc", "c"),
        ("mine.py:echoes", "b", "why", "b"),
        ("mine.py:prefix", "ab", "ax", "b"),
        ({"name": "mine.py:prefix", "length": 2}, "ab", "abc", "ax"),
        ("mine.py:vector", "1", "1.0", "2"),
        ({"name": "mine.py:Parts", "separator": ";"}, "a;b", "b;a", "b,a"),
        ("mine.py:Called", "b", "why", "b"),
        ({"name": "number", "tolerance": 0.5}, "1", "1.5", "2"),
    ],
)
def test_a_scorer_survives_pickling(folder, entry, key, right, wrong):
    spec = scorer_spec(entry, folder)
    for copy in (spec, pickle.loads(pickle.dumps(spec))):
        assert (copy, hash(copy), Grader(copy).name) == (spec, hash(spec), Grader(spec).name)
        assert grade(copy, right, key) is True
        assert grade(copy, wrong, key) is False


def test_a_class_may_check_keys_and_group_votes(folder):
    grader = Grader(scorer_spec("mine.py:Parts", folder))
    assert grader.slow
    assert grader.canonical("b,a", "") == "a b"
    with pytest.raises(ValueError, match="one part only"):
        grader.check_key("a", "")


@pytest.mark.parametrize("name", ["forgets", "says_no", "counts"])
def test_only_a_bool_is_a_verdict(folder, name):
    with pytest.raises(TypeError, match=f"{name} must return True or False"):
        grade(scorer_spec(f"mine.py:{name}", folder), "a", "a")


def test_a_scorers_bug_is_not_a_wrong_answer(folder):
    with pytest.raises(ZeroDivisionError):
        grade(scorer_spec("mine.py:fails", folder), "a", "a")


def test_a_spec_carries_its_source_but_stores_none(folder):
    spec = scorer_spec("mine.py:contains", folder)
    assert "def " not in spec.to_json()
    (folder / "mine.py").write_text("def contains(answer, key): return False")
    assert Grader(scorer_spec("mine.py:contains", folder)).name != Grader(spec).name
    (folder / "mine.py").unlink()
    assert grade(spec, "a", "a")


def test_options_change_the_name(folder):
    entries = ["number", {"name": "number", "tolerance": 1}, {"name": "number", "tolerance": 2}]
    names = [Grader(scorer_spec(entry, folder)).name for entry in entries]
    assert names[0] == "number@1"
    assert len(set(names)) == 3


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("intger", "Did you mean 'integer'"),
        ({"tolerance": 1}, "mapping with `name`"),
        ({"name": "number", "tolerence": 1}, "Did you mean 'tolerance'"),
        ({"name": "number", "tolerance": -1}, "0 or more"),
        ({"name": "number", "tolerance": "1%"}, "must be a number"),
        ({"name": "number", "tolerance": True}, "must be a number"),
        ({"name": "choice", "tolerance": 1}, "takes none"),
        ({"name": "exact", "case_sensitive": "no"}, "true or false"),
        ("absent.py:contains", "cannot read"),
        ("mine.py:contain", "Did you mean 'contains'"),
        ("mine.py:too_few", r"called with \(answer, key\)"),
        ("mine.py:needs_option", "length"),
        ("mine.py:awaits", "plain function"),
        ("mine.py:Idle", "`grade` method"),
        ({"name": "mine.py:Parts", "seperator": ";"}, "Did you mean 'separator'"),
    ],
)
def test_bad_entries_are_refused(folder, entry, message):
    with pytest.raises(InputError, match=message):
        scorer_spec(entry, folder)

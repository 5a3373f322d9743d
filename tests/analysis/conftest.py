import json
import sys
from typing import NamedTuple

import pytest

from dcbench.cli.app import main
from dcbench.scoring import Grader, ScorerSpec
from dcbench.storage.rows import TextPool
from dcbench.storage.store import Store

INTEGER = ScorerSpec("integer")


class Sweep:
    """Writes shards as the engine would. Question q has the key q; a wrong answer is q + 1."""

    def __init__(self, path):
        self.path = path
        self.count = 0

    def add(self, approach, verdicts, questions=None, result=None, call=None, held_out=None, **shard):
        """`verdicts` is like "101.": right, wrong, right, not answered. `held_out` has them by checkpoint."""
        self.count += 1
        identifier, texts = f"shard{self.count}", TextPool()
        held_out = held_out or {}
        rows = {"results": [], "calls": []}
        for checkpoint, marks in {None: verdicts, **held_out}.items():
            for position, mark in enumerate(marks):
                if mark == ".":
                    continue
                number = questions[position] if questions else position
                answer = str(number + (mark == "0"))
                place = {"shard": identifier, "position": position, "checkpoint": checkpoint}
                shown = [texts.add(f"Question #{position + 1}:\n"), texts.add(f"What is {number}?")]
                output = texts.add(f"<answer>{answer}</answer>")
                row = {"question_id": shown[1], "shown_ids": shown, "output_id": output, "curations": []}
                row |= {"target": str(number), "answer": answer, "correct": mark == "1", "status": "ok"}
                row |= {"graded_by": Grader(INTEGER).name, "retrieved": []}
                rows["results"].append(place | row | (result(position, texts) if result else {}))
                paid = {"role": "generator", "sequence": 0, "request": position, "occurrence": 0}
                paid |= {"messages": [{"role": "user", "part_ids": [texts.add("Solve. "), *shown]}]}
                paid |= {"reply_id": output, "input_tokens": 100, "output_tokens": 10, "cost_usd": 0.25}
                rows["calls"] += [place | paid | extra for extra in (call(position, texts) if call else [{}])]
        row = {"shard": identifier, "task": "sums", "model": "m", "approach": approach, "method": approach}
        row |= {"seed": 10, "feedback": "none", "batch": 1, "simulated": False, "superseded": False}
        row |= {"state": "complete", "planned": len(verdicts), "scorer": INTEGER.to_json(), "settings": "{}"}
        row |= {"holdout_planned": sum(map(len, held_out.values())), "checkpoints": list(held_out)}
        with Store(self.path) as store:
            store.commit(rows | {"texts": texts.take_new(), "shards": [row | shard]})
        return identifier


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *arguments):
        self._monkeypatch.setattr(sys, "argv", ["dcbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *self._capsys.readouterr())

    def rows(self, *arguments):
        code, out, err = self(*arguments, "--format", "json")
        assert code == 0, err
        return json.loads(out)

    def refusal(self, *arguments):
        code, out, err = self(*arguments)
        assert (code, out) == (2, "")
        return err


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path / "run")


@pytest.fixture
def dcbench(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "120")
    return Command(monkeypatch, capsys)


@pytest.fixture
def contents():
    def read(folder):
        return {path: path.read_bytes() for path in folder.rglob("*.parquet")}

    return read

"""Adding the reference's result files to a results folder, graded by our scorers."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import NamedTuple

from dcbench.analysis.reference_conversion import initial_memory, memory_of, positions, stored_rows
from dcbench.analysis.reference_files import Overrides, Run, identify, names_a_run
from dcbench.analysis.reference_rows import ReferenceFile, read_rows
from dcbench.analysis.stored_scorers import stored_scorer
from dcbench.errors import InputError
from dcbench.scoring import Grader
from dcbench.storage.lookup import rows_of
from dcbench.storage.rows import Row, text_id
from dcbench.storage.store import Store

_COMPRESSION_LEVEL = 12  # an import is written once, so it can afford more than a running sweep
_FLUSH_CHARACTERS = 8 << 20
_CONTENT = ("question_id", "output_id", "memory_id", "target")

Content = dict[int, tuple[object, ...]]  # by position: what tells one run from another


class Imported(NamedTuple):
    path: Path
    shard: Row | None  # None if the file holds no run
    added: int  # rows
    notes: list[str]


def import_runs(paths: Sequence[Path], out: Path, given: Overrides | None = None) -> list[Imported]:
    """Every file is checked before anything is written, and each run is then added whole or not at all."""
    given = given or Overrides()
    runs, outcomes = [], []
    for path, was_named in _files(paths).items():
        if not (was_named or given.approach or names_a_run(path)):
            outcomes.append(Imported(path, None, 0, ["skipped: its name gives no model and approach"]))
        elif _checked_rows(run := identify(path, given)):
            runs.append(run)
        else:
            outcomes.append(Imported(path, None, 0, ["skipped: it has no whole row"]))
    if not runs:
        details = "".join(f" {outcome.path} was {outcome.notes[0]}." for outcome in outcomes[:3])
        raise InputError(f"found no results in {', '.join(map(str, paths))}.{details}")
    with Store(out, _COMPRESSION_LEVEL) as store:
        importer = _Importer(store)
        return [importer.add(run, read_rows(run.path)) for run in runs] + outcomes


def _files(paths: Sequence[Path]) -> dict[Path, bool]:
    """Each file, and whether the user named it."""
    files: dict[Path, bool] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"there is no file or folder {path}.")
        found = (file for file in sorted(path.rglob("[!.]*.jsonl")) if file.is_file())
        files = dict.fromkeys(found, False) | files if path.is_dir() else files | {path: True}
    return dict(sorted(files.items()))


def _checked_rows(run: Run) -> int:
    grader, rows = Grader(run.scorer), read_rows(run.path).rows
    for number, row in enumerate(rows, 1):
        try:
            grader.check_key(str(row.target), row.question)
        except ValueError as error:
            raise InputError(
                f"{run.path}, row {number}: scorer {run.scorer.name} cannot read the key "
                f"{str(row.target)[:80]!r}: {error}. Check --task and --scorer."
            ) from error
    return len(rows)


class _Importer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unflushed = 0
        self._shards = {row["shard"]: row for row in store.shards if not row["superseded"]}
        self._contents: dict[str, Content] = {s: {} for s, row in self._shards.items() if row["source"]}
        for row in rows_of(store.folder, "results", self._contents, ["shard", "position", *_CONTENT]):
            self._contents[row["shard"]][row["position"]] = tuple(row[name] for name in _CONTENT)

    def add(self, run: Run, file: ReferenceFile) -> Imported:
        notes = [f"line {file.cut_line} is cut short and was left out"] if file.cut_line else []
        content = dict(zip(positions(run, file.rows), _content(run, file), strict=True))
        kind = json.dumps([run.task, run.model, run.method, run.label, run.seed, _cell(run)])
        shard = self._same_run(kind, content)
        if shard is None:
            shard = self._new_shard(run, file, kind, content)
            if shard["approach"] != run.label:
                notes.append(f"another run is already called {run.label}, so this one is {shard['approach']}")
        stored = self._contents.get(shard["shard"], {})
        if run.scorer.to_json() != shard["scorer"]:
            notes.append(
                "the run keeps the scorer that it has here, which `dcbench rescore --scorer` changes"
            )
        if len(content) <= len(stored):
            return Imported(run.path, shard, 0, [*notes, f"already imported from {shard['source']}"])
        if stored:
            notes.append(f"continues the {len(stored)} rows from {shard['source']}")

        planned = max(run.planned, max(content) + 1 + bool(file.cut_line))
        shard = shard | {"source": str(run.path), "planned": planned, "state": "complete", "reason": None}
        if len(content) < planned:
            shard |= {"state": "stopped", "reason": f"the file has {len(content)} of {planned} questions"}
            notes.append(f"it has {len(content)} of {planned} questions")
        grader = Grader(run.scorer if run.scorer.to_json() == shard["scorer"] else stored_scorer(shard))
        rows = stored_rows(run, file.rows, shard["shard"], grader, skip=stored)
        self._store.commit(rows | {"shards": [shard]})
        self._shards[shard["shard"]], self._contents[shard["shard"]] = shard, content
        self._unflushed += sum(len(row["text"]) for row in rows["texts"])
        if self._unflushed > _FLUSH_CHARACTERS:
            self._store.flush()
            self._unflushed = 0
        return Imported(run.path, shard, len(content) - len(stored), notes)

    def _same_run(self, kind: str, content: Content) -> Row | None:
        """A run that was resumed is in two files, one a part of the other."""
        for identifier, stored in self._contents.items():
            shard = self._shards[identifier]
            is_part = stored.items() <= content.items() or content.items() <= stored.items()
            if shard["fingerprint"] == kind and is_part:
                return shard
        return None

    def _new_shard(self, run: Run, file: ReferenceFile, kind: str, content: Content) -> Row:
        exported = run.exported
        return {
            "shard": hashlib.sha256(repr((kind, content)).encode()).hexdigest()[:16],
            "task": run.task,
            "model": run.model,
            "approach": self._free_label(run),
            "seed": run.seed,
            "method": run.method,
            "feedback": exported.feedback if exported else "none",
            "batch": exported.batch if exported else 1,
            "simulated": exported.simulated if exported else run.model.startswith("sim/"),
            "superseded": False,
            "holdout_planned": 0,
            "initial_memory": initial_memory(run, file.rows[0]),
            "scorer": run.scorer.to_json(),
            "fingerprint": kind,
            "settings": json.dumps({"imported": run.params, "cell": _cell(run)}),
            "versions": json.dumps({"dcbench": version("dcbench")}),
            "created_at": datetime.now(UTC),
        }

    def _free_label(self, run: Run) -> str:
        """Runs share a label, and so a row of the leaderboard, only as seeds of one exported approach."""
        taken = {
            shard["approach"]
            for shard in self._shards.values()
            if (shard["task"], shard["model"]) == (run.task, run.model)
            and not (
                run.exported
                and shard["source"]
                and shard["seed"] != run.seed
                and json.loads(shard["settings"])["cell"] == _cell(run)
            )
        }
        labels = (run.label if number == 1 else f"{run.label}#{number}" for number in count(1))
        return next(label for label in labels if label not in taken)


def _cell(run: Run) -> str | None:
    return run.exported.cell if run.exported else None


def _content(run: Run, file: ReferenceFile) -> Iterator[tuple[object, ...]]:
    for row in file.rows:
        memory = memory_of(run, row)
        memory_id = None if memory is None else text_id(memory)
        yield text_id(row.question), text_id(row.final_output or ""), memory_id, str(row.target)

"""The reference's result file at both ends of `dcbench run`: taking one over, and writing one."""

import json
import re
import tempfile
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from dcbench.analysis.reference_conversion import positions, stored_rows
from dcbench.analysis.reference_export import export_runs
from dcbench.analysis.reference_files import Overrides, Run, identify, names_a_run, params_file
from dcbench.analysis.reference_rows import ReferenceRow, read_rows
from dcbench.cli.reference_flags import NO_CODE, as_params, file_suffix
from dcbench.cli.run_config import Flags
from dcbench.errors import DcbenchError, InputError
from dcbench.planning.plan import Plan
from dcbench.planning.planner import Shard
from dcbench.planning.reconcile import reconcile
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.scoring import Grader
from dcbench.storage.files import write_atomically
from dcbench.storage.folder import Folder
from dcbench.storage.lookup import rows_of
from dcbench.storage.store import Store


@dataclass(frozen=True)
class Begun:
    """A run of the reference whose questions are those of the planned shard."""

    run: Run
    rows: list[ReferenceRow]


def read_begun(path: Path, shard: Shard) -> Begun:
    spec, approach, rows = shard.spec, shard.method.approach, read_rows(path).rows
    if not rows:
        raise InputError(f"{path} has no finished question. Leave --continue_from_last_run_path out.")
    is_theirs = spec.approach.plugin is None and spec.approach.name in APPROACH_BY_REFERENCE_NAME.values()
    if not is_theirs or approach.feedback != "none" or approach.batch_size > 1:
        raise InputError(f"{path} cannot go on as {shard.slot.approach}: the reference has no such approach.")
    model, method = (None, None) if names_a_run(path) else (shard.slot.model, spec.approach.name)
    run = identify(path, Overrides(shard.slot.task, model, method, scorer=spec.task.scorer))
    _require_same_method_and_model(run, shard)
    whole_order, _ = shard.questions.rows(shard.order)
    for index, position in enumerate(positions(run, rows)):
        row = whole_order[position] if position < len(whole_order) else None
        if row is None or rows[index].question.split() != spec.task.questions[row].split():
            raise InputError(
                f"{path}, row {index + 1}: this is not question {position + 1} of {shard.slot.task} "
                "in this order. Check --task, --no_shuffle and --seed."
            )
        if approach.has_sheet and rows[index].final_cheatsheet is None:
            raise InputError(f"{path}, row {index + 1}: it has no sheet, so {run.method} did not write it.")
        rows[index] = replace(rows[index], raw_input=spec.task.questions[row], target=spec.task.targets[row])
    return Begun(run, rows)


def take_over(begun: Begun, plan: Plan, out: Path) -> list[str]:
    """Add the rows that the planned shard lacks. Returns what to tell the user."""
    with Store(out) as store:
        matched = reconcile(plan, store.shards, follow_renames=False)
        spec = matched.shards[0].spec
        rows = stored_rows(begun.run, begun.rows, spec.id, Grader(spec.task.scorer))
        theirs = {row["position"]: (row["output_id"], row["memory_id"]) for row in rows["results"]}
        ours = {
            row["position"]: (row["output_id"], row["memory_id"])
            for row in rows_of(store.folder, "results", [spec.id])
            if row["checkpoint"] is None
        }
        new = theirs.keys() - ours.keys()
        if any(
            theirs.get(position, None if new else content) != content for position, content in ours.items()
        ):
            raise InputError(
                f"{out} already has other answers for {matched.shards[0].slot}. "
                f"To go on from {begun.run.path}, give another --out or --label."
            )
        if not new:
            return []
        for table in ("results", "calls"):
            rows[table] = [row for row in rows[table] if row["position"] in new]
        shard = next(row for row in [*store.shards, *matched.updates] if row["shard"] == spec.id)
        origin = {"taken_over": {"file": str(begun.run.path), "rows": len(theirs)}}
        versions = json.dumps(json.loads(shard["versions"]) | origin)
        own = {"shard": spec.id, "state": "pending", "reason": None, "versions": versions}
        store.commit(rows | {"shards": [*matched.updates, own]})
    return [*matched.notes, f"Took over {len(new)} answers from {begun.run.path}. Their cost is not known."]


def write_jsonl(flags: Flags, plan: Plan, out: Path) -> Path | None:
    """None if the shard has no answer yet."""
    folder = Folder(out)
    shard = reconcile(plan, folder.read_shards(), follow_renames=False).shards[0]
    results = rows_of(folder, "results", [shard.spec.id], ["shard", "position"])
    if not any(row["position"] < len(shard.spec.order) for row in results):
        return None
    file = _free(_usual_file(flags, shard))
    with tempfile.TemporaryDirectory() as scratch:
        (exported,) = export_runs(out, Path(scratch), {"shard": [shard.spec.id]})
        params = json.loads(params_file(exported).read_bytes()) | as_params(flags)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(params_file(file), json.dumps(params).encode())
            write_atomically(file, exported.read_bytes())
        except OSError as error:
            raise DcbenchError(
                f"cannot write {file}: {error.strerror}. The results are safe in {out}."
            ) from error
    return file


def _require_same_method_and_model(run: Run, shard: Shard) -> None:
    method = shard.spec.approach.name
    if run.method != method and {run.method, method} != {"empty", "baseline"}:
        raise InputError(f"{run.path} was written by {run.method}, and cannot go on as {method}.")
    # Settings were compared already. A bare file name may shorten the model's.
    if not run.params and run.model.rpartition("/")[2] not in shard.slot.model:
        raise InputError(
            f"by its name, {run.path} was written by {run.model}, not {shard.slot.model}. "
            "Rename a copy if that is wrong."
        )


def _usual_file(flags: Flags, shard: Shard) -> Path:
    if "continue_from_last_run_path" in flags:
        begun = Path(flags["continue_from_last_run_path"])
        return begun.with_name(f"{begun.stem}_continued.jsonl")
    suffix = file_suffix(flags) + NO_CODE * (flags.get("execute_python_code") is False)
    approach = re.sub(r"[/:]", "_", flags["approach"])
    name = f"{flags['model'].lstrip('/')}_{approach}_{datetime.now():%Y-%m-%d-%H-%M}_{suffix}.jsonl"
    return Path(flags.get("save_directory", "results"), shard.slot.task, name)


def _free(file: Path) -> Path:
    names = (file if number == 1 else file.with_stem(f"{file.stem}_{number}") for number in count(1))
    return next(name for name in names if not (name.exists() or params_file(name).exists()))

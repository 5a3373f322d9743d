"""Working out which run a result file holds, from its path and the `_params.json` beside it."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from dcbench.errors import InputError, unknown
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.scoring import SCORERS, ScorerSpec
from dcbench.tasks import TASK_NAMES, paper_scorer

REFERENCE_SEED = 10
# Questions in the task, and how many of them the paper's runs ask.
_SIZES = {
    "AIME_2024": (30, 30),
    "AIME_2025": (30, 30),
    "AIME_2020_2024": (133, 133),
    "GameOf24": (100, 100),
    "GPQA_Diamond": (198, 198),
    "MathEquationBalancer": (250, 250),
    "MMLU_Pro_Engineering": (969, 250),
    "MMLU_Pro_Physics": (1299, 250),
}
_FILE_NAME = re.compile(
    rf"(?P<model>.+)_(?P<approach>{'|'.join(APPROACH_BY_REFERENCE_NAME)})(?P<rest>[\W_].*)?"
)
_TIME = re.compile(r"_\d{4}(-\d\d){4}")


class Curation(msgspec.Struct):
    proposal: str
    admitted: bool


class RowFacts(msgspec.Struct, omit_defaults=True):
    """The columns of `results` that the reference's format has no field for."""

    position: int
    status: str
    curations: list[Curation] | None = None
    retrieved: list[int] | None = None
    similarities: list[float] | None = None
    dropped_examples: int | None = None
    notes: str | None = None


class NamedScorer(msgspec.Struct):
    name: str
    options: dict[str, Any]


class Exported(msgspec.Struct):
    """What `dcbench export` adds to `_params.json`, so that importing gives the same results."""

    shard: str
    cell: str  # equal for the seeds of one approach
    label: str
    method: str
    seed: int | None
    planned: int
    feedback: str
    batch: int
    simulated: bool
    scorer: NamedScorer
    initial_memory: str | None
    rows: dict[int, RowFacts]  # by the text id of the row's `input`, so that edits to the file do no harm


class _Params(msgspec.Struct):
    task: str | None = None
    model_name: str | None = None
    approach_name: str | None = None
    max_n_samples: int | None = None
    no_shuffle: bool = False
    dcbench: Exported | None = None


@dataclass(frozen=True)
class Overrides:
    task: str | None = None
    model: str | None = None
    approach: str | None = None
    label: str | None = None
    seed: int | None = None
    scorer: ScorerSpec | None = None


@dataclass(frozen=True)
class Run:
    path: Path
    task: str
    model: str
    method: str
    label: str
    seed: int | None
    planned: int  # 0 if nothing says how many questions were meant
    scorer: ScorerSpec
    params: dict[str, Any]
    exported: Exported | None


def params_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}_params.json")


def names_a_run(path: Path) -> bool:
    return params_file(path).is_file() or _FILE_NAME.fullmatch(path.stem) is not None


def identify(path: Path, given: Overrides) -> Run:
    raw_params, params = read_params(params_file(path))
    exported = params.dcbench
    stem, *after_time = _TIME.split(path.stem, maxsplit=1)
    named = _FILE_NAME.fullmatch(stem)
    folder_task, provider = _from_folders(path)
    task = given.task or params.task or folder_task
    model = given.model or params.model_name or (named and (provider if after_time else "") + named["model"])
    approach = given.approach or params.approach_name or (named and named["approach"])
    if not model or not approach:
        raise InputError(
            f"{path}: the name is not <model>_<approach>.jsonl and no _params.json says what it holds. "
            "Give --model and --approach."
        )
    if exported and not given.approach:
        method, label = exported.method, exported.label
    else:
        method = label = _method(path, approach)

    everything, in_paper = _SIZES.get(task, (0, 0))
    seed: int | None
    if exported:
        seed, planned = exported.seed, exported.planned
    elif raw_params:
        limit = max(params.max_n_samples or 0, 0)
        seed = None if params.no_shuffle else REFERENCE_SEED
        planned = min(everything, limit) if everything and limit else everything
    elif in_paper and named and not named["rest"] and not after_time:  # a published name
        seed, planned = REFERENCE_SEED, in_paper
    else:
        seed, planned = None, 0
    seed = seed if given.seed is None else given.seed
    scorer = given.scorer or _scorer(path, task, exported)
    return Run(path, task, model, method, given.label or label, seed, planned, scorer, raw_params, exported)


def read_params(path: Path) -> tuple[dict[str, Any], _Params]:
    if not path.is_file():
        return {}, _Params()
    try:
        raw = json.loads(path.read_bytes())
        params = msgspec.convert(raw, _Params, strict=False)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path}: {error}. Mend it, or move it away.") from error
    return {name: value for name, value in raw.items() if name != "dcbench"}, params


def _from_folders(path: Path) -> tuple[str, str]:
    """The task, and the start of the model's name: the runner makes a folder of each slash in it."""
    folders = path.absolute().parts[:-1]
    for depth in range(1, min(len(folders), 3) + 1):
        if folders[-depth] in (TASK_NAMES if depth == 1 else _SIZES):
            return folders[-depth], "".join(f"{name}/" for name in folders[len(folders) - depth + 1 :])
    return path.resolve().parent.name, ""


def _method(path: Path, approach: str) -> str:
    methods = {name: name for name in APPROACH_BY_REFERENCE_NAME.values()} | APPROACH_BY_REFERENCE_NAME
    if approach not in methods:
        raise InputError(
            f"{path}: {unknown('approach', approach, methods)} "
            "Give the nearest kind with --approach, and your own name with --label."
        )
    return methods[approach]


def _scorer(path: Path, task: str, exported: Exported | None) -> ScorerSpec:
    if exported:
        # A plug-in is code, so a file that someone sent must not be able to choose one.
        if exported.scorer.name in SCORERS:
            return ScorerSpec(exported.scorer.name, exported.scorer.options)
        raise InputError(f"{path} was graded by a scorer of its owner's. Name it, or another, with --scorer.")
    if task not in TASK_NAMES:
        raise InputError(
            f"{path}: {unknown('task', task, _SIZES)} Give --task, or for your own task --scorer."
        )
    return ScorerSpec(paper_scorer(task))

"""From a config entry to a checked task."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from dcbench.errors import InputError
from dcbench.plugins import user_traceback
from dcbench.scoring import Grader, scorer_spec
from dcbench.tasks.catalogue import NamedTask, Published, named_task
from dcbench.tasks.choices import lettered_keys, read_options, shuffled, with_options
from dcbench.tasks.downloads import download, hub_url
from dcbench.tasks.files import read_table
from dcbench.tasks.table import Table, fold
from dcbench.tasks.task import Task, TaskConfig
from dcbench.tasks.template import columns_of, fill

DEFAULT_SIZE = 100
MAX_QUESTION_CHARACTERS = 1_000_000

_FILE_OPTIONS = ("input", "target", "choices", "key_format", "sheet", "encoding")
_CHOOSE = "The final answer is the letter of the right option, as in (A)."
# As spreadsheets and programs write one. An exponent without its sign, as in 1E5, may be a code.
_NUMBER = re.compile(r"[-−]?(0|[1-9][0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.[0-9]+)?([eE][-+][0-9]{1,3})?")
_NEARLY_ALL = 0.9
_LETTER = re.compile(r"\(?([A-Z])\)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class _Rows:
    """Questions and keys, with the settings that apply unless the config gives others."""

    questions: list[str]
    targets: list[str]
    place: Callable[[int], str]
    scorer: str | dict[str, Any]
    preamble: str = ""
    instructions: str = ""


def load_task(config: TaskConfig, base: Path, data_dir: Path | None = None) -> Task:
    """Read and check a task. Its own paths are relative to `base`."""
    named = None if config.path else named_task(config.name)
    _refuse_idle_options(config, named)
    rows = _named_rows(config, named, data_dir) if named else _own_rows(config, base)
    scorer = scorer_spec(config.scorer or rows.scorer, base)
    grader = Grader(scorer)
    for row, (question, key) in enumerate(zip(rows.questions, rows.targets, strict=True)):
        try:
            grader.check_key(key, question)
        except ValueError as error:
            raise InputError(
                f"{rows.place(row)}: the scorer {scorer.name} cannot read the key {key[:80]!r}: {error}"
            ) from error
        except Exception as error:
            raise InputError(
                f"{rows.place(row)}: the scorer {scorer.name} failed:\n{user_traceback(error)}"
            ) from error
    return Task(
        name=config.title,
        questions=rows.questions,
        targets=rows.targets,
        preamble=rows.preamble if config.preamble is None else config.preamble.strip(),
        instructions=rows.instructions if config.instructions is None else config.instructions.strip(),
        scorer=scorer,
        embeddings=_embeddings(config, named, base, data_dir),
    )


def _refuse_idle_options(config: TaskConfig, named: NamedTask | None) -> None:
    if config.size is not None and (named is None or isinstance(named.source, Published)):
        raise InputError(f"task {config.title}: only a generated task has a `size`. Did you mean `limit`?")
    for option in _FILE_OPTIONS if named else ():
        if getattr(config, option) != TaskConfig.model_fields[option].default:
            raise InputError(f"task {config.title}: `{option}` applies only to a task with a `path`")
    if config.key_format and not config.choices:
        raise InputError(f"task {config.title}: `key_format` applies only to a task with `choices`")


def _named_rows(config: TaskConfig, named: NamedTask, data_dir: Path | None) -> _Rows:
    if isinstance(named.source, Published):
        table = read_table(named.source.fetch(data_dir), [named.input, named.target])
    else:
        inputs, targets = zip(*islice(named.source(), config.size or DEFAULT_SIZE), strict=True)
        columns = {named.input: list(inputs), named.target: list(targets)}
        table = Table(f"task {config.title}", columns, range(1, len(inputs) + 1), "question")
    questions = _required(table, named.input, "question")
    keys = [named.key(key) for key in _required(table, named.target, "answer key")]
    return _Rows(questions, keys, table.place, named.scorer, named.preamble, named.instructions)


def _own_rows(config: TaskConfig, base: Path) -> _Rows:
    choices = [config.choices] if isinstance(config.choices, str) else config.choices or []
    shown, hidden = columns_of(config.input), columns_of(config.target)
    if set(map(fold, hidden)) <= set(map(fold, shown)):
        raise InputError(f"task {config.title}: `input` would show the model its `target`, '{config.target}'")
    table = read_table(
        _locate(str(config.path), base), shown + hidden + choices, config.sheet, config.encoding
    )
    questions = _required(table, config.input, "question")
    keys = _required(table, config.target, "answer key")
    if not config.choices:
        return _Rows(questions, keys, table.place, config.scorer or _default_scorer(questions, keys, table))
    options = read_options(table, config.choices)
    key_format = config.key_format
    if fold(config.target) in map(fold, choices):  # the right option would always have the same letter
        options, key_format = list(map(shuffled, questions, options, strict=True)), "text"
    questions = _storable(table, list(map(with_options, questions, options, strict=True)), "question")
    keys = lettered_keys(table, keys, options, key_format)
    return _Rows(questions, keys, table.place, "choice", instructions=_CHOOSE)


def _required(table: Table, template: str, what: str) -> list[str]:
    texts = fill(template, table)
    for row, text in enumerate(texts):
        if not text or text.isspace():
            raise InputError(f"{table.place(row)}: the {what} ('{template}') is missing")
    return _storable(table, texts, what)


def _storable(table: Table, texts: list[str], what: str) -> list[str]:
    for row, text in enumerate(texts):
        if len(text) > MAX_QUESTION_CHARACTERS:
            raise InputError(
                f"{table.place(row)}: the {what} is over the limit of {MAX_QUESTION_CHARACTERS:,} characters"
            )
        if not text.isascii() and (half := _SURROGATE.search(text)):
            raise InputError(f"{table.place(row)}: the {what} holds half a character, {half[0]!a}")
    return texts


def _default_scorer(questions: list[str], keys: list[str], table: Table) -> str:
    """`exact`, unless every row shows that it would fail right answers such as 5.0 for 5 or B for (B)."""
    odd = [row for row, key in enumerate(keys) if not _NUMBER.fullmatch(key)]
    if not odd:
        return "number"
    # Leading zeros show that the keys are codes, whose spelling counts.
    if len(keys) - len(odd) >= _NEARLY_ALL * len(keys) and not any(keys[row].isdecimal() for row in odd):
        raise InputError(
            f"{table.place(odd[0])}: nearly every key is a plain number, but not {keys[odd[0]][:80]!r}. "
            "Correct it, or name the task's `scorer`: `number`, `math` or `exact`."
        )
    letters = (_LETTER.fullmatch(key) for key in keys)
    if all(letter and f"\n({letter[1]}) " in text for letter, text in zip(letters, questions, strict=True)):
        return "choice"
    return "exact"


def _embeddings(
    config: TaskConfig, named: NamedTask | None, base: Path, data_dir: Path | None
) -> Path | None:
    if config.embeddings:
        path = _locate(config.embeddings, base)
        if not path.exists():
            raise InputError(f"task {config.title}: there is no embeddings file {path}")
        return path.resolve()
    if named and isinstance(named.source, Published) and data_dir:
        path = data_dir / "embeddings" / f"{config.name}.csv"
        return path.resolve() if path.is_file() else None
    return None


def _locate(location: str, base: Path) -> Path:
    if location.startswith("hf://"):
        advice = "Check the address; a private or gated data set needs HF_TOKEN."
        return download(hub_url(location), None, advice)
    if "://" in location:
        raise InputError(f"'{location}' is neither a file nor an hf:// address. Download it first.")
    return base / os.path.expanduser(location)

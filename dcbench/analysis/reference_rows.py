"""The reference implementation's result format: a JSON object on each line, one for each question."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dcbench.errors import InputError
from dcbench.storage.rows import Row

NO_ANSWER = "No final answer found"  # what the reference writes, and notebooks look for
SHOWS_EXAMPLES = ("full_history", "retrieval", "synthesis", "hybrid")


class Step(msgspec.Struct):
    """One round on a question."""

    generator_prompt: str | None = None
    generator_output: str | None = None
    generator_answer: Any = None
    current_cheatsheet: str | None = None
    new_cheatsheet: str | None = None


class ReferenceRow(msgspec.Struct):
    input: str  # as shown: numbered, with its instructions
    target: str | int | float
    final_output: str | None
    raw_input: str | None = None
    final_cheatsheet: str | None = None
    steps: list[Step] | None = None
    top_k_original_inputs: list[str] | None = None
    top_k_original_outputs: list[str] | None = None

    @property
    def question(self) -> str:
        return self.input if self.raw_input is None else self.raw_input


class ReferenceFile(NamedTuple):
    rows: list[ReferenceRow]
    cut_line: int | None  # the number of a last line that was cut short, and is left out


def read_rows(path: Path) -> ReferenceFile:
    rows: list[ReferenceRow] = []
    broken: tuple[int, Exception] | None = None
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                if broken:
                    raise _not_json(path, *broken)
                try:
                    rows.append(_parse(line))
                except msgspec.ValidationError as error:
                    raise InputError(f"{path}, line {number}: not a row of results: {error}.") from error
                except (ValueError, RecursionError) as error:
                    broken = number, error
                    if not _is_cut_short(line, error) or not (rows or line.startswith(b"{")):
                        raise _not_json(path, *broken) from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    return ReferenceFile(rows, broken[0] if broken else None)


def reference_row(
    method: str,
    *,
    shown: str,
    question: str,
    target: str | None,
    steps: Sequence[Step],
    answer: str | None,
    output: str,
    cheatsheet: str | None,
    examples: Sequence[tuple[str, str]] = (),
) -> Row:
    """One row, with the fields that the reference gives this approach. Examples are in the prompt's order."""
    rounds: list[Row] = [
        {"round": number}
        | msgspec.structs.asdict(step)
        | {"generator_answer": step.generator_answer or NO_ANSWER}
        for number, step in enumerate(steps)
    ]
    row: Row = {"input": shown, "target": target, "raw_input": question, "input_txt": shown, "steps": rounds}
    if method in SHOWS_EXAMPLES:
        examples = flip_examples(method, examples)
        row["top_k_original_inputs"] = [question for question, _ in examples]
        row["top_k_original_outputs"] = [output for _, output in examples]
    elif cheatsheet is None:
        row |= {"previous_answers": None, "generator_output": output}
    else:
        row["previous_answers"] = [f"Round {r['round'] + 1}: {r['generator_answer']}" for r in rounds]
    return row | {"final_answer": answer or NO_ANSWER, "final_output": output, "final_cheatsheet": cheatsheet}


def flip_examples(method: str, examples: Sequence[tuple[str, str]]) -> Sequence[tuple[str, str]]:
    """Between a prompt's order, which has the nearest last, and the reference's, which has it first."""
    return examples if method == "full_history" else examples[::-1]


def _parse(line: bytes) -> ReferenceRow:
    # Python's own reader, as Python wrote these: it alone takes NaN and half a surrogate pair.
    return msgspec.convert(_encodable(json.loads(line.decode("utf-8-sig"))), ReferenceRow)


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _is_cut_short(line: bytes, error: Exception) -> bool:
    if line.endswith((b"}\n", b"}\r\n")):
        return False
    if isinstance(error, UnicodeDecodeError):
        return error.end >= len(error.object.rstrip())
    return isinstance(error, json.JSONDecodeError) and error.msg != "Extra data"  # that is two lines joined


def _not_json(path: Path, number: int, error: Exception) -> InputError:
    why = getattr(error, "msg", error)
    return InputError(f"{path}, line {number}: each line must be one JSON object, in UTF-8 ({why}).")

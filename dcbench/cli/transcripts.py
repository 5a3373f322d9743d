"""The commands that print one shard's transcripts and sheets."""

import json
import sys
from collections.abc import Iterable, Iterator
from difflib import unified_diff
from enum import StrEnum
from typing import Annotated

import typer

from dcbench.cli.layouts import dollars
from dcbench.cli.results import FolderArgument
from dcbench.cli.tables import Column, Format, Row, plain, render, render_rows, say
from dcbench.errors import InputError

Task = Annotated[str | None, typer.Option(help="The shard's task, if there are several.")]
Model = Annotated[str | None, typer.Option(help="Its model, if there are several.")]
Approach = Annotated[str | None, typer.Option(help="Its approach, if there are several.")]
Seed = Annotated[int | None, typer.Option(help="Its seed, if there are several.")]

_PREVIEW_CHARS = 60
_DIFF_COLOURS = {"+": "blue", "-": "red", "@": "bright_black"}


class ShowFormat(StrEnum):
    text = "text"
    json = "json"


def show(
    folder: FolderArgument,
    task: Task = None,
    model: Model = None,
    approach: Approach = None,
    seed: Seed = None,
    position: Annotated[
        list[int] | None,
        typer.Option("--position", "-p", metavar="N", help="Only this question, from 0. Repeatable."),
    ] = None,
    wrong: Annotated[bool, typer.Option("--wrong", help="Only wrong answers.")] = False,
    right: Annotated[bool, typer.Option("--right", help="Only right answers.")] = False,
    status: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this status, such as no_answer. Repeatable."),
    ] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only where the question or the attempt has this text.")
    ] = None,
    checkpoint: Annotated[
        int | None,
        typer.Option(metavar="K", min=0, max=2**31 - 1, help="The held-out questions at this checkpoint."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N that fit.")] = None,
    as_list: Annotated[bool, typer.Option("--list", help="One line for each question.")] = False,
    format: Annotated[
        ShowFormat, typer.Option("--format", "-f", help="json is exact; text spells out control codes.")
    ] = ShowFormat.text,
) -> None:
    """A question's exact prompts and replies. With no filter, a list of the questions."""
    from dcbench.analysis.snapshot import snapshot
    from dcbench.analysis.transcripts import Filter, choose_shard, find_questions, read_transcripts, title_of

    if wrong and right:
        raise InputError("no answer is both --wrong and --right. Give one of them.")
    database = snapshot(folder)
    shard = choose_shard(database, _only(task, model, approach, seed))
    wanted = Filter(position or (), checkpoint, right if right or wrong else None, status or (), search)
    questions = find_questions(database, shard, wanted)[:limit]
    is_json = format is ShowFormat.json
    title = title_of(shard) + (" (simulated)" if shard["simulated"] else "")
    if not questions:
        say(f"No question of {title} fits.")
    if is_json and as_list:
        print(
            render_rows(
                ["position", "correct", "status", "answer", "target", "question"], questions, Format.json
            )
        )
    elif is_json:
        sys.stdout.writelines(_json_array(read_transcripts(database, shard, questions)))
    elif questions and (as_list or (wanted == Filter(checkpoint=checkpoint) and limit is None)):
        print(_question_list(questions))
        say(f"{title}. Add --position N for a question's prompts and replies.")
    else:
        for transcript in read_transcripts(database, shard, questions):
            _print_transcript(transcript, title)


def cheatsheet(
    folder: FolderArgument,
    task: Task = None,
    model: Model = None,
    approach: Approach = None,
    seed: Seed = None,
    position: Annotated[
        str | None,
        typer.Option(
            "--position",
            "-p",
            metavar="N|start",
            help="The sheet carried on from this question, counted from 0. [default: the newest]",
        ),
    ] = None,
    diff: Annotated[
        str | None, typer.Option(metavar="N|start", help="Print what changed since this position.")
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="One line for each version.")] = False,
) -> None:
    """A shard's sheet at any position, or the diff between two. Saved, it works as initial_cheatsheet."""
    from dcbench.analysis.snapshot import snapshot
    from dcbench.analysis.transcript_sheets import SheetHistory
    from dcbench.analysis.transcripts import title_of

    if as_list and (position or diff):
        raise InputError("--list shows every position, so it takes neither --position nor --diff.")
    history = SheetHistory(snapshot(folder), _only(task, model, approach, seed))
    if as_list:
        print(_version_list(list(history.steps.values())))
        return
    at = history.newest if position is None else _position("--position", position)
    sheet = history.at(at)
    if diff is not None:
        since = _position("--diff", diff)
        _print_diff(history.at(since), sheet, _place(since), _place(at))
    elif sys.stdout.isatty():
        print(plain(sheet))
    else:
        sys.stdout.buffer.write(sheet.encode())
        sys.stdout.flush()
    kind = "notes up to" if history.keeps_notes else "sheet at"
    say(f"{title_of(history.shard)}: {kind} {_place(at)}, {len(sheet):,} characters.")


def _only(
    task: str | None, model: str | None, approach: str | None, seed: int | None
) -> dict[str, list[object]]:
    named = {"task": task, "model": model, "approach": approach, "seed": seed}
    return {name: [value] for name, value in named.items() if value is not None}


def _position(option: str, text: str) -> int:
    from dcbench.analysis.transcript_sheets import START

    if text == "start":
        return START
    if not text.isdecimal() or len(text) > 10:
        raise InputError(f"{option} takes a position from 0, or 'start', not '{text}'.")
    return int(text)


def _place(position: int) -> str:
    return "the start" if position < 0 else f"position {position}"


def _json_array(rows: Iterable[Row]) -> Iterator[str]:
    """Row by row, as long histories repeat in every prompt."""
    yield "["
    for index, row in enumerate(rows):
        yield ("," if index else "") + "\n" + json.dumps(row, indent=2)
    yield "\n]\n"


def _verdict(row: Row) -> str:
    return ("right" if row["correct"] else "wrong") + ("" if row["status"] == "ok" else f" ({row['status']})")


def _question_list(questions: list[Row]) -> str:
    def preview(name: str) -> Column:
        def text(row: Row) -> str:
            line = " ".join((row[name] or "").split())
            return line if len(line) <= _PREVIEW_CHARS else f"{line[: _PREVIEW_CHARS - 3]}..."

        return Column(name, text)

    columns = [
        Column("position", lambda row: str(row["position"]), numeric=True),
        Column("verdict", _verdict),
    ]
    return render([*columns, *map(preview, ("answer", "target", "question"))], questions, Format.table)


def _version_list(steps: list[Row]) -> str:
    def number(title: str, name: str, style: str) -> Column:
        return Column(title, lambda row: "" if row[name] is None else format(row[name], style), numeric=True)

    def signs(row: Row) -> str:
        words = {
            "memory_shrank": "lost over half",
            "placeholder": "placeholder",
            "rejected_sheets": "rejected proposal",
            "notes_id": "new notes",
        }
        return ", ".join(word for name, word in words.items() if row[name])

    columns = [
        number("position", "position", "d"),
        number("characters", "memory_chars", ","),
        number("change", "memory_growth", "+,"),
    ]
    return render([*columns, Column("signs", signs)], steps, Format.table)


def _print_diff(old: str, new: str, old_name: str, new_name: str) -> None:
    if old == new:
        say(f"The sheet at {new_name} is the same as at {old_name}.")
    for line in unified_diff(old.split("\n"), new.split("\n"), old_name, new_name, lineterm=""):
        typer.secho(plain(line), fg=_DIFF_COLOURS.get(line[:1]))


def _print_transcript(transcript: Row, title: str) -> None:
    def heading(*facts: str | None, rule: str = "---") -> None:
        typer.secho(plain(f"{rule} {', '.join(filter(None, facts))} {rule}"), bold=True)

    def section(text: str | None, *facts: str | None) -> None:
        heading(*facts)
        print(plain(text or ""), end="\n\n")

    held_out = (
        None if transcript["checkpoint"] is None else f"held out at checkpoint {transcript['checkpoint']}"
    )
    heading(title, f"position {transcript['position']}", held_out, rule="===")
    section(transcript["question"], "question")
    for event in transcript["events"]:
        if event["kind"] == "code":
            section(event["code"], "code")
            section(event["output"], "its output", event["outcome"])
            continue
        for message in event["messages"]:
            section(message["content"], f"to the {event['role']}", f"{message['role']} turn")
        if event["reasoning"]:
            section(event["reasoning"], f"the {event['role']}'s reasoning")
        section(event["reply"], f"from the {event['role']}", *_call_facts(event))
    if not transcript["events"]:
        section(transcript["output"], "attempt", "its prompts were not recorded")
    retrieved = ", ".join(map(str, transcript["retrieved"] or ()))
    facts = {
        "answer": "(none)" if transcript["answer"] is None else transcript["answer"],
        "target": transcript["target"],
        "retrieved positions": retrieved or None,
        "cost": dollars(transcript["cost_usd"]),
    }
    lines = "\n".join(f"{name}: {value}" for name, value in facts.items() if value is not None)
    section(lines, _verdict(transcript))


def _call_facts(call: Row) -> Iterator[str]:
    if call["status"] != "ok":
        yield call["status"]
    if call["input_tokens"] is not None and call["output_tokens"] is not None:
        yield f"{call['input_tokens']:,} tokens in and {call['output_tokens']:,} out"
    if call["cost_usd"] is not None:
        yield dollars(call["cost_usd"])
    if curation := call.get("curation"):
        yield f"{'admitted' if curation['admitted'] else 'rejected'} ({curation['proposal']})"

"""Turning the rows of one of the reference's runs into stored rows."""

import re
from collections.abc import Container, Iterable, Iterator

import msgspec

from dcbench.analysis.reference_files import Run
from dcbench.analysis.reference_rows import ReferenceRow, Step, flip_examples
from dcbench.scoring import Grader
from dcbench.sheets import EMPTY_SHEET, has_placeholder, read_proposal
from dcbench.storage.rows import Row, Rows, TextPool, text_id

# For these, the reference's "cheatsheet" is at most the examples.
_WITHOUT_SHEET = ("baseline", "empty", "full_history", "retrieval")
_EXAMPLES_END = re.compile(r"#### ?PREVIOUS SOLUTIONS \(END\)\s*$")
_SIMILARITY = re.compile(r"\(Similarity: (-?\d\.\d+)\):\s*$")


def initial_memory(run: Run, first: ReferenceRow) -> str | None:
    if run.exported:
        return run.exported.initial_memory
    if run.method == "cumulative" and first.steps:
        return first.steps[0].current_cheatsheet
    return (
        None if run.method in _WITHOUT_SHEET or run.params.get("initialize_cheatsheet_path") else EMPTY_SHEET
    )


def memory_of(run: Run, row: ReferenceRow) -> str | None:
    return None if run.method in _WITHOUT_SHEET else row.final_cheatsheet


def positions(run: Run, rows: list[ReferenceRow]) -> list[int]:
    """Line by line, but for the gaps in an export of an unfinished shard."""
    known = run.exported.rows if run.exported else {}
    places = [-1]
    for row in rows:
        facts = known.get(text_id(row.input))
        places.append(max(places[-1] + 1, facts.position if facts else 0))
    return places[1:]


def stored_rows(
    run: Run, rows: list[ReferenceRow], shard: str, grader: Grader, skip: Container[int] = ()
) -> Rows:
    """All but those at the positions in `skip`, which are stored already."""
    texts = TextPool()
    results: list[Row] = []
    calls: list[Row] = []
    earlier: dict[tuple[str, str], int] = {}
    previous = initial_memory(run, rows[0])
    for position, row in zip(positions(run, rows), rows, strict=True):
        output, memory = row.final_output or "", memory_of(run, row)
        if position not in skip:
            place = {"shard": shard, "position": position}
            shown = list(_split(row.input, [row.question]))
            listed = zip(row.top_k_original_inputs or (), row.top_k_original_outputs or (), strict=False)
            examples = flip_examples(run.method, list(listed))
            retrieved = [earlier[example] for example in examples if example in earlier]
            result = {
                "question_id": texts.add(row.question),
                "shown_ids": [texts.add(part) for part in shown],
                "output_id": texts.add(output),
                "memory_id": texts.add(memory),
                "memory_chars": None if memory is None else len(memory),
                "placeholder": None if memory is None else has_placeholder(memory),
                "curations": _curations(run, memory, previous),
                "retrieved": retrieved,
                "status": "ok",
            }
            for number, step in enumerate(row.steps or ()):
                parts = _prompt_parts(
                    step, row, [previous or "", *(t for pair in examples for t in pair)], shown
                )
                calls.append(place | _call(run, number, step, parts, texts))
                similarities = [
                    float(found[1]) for part in parts if (found := _SIMILARITY.search(part[-40:]))
                ]
                result["similarities"] = similarities if len(similarities) == len(retrieved) else None
            if run.exported and (facts := run.exported.rows.get(text_id(row.input))):
                result |= msgspec.structs.asdict(facts) | {"curations": msgspec.to_builtins(facts.curations)}
                result["notes_id"] = texts.add(facts.notes)
                del result["notes"]
            grade = grader.grade_reply(str(result["status"]), output, str(row.target), row.question)
            results.append(result | place | grade._asdict())
        earlier.setdefault((row.question, output), position)
        previous = memory
    return {"texts": texts.take_new(), "calls": calls, "results": results}


def _curations(run: Run, memory: str | None, previous: str | None) -> list[Row] | None:
    """Curators' replies were not recorded, so this is what the sheets show. None where they show nothing."""
    if memory is None:
        return []
    if run.method == "synthesis" and _EXAMPLES_END.search(memory[-80:]):
        return [{"proposal": "no_tags", "admitted": False}]
    if memory == previous and run.method != "synthesis":  # written out again, or kept for want of a new one
        return None
    proposal = read_proposal(f"<cheatsheet>\n{memory}\n</cheatsheet>", previous or EMPTY_SHEET)
    return [{"proposal": proposal.kind, "admitted": True}]


def _call(run: Run, number: int, step: Step, parts: list[str], texts: TextPool) -> Row:
    return {
        "sequence": number,
        "role": "generator",
        "called_model": run.model,
        "messages": [{"role": "user", "part_ids": [texts.add(part) for part in parts]}],
        "reply_id": texts.add(step.generator_output or ""),
        "status": "ok",
    }


def _prompt_parts(step: Step, row: ReferenceRow, stored: list[str], shown: list[str]) -> list[str]:
    """The prompt, cut around the texts that are stored anyway."""
    sheet = step.current_cheatsheet or ""
    pieces = stored if _EXAMPLES_END.search(sheet[-80:]) else [sheet or stored[0], *stored[1:]]
    before, found, after = (step.generator_prompt or "").rpartition(row.input or "\0")
    return [*_split(before, pieces), *(shown if found else ()), *_split(after, pieces)]


def _split(text: str, pieces: Iterable[str]) -> Iterator[str]:
    """Parts that join to `text`. Each of `pieces` that occurs, in that order, is a part of its own."""
    start = 0
    for piece in pieces:
        if piece and (found := text.find(piece, start)) >= 0:
            yield from filter(None, (text[start:found], piece))
            start = found + len(piece)
    if start < len(text):
        yield text[start:]

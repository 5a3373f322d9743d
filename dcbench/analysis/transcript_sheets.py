"""A shard's memory at any point of its run."""

from dcbench.analysis.selection import Selection
from dcbench.analysis.snapshot import Database, fetch
from dcbench.analysis.transcripts import choose_shard, read_texts, require_position, title_of
from dcbench.errors import InputError
from dcbench.sheets import EMPTY_SHEET

START = -1  # the position before the first question

_HAS_MEMORY = """(initial_memory IS NOT NULL
    OR shard IN (SELECT shard FROM stored_results WHERE memory_id IS NOT NULL OR notes_id IS NOT NULL))"""


class SheetHistory:
    def __init__(self, database: Database, only: Selection) -> None:
        self._database = database
        self.shard = choose_shard(database, only, among=_HAS_MEMORY)
        if not self.shard["suits"]:
            raise InputError(f"{title_of(self.shard)} has no sheet. `dcbench show` prints its prompts.")
        rows = fetch(
            database,
            "SELECT position, memory_id, notes_id, memory_chars, memory_growth, memory_shrank, placeholder, "
            "rejected_sheets FROM graded_rows WHERE shard = ? AND checkpoint IS NULL ORDER BY position",
            [self.shard["shard"]],
        )
        self.steps = {row["position"]: row for row in rows}

    @property
    def newest(self) -> int:
        return max(self.steps, default=START)

    @property
    def keeps_notes(self) -> bool:
        """Whether the memory is a note for each question, with no sheet."""
        has_sheet = any(step["memory_id"] is not None for step in self.steps.values())
        return not has_sheet and self.shard["initial_memory"] is None

    def at(self, position: int) -> str:
        """The sheet that was carried on from this position, or all the notes up to it."""
        if position != START:
            require_position(self.shard, position, self.steps)
        if self.keeps_notes:
            notes = [step["notes_id"] for at, step in self.steps.items() if at <= position]
            return self._joined([note for note in notes if note is not None]) or EMPTY_SHEET
        if position == START and self.shard["initial_memory"] is not None:
            return str(self.shard["initial_memory"])
        if position == START or self.steps[position]["memory_id"] is None:
            raise InputError(f"that sheet of {title_of(self.shard)} was not recorded.")
        return self._joined([self.steps[position]["memory_id"]])

    def _joined(self, ids: list[int]) -> str:
        texts = read_texts(self._database, ids)
        return "\n\n".join(texts[identifier] for identifier in ids)

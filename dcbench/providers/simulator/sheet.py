"""The simulated model rewriting a cheatsheet."""

import re
from dataclasses import dataclass
from random import Random

from dcbench.providers.simulator.lessons import lessons_from
from dcbench.providers.simulator.padding import LABEL, padding
from dcbench.providers.simulator.reading import Prompt
from dcbench.providers.simulator.settings import Slip

MAX_ENTRIES = 12
_MAX_SOURCES = 8
_MAX_INHERITED_CHARS = 4000
_HEADING = "# Cheatsheet"
_PLACEHOLDER = "[Previous content preserved...]"
_ENTRY = re.compile(r"\n\* (.{1,100}) \(uses: (\d{1,9}); from ([Q\d, ]+)\)((?:\n  .*)*)")
_NOT_INHERITED = (_HEADING, _PLACEHOLDER, LABEL, "(empty)")


@dataclass(slots=True)
class _Entry:
    title: str
    uses: int
    sources: list[str]
    body: str

    def __str__(self) -> str:
        return f"* {self.title} (uses: {self.uses}; from {', '.join(self.sources)}){self.body}\n"


def curate(prompt: Prompt, slip: Slip | None, shorter: bool, reply_chars: int, random: Random) -> str:
    current = prompt.section("current_sheet")
    entries = {
        title: _Entry(title, int(uses), sources.split(", "), body)
        for title, uses, sources, body in _ENTRY.findall("\n" + (prompt.text if current is None else current))
    }
    earlier = set(entries)
    _learn(entries, prompt)
    newest_first = reversed(entries.values())
    most_useful = sorted(newest_first, key=lambda entry: (-entry.uses, entry.title.startswith("Seen:")))
    kept = {entry.title for entry in most_useful[: MAX_ENTRIES // 3 if shorter else MAX_ENTRIES]}
    if slip == "placeholder":
        kept -= earlier
    opening = _PLACEHOLDER if slip == "placeholder" else _HEADING + _inherited(current or "")
    sheet = "\n".join([opening + "\n", *(str(entry) for entry in entries.values() if entry.title in kept)])
    if not shorter and slip != "placeholder":
        sheet += padding(len(sheet), reply_chars, random)

    if slip == "no_tags":
        return sheet
    if slip == "cut_off":
        return "<cheatsheet>\n" + sheet[: sheet.rfind("\n", 0, len(sheet) * 2 // 3) + 1 or None]
    return f"<cheatsheet>\n{'' if slip == 'empty' else sheet}</cheatsheet>"


def _learn(entries: dict[str, _Entry], prompt: Prompt) -> None:
    for attempt in prompt.attempts():
        source = f"Q{attempt.question.number}"
        for lesson in lessons_from(attempt):
            if lesson.title not in entries:
                body = f"\n{lesson.advice}" + (f"\n```python\n{lesson.code}\n```" if lesson.code else "")
                entries[lesson.title] = _Entry(lesson.title, 0, [], body.replace("\n", "\n  "))
            entry = entries[lesson.title]
            if source not in entry.sources:
                entry.uses += 1
                entry.sources = [*entry.sources, source][-_MAX_SOURCES:]


def _inherited(sheet: str) -> str:
    """Text that someone else wrote, such as an initial sheet. Raw examples are not kept."""
    if "### Example from question" in sheet:
        return ""
    lines = _ENTRY.sub("", "\n" + sheet).split("\n")
    kept = "".join(f"\n{line}" for line in lines if line and not line.startswith(_NOT_INHERITED))
    return kept[:_MAX_INHERITED_CHARS]

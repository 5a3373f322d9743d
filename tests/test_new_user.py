"""A new user's path, by the docs alone: own spreadsheet, scorer and approach, a kill, a resume, a table."""

import json
import re
import signal
import subprocess
import threading
from collections import Counter

import openpyxl

from tests.support import DCBENCH, ROOT, Provider, Workspace, wait_until

COLOURS = ["red", "green", "blue", "cyan", "pink", "grey"]
LESSON = "Every flag has white."
SCORER = """
def same_items(answer, key, separator=","):
    def items(text):
        return {item.strip().lower() for item in text.split(separator)}

    return items(answer) == items(key)
"""


def write_spreadsheet(path):
    book = openpyxl.Workbook()
    book.active.append(["Ask Ann before editing"])
    sheet = book.create_sheet("Flags")
    sheet.append(["Flags, version 2"])
    sheet.merge_cells("A1:C1")
    sheet.append([])
    sheet.append([None, " Question ", "ANSWER", "Notes"])
    for colour in COLOURS:
        sheet.append([None, f"Which colours has\nthe {colour} flag? ", f" White; {colour}"])
        sheet.append([])
    book.save(path)


def reply(call):
    """Always right with a lesson, and otherwise only about the red flag."""
    if call.is_curator:
        return f"<cheatsheet>{LESSON}</cheatsheet>"
    colour = re.findall(r"the (\w+) flag", call.prompt)[-1]
    knows = colour == "red" or LESSON in call.prompt
    return f"<answer>{colour}{';white' * knows}</answer>"


def test_from_a_spreadsheet_to_a_latex_table(tmp_path):
    write_spreadsheet(tmp_path / "My Flags.xlsx")
    (tmp_path / "mine.py").write_text(SCORER)
    tutorial = (ROOT / "docs/own-methods.md").read_text()
    (tmp_path / "lessons.py").write_text(re.search(r'title="lessons.py"\n(.*?)```', tutorial, re.S)[1])
    held, killed = [], threading.Event()

    def hang_at_the_last_lesson(call):
        if call.is_curator and LESSON in call.prompt and not killed.is_set():
            held.append(call)
            killed.wait(90)
        return reply(call)

    def dcbench(*arguments):
        return subprocess.run(
            [*DCBENCH, *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout

    with Provider(hang_at_the_last_lesson) as provider:
        task = {"name": "my_flags", "path": "My Flags.xlsx", "input": "question", "target": "answer"}
        study = Workspace(
            tmp_path,
            tasks=[task | {"scorer": {"name": "mine.py:same_items", "separator": ";"}}],
            models=[provider.model()],
            approaches=["empty", {"name": "lessons.py:Lessons", "label": "R&D", "every": 3}],
            seeds=[1, 2],
            shuffle=False,
        )
        with study.start("--in-process") as process:
            try:
                wait_until(lambda: len(held) == 2 or process.poll() is not None)
            finally:
                process.kill()
                killed.set()
            assert process.wait() == -signal.SIGKILL, process.stderr.read()
        resumed = study.command("--in-process")
        assert resumed.returncode == 0, resumed.stderr

    # Of a seed's three answers and one curation after the first lesson, only the call in flight is repeated.
    assert Counter(call.is_curator for call in provider.calls if LESSON in call.prompt) == {False: 6, True: 4}
    rows = json.loads(dcbench("leaderboard", "out", "--format", "json"))
    assert [(row["approach"], row["correct"], row["n"], row["seeds"]) for row in rows] == [
        ("R&D", 8, 12, 2),
        ("empty", 2, 12, 2),
    ]
    table = dcbench("leaderboard", "out", "--pivot", "--format", "latex")
    assert r"task & model & empty & R\&D \\" in table
    assert r"my\_flags & own/model & 16.7 (3.0, 56.4) & 66.7 (30.0, 90.3) \\" in table

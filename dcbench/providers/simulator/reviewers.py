"""The simulated model in the playbook's and the reasoning bank's roles."""

import json
import re

from dcbench.providers.simulator.lessons import lessons_from, succeeded
from dcbench.providers.simulator.reading import Prompt
from dcbench.providers.simulator.settings import Slip

_USED = re.compile(r"<used>([^<]*)</used>")
_LESSON = re.compile(r"Lesson: (.+)")
_BULLET = re.compile(r"\[(b\d+)\] helpful=(\d{1,9}) harmful=(\d{1,9}) :: (.*)")
_PROVEN = " This has worked repeatedly."
_MAX_BULLETS = 20


def reflect(prompt: Prompt) -> str:
    lines = []
    marks: dict[bool, list[str]] = {True: [], False: []}
    for attempt in prompt.attempts():
        sound = succeeded(attempt)
        lines.append(f"The attempt at Q{attempt.question.number} is {'sound' if sound else 'doubtful'}.")
        lines += [f"Lesson: {lesson.title}. {lesson.advice}" for lesson in lessons_from(attempt)[:1]]
        marks[sound] += re.findall(r"b\d+", " ".join(_USED.findall(attempt.text)))
    helpful, harmful = (", ".join(dict.fromkeys(marks[sound])) for sound in (True, False))
    return "\n".join([*dict.fromkeys(lines), f"<helpful>{helpful}</helpful><harmful>{harmful}</harmful>"])


def edit_playbook(prompt: Prompt, slip: Slip | None) -> str:
    playbook = prompt.section("playbook") or prompt.text
    bullets = _BULLET.findall(playbook)
    known = {text.removesuffix(_PROVEN) for *_, text in bullets}
    lessons = _LESSON.findall(prompt.section("review") or prompt.text)
    operations = [{"op": "add", "text": lesson} for lesson in lessons if lesson not in known]
    records = [bullet for bullet, *_, text in bullets if text.startswith("Seen:")]
    surplus = records[: max(len(bullets) + len(operations) - _MAX_BULLETS, 0)]
    for bullet, helpful, harmful, text in bullets:
        if int(harmful) > int(helpful) + 2 or bullet in surplus:
            operations.append({"op": "remove", "id": bullet})
        elif int(helpful) >= 3 and not text.endswith(_PROVEN):
            operations.append({"op": "update", "id": bullet, "text": text + _PROVEN})

    listed = json.dumps(operations)
    return {
        None: f"<operations>{listed}</operations>",
        "no_tags": "The playbook could use a bullet about this.",
        "cut_off": f"<operations>{listed[: len(listed) // 2]}",
        "empty": "<operations></operations>",
        "placeholder": '<operations>[{"op": "update", "id": "..."}, {"op": "keep the rest"}]</operations>',
    }[slip]


def judge(prompt: Prompt) -> str:
    if any(map(succeeded, prompt.attempts())):
        return "The answer was checked.\n<verdict>success</verdict>"
    return "Nothing supports the answer.\n<verdict>failure</verdict>"


def distil(prompt: Prompt) -> str:
    lessons = [lesson for attempt in prompt.attempts() for lesson in lessons_from(attempt)]
    written = [
        f"<lesson><title>{lesson.title}</title><description>For questions of this kind.</description>"
        f"<content>{lesson.advice}</content></lesson>"
        for lesson in lessons[:3]
    ]
    return "\n".join(written) or "This attempt teaches nothing."

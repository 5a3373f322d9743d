"""A playbook's bullets, their text form, and the operations that change them."""

import json
import re
from dataclasses import dataclass

from dcbench.approaches.tags import last_tagged
from dcbench.sheets import EMPTY_SHEET, has_placeholder

_BULLET = re.compile(r"\[(b\d{1,9})\] helpful=(\d{1,9}) harmful=(\d{1,9}) :: (.*)")
_ID = re.compile(r"\bb\d{1,9}\b")
_CONTINUATION = "\n    "  # an indented line belongs to the bullet above, so a bullet cannot forge another


@dataclass
class Bullet:
    text: str
    helpful: int = 0
    harmful: int = 0


@dataclass(frozen=True)
class Operation:
    kind: str
    id: str
    text: str


def parse_playbook(sheet: str) -> dict[str, Bullet]:
    """Bullets by id. Any other unindented line, as in a seed file, becomes a bullet too."""
    entries: list[str] = []
    for line in [] if sheet == EMPTY_SHEET else sheet.split("\n"):
        if entries and line.startswith(_CONTINUATION[1:]):
            entries[-1] += "\n" + line.removeprefix(_CONTINUATION[1:])
        elif line.strip():
            entries.append(line)
    bullets: dict[str, Bullet] = {}
    loose = []
    for entry in entries:
        match = _BULLET.match(entry)
        if match and match[1] not in bullets:
            bullets[match[1]] = Bullet(entry[match.start(4) :], int(match[2]), int(match[3]))
        else:
            loose.append(entry)
    for number, entry in enumerate(loose, start=_next_number(bullets)):
        bullets[f"b{number}"] = Bullet(entry)
    return bullets


def render_playbook(bullets: dict[str, Bullet]) -> str:
    return "\n".join(_line(name, bullet) for name, bullet in bullets.items()) or EMPTY_SHEET


def trim_playbook(bullets: dict[str, Bullet], max_chars: int) -> None:
    """Drop the least useful bullets, oldest first, until the rest fit."""
    excess = len(render_playbook(bullets)) - max_chars
    for name in sorted(bullets, key=lambda name: bullets[name].helpful - bullets[name].harmful):
        if excess <= 0:
            return
        excess -= len(_line(name, bullets.pop(name))) + 1


def _line(name: str, bullet: Bullet) -> str:
    text = bullet.text.replace("\n", _CONTINUATION)
    return f"[{name}] helpful={bullet.helpful} harmful={bullet.harmful} :: {text}"


def next_id(bullets: dict[str, Bullet]) -> str:
    return f"b{_next_number(bullets)}"


def _next_number(bullets: dict[str, Bullet]) -> int:
    return max((int(name[1:]) for name in bullets), default=0) + 1


def named_ids(reply: str, tag: str) -> set[str]:
    return set(_ID.findall(last_tagged(reply, tag) or ""))


def read_operations(
    reply: str, bullets: dict[str, Bullet], longest_text: int
) -> tuple[list[Operation], bool]:
    """The well-formed operations in a curator's reply, and whether all of them were."""
    body = last_tagged(reply, "operations") or ""
    try:
        items = json.loads(body[body.find("[") : body.rfind("]") + 1], strict=False)
    except ValueError, RecursionError:
        return [], False
    operations = [operation for item in items if (operation := _operation(item, bullets, longest_text))]
    return operations, len(operations) == len(items)


def _operation(item: object, bullets: dict[str, Bullet], longest_text: int) -> Operation | None:
    if not isinstance(item, dict):
        return None
    kind, name, text = item.get("op"), item.get("id"), item.get("text")
    text = text.strip().encode(errors="replace").decode() if isinstance(text, str) else ""
    has_target = isinstance(name, str) and name in bullets
    has_text = 0 < len(text) <= longest_text and not has_placeholder(text)
    well_formed = {"add": has_text, "update": has_target and has_text, "remove": has_target}
    return Operation(kind, str(name), text) if isinstance(kind, str) and well_formed.get(kind) else None

"""The templates of a sweep: ours, the paper's or the user's."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dcbench.errors import InputError, unknown
from dcbench.planning.config import PAPER_TEMPLATES
from dcbench.planning.config_file import ConfigSource, read_text
from dcbench.solver import CodeMode
from dcbench.tasks import paper_prompt
from dcbench.templates import SLOT, SLOTS, built_in

_CODE_SLOT = "[[CODE]]"


class Prompts:
    def __init__(self, files: Mapping[str, str], source: ConfigSource, data_dir: Path | None) -> None:
        self._source, self._data_dir = source, data_dir
        self._from_paper = {name for name, file in files.items() if file == "paper"}
        self._texts: dict[str, str] = {}
        for name, file in files.items():
            with source.at("prompts", name):
                if name not in SLOTS:
                    raise InputError(unknown("prompt", name, SLOTS))
                if file != "paper":
                    self._texts[name] = checked_template(name, read_text(source.base / file))

    def for_approach(self, names: Iterable[str], code: CodeMode) -> dict[str, str]:
        return {name: with_code_instructions(name, self._text(name), code) for name in names}

    def _text(self, name: str) -> str:
        if name not in SLOTS:
            raise InputError(unknown("template", name, SLOTS))
        if name in self._from_paper and name not in self._texts:
            with self._source.at("prompts"):
                if name not in PAPER_TEMPLATES:
                    raise InputError(f"the paper publishes no {name} prompt.")
                self._texts[name] = paper_prompt(name, self._data_dir)
        return self._texts.get(name) or built_in(name)


def with_code_instructions(name: str, template: str, code: CodeMode) -> str:
    if name == "baseline" and code != "none" and _CODE_SLOT not in template:
        template = f"{_CODE_SLOT}\n\n{template}"
    return template.replace(_CODE_SLOT, built_in(f"code_{code}").strip())


def checked_template(name: str, text: str) -> str:
    found = set(SLOT.findall(text)) - {"CODE"}
    strangers = sorted(found - set(SLOTS[name]))
    if missing := [f"[[{slot}]]" for slot in SLOTS[name] if slot not in found]:
        instead = f" It has [[{strangers[0]}]], which is not one of its placeholders." if strangers else ""
        raise InputError(f"a {name} prompt needs {' and '.join(missing)}.{instead}")
    if foreign := [slot for slot in strangers if any(slot in slots for slots in SLOTS.values())]:
        raise InputError(f"nothing fills [[{foreign[0]}]] in a {name} prompt.")
    return text

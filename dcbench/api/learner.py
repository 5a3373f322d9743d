"""A model with a memory, for applications."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from dcbench.api.background import Background
from dcbench.api.learning import Learning, plan_learner
from dcbench.api.model_names import default_embedder
from dcbench.api.turns import Turn
from dcbench.errors import InputError, unknown
from dcbench.providers.text import well_formed
from dcbench.scoring import scorer_spec
from dcbench.sheets import EMPTY_SHEET
from dcbench.storage.files import write_atomically
from dcbench.tasks import Task
from dcbench.tasks.loading import MAX_QUESTION_CHARACTERS

Entry = str | Mapping[str, Any]
_SETTINGS = ("budget_usd", "code_execution", "code_rounds", "sandbox", "embedder", "prompts", "data_dir")


class Learner:
    """Answers one question at a time, learns from it, and keeps everything in `folder`.

    `model`, `approach`, `scorer` and `settings` are written as in a config. The settings are `budget_usd`,
    `code_execution`, `code_rounds`, `sandbox`, `embedder`, `prompts` and `data_dir`.
    """

    def __init__(
        self,
        model: Entry,
        approach: Entry,
        folder: str | os.PathLike[str],
        *,
        preamble: str = "",
        instructions: str = "",
        scorer: Entry = "exact",
        **settings: Any,
    ) -> None:
        for name in settings.keys() - _SETTINGS:
            raise InputError(unknown("setting", name, [*_SETTINGS, "preamble", "instructions", "scorer"]))
        if not isinstance(approach, str | Mapping):
            raise InputError("give an approach by name. Put your own in a file, and name it file.py:Name.")
        model_name = model.get("name") if isinstance(model, Mapping) else model
        config = {"models": [model], "approaches": [approach], "embedder": default_embedder(str(model_name))}
        task = Task(
            "learner", [], [], preamble.strip(), instructions.strip(), scorer_spec(scorer, Path.cwd())
        )
        self.folder = Path(folder).absolute()
        self._learning = Learning(plan_learner(config | settings, task), self.folder)
        self._background = Background(self, self._learning.close)
        try:
            self._background.run(self._learning.open)
        except BaseException:
            self.close()
            raise

    def ask(self, question: str, key: str | None = None) -> Turn:
        """`key` is optional. It sets `Turn.correct`, and reaches a model only under the `feedback` option."""
        return self._background.run(lambda: self._learning.ask(*_checked(question, key)))

    async def ask_async(self, question: str, key: str | None = None) -> Turn:
        """Questions that are asked side by side are answered one after another."""
        return await self._background.run_async(lambda: self._learning.ask(*_checked(question, key)))

    @property
    def position(self) -> int:
        """How many questions it has learned from."""
        return self._learning.position

    @property
    def history(self) -> list[Turn]:
        return self._background.run(self._learning.turns)

    @property
    def spent_usd(self) -> float:
        """Every known cost in the folder, that of questions rolled back too."""
        return self._learning.spent_usd

    @property
    def sheet(self) -> str | None:
        """None for an approach that keeps no sheet."""
        return self._background.run(lambda: self._learning.sheet_at(None))

    def sheet_at(self, position: int) -> str | None:
        """The sheet after that many questions. A negative position counts back from the present."""
        return self._background.run(lambda: self._learning.sheet_at(position))

    def set_sheet(self, sheet: str) -> None:
        self._background.run(lambda: self._learning.set_sheet(well_formed(sheet).strip() or EMPTY_SHEET))

    def save_sheet(self, file: str | os.PathLike[str]) -> None:
        """The file can be another run's `initial_cheatsheet`."""
        if (sheet := self.sheet) is None:
            raise InputError("this learner's approach has no sheet.")
        try:
            write_atomically(Path(file), f"{sheet}\n".encode())
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}.") from error

    def roll_back(self, position: int) -> None:
        """Go back to `sheet_at(position)`, and forget the questions since, as examples too."""
        self._background.run(lambda: self._learning.roll_back(position))

    def close(self) -> None:
        """Wait for calls in flight, and let go of the folder."""
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _checked(question: str, key: str | None) -> tuple[str, str | None]:
    if not isinstance(question, str) or not question.strip():
        raise InputError("a question is text, and not empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"the question is over the limit of {MAX_QUESTION_CHARACTERS:,} characters.")
    return well_formed(question), None if key is None else str(key)

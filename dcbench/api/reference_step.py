"""One step of a built-in approach, with its past passed in and its result laid out as the reference does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from dcbench.analysis.reference_rows import Step as Round
from dcbench.analysis.reference_rows import reference_row
from dcbench.approaches.base import Approach
from dcbench.approaches.registry import BUILT_IN
from dcbench.code_blocks import EXECUTE_FLAG
from dcbench.errors import InputError, unknown
from dcbench.past import Clock, History, Past, Ranking
from dcbench.planning.prompts import checked_template, with_code_instructions
from dcbench.providers.contract import Message
from dcbench.questions import Attempt, Example, Question
from dcbench.reference_names import APPROACH_BY_REFERENCE_NAME
from dcbench.retrieval import Index
from dcbench.retrieval.vectors import unit_rows
from dcbench.scoring import extract_answer
from dcbench.sheets import EMPTY_SHEET
from dcbench.solver import CodeMode, Effects, Solver, SolverSettings
from dcbench.storage.rows import Row
from dcbench.templates import Text, built_in, joined, pieces

_METHODS = APPROACH_BY_REFERENCE_NAME | {name: name for name in APPROACH_BY_REFERENCE_NAME.values()}
_ADDED_BY_THE_RUNNER = ("input", "target", "raw_input")


class _AsGiven(Question):
    @property
    def shown(self) -> tuple[str, ...]:
        return (self.text,)


class _Recorder(Solver):
    def __init__(self, question: Question, settings: SolverSettings, effects: Effects) -> None:
        super().__init__(question, settings, effects)
        self.rounds: list[Round] = []
        self.sheets: list[Text] = []

    async def generate(self, sheet: Text = EMPTY_SHEET, sample: int = 0) -> Attempt:
        self.sheets.append(sheet)
        return await super().generate(sheet, sample)

    async def attempt(self, prompt: str | Message, sample: int = 0) -> Attempt:
        attempt = await super().attempt(prompt, sample)
        text = prompt if isinstance(prompt, str) else prompt.text
        self.rounds.append(Round(text, attempt.output, extract_answer(attempt.output)))
        return attempt


@dataclass
class ReferenceStep:
    """It checks its input when it is made, before anything is spent."""

    approach_name: str
    text: str
    sheet: str | None
    generator_template: str | None
    cheatsheet_template: str | None
    rounds: int
    shows_earlier_answers: bool
    corpus: Sequence[str] | None
    embeddings: ArrayLike | None
    outputs: Sequence[str] | None
    top_k: int

    def __post_init__(self) -> None:
        if self.approach_name not in _METHODS:
            raise InputError(unknown("approach", self.approach_name, _METHODS))
        if self.top_k < 1:
            raise InputError("retrieve_top_k must be at least 1.")
        self._method = _METHODS[self.approach_name]
        has_no_slot = self.generator_template is not None and "[[CHEATSHEET]]" not in self.generator_template
        kind = BUILT_IN["baseline" if self._method == "empty" and has_no_slot else self._method]
        rounds = max(1, self.rounds) if self._method == "cumulative" else 1
        own_rounds, self._repeats = (rounds, 1) if self.shows_earlier_answers else (1, rounds)
        options = {"rounds": own_rounds, "top_k": self.top_k}
        self._approach: Approach = kind.model_validate(
            {name: value for name, value in options.items() if name in kind.model_fields}
        )
        self._examples = self._read_examples() if self._approach.reads_examples else []
        self._ranking = self._read_ranking()

    def templates(self, code: CodeMode, flag: str) -> dict[str, str]:
        templates = {}
        given = (self.generator_template, self.cheatsheet_template)
        for name, text in zip(self._approach.templates, given, strict=False):
            own_code: CodeMode = "none" if name == "baseline" else code
            if text is None:
                templates[name] = with_code_instructions(name, built_in(name), own_code).replace(
                    EXECUTE_FLAG, flag
                )
            else:
                templates[name] = with_code_instructions(name, checked_template(name, text), own_code)
        return templates

    async def run(self, settings: SolverSettings, effects: Effects) -> Row:
        question = _AsGiven(len(self._examples), self.text)
        solver, sheet = _Recorder(question, settings, effects), self.sheet or EMPTY_SHEET
        for _ in range(self._repeats):
            history = History(sheet)
            for example in self._examples:
                history.finish(example.question.position, example, None)
            past = Past(history, question.position, self._ranking, "", Clock())
            step = await self._approach.step(question, past, solver)
            sheet = sheet if step.memory is None else step.memory
        kept = self._examples[step.dropped_examples or 0 :]
        examples = kept if past.retrieved is None else past.retrieved
        row = reference_row(
            self._method,
            shown=self.text,
            question=self.text,
            target=None,
            cheatsheet=self._fill_in_sheets(solver, sheet),
            steps=solver.rounds,
            answer=extract_answer(step.attempt.output),
            output=step.attempt.output,
            examples=[(example.question.text, example.attempt.output) for example in examples],
        )
        row["status"] = step.attempt.status
        return {key: value for key, value in row.items() if key not in _ADDED_BY_THE_RUNNER}

    def _fill_in_sheets(self, solver: _Recorder, final: str) -> str | None:
        """Returns `final_cheatsheet`. With no sheet, the reference puts the examples there."""
        if not self._approach.learns:
            return None
        if self._method in ("cumulative", "hybrid"):
            read = [joined(pieces(sheet)[:1]) for sheet in solver.sheets]
            for step, before, after in zip(solver.rounds, read, [*read[1:], final], strict=True):
                step.current_cheatsheet, step.new_cheatsheet = before, after
            return final
        del solver.rounds[:-1]  # prompts that overflowed
        solver.rounds[0].current_cheatsheet = shown = joined(solver.sheets[-1])
        return final if self._approach.has_sheet else shown

    def _read_examples(self) -> list[Example]:
        corpus, outputs = (() if texts is None else texts for texts in (self.corpus, self.outputs))
        if len(corpus) < len(outputs):
            raise InputError(
                f"original_input_corpus has {len(corpus)} questions for {len(outputs)} earlier outputs."
            )
        pairs = enumerate(zip(corpus, outputs, strict=False))
        return [Example(Question(position, text), Attempt(output)) for position, (text, output) in pairs]

    def _read_ranking(self) -> Ranking:
        vectors: Any = None
        if self._approach.embeds and (self._examples or self.embeddings is not None):
            needed = (
                f"{len(self._examples) + 1} rows: one for each earlier output, then the current question's"
            )
            try:
                vectors = unit_rows([[]] if self.embeddings is None else self.embeddings)
            except ValueError as error:
                raise InputError(f"original_input_embeddings needs {needed} ({error}).") from error
            if vectors.ndim != 2 or len(vectors) != len(self._examples) + 1:
                raise InputError(f"original_input_embeddings has shape {vectors.shape}, and needs {needed}.")

        async def ranking(before: int) -> Iterable[tuple[int, float]]:
            return Index(vectors).ranked(vectors[-1], before)

        return ranking

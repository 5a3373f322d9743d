"""The contract of an approach."""

from abc import abstractmethod
from typing import ClassVar, Literal

from dcbench.options import Options
from dcbench.past import Past
from dcbench.questions import Question, Step
from dcbench.solver import FeedbackMode, Solver


class Approach(Options):
    """A memory method. Its fields are its options in a config.

    Steps run side by side, and finished ones are not run again on resume. So a step keeps nothing on `self`:
    what later steps need goes into its `Step`, and comes back through `past`.
    """

    feedback: FeedbackMode = "none"
    code: bool = True

    version: ClassVar[int] = 1  # raise it when the same options would give other prompts
    # The rest lets a sweep skip what an approach does not need. The defaults are right for any approach.
    templates: ClassVar[tuple[str, ...]] = ("baseline", "generator", "curator", "synthesis")
    learns: ClassVar[bool] = True
    has_sheet: ClassVar[bool] = True
    curates: ClassVar[bool] = True

    @abstractmethod
    async def step(self, question: Question, past: Past, solver: Solver) -> Step: ...

    @property
    def embeds(self) -> bool:
        return True

    @property
    def reads_examples(self) -> bool:
        return True

    @property
    def batch_size(self) -> int:
        return 1


class Control(Approach):
    """An approach that learns nothing."""

    feedback: Literal["none"] = "none"

    templates = ("generator",)
    learns = False
    has_sheet = False
    curates = False

    @property
    def embeds(self) -> bool:
        return False

    @property
    def reads_examples(self) -> bool:
        return False

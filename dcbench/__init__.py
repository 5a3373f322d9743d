"""Find out whether test-time memory helps a language model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dcbench.api.language_model import LanguageModel as LanguageModel
    from dcbench.api.learner import Learner as Learner
    from dcbench.api.results import Results as Results
    from dcbench.api.results import open_results as open_results
    from dcbench.api.sweeps import sweep as sweep
    from dcbench.api.turns import Turn as Turn
    from dcbench.approaches.base import Approach as Approach
    from dcbench.approaches.curation import curate as curate
    from dcbench.approaches.examples import show_examples as show_examples
    from dcbench.errors import DcbenchError as DcbenchError
    from dcbench.errors import InputError as InputError
    from dcbench.past import Past as Past
    from dcbench.questions import Attempt as Attempt
    from dcbench.questions import Example as Example
    from dcbench.questions import Question as Question
    from dcbench.questions import Step as Step
    from dcbench.scoring import extract_answer as extract_answer
    from dcbench.solver import Solver as Solver
    from dcbench.templates import fill as fill

    __version__: str

# Each name is imported on first use, so that the command line and the sandbox start fast.
_HOMES = {
    "Approach": "approaches.base",
    "Attempt": "questions",
    "DcbenchError": "errors",
    "Example": "questions",
    "InputError": "errors",
    "LanguageModel": "api.language_model",
    "Learner": "api.learner",
    "Past": "past",
    "Question": "questions",
    "Results": "api.results",
    "Solver": "solver",
    "Step": "questions",
    "Turn": "api.turns",
    "curate": "approaches.curation",
    "extract_answer": "scoring",
    "fill": "templates",
    "open_results": "api.results",
    "show_examples": "approaches.examples",
    "sweep": "api.sweeps",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*_HOMES, "__version__"]

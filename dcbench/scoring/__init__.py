"""Finding the answer in a model's output, and grading it."""

from dcbench.reasoning import strip_reasoning
from dcbench.scoring.contract import Grade, Verdict
from dcbench.scoring.extract import extract_answer
from dcbench.scoring.grader import Grader
from dcbench.scoring.spec import SCORERS, ScorerSpec, scorer_spec

__all__ = [
    "SCORERS",
    "Grade",
    "Grader",
    "ScorerSpec",
    "Verdict",
    "extract_answer",
    "scorer_spec",
    "strip_reasoning",
]

"""A user's own scorer: a function, or a class whose instances are called."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from dcbench.errors import unknown
from dcbench.scoring.contract import Scorer, Verdict


class Custom(Scorer):
    slow = True
    longest_answer = math.inf

    def __init__(self, target: Any, options: Mapping[str, Any]) -> None:
        self._name = getattr(target, "__name__", type(target).__name__)
        if inspect.isclass(target):
            check_options(target, options)
            target, options = target(**options), {}
        judge = target if callable(target) else getattr(target, "grade", None)
        if not callable(judge) or inspect.iscoroutinefunction(judge):
            raise ValueError(
                "it must be a plain function (answer, key), or a class with such a `grade` method"
            )
        check_options(judge, options, skip=2)
        self._judge = _with_question(partial(judge, **options), "answer", "key")
        self._check_key = self._canonical = None
        if hasattr(target, "check_key"):
            self._check_key = _with_question(target.check_key, "key")
        if hasattr(target, "canonical"):
            self._canonical = _with_question(target.canonical, "answer")

    def check_key(self, key: str, question: str) -> None:
        if self._check_key:
            self._check_key(key, question=question)

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        correct = self._judge(answer, key, question=question)
        kind = type(correct)
        if kind is not bool and (kind.__module__, kind.__name__) != ("numpy", "bool"):
            raise TypeError(f"the scorer {self._name} must return True or False, not {correct!r:.80}")
        return Verdict(answer, bool(correct))

    def canonical(self, answer: str, question: str) -> str | None:
        return str(self._canonical(answer, question=question)) if self._canonical else None


def check_options(target: Callable[..., Any], options: Mapping[str, Any], skip: int = 0) -> None:
    """Refuse an option that `target` does not take, beyond its first `skip` parameters."""
    parameters = list(inspect.signature(target).parameters.values())
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    valid = [parameter.name for parameter in parameters[skip:] if parameter.name != "question"]
    for option in options:
        if option not in valid:
            raise ValueError(unknown("option", option, valid) + ("" if valid else " It takes none."))


def _with_question(function: Callable[..., Any], *names: str) -> Callable[..., Any]:
    """Let `function` be called with `question=`, whether or not it wants the question."""
    signature = inspect.signature(function)

    def takes(*arguments: str, **keywords: str) -> bool:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError:
            return False
        return True

    if "question" in signature.parameters and takes(*names, question=""):
        return function
    if takes(*names):
        return lambda *arguments, question: function(*arguments)
    if takes(*names, "question"):
        return lambda *arguments, question: function(*arguments, question)
    wanted = ", ".join(names)
    raise ValueError(
        f"it takes {signature}, but is called with ({wanted}) or ({wanted}, question), and its options"
    )

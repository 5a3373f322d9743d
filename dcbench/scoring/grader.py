"""Grading whole outputs with a task's scorer."""

import hashlib
import json

from dcbench.scoring.contract import Grade, Verdict
from dcbench.scoring.extract import extract_answer
from dcbench.scoring.spec import ScorerSpec


class Grader:
    def __init__(self, spec: ScorerSpec) -> None:
        self._scorer = spec.build()
        self.slow: bool = self._scorer.slow
        """Whether to call `grade` and `canonical` in a thread."""
        self.name: str = f"{spec.plugin.attribute if spec.plugin else spec.name}@{self._scorer.version}"
        """Changes whenever a verdict could: with the rules, the options or a plug-in's source."""
        if spec.options or spec.plugin:
            settings = json.dumps([spec.options, spec.plugin and spec.plugin.digest], sort_keys=True)
            self.name += f"+{hashlib.sha256(settings.encode()).hexdigest()[:8]}"

    def check_key(self, key: str, question: str) -> None:
        """Raise ValueError, with the reason, if the scorer cannot read `key`."""
        if not key.strip():
            raise ValueError("it is empty")
        self._scorer.check_key(key, question)

    def grade(self, output: str, key: str, question: str) -> Verdict:
        answer = extract_answer(output)
        if answer is None or len(answer) > self._scorer.longest_answer:
            return Verdict(answer, False)
        return self._scorer.grade(answer, key, question)

    def grade_reply(self, status: str, output: str, key: str, question: str) -> Grade:
        """`status` is the reply's, or that of an earlier grading."""
        is_unanswered = status in ("refused", "overflow")
        verdict = Verdict(None, False) if is_unanswered else self.grade(output, key, question)
        if status in ("ok", "no_answer"):
            status = "no_answer" if verdict.answer is None else "ok"
        return Grade(key, *verdict, status, self.name)

    def canonical(self, answer: str, question: str) -> str:
        """The same string for equal answers, to count votes by. `answer` is what `extract_answer` gave."""
        is_readable = len(answer) <= self._scorer.longest_answer
        return (is_readable and self._scorer.canonical(answer, question)) or " ".join(answer.split())

"""`exact`: the same text."""

import math
import unicodedata

from dcbench.scoring.contract import Scorer, Verdict
from dcbench.scoring.markup import unwrap


class Exact(Scorer):
    longest_answer = math.inf

    def __init__(self, case_sensitive: bool = False) -> None:
        if not isinstance(case_sensitive, bool):
            raise ValueError(f"case_sensitive must be true or false, not {case_sensitive!r}")
        self._case_sensitive = case_sensitive

    def check_key(self, key: str, question: str) -> None:
        """Any text will do."""

    def grade(self, answer: str, key: str, question: str) -> Verdict:
        return Verdict(unwrap(answer) or answer, self.canonical(answer, "") == self.canonical(key, ""))

    def canonical(self, answer: str, question: str) -> str:
        text = " ".join(unicodedata.normalize("NFC", unwrap(answer) or answer).replace("’", "'").split())
        return text if self._case_sensitive else text.casefold()

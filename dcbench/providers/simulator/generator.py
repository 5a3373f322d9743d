"""The simulated model answering a question."""

import re
from dataclasses import dataclass
from random import Random

from dcbench.providers.simulator.puzzles import Puzzle, recognise
from dcbench.providers.simulator.reading import Prompt, Question

RUN_FLAG = "EXECUTE CODE!"
# The curators know an attempt by these phrases.
SEARCHED = "The brute-force search found"
CHECKED = "It checks out"
GAVE_UP = "None of my tries worked"

_CODE_OUTPUT = re.compile(r"Output of the code:\n```\n([-+*/()=\d ]+)\n")
_OPTION = re.compile(r"\n\(?([A-J])[).:] ")
_BULLET = re.compile(r"\[(b\d+)\] helpful=\d+ harmful=\d+ :: (.*)")


@dataclass(frozen=True, slots=True)
class Skill:
    tries: int  # candidates checked by hand before giving up
    discovery: float  # the chance of thinking of code unprompted


_SMALL = Skill(tries=4, discovery=0.15)
_LARGE = Skill(tries=14, discovery=0.3)


class Generator:
    def __init__(self, model: str, prompt: Prompt, random: Random) -> None:
        self._skill = _LARGE if "large" in model else _SMALL
        self._random = random
        self._memory = prompt.memory
        self._question: Question = prompt.questions()[0]
        self.puzzle: Puzzle | None = recognise(self._question.first_line)

    def plan_search(self) -> str | None:
        """Why it will write code, if it will."""
        if self.puzzle is None:
            return None
        if _mentions_brute_force(self._memory):
            return f"My notes recommend brute force, so I will try {self.puzzle.searched}."
        if self._random.random() < self._skill.discovery:
            return f"This is slow by hand. A program could try {self.puzzle.searched}."
        return None

    def answer_after_code(self, exchange: str) -> str:
        found = _CODE_OUTPUT.search(exchange)
        return self.answer_from_search(found[1]) if found else self.answer_by_hand()

    def answer_from_search(self, solution: str) -> str:
        return self._conclude(f"{SEARCHED} {solution}.", solution, searched=True)

    def answer_by_hand(self) -> str:
        if self.puzzle is None:
            letters = _OPTION.findall(self._question.text)
            guess = f"({self._random.choice(letters)})" if letters else str(self._random.randrange(1000))
            return self._conclude("I have no method for this question, so this is a guess.", guess)
        candidate, works = self.puzzle.try_by_hand(self._skill.tries, self._random)
        outcome = CHECKED if works else GAVE_UP
        return self._conclude(f"I tried combinations by hand, ending with {candidate}. {outcome}.", candidate)

    def _conclude(self, working: str, answer: str, searched: bool = False) -> str:
        used = ""
        if "<used>" in self._memory:
            topic = self.puzzle.name if self.puzzle else "guess"
            ids = [
                bullet
                for bullet, advice in _BULLET.findall(self._memory)
                if (_mentions_brute_force(advice) if searched else topic in advice)
            ]
            used = f"<used>{', '.join(ids[:3])}</used>\n"
        return f"{working}\n\n{used}<answer>{answer}</answer>"


def _mentions_brute_force(text: str) -> bool:
    return "rute force" in text or "rute-force" in text  # either capital, without lowering a long text

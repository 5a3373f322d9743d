"""The tasks that have a name, and the paper's prompt files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from dcbench.errors import InputError, unknown
from dcbench.tasks import generated
from dcbench.tasks.downloads import download, hub_url
from dcbench.tasks.text import read_text

_GITHUB = "https://raw.githubusercontent.com/suzgunmirac"
_REFERENCE = f"{_GITHUB}/dynamic-cheatsheet/1cf258c936edc28ef045202621bf9463f70a1988"
_META_PROMPTING = f"{_GITHUB}/meta-prompting/40422564938d772c3e3e6b9614b1df48b8dd6a08"


@dataclass(frozen=True)
class Published:
    """A file at a pinned address, and its place in a `data_dir`."""

    path: str
    url: str
    sha256: str

    def fetch(self, data_dir: Path | None) -> Path:
        if data_dir is not None:
            if not data_dir.is_dir():
                raise InputError(f"data_dir: there is no folder {data_dir}")
            if (data_dir / self.path).is_file():
                return data_dir / self.path
        advice = (
            f"To work offline, set data_dir to a folder that holds {self.path}."
            if data_dir is None
            else f"Nor is it in data_dir, as {data_dir / self.path}."
        )
        return download(self.url, self.sha256, advice)


@dataclass(frozen=True)
class NamedTask:
    source: Published | Callable[[], Iterator[tuple[str, str]]]
    scorer: str
    preamble: str = ""
    instructions: str = ""
    input: str = "input"
    target: str = "target"
    key: Callable[[str], str] = str


def _in_repository(path: str, sha256: str, repository: str = _REFERENCE) -> Published:
    return Published(path, f"{repository}/{path}", sha256)


def _arrow(task: str, sha256: str) -> Published:
    return _in_repository(f"data/{task}/data-00000-of-00001.arrow", sha256)


def _after_worked_solution(solution: str) -> str:
    return solution.rpartition("####")[2].strip().replace(",", "")


_INTEGER = (
    "The answer is an integer, such as 1234. In the required final-answer format, "
    "write that integer alone, without Markdown or other words."
)
_GAME24 = (
    "This is the Game of 24. Write an arithmetic expression that equals 24 and uses each of the four "
    "given numbers exactly once, in any order, with only +, -, *, / and parentheses. "
    "For the numbers 4 7 8 8, one answer is (7 - 8 / 8) * 4. The final answer is the expression."
)
_EQUATION = (
    "The equation below has lost its operators. Replace each ? with +, -, * or / so that the equation "
    "holds, keeping the numbers in their order. The final answer is the whole equation with its "
    "operators in place: 1 ? 2 ? 3 = 6 becomes 1 + 2 + 3 = 6."
)

_PAPER = {
    "AIME_2024": NamedTask(
        _arrow("AIME_2024", "7a154a3ac2e9693f59831e0d20eac6965b493aa48cce62eb16c7640b798b0ff2"),
        "integer",
        instructions=_INTEGER,
    ),
    "AIME_2025": NamedTask(
        _arrow("AIME_2025", "6f160c4f816efb486b2856eda6085e4812bb3cc807e856d2089e86f8773e70e9"),
        "integer",
        instructions=_INTEGER,
    ),
    "AIME_2020_2024": NamedTask(
        _arrow("AIME_2020_2024", "b264d23deb090f8d7b03cb1a4582b29cb8b03198e4bbf4f612f8b382b839a1ce"),
        "integer",
        instructions=_INTEGER,
    ),
    "GameOf24": NamedTask(
        _in_repository(
            "data/GameOf24.jsonl",
            "28213f9974b9fedab07ba134cbaf68efe20941de500fb71c65290b168dc42e0f",
            _META_PROMPTING,
        ),
        "game24",
        preamble=_GAME24,
    ),
    "GPQA_Diamond": NamedTask(
        _arrow("GPQA_Diamond", "631d65edf72336f421ee79516bd339e40f5cb8d4160ac6704e19c797af6e9dc4"), "choice"
    ),
    "MathEquationBalancer": NamedTask(
        _arrow("MathEquationBalancer", "4f7a605807efb3b2b5e739f39032d4e9bb5026e57ca3c8d45a3e99a861c3e5e2"),
        "equation",
        preamble=_EQUATION,
    ),
    "MMLU_Pro_Engineering": NamedTask(
        _arrow("MMLU_Pro_Engineering", "11ec0aa1276b9fbf53311a0a446c1d27f75e747210cb5ae35f9e91a8b7afbae1"),
        "choice",
    ),
    "MMLU_Pro_Physics": NamedTask(
        _arrow("MMLU_Pro_Physics", "1a96aaed6d06c74d51a25e95df0065c42e2ab5aa8facb999be3bf3cab5c38b8b"),
        "choice",
    ),
}

_GSM8K = "openai/gsm8k@740312add88f781978c0658806c59bc2815b9866/main/test-00000-of-00001.parquet"
_MATH_500 = "HuggingFaceH4/MATH-500@6e4ed1a2a79af7d8630a6b768ec859cb5af4d3be/test.jsonl"

NAMED_TASKS = {
    **_PAPER,
    "GSM8K": NamedTask(
        Published(
            "data/GSM8K/test-00000-of-00001.parquet",
            hub_url(f"hf://datasets/{_GSM8K}"),
            "ee7b8da9e381df27b9e3f7758a159ab2bdaa4dbaa910546cbbc47e0cb44e4f59",
        ),
        "number",
        instructions="The final answer is a number alone, without units.",
        input="question",
        target="answer",
        key=_after_worked_solution,
    ),
    "MATH-500": NamedTask(
        Published(
            "data/MATH-500/test.jsonl",
            hub_url(f"hf://datasets/{_MATH_500}"),
            "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
        ),
        "math",
        instructions="Give the final answer exactly and in its simplest form, in LaTeX where it needs it.",
        input="problem",
        target="answer",
    ),
    "game24": NamedTask(generated.game24, "game24", preamble=_GAME24),
    "equations": NamedTask(generated.equations, "equation", preamble=_EQUATION),
}

PAPER_TASKS = tuple(_PAPER)
TASK_NAMES = tuple(NAMED_TASKS)

PAPER_PROMPTS = {
    "generator": _in_repository(
        "prompts/generator_prompt.txt", "2e2024da6695120aab0e1bde08efff5193b75053814eb5bd18d67ce7ac00ca40"
    ),
    "curator": _in_repository(
        "prompts/curator_prompt_for_dc_cumulative.txt",
        "2b93bd3347b4878fb50c0674cb642d3ba3939cf0442680a3978ab1449bfe3dc0",
    ),
    "synthesis": _in_repository(
        "prompts/curator_prompt_for_dc_retrieval_synthesis.txt",
        "74ffb3c994538e445abf8408bbe5dfd8727036c289e406c4b5408cccf38dc71e",
    ),
}


def named_task(name: str) -> NamedTask:
    if name not in NAMED_TASKS:
        raise InputError(f"{unknown('task', name, NAMED_TASKS)} For your own data, give its `path`.")
    return NAMED_TASKS[name]


def paper_scorer(name: str) -> str:
    """The name of the scorer that grades a named task."""
    return named_task(name).scorer


def paper_prompt(kind: str, data_dir: Path | None) -> str:
    if kind not in PAPER_PROMPTS:
        raise InputError(unknown("prompt of the paper", kind, PAPER_PROMPTS))
    return read_text(PAPER_PROMPTS[kind].fetch(data_dir))

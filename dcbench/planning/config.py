"""The shape of a sweep's config."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dcbench.options import Entry, Options
from dcbench.providers.models import ModelConfig
from dcbench.sandbox import SandboxSettings
from dcbench.solver import CodeMode
from dcbench.tasks import TaskConfig
from dcbench.tasks.task import Count, Location
from dcbench.templates import SLOTS

Seed = Annotated[int, Field(ge=0, lt=2**63, strict=True)]
_AsList = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
PAPER_TEMPLATES = ("generator", "curator", "synthesis")


class Only(Options):
    task: Annotated[list[str], _AsList] | None = Field(None, min_length=1)
    model: Annotated[list[str], _AsList] | None = Field(None, min_length=1)


class Source(Options):
    """Another shard of the sweep, with the same seed. Task and model default to the frozen shard's."""

    approach: str
    task: str | None = None
    model: str | None = None


class ApproachEntry(Entry):
    """What the engine does for any approach. Other keys are the approach's own options."""

    initial_cheatsheet: Location | None = Field(None, description="A file with the sheet to start from.")
    curator: ModelConfig | None = Field(None, description="Another model for every role but the generator.")
    curator_max_tokens: Count | None = Field(
        None, le=10**8, description="Default: twice the generator's max_tokens."
    )
    only: Only = Field(Only(), description="Run this approach for these tasks or models alone.")
    file: Location | None = Field(None, description="frozen: a file with the memory.")
    source: Source | None = Field(None, description="frozen: the shard whose final memory is used.")
    seen: Literal["refuse", "drop"] = Field(
        "refuse", description="frozen: questions that the source has seen."
    )
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies defaults

    @model_validator(mode="before")
    @classmethod
    def _gather_options(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        own = {key: value for key, value in data.items() if key in cls.model_fields and key != "options"}
        return own | {"options": {str(key): value for key, value in data.items() if key not in own}}


def _expand_paper(prompts: Any) -> Any:
    if isinstance(prompts, str) and prompts != "paper":
        raise ValueError("expected `paper`, or a mapping such as {generator: generator.txt}")
    return dict.fromkeys(PAPER_TEMPLATES, "paper") if prompts == "paper" else prompts


class SweepConfig(Options):
    tasks: Annotated[list[TaskConfig], _AsList] = Field(min_length=1)
    models: Annotated[list[ModelConfig], _AsList] = Field(min_length=1)
    approaches: Annotated[list[ApproachEntry], _AsList] = Field(min_length=1)
    seeds: Annotated[list[Seed], _AsList] = Field([10], min_length=1, description="Question orders.")
    shuffle: bool = Field(True, description="false keeps the file's order.")
    limit: Count | None = Field(None, description="The first N questions of each order.")
    budget_usd: float | None = Field(
        None, gt=0, description="A hard cap on all spending in the results folder."
    )
    code_execution: CodeMode = "local"
    code_rounds: int = Field(3, ge=1, le=100, strict=True, description="The most code runs in one attempt.")
    sandbox: SandboxSettings = SandboxSettings()
    embedder: ModelConfig = Field(
        "local", validate_default=True, description="local, paper or provider/model."
    )
    prompts: Annotated[dict[str, Location], BeforeValidator(_expand_paper)] = Field(
        {}, description=f"`paper`, or files for any of: {', '.join(SLOTS)}."
    )
    data_dir: Location | None = Field(None, description="A copy of the reference's repository.")
    workers: Count | None = Field(None, description="Ray actors. Default: chosen from the shards and cores.")

    @model_validator(mode="after")
    def _refuse_repeated_seeds(self) -> Self:
        if len(set(self.seeds)) < len(self.seeds):
            raise ValueError("`seeds` names a seed twice")
        return self

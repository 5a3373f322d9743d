"""What a client may set on the simulator."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator

from dcbench.errors import unknown
from dcbench.options import Options

HEADER = "x-dcbench-sim"

PASSING_FAULTS = ("429", "500", "529", "drop", "hang", "error_in_200", "html", "empty_body")
QUESTION_FAULTS = ("refusal", "filter", "null_content", "reasoning_ate_cap")
LASTING_FAULTS = ("bad_key", "no_credit", "unknown_model", "rejected_parameter")
FAULTS = PASSING_FAULTS + QUESTION_FAULTS + LASTING_FAULTS

Slip = Literal["no_tags", "cut_off", "empty", "placeholder"]
Rate = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(gt=0)]

_DECIDE_REPLIES = {"context", "reply_chars", "code", "slip_rate", "slips"}


class SimSettings(Options):
    latency: float = Field(0.02, ge=0)  # seconds a call
    seconds_per_token: float = Field(0.0, ge=0)  # more for each output token

    rpm: Count | None = None
    tpm: Count | None = None
    input_tpm: Count | None = None
    output_tpm: Count | None = None
    concurrency: Count | None = None
    burst_seconds: float = Field(60.0, gt=0)  # a full bucket holds this many seconds of its quota
    rate_limit_headers: bool = True

    context: Count = 1_000_000  # the most tokens a prompt may have
    reply_chars: int = Field(0, ge=0, le=1_000_000)  # shorter replies and sheets are padded to this
    code: bool = True  # False: the model never writes code
    slip_rate: Rate = 0.03  # how often a curator's reply is unusable
    slips: tuple[Slip, ...] = Field(get_args(Slip), min_length=1)
    faults: dict[str, Rate] = Field(default_factory=dict)

    @field_validator("faults", mode="before")
    @classmethod
    def _name_faults(cls, faults: Any) -> Any:
        if not isinstance(faults, dict):
            return faults
        named = {str(kind): rate for kind, rate in faults.items()}  # YAML reads 429 as a number
        for kind in named:
            if kind not in FAULTS:
                raise ValueError(unknown("fault", kind, FAULTS))
        return named

    def identity(self) -> dict[str, Any]:
        """The settings that decide replies, where they differ from the defaults."""
        identity = self.model_dump(mode="json", include=_DECIDE_REPLIES, exclude_defaults=True)
        if faults := {kind: self.faults[kind] for kind in QUESTION_FAULTS if self.faults.get(kind)}:
            identity["faults"] = faults
        return identity

    def header(self) -> str:
        """The value of the `x-dcbench-sim` header that asks for these settings."""
        return self.model_dump_json(exclude_defaults=True)

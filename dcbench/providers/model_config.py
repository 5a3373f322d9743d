"""A model as a config file describes it."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, JsonValue, field_validator

from dcbench.options import Entry, Options
from dcbench.providers.catalog import Wire
from dcbench.providers.simulator.settings import SimSettings

_RESERVED_PARAMS = {
    **dict.fromkeys(("messages", "input", "prompt", "system", "instructions"), "edit the prompts instead"),
    **dict.fromkeys(
        ("max_tokens", "max_completion_tokens", "max_output_tokens", "temperature"),
        "set the model's own `max_tokens` or `temperature` option instead",
    ),
    **dict.fromkeys(("stream", "stream_options", "background"), "dcbench decides how a reply is delivered"),
    **dict.fromkeys(
        ("tools", "tool_choice", "functions", "container", "max_tool_calls"), "use `code_execution` instead"
    ),
    **dict.fromkeys(("n", "best_of"), "one call is one sample; use more seeds or the `majority` approach"),
    **dict.fromkeys(("extra_body", "extra_headers"), "params are the request body's own fields"),
    **dict.fromkeys(("api_key", "api_base", "base_url"), "use the model's `api_key_env` and `base_url`"),
    **dict.fromkeys(("model", "models"), "the model's `name` decides it"),
    "cache_control": "use the model's `cache` option instead",
    "encoding_format": "dcbench decides how vectors are delivered",
}


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    return value


_Count = Annotated[int, BeforeValidator(_refuse_boolean), Field(gt=0)]
_Positive = Annotated[float, BeforeValidator(_refuse_boolean), Field(gt=0)]
_NonNegative = Annotated[float, BeforeValidator(_refuse_boolean), Field(ge=0)]


class Price(Options):
    """Dollars per million tokens. Cache reads and writes cost the same as other input unless given."""

    input: _NonNegative
    output: _NonNegative
    cached: _NonNegative | None = None
    cache_write: _NonNegative | None = None


class ModelConfig(Entry):
    base_url: str | None = None
    api_key_env: str | None = None
    wire: Wire | None = None
    max_tokens: _Count = 8192
    temperature: _NonNegative | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    price: Price | None = None
    rpm: _Positive | None = None
    tpm: _Positive | None = None
    input_tpm: _Positive | None = None
    output_tpm: _Positive | None = None
    concurrency: _Count | None = None
    timeout: _Positive = 1800.0
    retry_for: _NonNegative = 600.0
    cache: bool = True
    sim: SimSettings | None = None

    @field_validator("params")
    @classmethod
    def _refuse_reserved_params(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in params:
            if name in _RESERVED_PARAMS:
                raise ValueError(f"'{name}' cannot be set in params: {_RESERVED_PARAMS[name]}")
        return params

    @field_validator("api_key_env")
    @classmethod
    def _refuse_pasted_key(cls, variable: str | None) -> str | None:
        if variable is not None and not (variable.isascii() and variable.isidentifier()):
            raise ValueError("expected the name of an environment variable, such as MY_KEY, not the key")
        return variable

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        return url if url is None else checked_url(url)


def checked_url(url: str) -> str:
    """The address without a final slash. Errors leave it out, since it may hold a secret."""
    parts = urlsplit(url)
    is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    if not is_http or " " in url or not url.isprintable():
        raise ValueError("expected an address such as http://127.0.0.1:8000/v1")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("the address cannot hold a password, '?' or '#'; name a key with `api_key_env`")
    return url.rstrip("/")

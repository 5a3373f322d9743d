"""Decide what a provider's error means: try again, stop, or a final outcome for this request."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dcbench.providers.contract import LastingFault, PassingFault, Reply, ReplyStatus
from dcbench.providers.models import Model
from dcbench.providers.reply_headers import read_limits, read_retry_after, read_wait
from dcbench.providers.text import quotable


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_MONEY_CODE = _any_of(
    "insufficient_quota", "credit_balance", "spend_limit", "usage_limit_exceeded", "billing_", "_billing"
)
_MONEY_TEXT = _any_of(
    "credit balance is too low",
    "reached your specified .{0,40}usage limits",
    "insufficient (balance|credits)",
    "used all available credits",
    "credits are depleted",
)
_OVER_QUOTA = _any_of("request too large .{0,300}(tokens per|TPM)")
_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size_error",
    "string_above_max_length",
    "exceeds? (the )?(available |model's |maximum )*context (window|size|limit|length)",
    "prompt (is )?too long",
    "input token count.{0,40}exceeds the maximum",
    "maximum (prompt|context) length is",
    "context length is only",
    "longer than the (model's context|maximum model) length",
    "`inputs` tokens \\+ `max_new_tokens` must be",
)
_CONTEXT_SIZE = re.compile(r"(?:length is(?: only)?|length of|must be <=|\d >) (\d{1,12})")
_COUNTS_CAP = _any_of("completion", "output", "max_(new_)?tokens")
_LEAST_PROMPT_ROOM = 1024
_REFUSAL = _any_of(
    "content_filter",
    "(content|bio|misalignment)_policy",
    "prohibited_content",
    "(input|prompt|content) was flagged",
    "content (management|filtering) policy",
    "content exists risk",
    "violates usage guidelines",
    "limited access to this content for safety",
)
_BLOCKED_ACCOUNT = _any_of(
    "access .{0,100}has been (temporarily )?(limited|revoked|suspended|blocked)",
    "organization_on_hold",
)
_BAD_KEY = _any_of(
    "(incorrect|invalid|valid) (x-)?api.key", "api key (not valid|expired)", "authentication_error"
)
_UNKNOWN_MODEL = _any_of(
    "model_not_(found|available)",
    "model not (exist|found)",
    "not a valid model",
    "(invalid|unknown|unsupported) model",
    "model .{0,100}(does not exist|not found)",
)
_BAD_PARAMETER = _any_of(
    "(unsupported|unknown|unrecognized)[ _](request )?(parameter|value|argument|name|field)",
    "extra inputs are not permitted",
    "max_(completion_|output_)?tokens",
    "prompt_cache",
    "cache_control",
    "code_(interpreter|execution)",
)
_LOST_CONTAINER = _any_of("container.{0,200}(expired|not.found|not running)", "expired container")
_GEMINI_DAILY_QUOTA = re.compile(r'"quotaId": "[^"]{0,200}PerDay')
_GEMINI_RETRY_DELAY = re.compile(r'"retryDelay": "([\d.]+s)"')
_ECHOED_INPUT = re.compile(r"""['"]input['"]:|input_value=""")
_STATUS_BY_CODE = {
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "invalid_prompt": 400,
    "authentication_error": 401,
}


class ContainerGone(LastingFault):
    """The provider no longer has the code container that a request named."""


class Declined(Exception):
    """An error that is the request's final outcome: a refusal or an overflow."""

    def __init__(self, reply: Reply, reason: str) -> None:
        super().__init__(reason)
        self.reply = reply


@dataclass(frozen=True)
class ProviderError:
    """An error body of any provider's shape."""

    status: int
    message: str
    codes: str
    parameter: str
    body: str
    inside_success: bool

    @classmethod
    def read(cls, status: int, body: Any) -> ProviderError:
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict) and isinstance(error.get("error"), dict):
            error = error["error"]
        fields = error if isinstance(error, dict) else {"message": error}
        message = fields.get("message") or fields.get("error") or fields.get("detail") or ""
        if upstream := _nested(fields, "metadata", "raw"):  # OpenRouter
            message = f"{message}: {upstream}"
        codes = [fields.get("code"), fields.get("type"), _nested(fields, "details", "error_code")]
        if inside_success := status < 300:
            status = _status_named(codes) or status
        # A validation error can quote the prompt, whose words must not decide anything.
        own_words = _ECHOED_INPUT.split(str(message), maxsplit=1)[0]
        named = " ".join(code for code in codes if isinstance(code, str))
        return cls(status, own_words, named, str(fields.get("param") or ""), json.dumps(body), inside_success)

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.codes[:200]} {self.message[:1000]}"))


def classify(
    error: ProviderError, headers: Mapping[str, str], model: Model, max_tokens: int
) -> PassingFault | LastingFault | Declined:
    status, retry_after = error.status, read_retry_after(headers)
    reason = quotable(f"HTTP {status}: {error.message or error.codes or 'no reason given'}", model)
    reason += "" if reason.endswith((".", "!", "?")) else "."
    if _MONEY_CODE.search(error.codes) or error.says(_MONEY_TEXT) or status == 402:
        if status == 402 and retry_after is not None:  # OpenRouter, while calls in flight hold the credit
            return PassingFault(reason, True, retry_after)
        return LastingFault(reason, "Add credit, or raise the account's spending limit.")
    if status == 429 and _GEMINI_DAILY_QUOTA.search(error.body):
        return LastingFault(reason, "The daily quota is used up: wait for it to reset, or raise it.")
    if error.says(_OVER_QUOTA):
        remedy = (
            "One request is larger than the account's token quota: lower `max_tokens`, or raise the quota."
        )
        return LastingFault(reason, remedy, whole_model=False)
    if status in (200, 400, 403, 422):
        # A block carries a policy code like a refusal's, but meets every question alike.
        if error.says(_BLOCKED_ACCOUNT):
            return LastingFault(reason, "The provider has blocked the account: resume once that is lifted.")
        if error.says(_REFUSAL):
            return _declined("refused", reason, headers)
    if status == 413 and not (model.official or error.codes or error.says(_OVERFLOW)):
        remedy = f"Raise the limit on a request's size in the proxy or server at {model.base_url}."
        return LastingFault(reason, remedy, whole_model=False)
    if status == 413 or (status in (200, 400, 422) and error.says(_OVERFLOW)):
        if _cap_fills_context(error, max_tokens):
            remedy = f"A cap of {max_tokens} output tokens leaves no room for a prompt: lower `max_tokens`."
            return LastingFault(reason, remedy)
        return _declined("overflow", reason, headers)
    if not _is_passing(status, headers):
        return _lasting(error, reason, model)
    if retry_after is None and (delay := _GEMINI_RETRY_DELAY.search(error.body)):
        retry_after = read_wait(delay[1])
    # After a gateway's timeout, or an error inside a 200, the model may well have run.
    maybe_billed = (error.inside_success and status != 429) or status in (504, 524)
    return PassingFault(reason, status == 429, retry_after, maybe_billed, read_limits(headers))


def _declined(status: ReplyStatus, reason: str, headers: Mapping[str, str]) -> Declined:
    finish_reason = "content_filter" if status == "refused" else "context_length_exceeded"
    return Declined(Reply("", status, finish_reason, cost_usd=0.0, limits=read_limits(headers)), reason)


def _is_passing(status: int, headers: Mapping[str, str]) -> bool:
    if (advice := headers.get("x-should-retry")) in ("true", "false"):
        return advice == "true"
    return status < 300 or status in (408, 409, 425, 429, 499) or (status >= 500 and status != 501)


def _lasting(error: ProviderError, reason: str, model: Model) -> LastingFault:
    status = error.status
    if status in (400, 404, 410) and error.says(_LOST_CONTAINER):
        return ContainerGone(reason, "Resume to try a new container.", whole_model=False)
    if status in (401, 403) or error.says(_BAD_KEY):
        if model.api_key is None:
            return LastingFault(reason, "No key was sent: name its variable in the model's `api_key_env`.")
        return LastingFault(reason, f"Check the key in {model.key_variable}, and that it may use this model.")
    if status == 404 or error.says(_UNKNOWN_MODEL):
        return LastingFault(
            reason, f"Check the model id '{model.model_id}' and the address {model.base_url}."
        )
    if 300 <= status < 400 or status in (405, 407, 410, 501):
        return LastingFault(reason, f"Check the address {model.base_url} and the model's `wire`.")
    if _rejects_parameter(error, model):
        return LastingFault(reason, "Change or remove that setting in the model's config.")
    return LastingFault(
        reason, "The provider rejected this request; resuming sends it again.", whole_model=False
    )


def _rejects_parameter(error: ProviderError, model: Model) -> bool:
    if error.parameter and not error.parameter.startswith(("messages", "input")):
        return True
    words = set(re.findall(r"\w+", error.message))
    return error.says(_BAD_PARAMETER) or not words.isdisjoint(model.body_fields)


def _cap_fills_context(error: ProviderError, max_tokens: int) -> bool:
    """Some servers count the cap against the context, and then even a short prompt cannot fit."""
    size = _CONTEXT_SIZE.search(error.message)
    if size is None or not error.says(_COUNTS_CAP):
        return False
    return int(size[1]) - max_tokens < min(_LEAST_PROMPT_ROOM, max_tokens)


def _status_named(codes: list[Any]) -> int | None:
    for code in map(str, codes):
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
        if code in _STATUS_BY_CODE:
            return _STATUS_BY_CODE[code]
    return None


def _nested(fields: dict[str, Any], outer: str, inner: str) -> Any:
    value = fields.get(outer)
    return value.get(inner) if isinstance(value, dict) else None

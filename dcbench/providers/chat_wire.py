"""OpenAI's Chat Completions format, and the dialects of the servers that copy it."""

from typing import Any

from msgspec import Struct

from dcbench.providers.contract import Reply, ReplyStatus, Request, Usage
from dcbench.providers.models import Model
from dcbench.providers.text import well_formed
from dcbench.providers.wire import Json, count, optional_text, shaped, status_of, turns, unusable, usage_of

PATH = "/chat/completions"
CACHE_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None

    @property
    def text(self) -> str:
        content = self.content or self.refusal or ""
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        return well_formed(content)


class _Choice(Struct):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice] | None = None


def build(model: Model, request: Request) -> Json:
    return {
        "model": model.model_id,
        "messages": turns(model, request, "text", CACHE_MARK),
        model.traits.cap_field: request.max_tokens,
        **model.body_fields,
        **cache_options(model),
    }


def cache_options(model: Model) -> Json:
    """Pay to write only what is marked; by default OpenAI writes the whole of every prompt."""
    chosen = model.body_fields.get("prompt_cache_options", {})
    if not model.writes_cache_unasked or not isinstance(chosen, dict):
        return {}
    return {"prompt_cache_options": {"mode": "explicit", **chosen}}


def read(model: Model, body: Json) -> Reply:
    choices = shaped(body, _Completion, model).choices
    if not choices:
        raise unusable("it has no choices")
    choice = choices[0]
    message = choice.message or _Message()
    is_hosted = model.official and model.traits.key_variable is not None
    # A user's own server may never name an ending. From a hosted one, it means that the text was cut short.
    if not choice.finish_reason and (is_hosted or not message.text):
        raise unusable("it has no ending")
    status = status_of(model, choice.finish_reason or "", bool(message.text))
    return Reply(
        message.text,
        "refused" if message.refusal else status,
        optional_text(choice.finish_reason),
        optional_text(message.reasoning_content or message.reasoning),
        optional_text(body.get("model")),
        read_usage(body.get("usage")),
        _billed(model, body.get("usage")),
    )


def choice_error(body: Json) -> Any:
    """Where OpenRouter reports a failure that came after the text had begun."""
    match body:
        case {"choices": [{"error": error}, *_]}:
            return error
    return None


def read_event(model: Model, event: Any) -> tuple[str, ReplyStatus | None]:
    """A streamed event's text, and the reply's status if it ends here."""
    for choice in shaped(event, _Completion, model).choices or ():
        status = status_of(model, choice.finish_reason) if choice.finish_reason else None
        return choice.delta.text if choice.delta else "", status
    return "", None


def read_usage(usage: Any) -> Usage | None:
    prompt = count(usage, "prompt_tokens")
    # xAI and Gemini leave reasoning out of `completion_tokens`, but bill it.
    visible = count(usage, "completion_tokens")
    output = max(visible, count(usage, "total_tokens") - prompt)
    return usage_of(
        prompt,
        output,
        count(usage, "prompt_tokens_details", "cached_tokens") or count(usage, "prompt_cache_hit_tokens"),
        count(usage, "prompt_tokens_details", "cache_write_tokens"),
        count(usage, "completion_tokens_details", "reasoning_tokens") or output - visible,
    )


def _billed(model: Model, usage: Any) -> float | None:
    """The cost, from the providers that state it."""
    if not isinstance(usage, dict) or model.config.price or usage.get("is_byok"):
        return None
    field, per_dollar = {"xai": ("cost_in_usd_ticks", 1e10), "openrouter": ("cost", 1)}.get(
        model.provider, ("", 1)
    )
    amount = usage.get(field)
    return amount / per_dollar if isinstance(amount, int | float) and 0 < amount < 1e6 * per_dollar else None

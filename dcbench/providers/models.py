"""Turn a model's config and the driver's environment into all that a worker needs to call it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from dcbench.errors import InputError, unknown
from dcbench.providers import catalog
from dcbench.providers.catalog import ALIASES, OTHER_PROVIDER, PROVIDERS, Provider, Wire
from dcbench.providers.contract import Resource, Usage
from dcbench.providers.keys import account_headers, read_key
from dcbench.providers.model_config import ModelConfig, Price, checked_url
from dcbench.providers.simulator.settings import SimSettings

__all__ = ["Model", "ModelConfig", "Price", "resolve_model"]


@dataclass(frozen=True)
class Model:
    config: ModelConfig = field(hash=False)
    provider: str
    model_id: str
    wire: Wire
    base_url: str | None  # None: the simulator, before it has started
    official: bool = False  # served from the provider's own host
    key_variable: str | None = None
    api_key: str | None = field(default=None, repr=False)
    account_headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def title(self) -> str:
        return self.config.title

    @property
    def simulated(self) -> bool:
        return self.provider == "sim"

    @property
    def traits(self) -> Provider:
        return PROVIDERS.get(self.provider, OTHER_PROVIDER)

    @property
    def on_loopback(self) -> bool:
        return self.base_url is None or _is_loopback(self.base_url)

    def with_simulator(self, url: str) -> Model:
        """Point a simulated model at the server whose root is `url`, unless its config names one."""
        if not self.simulated or self.config.base_url:
            return self
        return replace(self, base_url=_api_root(url.rstrip("/"), self.provider, self.wire))

    def identity(self) -> dict[str, Any]:
        """What decides this model's replies."""
        return {
            "provider": self.provider,
            "model": self.model_id,
            "max_tokens": self.config.max_tokens,
            "temperature": self.config.temperature,
            "params": self.config.params,
            **({"sim": self._sim.identity()} if self.simulated else {}),
        }

    @cached_property
    def quota_key(self) -> str:
        """Equal for models that draw on the same rate limits."""
        endpoint = self.base_url
        if self.simulated:
            # Its port changes from run to run, and it keeps one account for each set of limits.
            limits = (self._sim.rpm, self._sim.tpm, self._sim.input_tpm, self._sim.output_tpm)
            endpoint = f"{self.config.base_url or 'sim'} {self.wire} {limits}"
        digest = hashlib.sha256((self.api_key or "").encode()).hexdigest()[:12]
        return f"{endpoint} {digest} {self.model_id}"

    @property
    def start_concurrency(self) -> int:
        return self.config.concurrency or self.traits.start_concurrency

    @property
    def max_concurrency(self) -> int:
        return self.config.concurrency or self.traits.max_concurrency

    @property
    def runs_code(self) -> bool:
        return self.simulated or self.provider == self.wire

    @cached_property
    def writes_cache_unasked(self) -> bool:
        """Whether every prompt is written to a cache, at a surcharge, unless the request opts out."""
        is_new_gpt = self.provider == "openai" and catalog.gpt_charges_cache_writes(self.model_id)
        return self.wire == "openai" and (self.simulated or (self.official and is_new_gpt))

    @cached_property
    def cache_minimum_tokens(self) -> int | None:
        """The shortest prefix worth marking, or None where caching is not ours to mark."""
        if not self.config.cache:
            return None
        if self.writes_cache_unasked:
            return catalog.OPENAI_CACHE_MINIMUM
        if self.simulated:
            return catalog.ANTHROPIC_CACHE_MINIMUM
        if self.provider == self.wire == "anthropic":
            return catalog.claude_cache_minimum(self.model_id)
        return None

    @cached_property
    def body_fields(self) -> dict[str, Any]:
        """What the user asked to have in every request."""
        temperature = self.config.temperature
        return {**({} if temperature is None else {"temperature": temperature}), **self.config.params}

    @cached_property
    def request_headers(self) -> dict[str, str]:
        headers = {"x-dcbench-sim": self._sim.header()} if self.simulated else {}
        if self.wire == "anthropic" and any(name in self.body_fields for name in catalog.SAMPLING_FIELDS):
            headers["anthropic-version"] = catalog.ANTHROPIC_VERSION_WITH_SAMPLING
        return headers

    def quota_cost(self, usage: Usage, max_tokens: int) -> dict[Resource, float]:
        """What the provider's limiter counts for a request."""
        rules = self.wire if self.simulated else self.provider
        free_tokens = usage.cached_tokens if rules == "anthropic" else 0
        read, written = usage.input_tokens - free_tokens, usage.output_tokens
        tokens = {"openai": max(read, max_tokens), "gemini": read}.get(rules, read + written)
        return {"requests": 1, "tokens": tokens, "input_tokens": read, "output_tokens": written}

    @property
    def _sim(self) -> SimSettings:
        return self.config.sim or SimSettings()


def resolve_model(config: ModelConfig, environment: Mapping[str, str], need_key: bool = True) -> Model:
    try:
        model = _locate(config, environment)
        _check_options(model)
        return _with_credentials(model, environment, need_key)
    except ValueError as error:
        raise InputError(f"model '{config.title}': {error}") from None


def _locate(config: ModelConfig, environment: Mapping[str, str]) -> Model:
    provider, model_id = _split_name(config)
    traits = PROVIDERS.get(provider, OTHER_PROVIDER)
    wire = config.wire or traits.wire
    if wire != traits.wire and traits.key_variable and not config.base_url:
        raise ValueError(f"`wire: {wire}` needs the `base_url` at which {provider} serves that format")
    url = config.base_url or _url_from_environment(traits, environment) or traits.base_url
    official = bool(url and traits.base_url and _is_same_service(url, traits.base_url))
    return Model(config, provider, model_id, wire, url and _api_root(url, provider, wire), official)


def _split_name(config: ModelConfig) -> tuple[str, str]:
    prefix, slash, model_id = config.name.partition("/")
    if prefix and not slash and config.base_url:
        return "custom", config.name
    if not prefix or not model_id.strip():
        likely = catalog.PREFIX_BY_FAMILY.get(config.name.partition("-")[0])
        example = f"{likely}/{config.name}" if likely else "sim/small"
        raise ValueError(f"expected provider/model, such as '{example}'")
    provider = ALIASES.get(prefix.lower(), prefix.lower())
    if provider not in PROVIDERS and not config.base_url:
        choices = [*PROVIDERS, *ALIASES]
        raise ValueError(f"{unknown('provider', prefix, choices)} Any other prefix needs a `base_url`.")
    return provider, model_id


def _url_from_environment(traits: Provider, environment: Mapping[str, str]) -> str | None:
    url = environment.get(traits.url_variable or "", "").strip()
    try:
        return checked_url(url) if url else None
    except ValueError as error:
        raise ValueError(f"{traits.url_variable}: {error}") from None


def _api_root(url: str, provider: str, wire: Wire) -> str:
    """The anthropic SDK's paths begin with /v1; the openai SDK expects it in the address."""
    if wire == "anthropic":
        return url.removesuffix("/v1")
    return f"{url}/v1" if provider in ("sim", "ollama", "vllm") and not urlsplit(url).path else url


def _is_same_service(url: str, official_url: str) -> bool:
    """True for regional hosts too, such as eu.api.openai.com."""
    parts, official = urlsplit(url), urlsplit(official_url)
    return parts.scheme == official.scheme and f".{parts.hostname}".endswith(f".{official.hostname}")


def _is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or ""))


def _check_options(model: Model) -> None:
    if model.config.sim is not None and not model.simulated:
        raise ValueError("`sim` applies only to sim/... models")
    if not model.provider == model.wire == "anthropic":
        return
    fields = model.body_fields
    changed = [name for name in catalog.SAMPLING_FIELDS if fields.get(name, 1) != 1]
    if changed and catalog.claude_fixes_sampling(model.model_id):
        raise ValueError(
            f"Claude 4.7 and later take no `{changed[0]}`. Remove it, or use an earlier model "
            "such as anthropic/claude-sonnet-4-6."
        )
    if fields.get("temperature", 1) > 1:
        raise ValueError("Anthropic's `temperature` is between 0 and 1")
    thinking = fields.get("thinking")
    thinking_budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    if isinstance(thinking_budget, int) and thinking_budget >= model.config.max_tokens:
        raise ValueError(f"`max_tokens` includes thinking, so it must be over {thinking_budget}")


def _with_credentials(model: Model, environment: Mapping[str, str], need_key: bool) -> Model:
    """A provider's own key leaves this machine for another host only if `api_key_env` names it."""
    config, usual_variable = model.config, model.traits.key_variable
    at_home = model.official or not config.base_url
    variable = config.api_key_env or (usual_variable if at_home or model.on_loopback else None)
    if variable is None or model.simulated:
        return model
    key = read_key(variable, environment)
    if key is None and need_key and (config.api_key_env or at_home):
        raise ValueError(f"{_shown(variable)} is not set. Export it, or put it in .env or config.env.")
    own_account = at_home or variable == usual_variable
    headers = account_headers(model.provider, environment) if own_account else {}
    return replace(model, key_variable=variable, api_key=key, account_headers=tuple(headers.items()))


def _shown(variable: str) -> str:
    could_be_a_key = len(variable) >= 20 and not variable.isupper()
    return "the environment variable that `api_key_env` names" if could_be_a_key else variable

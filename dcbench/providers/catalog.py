"""What differs between providers, and between generations of their models."""

import re
from dataclasses import dataclass
from typing import Literal

Wire = Literal["openai", "anthropic"]


@dataclass(frozen=True)
class Provider:
    base_url: str | None = None
    key_variable: str | None = None  # None: a server that needs no key by default
    price_id: str | None = None  # its name in genai-prices
    cap_field: str = "max_tokens"  # on Chat Completions; several providers ignore the other name
    wire: Wire = "openai"
    url_variable: str | None = None
    start_concurrency: int = 64
    max_concurrency: int = 1024


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "openai",
        cap_field="max_completion_tokens",
        url_variable="OPENAI_BASE_URL",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "anthropic",
        wire="anthropic",
        url_variable="ANTHROPIC_BASE_URL",
    ),
    "gemini": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY", "x-ai", cap_field="max_completion_tokens"),
    "together": Provider("https://api.together.ai/v1", "TOGETHER_API_KEY", "together"),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    # A user's own server queues requests instead of throttling them, and the wait counts towards the timeout.
    "ollama": Provider("http://localhost:11434/v1", start_concurrency=4, max_concurrency=4),
    "vllm": Provider("http://localhost:8000/v1", max_concurrency=256),
    "sim": Provider(cap_field="max_completion_tokens"),
}
OTHER_PROVIDER = Provider(max_concurrency=256)
ALIASES = {"claude": "anthropic", "google": "gemini", "grok": "xai", "together_ai": "together"}
PREFIX_BY_FAMILY = {"gpt": "openai", "claude": "anthropic", "gemini": "gemini", "grok": "xai"}

SAMPLING_FIELDS = ("temperature", "top_p", "top_k")
ANTHROPIC_VERSION_WITH_SAMPLING = "2023-06-01"
OPENAI_CACHE_MINIMUM = 1024
ANTHROPIC_CACHE_MINIMUM = 512

_CLAUDE = re.compile(r"claude-(?:[a-z]+-)?(\d+)(?:[-.](\d{1,2})(?!\d))?")
_GPT = re.compile(r"gpt-(\d+)(?:\.(\d+))?")


def _version(pattern: re.Pattern[str], model_id: str) -> tuple[int, int]:
    """(0, 0) for a model of another family."""
    found = pattern.search(model_id)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def claude_fixes_sampling(model_id: str) -> bool:
    return _version(_CLAUDE, model_id) >= (4, 7)


def gpt_charges_cache_writes(model_id: str) -> bool:
    return _version(_GPT, model_id) >= (5, 6)


def claude_cache_minimum(model_id: str) -> int:
    version = _version(_CLAUDE, model_id)
    if "sonnet" in model_id:
        return ANTHROPIC_CACHE_MINIMUM if version >= (5, 5) else 1024
    if version >= (5, 0):
        return ANTHROPIC_CACHE_MINIMUM
    return {(4, 8): 1024, (4, 7): 2048}.get(version, 4096)

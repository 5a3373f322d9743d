"""What a model's name implies where there is no config to say more."""

import re

from dcbench.providers.catalog import PREFIX_BY_FAMILY


def default_embedder(model: str) -> str:
    """Trying things on the simulator should download nothing."""
    return "sim/embedder" if model.startswith("sim/") else "local"


def with_provider(model: str) -> str:
    """The reference lets the best-known models go without their provider."""
    family = "gpt" if re.fullmatch(r"o\d(-.*)?", model) else model.partition("-")[0]
    return f"{PREFIX_BY_FAMILY[family]}/{model}" if "/" not in model and family in PREFIX_BY_FAMILY else model

"""Keys and account headers, read once on the driver."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values

from dcbench.errors import InputError

_ACCOUNT_VARIABLES = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)


def read_environment(*folders: Path | str) -> dict[str, str]:
    """The process's environment over `.env` over `config.env`. Earlier folders win; empty means unset."""
    files = [Path(folder, name) for name in (".env", "config.env") for folder in folders]
    sources = [os.environ, *(_read_file(path) for path in files if path.is_file())]
    return {name: value for source in reversed(sources) for name, value in source.items() if value}


def _read_file(path: Path) -> Mapping[str, str | None]:
    try:
        return dotenv_values(path, encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"cannot read {path}: save it as UTF-8") from None


def read_key(variable: str, environment: Mapping[str, str]) -> str | None:
    return _header_value(environment.get(variable, ""), variable) or None


def account_headers(provider: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The headers that this provider's SDK would take from the environment."""
    if provider not in ("openai", "anthropic"):
        return {}
    variables = _ACCOUNT_VARIABLES if provider == "openai" else {}
    headers = {name: key for name, variable in variables.items() if (key := read_key(variable, environment))}
    custom = f"{provider.upper()}_CUSTOM_HEADERS"
    for line in filter(str.strip, environment.get(custom, "").splitlines()):
        name, colon, value = line.partition(":")
        if not colon or not _HEADER_NAME.fullmatch(name.strip()):
            raise ValueError(f"each line of {custom} must read 'Name: value'")
        headers[name.strip()] = _header_value(value, custom)
    return headers


def _header_value(text: str, variable: str) -> str:
    value = text.strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError(f"{variable} holds a line break or a character outside ASCII; copy it again")
    return value

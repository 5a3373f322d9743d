"""`dcbench init`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from dcbench.cli.tables import plain, say
from dcbench.errors import InputError

_CONFIG_FILE, _SCHEMA_FILE = "sweep.yaml", "dcbench.schema.json"
_PROMPTS = ("baseline", "generator", "curator", "synthesis")
_CONFIG = f"""\
# yaml-language-server: $schema={_SCHEMA_FILE}
# As it stands, this runs on a simulator: no key, no download, no cost.

tasks:
  - {{name: game24, size: 30}}
  # - AIME_2025
  # - {{name: tickets, path: tickets.csv, input: question, target: answer, scorer: exact}}

models:
  - sim/small
  # Keys come from the environment, or from a .env file here.
  # - anthropic/claude-haiku-5-5
  # - {{name: vllm/my-model, base_url: "http://127.0.0.1:8000/v1", price: {{input: 0, output: 0}}}}

approaches:
  - empty # the control: the same prompt, with no memory
  - cumulative
  - {{name: synthesis, top_k: 3}}

seeds: [10] # question orders; several give an interval that covers the order's effect
budget_usd: 5 # a hard cap on everything spent in the results folder
embedder: sim/embedder # with a real model, use `local`

prompts: # an edit reruns only the shards that use that prompt
""" + "".join(f"  {name}: prompts/{name}.txt\n" for name in _PROMPTS)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")] = Path(),
) -> None:
    """Write a starter config, its prompts and a schema for editors. Nothing is overwritten."""
    from dcbench.cli.config_schema import config_schema
    from dcbench.templates import built_in

    files = {
        _CONFIG_FILE: _CONFIG,
        _SCHEMA_FILE: json.dumps(config_schema(), indent=2) + "\n",
        **{f"prompts/{name}.txt": built_in(name) for name in _PROMPTS},
    }
    for name, text in files.items():
        path = folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            print(plain(f"{'wrote' if _create(path, text) else 'kept '} {path}"))
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}.") from error
    say(f"Next: dcbench sweep {shlex.quote(str(folder / _CONFIG_FILE))}")


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True

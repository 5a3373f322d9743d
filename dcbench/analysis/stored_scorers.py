"""The scorer that a shard's row names. A plug-in is code, so a folder that someone sent cannot choose one."""

import json

from dcbench.errors import InputError
from dcbench.plugins import is_plugin
from dcbench.scoring import ScorerSpec
from dcbench.storage.rows import Row


def stored_scorer(shard: Row) -> ScorerSpec:
    stored = json.loads(shard["scorer"])
    if is_plugin(stored["name"]):
        options = f" with the options {json.dumps(stored['options'])}" if stored["options"] else ""
        raise InputError(
            f"{shard['task']} / {shard['model']} / {shard['approach']} was graded by {stored['name']}"
            f"{options}. A results folder cannot choose code to run: if you trust that scorer, name it with "
            "--scorer."
        )
    return ScorerSpec(stored["name"], stored["options"])

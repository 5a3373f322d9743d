"""Users' own approaches and scorers, carried as source so that workers need no copy of the file."""

import hashlib
import importlib.util
import linecache
import os
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from dcbench.errors import InputError, unknown


@dataclass(frozen=True)
class Plugin:
    attribute: str
    source: str
    filename: str
    package: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()[:16]

    def load(self) -> Any:
        """Run the source once per process and return the named object."""
        module_name = f"dcbench_plugin_{self.digest}"
        module = sys.modules.get(module_name) or self._run(module_name)
        if not hasattr(module, self.attribute):
            names = [name for name in vars(module) if not name.startswith("_")]
            raise InputError(f"{self.filename}: {unknown('name', self.attribute, names)}")
        return getattr(module, self.attribute)

    def _run(self, module_name: str) -> ModuleType:
        module = sys.modules[module_name] = ModuleType(module_name)
        module.__file__, module.__package__ = self.filename, self.package
        # Tracebacks show the user's lines even on a node that lacks the file.
        linecache.cache[self.filename] = (len(self.source), None, self.source.splitlines(True), self.filename)
        try:
            exec(compile(self.source, self.filename, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[module_name]
            raise InputError(f"{self.filename} failed to load:\n{user_traceback(error)}") from error
        return module


def is_plugin(name: str) -> bool:
    return ":" in name


def read_plugin(reference: str, base: Path) -> Plugin:
    """Read `file.py:Name` (relative to `base`) or `module:Name`."""
    location, _, attribute = reference.rpartition(":")
    path, package = (base / location, "") if location.endswith(".py") else _find_module(location, base)
    try:
        source = importlib.util.decode_source(path.read_bytes())
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot read {reference}: {error}") from error
    return Plugin(attribute, source, str(path.resolve()), package)


def _find_module(name: str, base: Path) -> tuple[Path, str]:
    beside_config = base / f"{name.replace('.', '/')}.py"
    if os.path.isfile(beside_config):
        return beside_config, ""
    try:
        spec = importlib.util.find_spec(name)
    except ImportError, ValueError:
        spec = None
    if spec is None or spec.origin is None:
        raise InputError(f"no module named '{name}' is installed or lies in {base.resolve()}")
    return Path(spec.origin), spec.parent or ""


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not dcbench's own, or all of it if every frame is."""
    own_folder, frame = f"{Path(__file__).parent}/", error.__traceback__
    while frame and frame.tb_frame.f_code.co_filename.startswith(own_folder):
        frame = frame.tb_next
    return "".join(traceback.format_exception(type(error), error, frame or error.__traceback__)).rstrip()

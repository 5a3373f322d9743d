"""What model-written code can import, and so which files it may read."""

import os
import sys
from collections.abc import Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_file_location

from .wire import Plan

PACKAGES = ("numpy", "scipy", "sympy", "mpmath")
STDLIB = os.path.dirname(os.__file__)

_PLAIN = ("cmath", "collections", "decimal", "fractions", "itertools", "math", "operator", "random")
_NUMPY = (*_PLAIN, "numpy", "numpy.linalg", "numpy.random")
PRELOADS = {
    "plain": _PLAIN,
    "numpy": _NUMPY,
    "sympy": (*_PLAIN, "sympy"),
    "scipy": (*_NUMPY, "sympy", "scipy.integrate", "scipy.optimize", "scipy.special", "scipy.stats"),
}


def tier_for(code: str) -> str:
    """Which fork server runs `code`. The text alone decides, so CPU time never depends on other runs."""
    numeric, symbolic = "numpy" in code, "sympy" in code or "mpmath" in code
    if "scipy" in code or (numeric and symbolic):
        return "scipy"
    return "numpy" if numeric else "sympy" if symbolic else "plain"


def locate_packages() -> dict[str, str]:
    specs = filter(None, map(find_spec, PACKAGES))
    return {spec.name: os.path.dirname(os.path.realpath(spec.origin)) for spec in specs if spec.origin}


class PackageFinder:
    """Finds the few packages by name, so that the rest of site-packages can stay out of reach."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        return spec_from_file_location(name, os.path.join(folder, "__init__.py")) if folder else None


def preload(plan: Plan) -> None:
    sys.meta_path.append(PackageFinder(plan.packages))
    for module in PRELOADS[plan.tier]:
        import_module(module)
    if not plan.confine and sys.platform == "linux":
        # The default method imports the script again, and a snippet has no file.
        import_module("multiprocessing").set_start_method("fork")
    if sympy := sys.modules.get("sympy"):
        # sympy imports much of itself on first use.
        import_module("sympy.assumptions.wrapper")
        x, y = sympy.symbols("x y")
        str(sympy.solve([x**2 + y - 3, x - y / 2], [x, y]))
        sympy.simplify(sympy.sin(x) ** 2 + sympy.sqrt(8)).evalf()
        sympy.core.cache.clear_cache()


def reseed() -> None:
    """Without this every fork would draw the same numbers. `random` reseeds itself."""
    for name in ("numpy.random", "sympy.core.random"):
        if module := sys.modules.get(name):
            module.seed()


def readable(plan: Plan, system: list[str]) -> list[str]:
    """The files and folders that hold the interpreter, the packages and the `system`'s libraries."""
    roots = [STDLIB, *(path for path in sys.path if path.endswith("lib-dynload")), *system]
    for folder in plan.packages.values():
        roots += [folder, f"{folder}.libs"]
    for folder in (os.path.join(sys.base_prefix, "lib"), "/usr/local/lib"):
        if os.path.isdir(folder):
            roots += [entry.path for entry in os.scandir(folder) if _is_shared_library(entry)]
    private = [os.path.realpath(path) for path in (*plan.private, os.path.join(STDLIB, "site-packages"))]
    existing = {os.path.realpath(root) for root in roots if os.path.exists(root)}
    return [path for root in sorted(existing) for path in without(root, private)]


def _is_shared_library(entry: os.DirEntry[str]) -> bool:
    return (".so" in entry.name or entry.name.endswith(".dylib")) and entry.is_file()


def without(root: str, private: list[str]) -> Iterator[str]:
    """Cover `root` but for the private folders below it. A grant has no exceptions, so go around them."""
    below = [path for path in private if path.startswith(root + os.sep) and os.path.exists(path)]
    if not below:
        yield root
        return
    for entry in os.scandir(root):
        if entry.path not in below and not entry.is_symlink():
            yield from without(entry.path, below)

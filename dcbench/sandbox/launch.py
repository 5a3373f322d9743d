"""Starts a bare interpreter on one module of this folder, without importing the rest of dcbench."""

import os
import sys

ALIAS = "_dcbench_sandbox"
FOLDER = os.path.dirname(os.path.abspath(__file__))

ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "TZ": "UTC",
    # A pool of threads would make CPU time and address space depend on the machine.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}


def command(module: str) -> list[str]:
    program = (
        f"import sys; package = sys.modules[{ALIAS!r}] = type(sys)({ALIAS!r}); "
        f"package.__path__ = [{FOLDER!r}]; from {ALIAS}.{module} import main; main()"
    )
    return [sys.executable, "-S", "-P", "-X", "utf8", "-c", program]


def environment() -> dict[str, str]:
    """Nothing of the user's, except where an interpreter from a cluster's modules finds libpython."""
    loader = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    return ENVIRONMENT | loader

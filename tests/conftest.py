import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

PAPER = Path(__file__).parents[2] / "shared" / "paper"


@pytest.fixture(scope="session")
def paper():
    """A copy of the reference's repository with its recorded runs."""
    folder = Path(os.environ.get("DCBENCH_PAPER_DIR", PAPER))
    if not folder.is_dir():
        pytest.skip("the paper's data is not here; set DCBENCH_PAPER_DIR")
    return folder


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keep tests away from the developer's keys, cache and cluster."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.endswith(("_API_KEY", "HF_TOKEN")) or name.startswith(("OPENAI_", "ANTHROPIC_", "RAY_")):
                patch.delenv(name)
        patch.setenv("DCBENCH_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield

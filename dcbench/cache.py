"""Where downloads and embeddings are kept between sweeps."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    return Path(os.environ.get("DCBENCH_CACHE_DIR") or user_cache_path("dcbench"))

"""Files fetched once into the cache."""

import hashlib
import logging
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from dcbench.cache import cache_dir
from dcbench.errors import InputError

MIRROR_VARIABLE = "DCBENCH_DOWNLOAD_URL"
HUB = "https://huggingface.co"
_HUB_ADDRESS = re.compile(r"hf://(?:datasets/)?([\w.-]+/[\w.-]+)(?:@([^/]+))?/([^*?]+\.\w+)")
_CONNECT_AND_READ_SECONDS = (10, 60)


def download(url: str, sha256: str | None, advice: str, folder: Path | None = None) -> Path:
    """The cached copy of `url`. `advice` tells the user what to do if it cannot be had."""
    folder = folder or cache_dir() / "downloads" / hashlib.sha256(url.encode()).hexdigest()[:16]
    path = folder / Path(unquote(urlsplit(url).path)).name
    if path.is_file() and (sha256 is None or sha256 == _digest(path)):
        return path

    import pooch

    source, headers = _route(url)
    pooch.get_logger().setLevel(logging.ERROR)
    downloader = pooch.HTTPDownloader(timeout=_CONNECT_AND_READ_SECONDS, headers=headers)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(source, sha256, fname=path.name, path=folder, downloader=downloader)
    except OSError as error:
        raise InputError(f"cannot download {source}: {_cause(error)}. {advice}") from error
    except ValueError as error:
        raise InputError(f"{source} does not have the expected sha256 {sha256}. {advice}") from error
    return path


def hub_url(address: str) -> str:
    """The web address of `hf://datasets/owner/name[@revision]/file`."""
    match = _HUB_ADDRESS.fullmatch(address)
    if not match:
        raise InputError(f"'{address}' must name one file, as hf://datasets/OWNER/NAME[@REVISION]/FILE")
    repository, revision, file = match.groups()
    return f"{HUB}/datasets/{repository}/resolve/{quote(unquote(revision or 'main'), safe='')}/{quote(file)}"


def _route(url: str) -> tuple[str, dict[str, str]]:
    """Where to ask for `url`, and with which headers. The hub's token goes to the hub only."""
    path = urlsplit(url).path
    if mirror := os.environ.get(MIRROR_VARIABLE):
        return mirror.rstrip("/") + path, {}
    if not url.startswith(f"{HUB}/"):
        return url, {}
    token = os.environ.get("HF_TOKEN", "").strip() if path.startswith("/datasets/") else ""
    endpoint = os.environ.get("HF_ENDPOINT") or HUB
    return endpoint.rstrip("/") + path, {"Authorization": f"Bearer {token}"} if token else {}


def _cause(error: OSError) -> str:
    # The HTTP client's own messages are long, and can quote a header.
    response = getattr(error, "response", None)
    if response is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or f"no connection ({type(error).__name__})"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

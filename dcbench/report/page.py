"""The HTML file: its code, and its data in compressed parts that no text can break out of."""

import gzip
import hashlib
from base64 import b64encode
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import jinja2
import msgspec

_LIBRARIES = ("vendor_d3.min", "vendor_plot.min", "vendor_diff.min")
# Joined in this order into one script, so they share a scope.
_SCRIPTS = (
    "dom",
    "format",
    "data",
    "route",
    "figures",
    "sheet_chart",
    "leaderboard",
    "overview",
    "panel_charts",
    "total_charts",
    "charts",
    "transcript",
    "sheet_diff",
    "history",
    "splits",
    "questions",
    "main",
)


def render_page(title: str, parts: Mapping[str, object]) -> str:
    scripts = [_asset(f"{name}.js") for name in _LIBRARIES]
    scripts.append("\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)]))
    style = _asset("page.css")
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_allowed, scripts))}; style-src {_allowed(style)}; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    with ThreadPoolExecutor() as threads:
        packed = dict(zip(parts, threads.map(_packed, parts.values()), strict=True))
    template = jinja2.Environment(autoescape=True).from_string(_asset("page.html"))
    return template.render(
        title=title,
        policy=policy,
        style=style,
        scripts=scripts,
        parts=packed,
        licences=_asset("vendor_licences.txt"),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _packed(part: object) -> str:
    return b64encode(gzip.compress(msgspec.json.encode(part), compresslevel=5, mtime=0)).decode()

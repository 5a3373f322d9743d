"""Runs model-written Python with no network, none of the user's files, and caps on what it uses."""

from dcbench.sandbox.pool import Sandbox
from dcbench.sandbox.result import CodeResult
from dcbench.sandbox.settings import SandboxSettings

__all__ = ["CodeResult", "Sandbox", "SandboxSettings"]

"""The config's `sandbox:` key."""

from pydantic import Field

from dcbench.options import Options


class SandboxSettings(Options):
    """What one run of model-written code may use."""

    cpu_seconds: float = Field(default=3.0, ge=0.05, le=3600)
    idle_seconds: float = Field(default=10.0, ge=0.05, le=3600)
    memory_mb: int = Field(default=1024, ge=128, le=2**20)
    disk_mb: int = Field(default=64, ge=1, le=2**20)
    confine: bool = True

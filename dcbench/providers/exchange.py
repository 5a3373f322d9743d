"""A reply in which the provider ran code, as one text."""

from collections.abc import Iterable

from dcbench.providers.contract import ProviderCodeRun
from dcbench.providers.text import well_formed

Step = str | ProviderCodeRun
_OUTPUT_CHARS = 8000


def code_run(code: str, output: str) -> ProviderCodeRun:
    """Long output is cut as the local sandbox cuts it, since curators and later prompts will read it."""
    if len(output) > _OUTPUT_CHARS:
        half = _OUTPUT_CHARS // 2
        output = f"{output[:half]}\n[{len(output) - _OUTPUT_CHARS} characters cut]\n{output[-half:]}"
    return ProviderCodeRun(well_formed(code), well_formed(output))


def transcript(steps: Iterable[Step]) -> str:
    return "".join(well_formed(step) if isinstance(step, str) else _shown(step) for step in steps).strip()


def code_runs(steps: Iterable[Step]) -> tuple[ProviderCodeRun, ...]:
    return tuple(step for step in steps if isinstance(step, ProviderCodeRun))


def _shown(run: ProviderCodeRun) -> str:
    return f"\n\n```\n{run.code.rstrip()}\n```\n\nOutput:\n```\n{run.output.rstrip()}\n```\n\n"

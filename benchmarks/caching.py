"""Billed input with prompt caching, the default, and with `cache: false`. Prices are applied here."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Config, Run, simulated
from benchmarks.figures import BenchmarkError, Figure
from benchmarks.workloads import INDEPENDENT, LEARNING, approach, long_prompts, task

_APPROACHES = (*INDEPENDENT, *LEARNING)
_WIRES = ("openai", "anthropic")
_READ, _WRITE = 0.1, 1.25  # times the price of other input, at both providers


def measure(bench: Bench) -> Iterator[Figure]:
    # Most of our own prompts have too little fixed text for any cache to take.
    for title, prompts in (("default prompts", {}), ("long prompts", long_prompts(bench))):
        cached, plain = (_sweep(bench, prompts, cache) for cache in (True, False))
        for name in _APPROACHES:
            models = [f"{name}-{wire}" for wire in _WIRES]
            if any(cached.stats[model].input_tokens != plain.stats[model].input_tokens for model in models):
                raise BenchmarkError(f"caching changed the prompts of {name}")
            saving, usd = min(
                (_usd(plain, model) / _usd(cached, model), _usd(cached, model)) for model in models
            )
            what = (
                f"`{name}`, {title}, the worse wire: input at $1 a million tokens; without caching, over it"
            )
            yield Figure(what, usd, "$", saving, at_least=4 if name == "full_history" else 1)


def _sweep(bench: Bench, prompts: Config, cache: bool) -> Run:
    """Each approach has models of its own, so that none reads what another paid to write."""
    return bench.sweep(
        {
            # Independent questions can read only what an earlier wave of them wrote, so they need more.
            "tasks": [
                task(bench, bench.size(30, 4), vectors=True, name="deep"),
                task(bench, bench.size(140, 4), name="wide"),
            ],
            "models": [
                simulated(f"{name}-{wire}", {"reply_chars": 2000}, wire=wire, cache=cache)
                for name in _APPROACHES
                for wire in _WIRES
            ],
            "approaches": [approach(bench, name) | {"only": _only(name)} for name in _APPROACHES],
            "prompts": prompts,
            "seeds": [0, 1],
        }
    )


def _only(name: str) -> Config:
    return {
        "task": "wide" if name in INDEPENDENT else "deep",
        "model": [f"sim/{name}-{wire}" for wire in _WIRES],
    }


def _usd(run: Run, model: str) -> float:
    stats = run.stats[model]
    return (
        stats.input_tokens + (_READ - 1) * stats.cached_tokens + (_WRITE - 1) * stats.cache_write_tokens
    ) / 1e6

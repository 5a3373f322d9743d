"""The use of a quota that is the bottleneck: the least time that it allows, over the time taken."""

from collections.abc import Iterator

from benchmarks.bench import Bench, simulated, span_s
from benchmarks.figures import Figure
from benchmarks.workloads import task

_LATENCY_S = 0.2
_TOKENS_A_CALL = 180  # about; the cap is lower, so that on OpenAI's wire the prompt is what counts
_QUOTAS = {
    "requests": ("openai", "rpm"),
    "tokens": ("openai", "tpm"),
    "input tokens, Anthropic's wire": ("anthropic", "input_tpm"),
}


def measure(bench: Bench) -> Iterator[Figure]:
    calls_a_second, bound_s = bench.size((10, 12), (2, 3))
    # A configured quota must hold even where it is enforced by the second. Headers describe a whole minute's.
    for source, burst_s in (("configured", 1), ("learned from headers", 60)):
        models = {}
        for what, (wire, limit) in _QUOTAS.items():
            quota = {limit: 60 * calls_a_second * (1 if limit == "rpm" else _TOKENS_A_CALL)}
            sim = {"latency": _LATENCY_S, "burst_seconds": burst_s, **quota}
            told = quota if source == "configured" else {}
            models[what] = simulated(limit, sim, wire=wire, max_tokens=100, **told)
        questions = task(bench, calls_a_second * (burst_s + bound_s))
        run = bench.sweep({"tasks": [questions], "models": list(models.values()), "approaches": ["baseline"]})
        for what, (_, limit) in _QUOTAS.items():
            stats = run.stats[limit]
            used = stats.replies if limit == "rpm" else stats.input_tokens
            least_s = 60 * used / models[what]["sim"][limit] - burst_s + _LATENCY_S
            yield Figure(f"Quota used: {what}, {source}", 100 * least_s / span_s(stats), "%", at_least=95)
        throttled = sum(stats.throttled for stats in run.stats.values())
        requests = sum(stats.requests for stats in run.stats.values())
        yield Figure(f"Requests throttled, quotas {source}", 100 * throttled / requests, "%")

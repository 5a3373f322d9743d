"""First call to last reply, over the least time that each approach's dependencies allow."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil

from benchmarks.bench import MODEL, Bench, Run, simulated, span_s
from benchmarks.figures import Figure
from benchmarks.workloads import INDEPENDENT, LEARNING, approach, task

LATENCY_S = 0.3
_QUOTA = 64  # calls in flight, for independent questions: they have no chain to bound them
_QUESTIONS = {"majority": 16, "retrieval": 30, "synthesis": 20, "reasoning_bank": 16, "playbook": 8}

_STEPS = """
SELECT shard, method, position, any_value(r.retrieved) AS retrieved,
    count(*) FILTER (role = 'generator') AS answering, count(*) FILTER (role <> 'generator') AS curating
FROM results r JOIN calls USING (shard, method, position)
WHERE role <> 'embedding' GROUP BY ALL ORDER BY shard, position
"""


def measure(bench: Bench) -> Iterator[Figure]:
    shards = bench.size(16, 2)
    for name in (*INDEPENDENT, *LEARNING):
        is_independent = name in INDEPENDENT
        questions = bench.size(_QUESTIONS.get(name, 48 if is_independent else 12), 4)
        in_flight = bench.size(_QUOTA, 4) if is_independent else 1000
        run = bench.sweep(
            {
                "tasks": [task(bench, questions, vectors=True)],
                "models": [
                    simulated(MODEL, {"latency": LATENCY_S, "reply_chars": 2000}, concurrency=in_flight)
                ],
                "approaches": [approach(bench, name)],
                "seeds": list(range(shards)),
            }
        )
        calls = ceil(run.model.replies / in_flight) if is_independent else longest_chain(run)
        bound = f"a quota of {in_flight} in flight" if is_independent else "its critical path"
        took_s = span_s(run.model)
        what = f"`{name}`, {shards} shards × {questions}, 300 ms: first call to last reply, over {bound}"
        yield Figure(what, took_s, "s", took_s / (calls * LATENCY_S), at_most=1.05)


def longest_chain(run: Run) -> int:
    """In calls, from what each question must wait for. It owes nothing to the engine's own clock."""
    answered: defaultdict[str, list[int]] = defaultdict(list)  # when, by shard and position
    curated: defaultdict[str, list[int]] = defaultdict(list)
    for step in run.rows(_STEPS):
        method, answers, sheets = step["method"], answered[step["shard"]], curated[step["shard"]]
        examples = sheets if method == "reasoning_bank" else answers  # it retrieves lessons, not answers
        waits = [examples[position] for position in step["retrieved"] or ()]
        if method == "full_history":
            waits += answers
        elif method in ("cumulative", "hybrid", "playbook", "synthesis"):
            waits += sheets[-1:]
        start = max(waits, default=0)
        end = start + step["answering"] + step["curating"]
        answers.append(end if method == "synthesis" else start + step["answering"])
        sheets.append(start + step["curating"] if method == "synthesis" else end)
    return max(max(times) for times in [*answered.values(), *curated.values()])

"""Inspect AI at its fastest, short of not saving its samples. Usage: JOB URL OUT"""

import gc
import json
import re
import sys
from pathlib import Path

import uvloop
from inspect_ai import Task, eval_async
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, get_model
from inspect_ai.scorer import Score, mean, pattern, scorer
from inspect_ai.solver import generate, solver
from inspect_ai.util._display import init_display_type
from openai import DefaultAioHttpClient

_ANSWER = r"<answer>([^<]*)</answer>"


def cumulative(job):
    """A sample is a whole chain, since samples cannot wait for one another."""

    async def solve(state, generate):
        model, sheet, right = get_model(), "(empty)", 0
        chain = job["chains"][state.sample_id - 1]
        for number, row in enumerate(chain, 1):
            question = f"Question #{number}:\n{row['input']}"
            prompt = job["generator"].replace("[[CHEATSHEET]]", sheet).replace("[[QUESTION]]", question)
            output = (await model.generate(prompt)).completion
            right += re.findall(_ANSWER, output)[-1:] == [row["target"]]
            prompt = (
                job["curator"].replace("[[PREVIOUS_CHEATSHEET]]", sheet).replace("[[QUESTION]]", question)
            )
            reply = (await model.generate(prompt.replace("[[MODEL_ANSWER]]", output))).completion
            sheet = reply.partition("<cheatsheet>")[2].partition("</cheatsheet>")[0].strip()
        state.metadata["accuracy"] = right / len(chain)
        return state

    # With no arguments, or Inspect would copy the job into every sample's log.
    return solver(name="cumulative")(lambda: solve)()


@scorer(metrics=[mean()])
def chain_accuracy():
    async def score(state, target):
        return Score(value=state.metadata["accuracy"])

    return score


async def main(job, url, out):
    if "chains" in job:
        task = Task([Sample("chain") for _ in job["chains"]], solver=cumulative(job), scorer=chain_accuracy())
    else:
        samples = [Sample(row["input"], target=row["target"]) for row in job["questions"]]
        task = Task(samples, solver=generate(), scorer=pattern(_ANSWER))
    model = get_model(
        f"openai-api/sim/{job['model']}",
        base_url=url,
        api_key="none",
        config=GenerateConfig(max_connections=job["in_flight"]),
        stream=False,
        http_client=DefaultAioHttpClient(),
    )
    # The same tuning of the collector as dcbench gives itself.
    gc.freeze()
    gc.set_threshold(20_000)
    (log,) = await eval_async(
        task,
        model=model,
        log_dir=out,
        max_samples=job["in_flight"],
        log_format="json",  # written once, it costs less than the zipped format and hardly more than no log
        log_buffer=len(task.dataset),
        log_realtime=False,
        log_model_api=False,
        log_header_only=True,
        score_display=False,
        ctl_server=False,
    )
    if log.status != "success":
        sys.exit(str(log.error))


if __name__ == "__main__":
    init_display_type("none")
    uvloop.run(main(json.loads(Path(sys.argv[1]).read_text()), *sys.argv[2:]))

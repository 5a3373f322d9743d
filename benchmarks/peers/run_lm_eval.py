"""lm-evaluation-harness at its fastest, short of not saving its samples. Usage: JOB URL OUT"""

import asyncio
import gc
import json
import sys
from pathlib import Path

import uvloop
from datasets import Dataset
from lm_eval import simple_evaluate
from lm_eval.loggers import EvaluationTracker
from lm_eval.tasks import TaskManager


def main(job, url, out):
    answer = [{"function": "regex", "regex_pattern": "<answer>([^<]*)</answer>"}, {"function": "take_first"}]
    task = {
        "task": "questions",
        "custom_dataset": lambda **_: {"test": Dataset.from_list(job["questions"])},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "input",  # a column's name, which spares it a template
        "doc_to_target": "target",
        "generation_kwargs": {"until": [], "max_gen_toks": 8192},
        "filter_list": [{"name": "answer", "filter": answer}],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    # The same tuning of the collector as dcbench gives itself.
    gc.freeze()
    gc.set_threshold(20_000)
    tracker = EvaluationTracker(output_path=out)
    results = simple_evaluate(
        model="local-chat-completions",
        model_args={
            "model": job["model"],
            "base_url": f"{url}/chat/completions",
            "num_concurrent": job["in_flight"],
            "tokenizer_backend": None,
        },
        tasks=[task],
        task_manager=TaskManager(include_defaults=False),  # indexing its own tasks takes seconds
        apply_chat_template=True,
        bootstrap_iters=0,
        torch_random_seed=None,
        evaluation_tracker=tracker,
    )
    samples = results.pop("samples")
    tracker.save_results_aggregated(results=results, samples=samples)
    tracker.save_results_samples(task_name="questions", samples=samples["questions"])


if __name__ == "__main__":
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())
    main(json.loads(Path(sys.argv[1]).read_text()), *sys.argv[2:])

"""Kills and interrupts a sweep at random until it is done, and compares it with a calm one.

python -m tests.chaos DISTURBANCES [SEED]
"""

import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from dcbench.providers.simulator.process import SimulatorProcess
from tests.support import EVERY_APPROACH, WITH_FEEDBACK, Workspace, finish, read_log, wait_until

CONCURRENCY = 6
QUESTION_FAULTS = {"refusal": 0.02, "reasoning_ate_cap": 0.02}
PASSING_FAULTS = dict.fromkeys(["429", "500", "529", "drop", "error_in_200", "html", "empty_body"], 0.01)
DISTURBANCES = [
    "kill driver",
    "kill worker",
    "kill driver early",
    "kill worker",
    "SIGINT",
    "kill all",
    "SIGTERM",
]


class Outcome(NamedTuple):
    identical: bool
    disturbances: Counter
    kills: int
    faults: int
    calls: int
    repeats: int  # replies that were paid for more often than in the calm run
    in_flight: int  # the most calls that the kills can have caught in flight


def workers_of(pid):
    workers = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::Worker"):
                workers.append(process)
    return workers


def chaos_run(folder, disturbances, seed, questions):
    chance, done = random.Random(seed), Counter()
    config = {
        "tasks": [
            {"name": "game24", "size": questions + 1, "holdout": {"size": 1, "every": 4}},
            {"name": "equations", "size": 1},
        ],
        "approaches": [
            *EVERY_APPROACH,
            *WITH_FEEDBACK,
            {"name": "frozen", "source": {"task": "game24", "approach": "playbook"}},
        ],
        "code_execution": "local",
    }
    calm, stormy = Workspace(folder / "calm", **config), Workspace(folder / "stormy", **config)
    logs = folder / "calm.jsonl", folder / "stormy.jsonl"
    with SimulatorProcess(log=logs[0]) as quiet, SimulatorProcess(log=logs[1]) as faulty:
        assert calm.sweep(models=[_model(quiet, QUESTION_FAULTS)]).complete
        stormy.configure(models=[_model(faulty, QUESTION_FAULTS | PASSING_FAULTS)])
        sweep = stormy.start()
        for number in range(disturbances):
            kind = DISTURBANCES[number % len(DISTURBANCES)]
            if kind == "kill driver early":  # while it recovers the journal, starts Ray or reads its progress
                time.sleep(chance.uniform(0.3, 3.0))
            else:
                needed, logged = (log.stat().st_size for log in logs)
                goal = logged + max(
                    1, chance.uniform(0, 1.4) * (needed - logged) / (disturbances - number + 1)
                )
                while logs[1].stat().st_size < goal and sweep.poll() is None:
                    time.sleep(0.002)
            if sweep.poll() is not None:
                break
            done[kind] += 1
            if kind == "kill worker":
                kill([chance.choice(wait_until(partial(workers_of, sweep.pid)))])
            else:
                _end(sweep, kind)
                sweep = stormy.start()
        ended = finish(sweep, timeout=300)
        assert ended.returncode == 0, ended.stderr
    needed, paid = (Counter(entry["digest"] for entry in read_log(log) if _was_served(entry)) for log in logs)
    kills = sum(count for kind, count in done.items() if kind.startswith("kill"))
    return Outcome(
        identical=stormy.transcript() == calm.transcript() and paid.keys() == needed.keys(),
        disturbances=done,
        kills=kills,
        faults=sum(not _was_served(entry) for entry in read_log(logs[1])),
        calls=needed.total(),
        repeats=(paid - needed).total(),
        in_flight=kills * CONCURRENCY,
    )


def _model(simulator, faults):
    sim = {"latency": 0.01, "slip_rate": 0.1, "faults": faults}
    return {"name": "sim/small", "base_url": simulator.url, "concurrency": CONCURRENCY, "sim": sim}


def _was_served(entry):
    return entry["fault"] not in PASSING_FAULTS


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _end(sweep, kind):
    driver = psutil.Process(sweep.pid)
    if kind.startswith("SIG"):
        sweep.send_signal(getattr(signal, kind))
    else:
        kill([driver, *(driver.children(recursive=True) if kind == "kill all" else [])])
    ended = finish(sweep)
    assert "Traceback" not in ended.stderr, ended.stderr


if __name__ == "__main__":
    count, seed = (*map(int, sys.argv[1:]), 1)[:2]
    with tempfile.TemporaryDirectory() as scratch:
        outcome = chaos_run(Path(scratch), count, seed, questions=max(6, count // 2))
    print(outcome)
    sys.exit(not (outcome.identical and outcome.repeats <= outcome.in_flight))

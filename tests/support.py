"""Running sweeps as users do, and a provider whose replies a test writes."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import yaml

from dcbench.analysis.snapshot import fetch
from dcbench.analysis.views import connect
from dcbench.control.runs import Silent
from dcbench.driver import Sweep
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import make_plan
from tests.providers.scripted import chat, claude

ROOT = Path(__file__).parents[1]
DCBENCH = [sys.executable, "-m", "dcbench"]
PAPER_APPROACHES = ["baseline", "empty", "full_history", "retrieval", "cumulative", "synthesis", "hybrid"]
EVERY_APPROACH = [
    *PAPER_APPROACHES,
    "playbook",
    "reasoning_bank",
    "majority",
    {"name": "cumulative", "label": "rounds", "rounds": 2, "admission": "paper"},
    {"name": "synthesis", "label": "paper-synthesis", "admission": "paper", "top_k": 2},
    {"name": "retrieval", "label": "random", "examples": "random", "code": False},
    {"name": "cumulative", "batch": 3},
    {"name": "hybrid", "batch": 3},
    {"name": "playbook", "batch": 3},
]
WITH_FEEDBACK = [
    {"name": name, "label": f"{name}-{feedback}", "feedback": feedback}
    for name in (
        "full_history",
        "retrieval",
        "cumulative",
        "synthesis",
        "hybrid",
        "playbook",
        "reasoning_bank",
    )
    for feedback in ("verdict", "answer")
]


class Notes(Silent):
    def __init__(self):
        self.lines = []

    def note(self, text):
        self.lines.append(text)


class Workspace:
    """A folder with a config and its results."""

    def __init__(self, path, **config):
        self.path, self.out, self.file = path, path / "out", path / "config.yaml"
        path.mkdir(parents=True, exist_ok=True)
        defaults = {
            "tasks": [{"name": "game24", "size": 6}],
            "models": ["sim/small"],
            "approaches": ["empty"],
        }
        self.config = defaults | {"embedder": "sim/embedder", "code_execution": "none"}
        self.configure(**config)

    def configure(self, **changes):
        self.config |= changes
        self.file.write_text(yaml.safe_dump(self.config))
        return self

    def with_questions(self, count, key="key{}".format, **task):
        rows = ({"input": f"q{number}?", "target": key(number)} for number in range(count))
        (self.path / "own.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return self.configure(
            tasks=[{"name": "own", "path": "own.jsonl", "scorer": "exact", **task}], shuffle=False
        )

    def sweep(self, only=(), **changes):
        """In this process and without Ray."""
        self.configure(**changes)
        notes = Notes()
        outcome = Sweep(
            make_plan(read_config(self.file), only=only), self.out, in_process=True, observer=notes
        ).run()
        self.notes = "\n".join(notes.lines)
        return outcome

    def start(self, *arguments, environment=None, **options):
        command = [*DCBENCH, "sweep", self.file, "--out", self.out, *arguments]
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
        }
        return subprocess.Popen(
            command, cwd=self.path, env=os.environ | (environment or {}), **pipes | options
        )

    def command(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def rows(self, query):
        return fetch(connect(self.out), query)

    def column(self, query):
        return [next(iter(row.values())) for row in self.rows(query)]

    def prompts(self, role="generator", approach="%"):
        where = f"role = '{role}' AND approach LIKE '{approach}' AND checkpoint IS NULL"
        return self.column(f"SELECT prompt FROM calls WHERE {where} ORDER BY position, sequence")

    def transcript(self):
        """All that must be the same however a sweep was disturbed."""
        place = "task, model, approach, seed, position"
        graded = f"{place}, question, output, answer, correct, status, memory, notes, retrieved, curations"
        queries = {
            "results": f"SELECT {graded} FROM results",
            "holdout": f"SELECT checkpoint, {graded} FROM holdout",
            "calls": f"SELECT {place}, checkpoint, role, messages, reply FROM calls WHERE position >= 0",
            "code_runs": f"SELECT {place}, checkpoint, code, output FROM code_runs",
        }
        database = connect(self.out)
        return {name: sorted(fetch(database, query), key=repr) for name, query in queries.items()}


def finish(process, timeout=150):
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def read_log(path):
    """The simulator's log of requests, without embeddings."""
    lines = path.read_text().split("\n")[:-1]
    return [entry for entry in map(json.loads, lines) if entry["model"] != "embedder"]


class Call(NamedTuple):
    turns: list[str]
    body: dict
    headers: dict

    @property
    def prompt(self):
        return self.turns[0]

    @property
    def is_curator(self):
        return "<cheatsheet>" in self.prompt

    @property
    def number(self):
        """Of the last question shown, from 1."""
        return int(self.prompt.rpartition("Question #")[2].partition(":")[0])


class Http(NamedTuple):
    status: int
    body: dict
    headers: tuple = ()


class Provider(ThreadingHTTPServer):
    """Both wires. `reply(call)` gives text, or an `Http`."""

    request_queue_size = 256

    def __init__(self, reply=lambda call: "<answer>0</answer>"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.calls = reply, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def model(self, name="own/model", **options):
        return {"name": name, "base_url": f"{self.url}/v1", "price": {"input": 1, "output": 2}, **options}

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        contents = (message["content"] for message in body["messages"])
        turns = [
            text if isinstance(text, str) else "".join(block["text"] for block in text) for text in contents
        ]
        self.server.calls.append(call := Call(turns, body, dict(self.headers)))
        reply = self.server.reply(call)
        if isinstance(reply, str):
            reply = Http(200, claude(reply) if self.path.endswith("/messages") else chat(reply))
        content = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for header in (
            ("content-type", "application/json"),
            ("content-length", len(content)),
            *reply.headers,
        ):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass

"""Every example in the docs runs, in order, from a folder with configs/ and a finished runs/quickstart.

A block with `title="name"` is a file. Untitled YAML is a whole config; `text` is output, or how to run a
test or benchmark. The cluster's page is run by `tests/engine/test_job_submit.py`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import pytest

from dcbench.analysis.views import connect
from dcbench.driver import Sweep
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import make_plan
from tests.support import DCBENCH, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
SETS_UP = "python3.14 -m venv"  # .ci/run runs that one
SERVES = "python -m dcbench.providers.simulator"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(ROOT / "configs", folder / "configs")
    plan = make_plan(read_config(folder / "configs" / "quickstart.yaml"))
    assert Sweep(plan, folder / "runs" / "quickstart", in_process=True).run().complete
    write_the_readers_files(folder)
    return folder


def write_the_readers_files(folder):
    run([*DCBENCH, "export", "runs/quickstart", "--out", "dynamic-cheatsheet/results"], folder)
    asked = [f"What is the capital of {country}?" for country in ("France", "Namibia")]
    right, wrong = ["Paris", "Windhoek"], ["Lyon", "Swakopmund"]
    quiz = {"question": asked, "A": wrong, "B": right, "C": "Rome", "D": "Oslo", "answer": "B"}
    pd.DataFrame(quiz).to_excel(folder / "quiz.xlsx", index=False)
    choices = [{"text": options} for options in zip(right, wrong, strict=True)]
    pd.DataFrame({"question": asked, "choices": choices, "answerKey": "A"}).to_parquet(folder / "arc.parquet")
    trivia = {"input": asked, "right": right, "wrong 1": wrong, "wrong 2": "Rome"}
    pd.DataFrame(trivia).to_csv(folder / "trivia.csv", index=False)


def test_the_examples_run(project, tmp_path, subtests):
    for page in (page for page in PAGES if page.name != "cluster.md"):
        with subtests.test(page.name):
            run_page(page, shutil.copytree(project, tmp_path / page.stem))


def run_page(page, folder):
    programs = []
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(text)
        elif language == "sh" and text.startswith(SERVES):
            serve(shlex.split(text)[1:], folder)
        elif language == "sh" and SETS_UP not in text:
            run(["bash", "-euo", "pipefail", "-c", text], folder)
        elif language == "python":
            programs.append(text)
        elif language == "sql":
            connect(folder / "runs" / "quickstart").execute(text).fetchall()
        elif language == "yaml":
            (folder / "example.yaml").write_text(text)
            assert make_plan(read_config(folder / "example.yaml")).shards
        else:
            assert language in ("text", "sh")
    if programs:
        run([sys.executable, "-c", "\n".join(programs)], folder)


def serve(arguments, folder):
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with build_opener(ProxyHandler({})).open(f"{server.stdout.readline().strip()}/stats") as reply:
                assert reply.status == 200
        finally:
            server.kill()


def run(command, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, f"{command[-1]}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_benchmarks_command_prints_its_figures():
    command = [sys.executable, "-m", "benchmarks", "--quick", "startup"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and re.search(r"First call.*\d s", done.stdout), done.stdout + done.stderr


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for line in PAGES[0].read_text().splitlines() if SETS_UP in line and "pytest" in line]
    assert command in (ROOT / ".ci" / "run").read_text()

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

import dcbench
from dcbench.cli.config_schema import config_schema
from tests.support import EVERY_APPROACH, ROOT, WITH_FEEDBACK

SMALLEST = {"tasks": "game24", "models": "sim/small", "approaches": "empty"}


@pytest.fixture(scope="module")
def validator():
    Draft202012Validator.check_schema(schema := config_schema())
    return Draft202012Validator(schema)


def test_the_starter_runs_as_it_is_and_is_never_overwritten(cli):
    assert cli("init", "new study")[0] == 0
    config = Path("new study/sweep.yaml")
    schema = json.loads(
        (config.parent / config.read_text().split("\n")[0].partition("$schema=")[2]).read_text()
    )
    assert schema == json.loads(cli("schema")[1])
    Draft202012Validator(schema).validate(yaml.safe_load(config.read_text()))
    assert [row["n"] for row in dcbench.sweep(config, limit=2).leaderboard()] == [2, 2, 2]
    config.write_text("mine")
    code, listing, _ = cli("init", "new study")
    assert (code, config.read_text(), "wrote" in listing) == (0, "mine", False)
    assert cli("init", config)[0] == 2


@pytest.mark.parametrize("file", sorted(ROOT.glob("configs/*.yaml")), ids=lambda file: file.name)
def test_the_schema_accepts_our_configs(validator, file):
    validator.validate(yaml.safe_load(file.read_text()))


def test_the_schema_accepts_every_form(validator):
    own = {"name": "own.py:Own", "anything": 1}
    frozen = {"name": "frozen", "source": {"approach": "cumulative"}, "only": {"task": "a", "model": ["b"]}}
    curated = {"name": "DynamicCheatsheet_Cumulative", "curator": "sim/large", "rounds": 2}
    task = {"name": "mine", "path": "a.csv", "target": 2024, "scorer": {"name": "number", "tolerance": 0.1}}
    approaches = [*EVERY_APPROACH, *WITH_FEEDBACK, own, "own:Own", frozen, curated]
    validator.validate(SMALLEST | {"seeds": 1, "prompts": "paper", "embedder": "local"})
    validator.validate(SMALLEST | {"tasks": [task], "approaches": approaches, "prompts": {"judge": "j.txt"}})


@pytest.mark.parametrize(
    "typo",
    [
        {"seed": 1},
        {"limit": 0},
        {"tasks": ["AIME2025"]},
        {"tasks": [{"name": "tickets"}]},
        {"tasks": [{"name": "game24", "scorer": "exactly"}]},
        {"models": [{"name": "sim/small", "max_token": 1}]},
        {"approaches": ["cumulativ"]},
        {"approaches": [{"name": "synthesis", "topk": 2}]},
        {"approaches": [{"name": "cumulative", "top_k": 2}]},
        {"approaches": [{"name": "cumulative", "admission": "gaurded"}]},
        {"approaches": [{"name": "empty", "curator": "sim/large"}]},
        {"prompts": {"generater": "g.txt"}},
    ],
    ids=str,
)
def test_the_schema_rejects_a_typo(validator, typo):
    assert validator.is_valid(SMALLEST)
    assert not validator.is_valid(SMALLEST | typo)


def test_doctor_reports_every_problem_and_no_key(cli, provider):
    Path(".env").write_text("OPENAI_API_KEY=sk-very-secret-0123\nMINE=also-secret\n")
    models = [provider.model(api_key_env="MINE"), "anthropic/claude-haiku-5-5"]
    config = {
        "tasks": ["game24", {"name": "own", "path": "own.csv"}],
        "models": models,
        "approaches": "baseline",
    }
    Path("c.yaml").write_text(yaml.safe_dump(config))
    code, report, error = cli("doctor", "c.yaml")
    problems = [line for line in report.splitlines() if line.startswith("PROBLEM")]
    assert code == 2 and len(problems) == 2
    assert "own.csv" in problems[0] and "ANTHROPIC_API_KEY is not set" in problems[1]
    Path("own.csv").write_text("input,target\na,1\n")
    Path("c.yaml").write_text(yaml.safe_dump(config | {"models": models[:1]}))
    healthy, general = cli("doctor", "c.yaml"), cli("doctor")
    assert healthy[0] == general[0] == 0
    assert "2 shards, 101 answers" in healthy[1]
    assert "set: OPENAI_API_KEY" in general[1] and "is confined" in general[1]
    assert "secret" not in report + error + str(healthy) + str(general)
    assert provider.calls == []


def test_doctor_names_a_broken_config(cli):
    Path("c.yaml").write_text(yaml.safe_dump(SMALLEST | {"limt": 3}))
    code, report, _ = cli("doctor", "c.yaml")
    assert code == 2 and "Did you mean 'limit'" in report


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("dcbench do", "doctor"), ("dcbench run --no_shuffle --approach_", "--approach_name")],
)
def test_the_shell_completes_commands_and_flags(typed, offered):
    asking = {"_DCBENCH_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    command = Path(sys.executable).with_name("dcbench")
    assert subprocess.check_output([command], env=os.environ | asking, text=True).split() == [offered]

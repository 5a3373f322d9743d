import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench import open_results
from dcbench.cli.run_config import config_of
from tests.support import Http

CUMULATIVE = "DynamicCheatsheet_Cumulative"
NO_CODE = ("--execute_python_code", "False")


@pytest.fixture
def run(cli, curating):
    return lambda *flags: cli("run", "--base-url", f"{curating.url}/v1", "--in-process", *flags)


@pytest.fixture
def theirs(run):
    return lambda *flags: run("--task", "game24", "--model_name", "own/model", *flags)


def rows(query, folder="runs/game24"):
    return open_results(folder).connect(partial=True).sql(query).fetchall()


def lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def settings():
    return json.loads(rows("SELECT settings FROM shards WHERE NOT superseded")[0][0])


def test_a_data_file_runs_and_resumes(run, provider):
    Path("tickets.csv").write_text("q,a\nx,1\ny,2\nz,9\n")
    flags = ["--task", "tickets.csv", "--input", "q", "--target", "a", "--model", "own/model"]
    flags += ["--approach", "cumulative", "--option", "admission=paper", "--code-execution", "none"]
    flags += ["--setting", "shuffle=false", "--task-option", "instructions=Answer: yes, or no # briefly"]
    flags += ["--model-option", "params={seed: 3}"]
    assert run(*flags, "--dry-run")[0] == 0
    assert not Path("runs").exists()
    assert run(*flags, "--limit", 2)[0] == run(*flags)[0] == 0
    assert rows("SELECT correct FROM results ORDER BY position", "runs/tickets") == [
        (True,),
        (True,),
        (False,),
    ]
    assert len(provider.calls) == 6
    assert "Answer: yes, or no # briefly" in provider.calls[0].prompt
    assert provider.calls[0].body["seed"] == 3
    assert run(*flags, "--label", "again")[0] == 0
    assert rows("SELECT approach, n FROM leaderboard ORDER BY 1", "runs/tickets") == [
        ("again", 3),
        ("cumulative", 3),
    ]
    assert not Path("results").exists()


@given(st.text(st.characters(categories=["L", "Zs"], include_characters=":#,'-!&*%"), min_size=7))
def test_a_sentence_in_an_option_stays_as_typed(text):
    flags = {
        "task": "game24",
        "model": "sim/small",
        "approach": "empty",
        "task_option": [f"preamble=a{text}"],
    }
    assert config_of(flags)["tasks"][0]["preamble"] == f"a{text}"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--task game24", "give --model and --approach"),
        ("--task gam24 --model own/m --approach empty", "Did you mean 'game24'"),
        ("--task no.csv --model own/m --approach empty", "no.csv"),
        ("--task game24 --model own/m --approach empty --top-k 2", "option of empty 'top_k'"),
        ("--task game24 --model own/m --approach empty --option code", "KEY=VALUE"),
        ("--task game24 --model own/m --approach empty --setting seeds=[1,2]", "one seed"),
        ("--task game24 --model own/m --approach empty --setting models=x", "another flag"),
        ("--task game24 --model_name own/m --limit 2 --max_n_samples 3", "another flag"),
        ("--task game24 --model_name own/m --no_shuffle maybe", "True, False"),
        ("--task game24 --model_name own/m --generator_prompt_path no.txt", "no.txt"),
        ("--task game24 --model_name own/m --continue_from_last_run_path no.jsonl", "no.jsonl"),
        ("--task game24 --max_n_samples 3", "give --model"),
    ],
)
def test_bad_flags_cost_nothing(run, provider, flags, message):
    code, _, error = run(*flags.split())
    assert (code, provider.calls, list(Path().iterdir())) == (2, [], [])
    assert message in error


def test_the_references_flags_and_its_file(theirs, provider):
    Path("g.txt").write_text("G [[CHEATSHEET]] [[QUESTION]]")
    Path("c.txt").write_text("C <cheatsheet> [[PREVIOUS_CHEATSHEET]] [[QUESTION]] [[MODEL_ANSWER]]")
    Path("first.txt").write_text("first")
    flags = f"""--approach_name {CUMULATIVE} --generator_prompt_path g.txt --cheatsheet_prompt_path c.txt
        --max_tokens 77 --temperature 0.5 --max_num_rounds 2 --retrieve_top_k 5 --reasoning_effort low
        --initialize_cheatsheet_path first.txt --save_directory SAVED --execute_python_code False --no_shuffle
        --task-option size=2 --max_n_samples -1 --additional_flag_for_save_path""".split()
    assert theirs(*flags, "one")[0] == 0
    (file,) = Path("SAVED/game24/own").glob(f"model_{CUMULATIVE}_*_one_no-code-execution.jsonl")
    assert [(len(row["steps"]), row["final_cheatsheet"]) for row in lines(file)] == [
        (2, "sheet 4"),
        (2, "sheet 8"),
    ]
    first, second = provider.calls[:2]
    assert first.prompt.startswith("G first") and second.prompt.startswith("C <cheatsheet> first")
    assert [first.body[key] for key in ("max_tokens", "temperature", "reasoning_effort")] == [77, 0.5, "low"]
    assert theirs(*flags, "two")[0] == 0
    assert len(provider.calls) == 16  # another flag is another sample


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--no_shuffle False", "local"),
        ("--execute_python_code", "none"),
        ("--execute_python_code --use_code_interpreter=False", "none"),
        ("--execute_python_code True", "local"),
        ("--use_code_interpreter --no_shuffle", "provider"),
    ],
)
def test_switches_take_a_value_or_none(cli, simulator, flags, code):
    common = f"--task game24 --model_name sim/small --base-url {simulator.url} --in-process --max_n_samples 1"
    status, _, error = cli("run", *common.split(), *flags.split())
    assert (status, settings()["code"]["execution"]) == (0, code)
    assert ("turns code off" in error) == (code == "none")


def test_default_with_a_prompt_that_has_no_sheet_is_the_baseline(theirs, provider):
    Path("simple.txt").write_text("S [[QUESTION]]")
    assert (
        theirs("--approach_name", "default", "--generator_prompt_path", "simple.txt", "--max_n_samples", 1)[0]
        == 0
    )
    assert rows("SELECT approach FROM results") == [("baseline",)]
    assert provider.calls[0].prompt.startswith("S This is the Game")


def test_a_stopped_run_is_taken_over_once(theirs, run, provider):
    working = provider.reply
    provider.reply = lambda call: Http(401, {}) if len(provider.calls) == 5 else working(call)
    assert theirs("--max_n_samples", 3, "--temperature", 0.5, "--out", "first", *NO_CODE)[0] == 1
    (file,) = Path("results").rglob("*.jsonl")
    before, again = file.read_bytes(), ("--continue_from_last_run_path", file)
    for flag, message in {"--temperature=0": "says 0.5", "--seed=3": "row 1: this is not question 1"}.items():
        code, _, error = run(*again, flag)
        assert code == 2 and message in error
    assert run(*again, "--dry-run")[0] == 0
    assert not Path("runs").exists()
    assert run(*again)[0] == run(*again)[0] == 0
    assert len(provider.calls) == 7
    assert "sheet 4" in provider.calls[5].prompt and provider.calls[5].body["temperature"] == 0.5
    assert rows("SELECT memory FROM results ORDER BY position") == [("sheet 2",), ("sheet 4",), ("sheet 7",)]
    assert file.read_bytes() == before
    assert len(lines(file.with_stem(f"{file.stem}_continued"))) == 3

    assert theirs("--max_n_samples", 1, "--temperature", 0.5, "--out", "other", *NO_CODE)[0] == 0
    code, _, error = run(*again, "--out", "other")
    assert code == 2 and "already has other answers" in error


def test_a_result_file_cannot_choose_code_to_run(run):
    Path("own.py").write_text("open('ran', 'w')")
    Path("a_params.json").write_text('{"approach_name": "own.py:Own", "model_name": "own/model"}')
    assert run("--continue_from_last_run_path", "a.jsonl")[0] == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", [CUMULATIVE, "DynamicCheatsheet_RetrievalSynthesis", "Dynamic_Retrieval"])
def test_a_recorded_run_goes_on_in_the_references_checkout(run, provider, paper, name):
    for folder in ("data/AIME_2024", "embeddings"):
        shutil.copytree(paper / folder, folder, copy_function=lambda old, new: Path(new).symlink_to(old))
    whole, file = paper / f"results/AIME_2024/gpt-4o_{name}.jsonl", Path(f"gpt-4o_{name}.jsonl")
    file.write_bytes(b"\n".join(whole.read_bytes().split(b"\n")[:11])[:-50])  # killed while writing
    flags = ("--task", "AIME_2024", "--continue_from_last_run_path", file, "--max_n_samples", 11, *NO_CODE)
    assert "written by gpt-4o" in run(*flags, "--approach_name", name, "--model_name", "own/model")[2]
    assert (
        "cannot go on as empty" in run(*flags, "--approach_name", "default", "--model_name", "own/gpt-4o")[2]
    )
    assert run(*flags, "--approach_name", name, "--model_name", "own/gpt-4o")[0] == 0
    *done, expected = lines(whole)[:11]
    continued = lines(Path(f"{file.stem}_continued.jsonl"))
    assert [row["final_output"] for row in continued[:10]] == [row["final_output"] for row in done]
    assert {call.number for call in provider.calls} == {11}
    assert all(output in provider.calls[0].prompt for output in expected.get("top_k_original_outputs", ()))
    assert name == "Dynamic_Retrieval" or done[-1]["final_cheatsheet"] in provider.calls[0].prompt

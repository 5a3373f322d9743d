import pytest
import yaml

from dcbench.control.forecast import forecast
from dcbench.errors import InputError
from dcbench.planning.config_file import read_config
from dcbench.planning.plan import make_plan
from tests.support import EVERY_APPROACH, ROOT


@pytest.mark.parametrize(
    "change, complaint",
    [
        ("limt: 3", "unknown key 'limt'. Did you mean 'limit'?"),
        ("limit: 0", "limit: Input should be greater than or equal to 1"),
        ("limit: true", "limit: Input should be a valid integer"),
        ("budget_usd: .nan", "budget_usd"),
        ("seeds: [1, 1]", "names a seed twice"),
        ("code_execution: locl", "Did you mean 'local'?"),
        ("tasks: [AIME2025]", "Did you mean 'AIME_2025'?"),
        ("tasks: [{name: own, path: missing.csv}]", "missing.csv"),
        ("tasks: []", "tasks: "),
        ("models: [opnai/gpt-6-luna]", "Did you mean 'openai'?"),
        ("models: [openai/gpt-6-luna]", "OPENAI_API_KEY is not set"),
        (
            "models: [{name: sim/small, max_token: 5}]",
            "models[0]: unknown key 'max_token'. Did you mean 'max_tokens'?",
        ),
        ("models: [sim/small, sim/small]", "Give each a `label`"),
        (
            "approaches: [empty, cumulativ]",
            "approaches[1]: unknown approach 'cumulativ'. Did you mean 'cumulative'?",
        ),
        ("approaches: [{name: retrieval, topk: 2}]", "Did you mean 'top_k'?"),
        ("approaches: [{name: retrieval, top_k: 0}]", "approaches[0].top_k"),
        (
            "approaches: [{name: empty, initial_cheatsheet: g.txt}]",
            "unknown option of empty 'initial_cheatsheet'",
        ),
        ("approaches: [{name: empty, feedback: verdict}]", "unknown value 'verdict'"),
        ("approaches: [{name: cumulative, initial_cheatsheet: gg.txt}]", "Did you mean 'g.txt'?"),
        ("approaches: [{name: cumulative, rounds: 2, batch: 2}]", "use one of them"),
        ("approaches: [frozen]", "either `file` or `source`"),
        (
            "approaches: [cumulative, {name: frozen, source: {approach: cumulative}}]",
            "that its source learns from",
        ),
        ("approaches: [default, empty]", "Give each a `label`"),
        ("prompts: {generator: g.txt}", "prompts.generator: a generator prompt needs [[CHEATSHEET]]"),
        ("prompts: {generater: g.txt}", "Did you mean 'generator'?"),
        ("data_dir: nowhere", "is not a folder"),
        pytest.param("data_dir: " + "x" * 300, "is not a folder", id="long folder"),
        pytest.param(f"approaches: ['{'x' * 300}:Mine']", "no module named", id="long module"),
        ("approaches: [{name: cumulative, initial_cheatsheet: 'g.**'}]", "does not exist"),
        ("approaches: [{name: cumulative, curator_max_tokens: 1000000000000}]", "curator_max_tokens"),
        ("approaches: [{name: empty, only: {task: []}}]", "only.task"),
        ("embedder: anthropic/claude-haiku-5-5", "has no embeddings"),
        ("{embedder: paper, approaches: [retrieval]}", "needs a `data_dir`"),
        ("{code_execution: provider, models: [ollama/llama3]}", "needs an OpenAI or Anthropic model"),
    ],
)
def test_it_is_refused_by_name_before_anything_is_written(workspace, change, complaint):
    (workspace.path / "g.txt").write_text("[[QUESTION]] [[CHEATSHET]]")
    with pytest.raises(InputError) as error:
        workspace.sweep(**yaml.safe_load(change))
    assert complaint in str(error.value) and "config.yaml" in str(error.value)
    assert not workspace.out.exists()


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("limit: 3\ntasks: [a]\nlimit: 4", "line 3: this is not valid YAML: `limit` is given twice"),
        ("tasks: [a\nmodels: b", "line 2: this is not valid YAML"),
        ("", "expected a mapping"),
        ('limit: 3\ndata_dir: "\\0"', "line 2: this is not valid YAML"),
        ('tasks: "\\ud800"', "line 1: this is not valid YAML"),
        ("shuffle: !!bool x", "not valid YAML"),
        ("a: &a [*a]", "not valid YAML"),
        pytest.param(
            "a0: &a0 1\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50)),
            "aliases",
            id="aliases",
        ),
        ("tasks: [game24]\nmodels: [sim/a]\napproaches:\n  - empty\n  - nonsense", "line 5, approaches[1]"),
    ],
)
def test_the_line_is_named(workspace, text, complaint):
    workspace.file.write_text(text)
    with pytest.raises(InputError) as error:
        make_plan(read_config(workspace.file))
    assert complaint in str(error.value)


@pytest.mark.parametrize(
    "only, complaint", [("modle=a", "'model'"), ("approach=emty", "'empty'"), ("x", "KEY=VALUE")]
)
def test_a_bad_filter_is_refused(workspace, only, complaint):
    with pytest.raises(InputError, match=complaint):
        workspace.sweep(only=[only])


def test_the_command_exits_2_with_no_traceback(workspace):
    result = workspace.command("--limit", "0")
    assert result.returncode == 2 and "Traceback" not in result.stderr and not result.stdout


@pytest.mark.parametrize("name", ["quickstart", "successors", "holdout", "local"])
def test_shipped_configs_plan_with_no_key_or_download(name):
    assert make_plan(read_config(ROOT / "configs" / f"{name}.yaml")).shards


def test_a_dry_run_needs_no_key_and_writes_nothing(workspace):
    workspace.configure(models=["openai/gpt-6-luna"], approaches=["cumulative", "full_history"])
    result = workspace.command("--dry-run")
    assert result.returncode == 0 and "18 calls" in result.stdout and not workspace.out.exists()


def test_the_forecast_brackets_what_a_sweep_costs(workspace):

    workspace.configure(tasks=[{"name": "game24", "size": 20}], approaches=EVERY_APPROACH)
    plan = make_plan(read_config(workspace.file))
    before = forecast(plan, workspace.out)
    for expected, run in zip(before.shards, workspace.sweep().runs, strict=True):
        assert expected.least.cost_usd <= run.tally.cost_usd <= expected.most.cost_usd, run.shard.slot
    assert all(item.done == 20 and item.likely.calls == 0 for item in forecast(plan, workspace.out).shards)


@pytest.mark.parametrize("approach, seconds", [("cumulative", 200), ("full_history", 100), ("empty", 1)])
def test_the_forecast_time_is_the_longest_chain(workspace, approach, seconds):
    model = {"name": "sim/small", "sim": {"latency": 1}}
    workspace.configure(tasks=["equations"], models=[model], approaches=[approach])
    assert forecast(make_plan(read_config(workspace.file)), workspace.out).seconds == pytest.approx(seconds)


def test_the_forecast_of_a_long_task_stays_in_order(workspace):
    workspace.with_questions(20_000).configure(approaches=EVERY_APPROACH)
    for item in forecast(make_plan(read_config(workspace.file)), workspace.out).shards:
        assert 0 < item.least.cost_usd < item.likely.cost_usd < item.most.cost_usd, item.shard.slot

import json
import subprocess

import pytest

from dcbench.analysis.reference_import import import_runs
from dcbench.analysis.snapshot import fetch
from dcbench.analysis.views import connect
from dcbench.storage.store import Store
from tests.support import DCBENCH

RUNNER_NAME = "AIME_2024/openai/gpt-4o_DynamicCheatsheet_Cumulative_2025-03-01-12-00_.jsonl"
RESULTS = "SELECT * EXCLUDE (source, shard) FROM results ORDER BY task, model, approach, seed, position"


def write(path, answers, **params):
    """The key of question n is n."""
    rows = (
        {"input": f"Question #{n + 1}:\nQ{n}", "raw_input": f"Q{n}", "target": str(n)}
        | {"final_output": f"<answer>{answer}</answer>", "final_cheatsheet": f"sheet {n}"}
        for n, answer in enumerate(answers)
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    if params:
        path.with_name(f"{path.stem}_params.json").write_text(json.dumps(params))
    return path


def shards(folder, columns):
    return connect(folder).execute(f"SELECT {columns} FROM shards ORDER BY approach").fetchall()


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "params", "expected"),
    [
        ("AIME_2025/gpt-4o_EmptyCheatsheet.jsonl", {}, ("AIME_2025", "gpt-4o", "empty", 10, 30)),
        (
            "AIME_2025/old/a_b_DynamicCheatsheet_CumulativeRetrieval.jsonl",
            {},
            ("AIME_2025", "a_b", "hybrid", 10, 30),
        ),
        (RUNNER_NAME, {}, ("AIME_2024", "openai/gpt-4o", "cumulative", None, 2)),
        (
            "AIME_2024/x/y/m_default_2025-03-01-12-00_no_Baseline.jsonl",
            {},
            ("AIME_2024", "x/y/m", "empty", None, 2),
        ),
        (
            "anything.jsonl",
            {"task": "AIME_2024", "model_name": "xai/g", "approach_name": "default", "max_n_samples": 2},
            ("AIME_2024", "xai/g", "empty", 10, 2),
        ),
        (
            RUNNER_NAME,
            {"no_shuffle": True, "max_n_samples": -1},
            ("AIME_2024", "openai/gpt-4o", "cumulative", None, 30),
        ),
    ],
)
def test_works_out_the_run(tmp_path, name, params, expected):
    write(tmp_path / "in" / name, [0, 1], **params)
    import_runs([tmp_path / "in"], tmp_path / "out")
    assert shards(tmp_path / "out", "task, model, approach, seed, planned") == [expected]


def test_flags_override_and_refusals_name_them(tmp_path, dcbench):
    command = ["import", write(tmp_path / "mine/run.jsonl", [0, 5]), "--out", tmp_path / "out"]
    assert "--model and --approach" in dcbench.refusal(*command)
    command += ["--model", "m", "--approach", "cumulative"]
    assert "--scorer" in dcbench.refusal(*command)
    assert "cannot read the key" in dcbench.refusal(*command, "--task", "GameOf24")
    assert not (tmp_path / "out").exists()
    dcbench(*command, "--task", "t", "--scorer", "integer", "--label", "v2", "--seed", "3")
    assert shards(tmp_path / "out", "task, approach, method, seed, correct") == [
        ("t", "v2", "cumulative", 3, 1)
    ]


def test_a_cut_line_is_reported_and_the_whole_file_later_completes_it(tmp_path, dcbench, contents):
    file, out = write(tmp_path / RUNNER_NAME, [0, 1, 2]), tmp_path / "out"
    file.write_bytes(file.read_bytes()[:-20])
    assert "line 3 is cut short" in dcbench("import", file, "--out", out).err
    assert shards(out, "state, done") == [("stopped", 2)]
    write(file.with_stem(f"{file.stem}_continued"), [0, 1, 2, 9])
    dcbench("import", file.parent, "--out", out)
    assert shards(out, "state, done, correct") == [("complete", 4, 3)]
    before = contents(out)
    assert "Added 0 rows" in dcbench("import", file.parent, "--out", out).out
    assert contents(out) == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace(b'"Q1"', b'"Q1'), "line 2"),
        (lambda text: text.replace(b'"target": "2", ', b""), "line 3: not a row"),
        (lambda text: text.replace(b"sheet 2", b"sheet \xe9 2"), "line 3"),
        (lambda text: text.replace(b'1"}\n', b'1"}'), "line 2"),
        (lambda text: text.replace(b'2"}', b'2",}'), "line 3"),
        (lambda text: b"", "no results"),
    ],
)
def test_other_damage_is_refused(tmp_path, dcbench, damage, message):
    file = write(tmp_path / RUNNER_NAME, [0, 1, 2])
    file.write_bytes(damage(file.read_bytes()))
    assert message in dcbench.refusal("import", file, "--out", tmp_path / "out")


def test_a_byte_order_mark_windows_line_ends_and_half_a_surrogate(tmp_path):
    file = write(tmp_path / RUNNER_NAME, [0, "\ud83d"])
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    import_runs([file], tmp_path / "out")
    assert shards(tmp_path / "out", "state, done, correct") == [("complete", 2, 1)]


def test_two_runs_of_one_kind_are_neither_pooled_nor_dropped(tmp_path, dcbench):
    write(tmp_path / RUNNER_NAME, [0, 1])
    write(tmp_path / RUNNER_NAME.replace("03-01", "04-01"), [0, 7])
    for _ in range(2):
        dcbench("import", tmp_path / "AIME_2024", "--out", tmp_path / "out")
        rows = dcbench.rows("leaderboard", tmp_path / "out")
        assert [(r["approach"], r["accuracy"], r["cost_usd"]) for r in rows] == [
            ("cumulative", 1, None),
            ("cumulative#2", 0.5, None),
        ]


def test_export_then_import_gives_the_same_results(sweep, dcbench, tmp_path):
    def learning(position, texts):
        return {
            "memory_id": texts.add(f"sheet {position}"),
            "memory_chars": 7,
            "placeholder": False,
            "notes_id": texts.add("a lesson"),
            "status": "truncated" if position else "ok",
            "retrieved": [0] if position else [],
            "similarities": [0.3] if position else [],
            "curations": [{"proposal": "cut_off", "admitted": False}],
        }

    for seed in (1, 2):
        sweep.add("../mine", "1.01", method="hybrid", seed=seed, result=learning, feedback="verdict", batch=2)
    sweep.add("majority", "1100", model="a/b", simulated=True)
    sweep.add("majority", "1000", model="a_b")
    files = dcbench("export", sweep.path).out.splitlines()
    assert len(set(files)) == 4 and all(file.startswith(f"{sweep.path}/export/sums/") for file in files)
    assert dcbench("import", sweep.path / "export", "--out", tmp_path / "back").code == 0
    for query in (RESULTS, "SELECT approach, n, seeds, accuracy, marks FROM leaderboard ORDER BY ALL"):
        assert fetch(connect(tmp_path / "back"), query) == fetch(connect(sweep.path), query)


def test_export_replaces_only_its_own_files(sweep, dcbench, tmp_path):
    sweep.add("baseline", "10")
    assert dcbench("export", sweep.path) == dcbench("export", sweep.path)
    original = write(tmp_path / "theirs/sums/m_Baseline.jsonl", [3])
    assert "not an earlier export" in dcbench.refusal("export", sweep.path, "--out", tmp_path / "theirs")
    assert len(lines(original)) == 1


def test_export_removes_its_files_of_superseded_and_renamed_shards(sweep, dcbench, tmp_path):
    def exported(*flags):
        assert dcbench("export", sweep.path, "--out", tmp_path / "export", *flags).code == 0
        return sorted(file.stem for file in (tmp_path / "export" / "sums").glob("*.jsonl"))

    pilot = sweep.add("majority", "00")
    sweep.add("playbook", "10")
    assert exported() == ["m_majority", "m_playbook"]
    write(tmp_path / "export" / "sums" / "mine.jsonl", [1], task="sums")
    with Store(sweep.path) as store:
        store.commit({"shards": [{"shard": pilot, "superseded": True}]})
    for approach, seed in (("majority", 10), ("majority", 11), ("playbook", 11)):
        sweep.add(approach, "11", seed=seed)
    assert exported("--approach", "playbook") == [
        "m_majority",
        "m_playbook_seed10",
        "m_playbook_seed11",
        "mine",
    ]
    assert exported()[:3] == ["m_majority_seed10", "m_majority_seed11", "m_playbook_seed10"]


def test_a_finished_export_fills_the_gaps_of_an_unfinished_one(sweep, dcbench, tmp_path):
    again = tmp_path / "again"
    for name, verdicts in (("early", "1.0."), ("late", "1101")):
        sweep.path, sweep.count = tmp_path / name, 0
        sweep.add("empty", verdicts)
        dcbench("export", sweep.path)
        assert "Added 2 rows" in dcbench("import", sweep.path / "export", "--out", again).out
    assert shards(again, "approach, state, done, correct") == [("empty", "complete", 4, 3)]
    assert "rescore" in dcbench("import", sweep.path / "export", "--out", again, "--scorer", "exact").err


def test_a_file_cannot_choose_a_plug_in(sweep, dcbench, tmp_path):
    sweep.add("baseline", "10", scorer='{"name": "mine.py:grade", "options": {}, "path": "/mine.py"}')
    dcbench("export", sweep.path)
    assert "--scorer" in dcbench.refusal("import", sweep.path / "export", "--out", tmp_path / "back")


class TestThePapersRuns:
    @pytest.fixture(scope="class")
    @staticmethod
    def imported(paper, tmp_path_factory):
        import_runs([paper / "results"], folder := tmp_path_factory.mktemp("paper"))
        return folder

    def test_every_verdict(self, paper, imported):
        runs = json.loads((paper / "verdicts.json").read_text())
        query = """SELECT source, (count(*), list(position ORDER BY position) FILTER (correct))
            FROM results GROUP BY source"""
        assert dict(connect(imported).execute(query).fetchall()) == {
            f"{paper}/results/{name}.jsonl": (run["rows"], run["correct"]) for name, run in runs.items()
        }

    def test_statistics_marks_and_memory(self, imported, dcbench):
        rows = dcbench.rows("compare", imported, "cumulative", "empty", "--model", "claude-3-5-sonnet")
        assert [(r["wins"], r["losses"], round(r["p_value"], 3)) for r in rows] == [
            (16, 5, 0.027),
            (5, 1, 0.219),
        ]
        database = connect(imported)
        marked = "SELECT approach, n, marks FROM leaderboard WHERE rank IS NULL"
        assert database.execute(marked).fetchall() == [("synthesis", 139, "unfinished")]
        shrank = (
            "SELECT position FROM results WHERE task = 'AIME_2020_2024' AND memory_shrank AND placeholder"
        )
        assert (47,) in database.execute(shrank).fetchall()
        assert database.execute("SELECT max(rejected_sheets) FROM leaderboard").fetchall() == [(11,)]

    def test_is_fifteen_times_smaller(self, paper, imported):
        ours, theirs = (
            sum(f.stat().st_size for f in at.rglob("*.*")) for at in (imported, paper / "results")
        )
        assert ours * 15 <= theirs

    def test_exports_what_came_in(self, paper, imported, dcbench, tmp_path):
        dcbench("export", imported, "--out", tmp_path / "out", "--task", "AIME_2024")
        for file in (paper / "results/AIME_2024").iterdir():
            for theirs, ours in zip(lines(file), lines(tmp_path / "out/AIME_2024" / file.name), strict=True):
                assert (set(ours), set(ours["steps"][0])) == (set(theirs), set(theirs["steps"][0]))
                for row in (ours, theirs):  # we write the answer as we read it, and examples are not a sheet
                    del row["final_answer"], row["steps"][0]["generator_answer"]
                    row.pop("previous_answers", None)
                    if file.stem.endswith("Dynamic_Retrieval"):
                        del row["final_cheatsheet"], row["steps"][0]["current_cheatsheet"]
                assert ours == theirs
        import_runs([tmp_path / "out"], tmp_path / "back")
        original = [row for row in fetch(connect(imported), RESULTS) if row["task"] == "AIME_2024"]
        assert fetch(connect(tmp_path / "back"), RESULTS) == original


def test_imported_examples_are_in_the_prompts_order_and_exported_in_the_references(paper, tmp_path):
    recorded = paper / "results" / "AIME_2024" / "gpt-4o_Dynamic_Retrieval.jsonl"
    for arguments in (["import", recorded, "--out", tmp_path], ["export", tmp_path]):
        subprocess.run([*DCBENCH, *arguments], check=True, capture_output=True)
    rows = fetch(connect(tmp_path), "FROM results JOIN calls USING (position) ORDER BY position")
    places = [rows[9]["prompt"].index(rows[position]["output"]) for position in rows[9]["retrieved"]]
    assert len(places) == 3 and places == sorted(places)
    (exported,) = (tmp_path / "export").rglob("*.jsonl")
    ours, theirs = (json.loads(path.read_text().split("\n")[9]) for path in (exported, recorded))
    assert ours["top_k_original_inputs"] == theirs["top_k_original_inputs"]


@pytest.mark.parametrize("command", ["rescore", "import"])
def test_a_folder_cannot_choose_a_plug_in(dcbench, tmp_path, command):
    plugin, ran, out = tmp_path / "theirs.py", tmp_path / "ran", tmp_path / "run"
    plugin.write_text("def grade(answer, key): return True")
    named = ("--scorer", f"{plugin}:grade")
    assert dcbench("import", write(tmp_path / RUNNER_NAME, [9]), "--out", out, *named).code == 0
    plugin.write_text(f"open({str(ran)!r}, 'w').close()\n{plugin.read_text()}")
    longer = write(tmp_path / RUNNER_NAME, [9, 9])
    arguments = [command, out] if command == "rescore" else [command, longer, "--out", out]

    for reader in ("status", "leaderboard", "show", "report", "export"):
        assert dcbench(reader, out).code == 0
    assert "name it with --scorer" in dcbench.refusal(*arguments)
    assert not ran.exists()
    assert dcbench(*arguments, *named).code == 0
    assert ran.exists()
    assert {row["correct"] for row in dcbench.rows("sql", out, "SELECT correct FROM results")} == {True}

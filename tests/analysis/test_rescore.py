from dcbench.analysis.rescore import regrade
from dcbench.analysis.views import connect
from dcbench.scoring import Grader, ScorerSpec
from dcbench.storage.store import Store

INTEGER = Grader(ScorerSpec("integer"))


def stored(sweep, columns, view="results"):
    return connect(sweep.path).execute(f"SELECT {columns} FROM {view} ORDER BY shard, position").fetchall()


def test_nothing_is_rewritten_when_nothing_changed(sweep):
    shard = sweep.add("empty", "10")
    file = sweep.path / "results/000000.parquet"
    before = file.stat().st_ino
    with Store(sweep.path) as store:
        assert regrade(store, {shard: INTEGER}, {shard: lambda position, _: str(position)}) == 0
    assert file.stat().st_ino == before


def test_a_new_key_grades_only_its_own_rows_again(sweep):
    shard = sweep.add("empty", "101", held_out={0: "0"})
    sweep.add("baseline", "10")
    keys = {(0, None): "0", (1, None): "2", (0, 0): "1"}
    with Store(sweep.path) as store:
        assert regrade(store, {shard: INTEGER}, {shard: lambda *place: keys.get(place)}) == 2
    assert stored(sweep, "target, correct") == [
        ("0", True),
        ("2", True),
        ("2", True),
        ("0", True),
        ("1", False),
    ]
    assert stored(sweep, "target, correct", "holdout") == [("1", True)]


def test_statuses_after_grading_again(sweep):
    statuses = ["no_answer", "truncated", "refused", "overflow", "ok"]

    def result(position, texts):
        silent = {"output_id": texts.add("I give up")} if position == 4 else {}
        return {"status": statuses[position], "graded_by": "old", "correct": False} | silent

    shard = sweep.add("empty", "11111", result=result)
    with Store(sweep.path) as store:
        assert regrade(store, {shard: INTEGER}) == 2
    assert stored(sweep, "status, correct") == [
        ("ok", True), ("truncated", True), ("refused", False), ("overflow", False), ("no_answer", False)
    ]  # fmt: skip


def test_another_scorer_and_back_loses_nothing(sweep, dcbench):
    sweep.add("empty", "10", questions=[100, 200])
    before = stored(sweep, "*")
    assert "1 verdicts" in dcbench("rescore", sweep.path, "--scorer", "{name: number, tolerance: 2}").out
    assert "0 verdicts" in dcbench("rescore", sweep.path).out
    assert stored(sweep, "correct") == [(True,), (True,)]
    dcbench("rescore", sweep.path, "--scorer", "integer")
    assert stored(sweep, "*") == before


def test_refusals_change_nothing(sweep, dcbench, contents, tmp_path):
    sweep.add("empty", "10")
    sweep.add("cumulative", "10", feedback="verdict")
    before = contents(sweep.path)
    assert "feedback" in dcbench.refusal("rescore", sweep.path, "--scorer", "exact")
    assert "cannot read the key" in dcbench.refusal(
        "rescore", sweep.path, "--scorer", "game24", "--approach", "empty"
    )
    assert "Did you mean 'integer'" in dcbench.refusal("rescore", sweep.path, "--scorer", "int")
    dcbench.refusal("rescore", tmp_path / "typo")
    assert contents(sweep.path) == before and not (tmp_path / "typo").exists()
    assert "Left alone: 1" in dcbench("rescore", sweep.path).err

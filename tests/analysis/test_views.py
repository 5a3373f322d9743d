import pytest

from dcbench.analysis.snapshot import fetch
from dcbench.analysis.views import VIEWS, connect
from dcbench.errors import InputError
from dcbench.storage.store import Store


@pytest.fixture
def many_files(monkeypatch):
    monkeypatch.setattr("dcbench.storage.segments.FULL_FILE_BYTES", 1)


def column(database, query):
    return [value for (value,) in database.execute(query).fetchall()]


def test_rows_come_with_their_texts(sweep):
    def calls(position, texts):
        turns = [("user", ["a", "b", "a"]), ("assistant", ["c"]), ("user", ["d"])]
        messages = [{"role": role, "part_ids": [texts.add(p) for p in parts]} for role, parts in turns]
        return [{}, {"sequence": 1, "messages": messages}]

    sweep.add("empty", "10", call=calls)
    database = connect(sweep.path)
    assert database.execute(
        "SELECT task, model, approach, seed, question, target, answer, correct, status, output, memory, "
        "retrieved, source FROM results WHERE position = 1"
    ).fetchall() == [
        ("sums", "m", "empty", 10, "What is 1?", "1", "2", False, "ok", "<answer>2</answer>", None, [], None)
    ]
    first, second = fetch(
        database, "SELECT prompt, messages, reply FROM calls WHERE position = 0 ORDER BY sequence"
    )
    assert (first["prompt"], first["reply"]) == ("Solve. Question #1:\nWhat is 0?", "<answer>0</answer>")
    assert [message["content"] for message in second["messages"]] == ["aba", "c", "d"]


def test_what_no_longer_counts_is_left_out_but_still_paid_for(sweep, dcbench):
    sweep.add("empty", "1111", superseded=True)
    sweep.add("empty", "1011", planned=2, held_out={0: "1", 2: "0", 4: "1"}, checkpoints=[0, 2])
    database = connect(sweep.path)
    assert [column(database, f"SELECT count(*) FROM {view}")[0] for view in VIEWS] == [2, 2, 4, 0, 2, 1]
    assert column(database, "SELECT checkpoint FROM holdout ORDER BY 1") == [0, 2]
    names = [set(column(database, f"SELECT column_name FROM (DESCRIBE {view})")) for view in VIEWS[:2]]
    assert names[0] ^ names[1] == {"checkpoint"}
    with Store(sweep.path) as store:
        store.commit({}, unconfirmed_usd=0.5)
    shards = dcbench.rows("status", sweep.path)
    assert [(s["state"], s["done"], s["cost_usd"]) for s in shards] == [
        ("superseded", 4, 1),
        ("complete", 2, 1.75),
    ]
    out = dcbench("status", sweep.path).out
    assert "Spent: $2.75." in out and "up to $0.5000 more" in out


def test_a_shard_with_no_live_writer_is_interrupted(sweep, dcbench):
    sweep.add("empty", "1.", state="running")
    sweep.add("baseline", "1.", state="stopped", reason="the budget \x1b[2J ran out")
    with Store(sweep.path):
        assert [row["state"] for row in dcbench.rows("status", sweep.path)] == ["running", "stopped"]
    assert [row["state"] for row in dcbench.rows("status", sweep.path)] == ["interrupted", "stopped"]
    assert r"the budget \x1b[2J ran out" in dcbench("status", sweep.path).out


def test_memory_health(sweep):
    sizes = [100, 300, 149, 0, 10]
    sweep.add("cumulative", "111.1", result=lambda at, _: {"memory_chars": sizes[at]})
    query = "SELECT memory_growth, memory_shrank FROM results {} ORDER BY position"
    database = connect(sweep.path)
    assert database.execute(query.format("")).fetchall() == [
        (None, False),
        (200, False),
        (-151, True),
        (None, False),
    ]
    assert database.execute(query.format("WHERE position = 2")).fetchall() == [(-151, True)]


def test_the_leaderboard_view_is_the_commands(sweep, dcbench):
    sweep.add("empty", "1000")
    sweep.add("cumulative", "1110")
    assert dcbench.rows("sql", sweep.path, "FROM leaderboard") == dcbench.rows("leaderboard", sweep.path)


@pytest.mark.parametrize("sealed", [False, True])
def test_odd_folder_names_and_a_writer_that_goes_on(sweep, many_files, sealed, tmp_path, monkeypatch):
    sweep.path = tmp_path / "it's a run x" / "task=z"
    sweep.add("decoy", "0")
    sweep.path = tmp_path / "it's a [r]un *" / "task=z"
    sweep.add("empty", "10")
    sweep.add("baseline", "10")
    database = connect(sweep.path, sealed=sealed)
    monkeypatch.undo()
    sweep.add("cumulative", "11")
    assert column(database, "SELECT task || question FROM results ORDER BY 1") == 2 * [
        "sumsWhat is 0?"
    ] + 2 * ["sumsWhat is 1?"]
    assert column(database, "SELECT count(prompt) FROM calls") == [4]


@pytest.mark.parametrize(
    "name", ["results/000000", "results/000001", "calls/000000", "texts/000000", "shards"]
)
def test_a_damaged_file_is_never_used(sweep, many_files, name):
    sweep.add("empty", "10")
    sweep.add("baseline", "011")
    file = sweep.path / f"{name}.parquet"
    file.write_bytes(file.read_bytes().replace(b"PAR1\x15", b"PAR1\x16"))
    with pytest.raises(InputError, match=f"{name}.parquet is damaged"):
        connect(sweep.path)


def test_sql_changes_and_writes_nothing(sweep, many_files, dcbench, contents, tmp_path):
    sweep.add("empty", "10")
    sweep.add("baseline", "10")
    stored, new, before = sweep.path / "results/000000.parquet", tmp_path / "new.csv", contents(sweep.path)
    for query in (
        "DELETE FROM results",
        "DROP VIEW results",
        f"COPY (SELECT 1) TO '{stored}'",
        f"SELECT 1; COPY (SELECT 1) TO '{new}'",
        f"EXPLAIN ANALYZE COPY (SELECT 1) TO '{stored}'",
        f"WITH x AS (COPY (SELECT 1) TO '{new}') FROM x",
        f"ATTACH '{new}'",
        "SET enable_external_access = true",
        f"FROM '{stored}'",
        "",
    ):
        dcbench.refusal("sql", sweep.path, query)
    assert contents(sweep.path) == before and not new.exists()


def test_sql_joins_the_users_own_table(sweep, dcbench, tmp_path):
    sweep.add("empty", "10")
    (topics := tmp_path / "my [topics].csv").write_text("question,topic\nWhat is 0?,zero\nWhat is 1?,one\n")
    query = "SELECT topic FROM results JOIN topics USING (question) WHERE correct"
    assert dcbench.rows("sql", sweep.path, query, "--table", f"topics={topics}") == [{"topic": "zero"}]
    assert "another name" in dcbench.refusal("sql", sweep.path, query, "--table", f"results={topics}")
    assert "NAME=FILE" in dcbench.refusal("sql", sweep.path, query, "--table", topics)


def test_sql_keeps_every_value(sweep, dcbench):
    sweep.add("empty", "10")
    query = "SELECT 1 AS a, 2 AS a, 1.5 AS d, 'nan'::DOUBLE AS x, {'k': [DATE '2025-01-02']} AS s"
    assert dcbench.rows("sql", sweep.path, query) == [
        {"a": 1, "a_2": 2, "d": 1.5, "x": None, "s": {"k": ["2025-01-02"]}}
    ]
    pivot = "PIVOT results ON approach USING count(*) GROUP BY task"
    assert dcbench.rows("sql", sweep.path, pivot) == [{"task": "sums", "empty": 2}]
    assert "correct" in dcbench.refusal("sql", sweep.path, "SELECT corect FROM results")

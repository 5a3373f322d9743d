import csv
import datetime
import io
import json
import pickle
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcbench.errors import InputError
from dcbench.tasks import files, table

ROWS = [
    ("Agent, please", "007"),
    ('The "price"; in euros\nof a café', "1.50"),
    ("Namibia's\u2028code", "NA"),
    ("  indented\n  code", "true"),
    ("Agent, please", "007"),
]
HEADER = ("input", "target")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def pairs(task):
    return list(zip(task.questions, task.targets, strict=True))


def delimited(rows=(HEADER, *ROWS), **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def columnar(records, writer=pq.ParquetWriter):
    data, buffer = pa.Table.from_pylist(records), io.BytesIO()
    with writer(buffer, data.schema) as file:
        file.write_table(data)
    return buffer.getvalue()


JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
BLANK = dict.fromkeys(HEADER)
FORMS = {
    "clean.csv": delimited(),
    "bom.csv": "\ufeff" + delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "excel-hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "crlf.csv": delimited().replace("\n", "\r\n"),
    "HEADER.CSV": delimited([(" Input ", "TARGET"), *ROWS]),
    "empty-rows.csv": delimited([(), HEADER, ("", ""), *ROWS[:2], (), (" ",), *ROWS[2:], ()]),
    "title.csv": '"Quiz" one, with its input\n\n' + delimited(delimiter=";"),
    "trailing-delimiters.csv": delimited([(*HEADER, "notes"), *[(*row, "x", "") for row in ROWS]]),
    "concatenated.csv": delimited([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "index-column.csv": delimited([("", *HEADER), *[(n, *row) for n, row in enumerate(ROWS)]]),
    "clean.jsonl": JSONL,
    "windows.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL.replace('"input"', '"Input "', 2),
    "array.json": json.dumps([BLANK, *RECORDS], indent=2),
    "wrapped.json": json.dumps({"authors": [{"name": "x"}], "examples": RECORDS}),
    "columns.json": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "pandas.json": json.dumps({name: {n: row[name] for n, row in enumerate(RECORDS)} for name in HEADER}),
    "clean.xlsx": workbook(data=[HEADER, *ROWS]),
    "messy.xlsx": workbook(
        notes=[["Read me"]], data=[["Quiz"], [], [None, "Input", "target "], *[(None, *row) for row in ROWS]]
    ),
    "clean.parquet": columnar(RECORDS),
    "empty-rows.parquet": columnar([*RECORDS[:2], BLANK, *RECORDS[2:]]),
    "stream.arrow": columnar(RECORDS, pa.ipc.new_stream),
    "file.arrow": columnar(RECORDS, pa.ipc.new_file),
}


@pytest.mark.parametrize("filename", FORMS)
def test_every_form_gives_the_same_rows(load, filename):
    assert pairs(load(filename, FORMS[filename])) == ROWS


def test_saved_folder_is_read_in_the_order_of_its_state(load, tmp_path):
    folder = tmp_path / "saved" / "test"
    folder.mkdir(parents=True)
    (folder / "b.arrow").write_bytes(columnar(RECORDS[:2], pa.ipc.new_stream))
    (folder / "a.arrow").write_bytes(columnar(RECORDS[2:], pa.ipc.new_stream))
    (folder / "state.json").write_text('{"_data_files": [{"filename": "b.arrow"}, {"filename": "a.arrow"}]}')
    assert pairs(load("saved/test")) == ROWS
    with pytest.raises(InputError, match=r"one of its splits: .*saved/test"):
        load("saved")


def test_json_numbers_stay_as_typed(load):
    keys = ["1.50", "1e3", "-0", "12345678901234567890123", "true", "false"]
    assert load("a.jsonl", "\n".join(f'{{"input": "q", "target": {key}}}' for key in keys)).targets == keys


def test_spreadsheet_values_read_as_shown(load):
    keys = [7, 0.1 + 0.2, True, datetime.date(2024, 1, 2), 123456789012345, 0, 0.00005]
    task = load("a.xlsx", workbook(data=[HEADER, *[("q", key) for key in keys]]))
    assert task.targets == ["7", "0.3", "TRUE", "2024-01-02", "123456789012345", "0", "0.00005"]


@pytest.mark.parametrize(("key", "text"), [(7, "7"), (7.0, "7"), (Decimal("1.50"), "1.50"), (False, "false")])
def test_typed_columns_become_text(load, key, text):
    assert load("a.parquet", columnar([{"input": "q", "target": key}])).targets == [text]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_named(load, encoding):
    content = "input,target\r\ntea,1\r\ncafé,2\r\n".encode(encoding)
    with pytest.raises(InputError, match=rf"a.csv, line {3 if encoding == 'cp1252' else 1}: .*`encoding`"):
        load("a.csv", content)
    assert load("a.csv", encoding=encoding).questions == ["tea", "café"]


def test_sheets_that_both_fit_need_a_choice(load):
    with pytest.raises(InputError, match="train, 2024 all fit"):
        load("a.xlsx", workbook(**{"train": [HEADER, ("a", 1)], "2024": [HEADER, ("b", 2)]}))
    assert load("a.xlsx", sheet=2024).questions == ["b"]
    with pytest.raises(InputError, match="Did you mean 'train'"):
        load("a.xlsx", sheet="trian")


FAULTS = {
    "no-key.csv": ('input,target\n"two\nlines",1\n\nq,\n', "line 5: the answer key"),
    "no-question.csv": ("input,target\n ,1\n", "line 2: the question"),
    "typo.csv": ("Quiz\ninputs;target\nq;1\n", "line 2: unknown column 'input'. Did you mean 'inputs'"),
    "twice.csv": ("input,target,target\nq,1,2\n", "2 columns are called 'target'"),
    "split.csv": ("input,target\nq,1\nthis, or that,2\n", "line 3: more cells"),
    "split-optional.csv": ("input,target,notes\nthis, or that,2,\nq,1,\n", "line 2: more cells"),
    "open-quote.csv": ('input,target\n"q,1\nr,2\n', "line 2: a quoted cell"),
    "header.csv": ("input,target\n", "has no rows"),
    "nothing.csv": ("", "is empty"),
    "no-key.jsonl": ('{"input": "q", "target": 1}\n\n{"input": "r"}\n', "line 3: the answer key"),
    "nan.json": ('[{"input": "q", "target": NaN}]', "record 1: the answer key"),
    "broken.jsonl": ('{"input": "q", "target": 1}\n{"input": }\n', "line 2, column 11: not valid JSON"),
    "twice.jsonl": ('{"input": "q", "target": 1, "target": 2}', "the key 'target' twice"),
    "list.jsonl": ('{"input": "q", "target": ["a", "b"]}', "several values. Name one, as 'target.0'"),
    "scalars.json": ('["q", "r"]', "record 1: expected an object"),
    "uneven.json": ('{"input": ["q", "r"], "target": [1]}', "do not have the same rows"),
    "splits.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "train, test all fit"),
    "deep.json": ("[" * 100_000, "line 1"),
    "surrogate.jsonl": ('{"input": "\\ud83d", "target": 1}', "line 1: the question holds half a character"),
    "long.csv": (f"input,target\n{'x' * 1_000_001},1\n", "line 2: the question is over the limit"),
    "no-key.xlsx": (workbook(data=[["Quiz"], HEADER, ["q", "#N/A"]]), "sheet data, row 3: the answer key"),
    "text.xlsx": ("input,target\n", "not a readable spreadsheet"),
    "nan.parquet": (columnar([{"input": "q", "target": float("nan")}]), "row 1: the answer key"),
    "text.parquet": ("input,target\n", "cannot read"),
    "text.arrow": ("input,target\n", "cannot read"),
    "quiz.cvs": ("input,target\n", "Did you mean '.csv'"),
}


@pytest.mark.parametrize("filename", FAULTS)
def test_a_fault_is_named_with_its_file_and_row(load, filename):
    content, message = FAULTS[filename]
    with pytest.raises(InputError) as caught:
        load(filename, content)
    assert filename in str(caught.value)
    assert message in str(caught.value)


def test_a_missing_file_names_its_neighbour(load):
    load("tickets.csv", delimited())
    with pytest.raises(InputError, match=r"Did you mean 'tickets\.csv'"):
        load("ticket.csv")


@pytest.mark.parametrize(
    "filename", ["clean.csv", "clean.jsonl", "array.json", "clean.xlsx", "clean.parquet"]
)
def test_limits_are_enforced(load, filename, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 4)
    with pytest.raises(InputError, match="more than 4 rows"):
        load(filename, FORMS[filename])
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than"):
        load(filename)


def test_a_task_survives_pickling(load):
    task = load("a.csv", delimited())
    assert pickle.loads(pickle.dumps(task)) == task


CELLS = st.text('ab1,;|\t\n" \u2028\x85é', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_written_csv_reads_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_text(delimited([HEADER, *rows], delimiter=delimiter), "utf-8")
    assert list(zip(*files.read_table(path, list(HEADER)).columns.values(), strict=True)) == rows


PIECES = st.sampled_from(
    [*'{}[],:"\n;\0', '"input"', '"target"', "input", "target", "1", "null", '{"input":']
)


@given(st.lists(PIECES, max_size=14).map("".join), st.sampled_from(["csv", "json"]))
def test_noise_is_read_or_refused_but_never_crashes(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"noise.{suffix}"
    path.write_text(text)
    try:
        read = files.read_table(path, list(HEADER))
    except InputError as error:
        assert path.name in str(error)
    else:
        assert len(read.columns["input"]) == len(read.columns["target"]) == len(read)

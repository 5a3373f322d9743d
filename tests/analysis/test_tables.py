import csv
import io
import json
import re
import shutil
import subprocess
import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dcbench.cli.tables import Format, plain, render_rows

HOSTILE = st.text("=+-@\\|`*_~$[]()<>&#!%^{}:/ \t\r\n\x1b\x9b\u202ea1é字", max_size=30) | st.text(max_size=30)


def cell(text, format):
    return render_rows(["a", "b"], [{"a": text, "b": 1}], format)


@given(HOSTILE, st.sampled_from(Format))
def test_no_format_carries_a_control_code(text, format):
    assert {c for c in cell(text, format) if unicodedata.category(c) == "Cc" or c == "\u202e"} <= set("\n\t")


@given(HOSTILE)
def test_json_is_exact(text):
    assert json.loads(cell(text, Format.json)) == [{"a": text, "b": 1}]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("-51", "-51"),
        (-0.5, "-0.5"),
        (None, ""),
    ],
)
def test_csv_has_no_formulas_and_keeps_numbers(value, written):
    assert list(csv.reader(io.StringIO(cell(value, Format.csv))))[1] == [written, "1"]


@given(HOSTILE)
@example("![x](http://a.b) <img src=x> **b** _i_ a|b \\| `c` &amp;")
def test_markdown_reads_back_as_the_same_text(text):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(cell(f"x {text} x", Format.markdown))
    )
    _, _, written, one = (token.children for token in tokens if token.type == "inline")
    assert all(token.type == "text" or token.content == "<br>" for token in written)
    assert "".join(t.content if t.type == "text" else "\n" for t in written) == plain(f"x {text} x")
    assert one[0].content == "1"


@given(HOSTILE)
def test_latex_has_no_command_of_the_texts(text):
    written = cell(text, Format.latex).split("\n")[4].removesuffix(r" & 1 \\")
    written = re.sub(r"\\(ifdefined\\Umathchar|else|fi)\{\}", "", written)
    assert not set(re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]|\{[\[\]*]?\}", "", written)) & set("\\&%$#_{}~^[*")


@pytest.mark.parametrize("columns", [3, 30])
def test_a_terminal_never_cuts_a_number(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", "80")
    row = {f"n{i}": 0.1234567890123456 for i in range(columns)} | {"text": "字" * 90 + " word" * 40}
    out = render_rows(list(row), [row], Format.table)
    assert (out.count("0.1234567890123456"), out.count("字"), out.count("word")) == (columns, 90, 40)
    assert max(len(line) + line.count("字") for line in out.splitlines()) <= 80


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_text(tmp_path):
    texts = [*map(chr, range(0x250)), r"\input{x} ^^5c $x^2$ 50%", "2 × π ≤ √2 − 中文 😀 “a” – ‘b’ — …"]
    table = render_rows(["text"], [{"text": text} for text in texts], Format.latex)
    (tmp_path / "a.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{table}\n\\end{{document}}"
    )
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "a.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert r"中文\else{}(U+4E2D)(U+6587)\fi" in table

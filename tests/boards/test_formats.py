import csv
import io
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from silentbench import BenchError
from silentbench.boards.formats import Figure, Table

NAMES = [
    *["<b>x</b>", "=1+1", "a|b", "50%_x", "a\\|b\\", "[x](y)", "![x](y)", "*x* _y_ `z`", "&amp;"],
    *["[1] x", "# x #", "1. x", "- x", "> x", "~~x~~", "$x^2$", "\\input{x}", "a--b", "001", '"é"'],
]


class Page(HTMLParser):
    """The tags of a page, and the text of each heading, cell and note."""

    BLOCKS = {"h3", "caption", "th", "td", "li", "p"}

    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.inside = set(), [], False
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        if tag in self.BLOCKS:
            self.texts.append("")
            self.inside = True

    def handle_endtag(self, tag):
        self.inside = False

    def handle_data(self, data):
        if self.inside:
            self.texts[-1] += data


def table_of(title, columns, rows, notes=()):
    return Table(title, pd.DataFrame(rows, columns=columns, dtype=object), notes)


def everywhere(text):
    return table_of(text, [text, "n"], [[text, Figure("-1.50", -1.5)]], [text])


def as_page(table, format):
    text = Table.render(table, format)
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return Page(markdown.render(text) if format == "markdown" else text)


@pytest.mark.parametrize("format", ["markdown", "html"])
def test_names_read_back_as_text(format):
    for name in NAMES:
        page = as_page(everywhere(name), format)
        assert page.texts == [name, name, "n", name, "-1.50", name]
        assert page.tags == as_page(everywhere("plain"), format).tags


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.text("ab1中 \n\r\\`*_<>|~$&;#[]()!:-+=.", min_size=1, max_size=8).filter(str.strip))
def test_any_text_survives_markdown(text):
    flat = " ".join(text.split())
    assert as_page(everywhere(text), "markdown").texts == [flat, flat, "n", flat, "-1.50", flat]


def test_csv_keeps_numbers_and_disarms_formulas():
    cells = ["=1+1", " @x", "-1", "a,\r\n=b", "a\r=b", Figure("-1.50 dB", -1.5)]
    cells += [Figure("0.70", 0.7, flags=["odd"]), Figure("-inf", float("-inf"))]
    text = Table.render(table_of("t", ["+x"], [[cell] for cell in cells], ["note"]), "csv")
    assert [row[0] for row in csv.reader(io.StringIO(text, newline=""))] == [
        *["'+x", "'=1+1", "' @x", "'-1", "a,\r\n=b", "a\r=b", "-1.5", "0.7", ""]
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(tmp_path, packages):
    names = [*NAMES, "two\n\nlines", "1 ± 2 × −3 – ≤ ≥ ↑ ↓ † ‡"]
    table = table_of(" ".join(names), ["[a]", "*"], [[n, Figure(n, 1)] for n in names], names[:6])
    (tmp_path / "t.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{{packages}}}\\begin{{document}}\n"
        f"{Table.render(table, 'latex')}\\end{{document}}\n",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_latex_spells_out_its_special_signs():
    text = Table.render(table_of("t", ["x"], [["50%_x"], ["<b>|"], ["\\input{x}"]]), "latex")
    assert "50\\%\\_x \\\\\n\\textless{}b\\textgreater{}\\textbar{} \\\\\n" in text
    assert "\\textbackslash{}input\\{x\\}" in text


@pytest.mark.parametrize("format", ["markdown", "latex", "csv", "html"])
def test_a_table_may_be_empty(format):
    assert "Score" in Table.render(table_of("t", ["Score"], []), format)


def test_an_unknown_format_gets_a_suggestion():
    with pytest.raises(BenchError, match="Did you mean 'latex'"):
        Table.render(everywhere("x"), "tex")

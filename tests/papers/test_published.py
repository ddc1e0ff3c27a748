import csv
import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import silentbench
from silentbench.metrics.metric import METRICS
from silentbench.papers.checks import quoted_lines
from silentbench.papers.published import Published, as_figure, published_tables

TABLES = published_tables()


def flags(table, others=()):
    lines = quoted_lines(table, others)
    return {(line.row, n): f.flags for line in lines for n, f in line.figures.items() if f.flags}


def toy(quantities, *rows, name="toy", **more):
    columns = ["System", *({"name": q, "quantity": q} for q in quantities.split())]
    cells = [{"cells": [f"s{n}", *row.split()], **more} for n, row in enumerate(rows)]
    return Published(name=name, title="t", source="s", columns=columns, rows=cells)


def spreadsheet(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_the_list_gives_each_tables_title(bench):
    listed = bench("list tables --json").json["tables"]
    assert {row["name"]: row["description"] for row in listed} == {
        name: table.title for name, table in TABLES.items()
    }
    wanted = [*(f"vsg-{n}" for n in range(1, 7)), *(f"lip-{n}" for n in range(6, 10))]
    assert {*wanted, "kaldi-aishell1"} <= TABLES.keys()


@pytest.mark.parametrize("name", TABLES)
def test_every_format_keeps_each_figure_as_printed_and_calls_it_quoted(name):
    table, sheet = TABLES[name], silentbench.table(name)
    names = [column.name for column in table.columns]
    rows = [dict(zip(names, row.cells, strict=True)) for row in table.rows]
    printed = {row[column.name] for row in rows for column in table.figure_columns} - {"-"}
    for format in ("markdown", "latex", "html"):
        text = sheet.render(format)
        assert "(quoted)" in text and all(figure in text for figure in printed)
    for row, read in zip(rows, spreadsheet(sheet.render("csv")), strict=True):
        assert (read["Kind"], read["Basis"]) == ("quoted", table.source)
        for column in table.figure_columns:
            if as_figure(row[column.name]).value is not None:
                assert read[column.name] == row[column.name].replace(",", "")
    assert (
        table.measure != "scores"
        or not table.tasks
        or all(column.quantity in METRICS.names() for column in table.figure_columns)
    )
    assert set(table.chart.columns) <= {column.name for column in table.figure_columns}


def test_the_headline_figures(bench):
    rows = spreadsheet(bench("table VSG-4 --format csv").out)
    assert [row["Test CER (%)"] for row in rows] == ["6.4", "6.1", "13.7", "12.5"]
    assert "| SVTS-M | 1.40 | 0.588 |" in re.sub(" +", " ", bench("table lip-9").out)


def test_only_the_doubtful_figures_are_flagged():
    flagged = {name: set(flags(table, TABLES.values())) for name, table in TABLES.items()}
    assert {name: cells for name, cells in flagged.items() if cells} == {
        "lip-8": {(row, name) for row in (0, 1) for name in ("RMSE", "PSNR (dB)", "MSE", "PESQ")},
        "lip-9": {(6, "PESQ"), (7, "PESQ"), (7, "STOI")},
    }


@pytest.mark.parametrize("format", ["markdown", "latex", "html", "csv"])
def test_a_flag_shows_in_every_format(format):
    assert "PESQ 5.43 lies outside" in silentbench.table("lip-9").render(format)


@pytest.mark.parametrize(
    ("quantities", "sound", "doubtful", "cell", "reason"),
    [
        ("stoi", ["1.00"], ["1.01"], (0, "stoi"), "outside"),
        ("cer", ["140"], ["-3"], (0, "cer"), "outside"),
        ("rmse mse", ["0.15 0.02"], ["0.17 0.02"], (0, "rmse"), "root"),
        ("psnr mse", ["20.0 0.010"], ["35.0 0.010"], (0, "psnr"), "peak"),
        ("hours items mean_seconds", ["10 7176 5"], ["13 7176 5"], (0, "hours"), "about 9.967"),
        ("dev_loss dev_rmse", ["43.1 9.28"], ["44.1 9.28"], (0, "dev_loss"), "about 43.06"),
        ("cer", ["12", "13", "12", "14", "60"], ["12", "13", "12", "14", "1.3"], (4, "cer"), "far"),
        ("snr", ["3.5", "4.5"], ["3.51234", "4.51234"], (1, "snr"), "exactly 1"),
    ],
)
def test_each_check_passes_a_sound_table_and_flags_a_doubtful_one(
    quantities, sound, doubtful, cell, reason
):
    assert not flags(toy(quantities, *sound))
    assert reason in flags(toy(quantities, *doubtful))[cell][0]


def test_one_run_must_have_one_figure_in_all_tables():
    fine = toy("stoi", "0.7712", name="fine", run={"system": "a"})
    assert not flags(toy("stoi", "0.77", run={"system": "a"}), [fine])
    assert not flags(toy("stoi", "0.78", run={"system": "b"}), [fine])
    assert not flags(toy("stoi", "0.78"), [toy("stoi", "0.7712", name="fine")])
    assert "0.7712" in flags(toy("stoi", "0.78", run={"system": "a"}), [fine])[0, "stoi"][0]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_all_tables_compile_and_fit_the_page():
    body = "\\clearpage\n".join(silentbench.table(name).render("latex") for name in TABLES)
    head = "\\documentclass{article}\\usepackage{booktabs,graphicx}\\begin{document}\n"
    Path("all.tex").write_text(f"{head}{body}\\end{{document}}\n", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_a_table_needs_neither_torch_nor_matplotlib():
    code = "import sys, silentbench; silentbench.table('lip-9').render(); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "matplotlib"} & set(done.stdout.split())


@pytest.mark.parametrize(
    ("name", "file", "start"),
    [("lip-9", "a.PNG", b"\x89PNG"), ("lip-6", "a.pdf", b"%PDF"), ("vsg-6", "a.svg", b"<?xml")],
)
def test_each_kind_of_chart_is_drawn(bench, name, file, start):
    assert bench(f"table {name} --out charts/{file}").status == 0
    assert (Path("charts") / file).read_bytes().startswith(start)


def test_out_takes_its_format_from_the_suffix_and_loses_no_work(bench):
    Path("t.tex").write_text("my paper")
    assert "t.tex.earlier-1" in bench("table vsg-4 --out t.tex").err
    assert not bench("table vsg-5 --out t.tex").err
    assert "56.7 \\\\" in Path("t.tex").read_text("utf-8")
    assert [path.read_text() for path in Path().glob("t.tex.*")] == ["my paper"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("table vsg4", "Did you mean 'vsg-4'"),
        ("table vsg-4 --format tex", "Did you mean 'latex'"),
        ("table vsg-4 --out t.xlsx", "give --format"),
        ("table vsg-4 --out .", "is a folder"),
        ("table vsg-4 --out t.png --format csv", "takes no --format"),
        ("table vsg-1 --out t.png", "no figures to draw"),
        ("table vsg-2 --with .", "Drop --with"),
        ("table vsg-4 --with nowhere", "does not exist"),
        ("table vsg-4 --with .", "result.json"),
    ],
)
def test_bad_input_gets_a_message(bench, line, message):
    done = bench(line)
    assert (done.status, done.out) == (2, "") and message in done.err
    assert not list(Path().iterdir())


def test_the_manual_names_every_table_and_its_example_is_one():
    page = (Path(__file__).parents[2] / "docs" / "tables.md").read_text("utf-8")
    assert all(f"`{name}`" in page for name in TABLES)
    values = yaml.load(re.search(r"```yaml\n(.*?)```", page, re.S)[1], yaml.BaseLoader)
    assert Published.parse({"name": "example"} | values, "the example").rows[0].cells[2] == "21.50"

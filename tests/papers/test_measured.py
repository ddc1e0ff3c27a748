"""`bench table --with`."""

import csv
import html
import io
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from makers import write
from markdown_it import MarkdownIt

import silentbench
from silentbench.metrics.metric import Score
from silentbench.results.folder import write_result
from silentbench.vibration.settings import Condition

TEXT = "甲乙丙丁戊"


def result(folder, errors=1, **changes):
    """Ten characters in two items, with so many errors."""
    write("ref.txt", f"a {TEXT}\nb {TEXT}\n")
    write("hyp.txt", f"a {TEXT}\nb {TEXT[errors:]}\n")
    scored = silentbench.score("asr-cer", "hyp.txt", references="ref.txt")
    record = scored.record.model_copy(update={"system": "mine", "dataset": "folder"} | changes)
    return write_result(replace(scored, record=record), Path(folder)).folder


def filmed(fps):
    simulation = Condition(camera={"fps": fps}).model_dump() | {"seed": 0}
    return {"task": "vibration-cer", "origin": "simulated", "simulation": simulation}


def measured(name, *folders):
    return silentbench.table(name, results=folders).measured


def test_seeds_print_as_mean_and_deviation(bench):
    for seed, errors in enumerate([1, 2, 3]):
        result(f"runs/seed={seed}", errors, seed=seed)
    done = bench("table kaldi-aishell1 --with runs/seed=0 runs/seed=1 runs/seed=2 --format html")
    assert "20.00 ± 10.00" in done.out and "measured: folder, 3 seeds" in done.out
    (line,) = measured("kaldi-aishell1", "runs", "runs/seed=1")  # One is named twice.
    figure = line.figures["Test CER (%)"]
    assert (figure.value, figure.deviation) == pytest.approx((20, 10))


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 0},
        {"recipe": "paper"},
        {"settings": {"beam": 4}},
        {"fingerprint": "other"},
        {"limited": True},
        {"dataset": "demo"},
        {"training": {"dataset": "aishell1"}},
    ],
)
def test_nothing_but_a_seed_is_averaged_over(change):
    one, other = result("a", 1, seed=0), result("b", 3, **{"seed": 1} | change)
    lines = measured("kaldi-aishell1", one, other)
    assert [line.figures["Test CER (%)"].value for line in lines] == pytest.approx([10, 30])
    assert lines[0].all_facts != lines[1].all_facts


def test_a_measured_row_carries_its_labels_in_every_format():
    about = {"recipe": "quick", "models": {"tiny": None}, "synthetic": True, "limited": True}
    sheet = silentbench.table(
        "vsg-4", results=[result("a", dataset="demo", **about, **filmed(2000))]
    )
    labels = "recipe quick, tiny, demo, simulated, synthetic speech, limited, camera.fps=2000"
    for format in ("markdown", "latex", "html", "csv"):
        assert labels in sheet.render(format)
    assert [line.kind for line in sheet.lines] == [*["quoted"] * 4, "measured"]
    assert "10.00 [0.00, 20.00]" in sheet.render()


def test_each_result_finds_its_column():
    speech, dev = result("a", 1), result("b", 2, split="dev", **filmed(2000))
    slow, fast = result("c", 3, **filmed(2000)), result("d", 4, **filmed(8000))

    def cells(*arguments):
        lines = measured(*arguments)
        return [{name: round(f.value) for name, f in line.figures.items()} for line in lines]

    assert cells("vsg-6", dev, slow, fast) == [
        {"2 kHz dev (%)": 20, "2 kHz test (%)": 30, "8 kHz test (%)": 40}
    ]
    assert cells("vsg-5", speech, slow, fast) == [
        {"Speech test CER (%)": 10, "PAS test CER (%)": 30},
        {"PAS test CER (%)": 40},
    ]
    assert cells("vsg-4", speech, dev) == [{"Test CER (%)": 10}, {"Dev CER (%)": 20}]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("lip-9", {}, "is a result of asr-cer, but lip-9 holds lip-speech"),
        ("kaldi-aishell1", {"split": "dev"}, "dev split, for which"),
        ("vsg-6", filmed(2200), "at 2200 fps"),
    ],
)
def test_a_result_that_does_not_belong_is_refused(bench, name, change, message):
    done = bench(f"table {name} --with", result("a", **change))
    assert (done.status, done.out) == (2, "") and message in done.err


def test_a_folder_of_results_gives_those_that_belong(bench):
    result("all/a"), result("all/b", **filmed(2000))
    done = bench("table kaldi-aishell1 --with all --json")
    assert [line["kind"] for line in done.json["lines"]].count("measured") == 1
    assert "b is left out" in done.err


def test_speech_scores_keep_their_units_and_floors_stay_out_unless_named():
    values = {"snr": -1.5, "mse": 0.004, "stoi": 0.5}
    metrics = {name: Score(value=v, low=v, high=v) for name, v in values.items()}
    about = {"task": "lip-speech", "metrics": metrics, "dataset": "demo"}
    mine, floor = result("all/a", system="demo", **about), result("all/b", role="floor", **about)
    sheet = silentbench.table("lip-8", results=["all"])
    *_, row = csv.DictReader(io.StringIO(sheet.render("csv")))
    assert [row[name] for name in ("SNR (dB)", "MSE", "STOI", "PESQ")] == [
        "-1.5",
        "0.004",
        "0.5",
        "",
    ]
    assert (len(sheet.measured), row["Basis"]) == (1, "demo, without aligned scores")
    assert "floor" in measured("lip-8", mine, floor)[1].all_facts


def test_names_stay_text():
    names = ["<b>x</b>", "=1+1", "a|b", "50%_x", "$\\frac$"]
    folders = [result(str(n), system=name) for n, name in enumerate(names)]
    sheet = silentbench.table("kaldi-aishell1", results=folders, out="chart.svg")
    for page in (sheet.render("html"), MarkdownIt().enable("table").render(sheet.render())):
        assert all(f">{html.escape(name)}</td>" in page for name in names)
    rows = list(csv.reader(io.StringIO(sheet.render("csv"))))
    assert [row[0] for row in rows[-5:]] == [name.replace("=", "'=") for name in names]
    assert "$\\frac$" in Path("chart.svg").read_text("utf-8")
    if shutil.which("pdflatex"):
        head = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}"
        write("t.tex", f"{head}\n{sheet.render('latex')}\\end{{document}}")
        subprocess.run(
            ["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"], check=True
        )

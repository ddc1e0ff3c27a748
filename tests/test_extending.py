"""The package of docs/extending.md, outside the repository."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from makers import babble_corpus, moving_texture, write

import silentbench
from silentbench import BenchError, ErrorRate, Metric, Task

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
PROJECT, CODE, COMMANDS = re.findall(r"```\w+\n(.*?)```", PAGE, re.S)
SAID = ["s1_4-0-7", "s1_1-2-3", "s2_4-0-7", "s2_4-0-9"]


def install(folder, project=PROJECT, code=CODE):
    """As pip would leave it."""
    about = tomllib.loads(project)["project"]
    info = Path(folder, f"{about['name'].replace('-', '_')}-1.0.dist-info")
    write(info / "METADATA", f"Name: {about['name']}\nVersion: 1.0\n")
    groups = about["entry-points"].items()
    lines = [f"[{g}]\n" + "".join(f"{k} = {v}\n" for k, v in e.items()) for g, e in groups]
    write(info / "entry_points.txt", "\n".join(lines))
    write(Path(folder, "digits_lab.py"), code)
    return Path(folder).absolute()


def shell(line, *packages):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, packages))}
    words = [sys.executable, "-m", "silentbench", *shlex.split(line)[1:]]
    return subprocess.run(words, env=environment, capture_output=True, text=True, check=False)


def film():
    Path("takes").mkdir()
    for seed, name in enumerate(SAID):
        with Path(f"takes/{name}.take").open("wb") as file:
            shifts = np.random.default_rng(seed).normal(0, 0.05, (200, 2))
            np.savez(file, frames=moving_texture(shifts, (16, 16)), fps=2000)


@pytest.mark.slow
def test_the_example_reaches_a_board_and_its_result_needs_no_package():
    assert len((PROJECT + CODE).splitlines()) < 100
    package = install("site")
    film()
    scaffold, run, board = COMMANDS.splitlines()
    for line in (scaffold, f"{run} system.answer=4-0-7", board):
        assert (done := shell(line, package)).returncode == 0, done.stderr
    with next(Path("board/tables").glob("*.csv")).open(encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    # "one two three" against "four zero seven" costs three words, and "nine" one.
    assert (row["rank"], float(row["exact"]), float(row["wer"])) == ("1", 0.5, 4 / 12)

    result = silentbench.read_result("results/mine")  # This process has no such package.
    assert result.record.packages == dict.fromkeys(
        ["digits", "lab-takes", "exact"], "digits-lab 1.0"
    )
    assert result.to_frame()["seconds"].tolist() == [0.1] * 4
    assert silentbench.show(result, "speaker")["exact"].tolist() == [0.5, 0.5]
    assert not silentbench.leaderboard("results", "board", check=True).outdated
    submitted = silentbench.submit(result, "submitted")
    assert silentbench.verify(submitted)[0].faults == []

    trap = install("trap", code="import os\nos._exit(7)")
    for line in ("verify submitted", "leaderboard --results results --out b", "show results/mine"):
        assert (done := shell(f"bench {line}", trap)).returncode == 0, done.stderr
    again = "bench verify submitted --task digits --dataset lab-takes --data takes --json"
    assert json.loads(shell(again, package).stdout)[0]["scored_again"]


def test_a_broken_package_costs_only_what_it_adds(monkeypatch, capsys):
    monkeypatch.syspath_prepend(install("site", code="import absent_library"))
    assert "asr-cer" in [task["name"] for task in silentbench.catalogue("tasks")["tasks"]]
    assert "digits-lab 1.0 cannot be imported" in capsys.readouterr().err
    with pytest.raises(BenchError, match="absent_library"):
        silentbench.score("digits", {"a": "one"}, references={"a": "one"})


def test_a_package_cannot_change_one_of_our_names(monkeypatch):
    monkeypatch.syspath_prepend(install("site", PROJECT.replace("\nexact =", "\nwer =")))
    assert (
        silentbench.score("asr-wer", {"a": "x y"}, references={"a": "x z"}).metrics["wer"].errors
        == 1
    )
    with pytest.raises(BenchError, match="another name"):
        silentbench.score(
            Task("asr-wer", "speech", "text", "en", ["cer"]), {"a": ""}, references={"a": "x"}
        )


def test_each_text_metric_has_its_own_counts():
    vowels = ErrorRate("ver", lambda text: re.findall("[aeiou]", text), counts="vowel")
    task = Task("both", "speech", "text", "en", ["wer", "cer", vowels])
    result = silentbench.score(
        task, {"a": "the cut sat"}, references={"a": "The cat sat on"}, out="out"
    )
    counts = {name: (score.errors, score.length) for name, score in result.metrics.items()}
    assert counts == {"wer": (2, 4), "cer": (3, 11), "ver": (2, 4)}
    assert (result.rows[0]["errors"], result.rows[0]["cer_errors"]) == (2, 3)
    assert silentbench.compare("out", "out").metrics.keys() == counts.keys()


def test_another_language_keeps_its_digits_and_marks():
    task = Task("hindi", "speech", "text", "hi", ["wer"])
    result = silentbench.score(task, {"a": "किताब 2"}, references={"a": "कीताब, 2!"})
    assert (result.metrics["wer"].errors, result.metrics["wer"].length) == (1, 2)


def test_a_metric_of_sound_scores_a_missing_item_as_silence():
    peak = Metric("peak", lambda x, y: abs(y).max(), higher_is_better=True, compares="speech")
    task, sounds = Task("loud", "speech", "speech", "en", [peak]), babble_corpus("sounds", 2)
    result = silentbench.score(task, {"0": ([0.5] * 99, 16_000)}, references=sounds)
    assert (result.metrics["peak"].value, result.record.failed) == (0.25, 1)


def test_a_metric_cannot_drop_an_item_by_giving_no_number():
    odd = Metric("odd", lambda x, y: float("nan"), higher_is_better=True)
    with pytest.raises(BenchError, match="finite"):
        silentbench.score(
            Task("t", "speech", "text", "en", [odd]), {"a": ""}, references={"a": "x"}
        )

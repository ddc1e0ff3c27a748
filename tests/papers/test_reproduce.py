"""The shipped tables, run with toy systems under the names of the real ones."""

import json
from pathlib import Path

import pytest
from makers import TONE_READER, tone_corpus, write

import silentbench
from silentbench.papers.published import published_tables
from silentbench.systems import card as cards

# Misreads as many characters of each item as its recipe and seed say, and logs what it does.
TOY = f"""{TONE_READER}
import json
from pathlib import Path

def log(word):
    with open("calls.log", "a") as file:
        print(word, file=file)

class Toy:
    def __init__(self, wrong, encoder=None, seed=0):
        self.wrong = wrong + seed

    def train(self, train, dev, out):
        log("train")
        epochs = [{{"epoch": n, "dev_rmse": 100 / n}} for n in range(1, 61)]
        (out / "history.json").write_text(json.dumps({{"format": 1, "epochs": epochs}}))

    def load(self, checkpoint):
        pass

    def predict(self, inputs):
        if Path("stop").exists() and self.wrong == 1:
            raise KeyboardInterrupt
        log("predict")
        texts = [read(item) if item.kind == "speech" else "甲乙丙甲" for item in inputs]
        return ["丁" * self.wrong + text[self.wrong :] for text in texts]
"""
CARDS = {
    "gmm-hmm": "recipes: {monophone: {wrong: 2}, triphone: {wrong: 1}}",
    "vsg-base": "recipes: {quick: {wrong: 1, encoder: {name: none}}}",
    "vsg-large": "recipes: {quick: {wrong: 0, encoder: {name: none}}}",
}
DATA = "--data corpus"


@pytest.fixture
def toys(monkeypatch):
    write("toys/toy.py", TOY)
    head = "accepts: [speech, vibration]\nproduces: text\npython: toy:Toy"
    paths = {
        name: write(f"toys/{name}.yaml", f"name: {name}\n{head}\n{rest}\n").absolute()
        for name, rest in CARDS.items()
    }
    monkeypatch.setattr(cards, "installed_cards", lambda: paths)
    tone_corpus("corpus", train=["甲甲", "乙丙乙丙乙丙"], dev=["甲乙丙丙"], test=["甲乙丙甲"] * 2)
    return paths


def calls(word):
    return Path("calls.log").read_text().split().count(word) if Path("calls.log").exists() else 0


def measured(done):
    return {
        tuple(line["labels"].values()): [figure["shown"] for figure in line["figures"].values()]
        for line in done.json["lines"]
        if line["kind"] == "measured"
    }


def test_measured_stands_beside_quoted_and_is_reused(bench, toys):
    first = bench(f"reproduce kaldi-aishell1 {DATA}")
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in first.out.splitlines()]
    assert ["mono", "33.82", "50.00 [50.00, 50.00]", "recipe monophone"] in rows
    assert ["tri1", "19.39", "25.00 [25.00, 25.00]", "recipe triphone"] in rows
    assert ["chain", "7.46", "–", ""] in rows
    assert "104,765 test characters. Measured: folder, recorded." in first.out
    assert (calls("train"), calls("predict")) == (2, 2)
    assert bench(f"reproduce kaldi-aishell1 {DATA}").out == first.out
    assert (calls("train"), calls("predict")) == (2, 2)


def test_an_interrupted_table_goes_on(toys):
    data = silentbench.Data(path="corpus")
    write("stop", "")
    with pytest.raises(KeyboardInterrupt):
        silentbench.reproduce("kaldi-aishell1", data)
    Path("stop").unlink()
    assert len(silentbench.reproduce("kaldi-aishell1", data).measured) == 2
    assert (calls("train"), calls("predict")) == (2, 2)


def test_both_stages_come_from_one_training(bench, toys):
    done = bench(f"reproduce vsg-4 {DATA} --limit 1 camera.fps=2000 --json")
    assert "Limited runs score 1 item of their split." in done.json["notes"]
    assert measured(done) == {
        ("Base", "Stage 1"): ["25.00", "25.00"],
        ("Large", "Stage 1"): ["0.00", "0.00"],
        ("Base", "Stage 2"): ["50.00", "25.00"],
        ("Large", "Stage 2"): ["25.00", "0.00"],
    }
    assert calls("train") == 2
    assert done.json["differences"]["data"]["measured"] == [
        "folder, recorded, limited",
        "folder, simulated, camera.fps=2000, limited",
    ]


def test_a_sweep_averages_seeds_and_nothing_else(bench, toys):
    line = f"reproduce kaldi-aishell1 {DATA} -m seed=0,1,2 system.wrong=0,1 --out chart.svg --json"
    lines = [n for n in bench(line).json["lines"] if n["kind"] == "measured" and n["row"] == 0]
    assert [(n["facts"]["settings"], n["figures"]["Test CER (%)"]["shown"]) for n in lines] == [
        (["system.wrong=0"], "25.00 ± 25.00"),
        (["system.wrong=1"], "50.00 ± 25.00"),
    ]
    assert "3 seeds" in Path("chart.svg").read_text("utf-8")


def test_weights_and_systems_choose_their_rows(bench, toys):
    bench(f"train --system gmm-hmm --task asr-cer {DATA} --out tri recipe=triphone")
    bench(f"train --system vsg-base --task asr-cer {DATA} --out stage1")
    assert [*measured(bench(f"reproduce kaldi-aishell1 {DATA} --checkpoint tri --json"))] == [
        ("tri1",)
    ]
    done = bench(f"reproduce vsg-4 {DATA} --checkpoint stage1 --json")
    assert ([*measured(done)], calls("train")) == ([("Base", "Stage 1")], 2)
    assert "holds no weights for" in bench(f"reproduce vsg-4 {DATA} --checkpoint tri").err
    done = bench(f"reproduce vsg-4 {DATA} --system vsg-large --json")
    assert [*measured(done)] == [("Large", "Stage 1"), ("Large", "Stage 2")]


def test_what_the_data_cannot_give_is_named(bench, toys):
    tone_corpus("no-dev", train=["甲甲"], test=["甲乙丙甲"])
    done = bench("reproduce vsg-4 --data no-dev --system vsg-large")
    assert done.status == 0
    assert "Not measured for Large, Stage 2: The dataset has no dev items" in done.out


def test_stage_1_is_tested_on_the_speech_corpus_unless_it_heard_all_of_it(bench, toys):
    tone_corpus("speech", train=["丙丙"], dev=["乙乙"], test=["乙甲"])
    line = f"reproduce vsg-4 {DATA} --system vsg-base --json --speech"
    assert measured(bench(line, "speech"))["Base", "Stage 1"] == ["50.00", "50.00"]
    tone_corpus("unsplit", test=["丙丙"])
    assert [*measured(bench(line, "unsplit"))] == [("Base", "Stage 2")]


def test_users_results_join_the_table(bench, toys):
    for name in ("vsg-base", "vsg-large"):
        bench(f"run --system {name} --task asr-cer {DATA} --out {name}")
    done = bench(f"reproduce kaldi-aishell1 {DATA} --with vsg-base vsg-large seed=1 --json")
    assert [(name, cells[0][:5]) for (name,), cells in measured(done).items()] == [
        *[("mono", "75.00"), ("tri1", "50.00"), ("vsg-base", "25.00"), ("vsg-large", "0.00 ")]
    ]


def test_the_datas_sizes(bench, toys):
    sizes = measured(bench(f"reproduce vsg-3 {DATA} camera.width=20 camera.height=16 --json"))
    lengths = ["0.4", "1.2", "0.8", "2.0", "6.0", "4.0"]  # Each tone lasts 0.2 s.
    assert sizes["Speech", "train"] == ["2", "0.000444", *lengths]
    assert sizes["PAS", "train"] == ["12", "0.00267", *lengths]  # 3 × 2 regions


@pytest.mark.slow
def test_huberts_sizes_are_the_papers(bench):
    from transformers import HubertConfig

    HubertConfig().save_pretrained("hubert")  # Its defaults are HuBERT-Base.
    done = bench("reproduce vsg-2 --system vsg-base system.encoder.name=hubert --json")
    *sizes, millions = measured(done)["Base",]
    assert sizes == published_tables()["vsg-2"].rows[0].cells[1:-1]
    assert float(millions) == pytest.approx(95, abs=1)


def test_a_trainings_log_stands_beside_the_papers(bench, toys, monkeypatch):
    table = published_tables()["lip-6"].model_copy(update={"system": "gmm-hmm", "task": "asr-cer"})
    monkeypatch.setitem(published_tables(), "lip-6", table)
    done = bench(f"reproduce lip-6 {DATA} --json --out curves.svg")
    assert measured(done) == {("1",): ["100.0"], ("50",): ["2.000"], ("60",): ["1.667"]}
    bench(f"train --system gmm-hmm --task asr-cer {DATA} --out weights")
    write("weights/history.json", json.dumps({"format": 1}))
    assert "history.json is damaged" in bench("reproduce lip-6 --checkpoint weights").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vsg-1", "cannot be run here"),
        ("vsg-6 camera.fps=2000", "sets camera.fps for each row"),
        ("vsg-6 system.upsampler.factors=[2]", "sets system.upsampler.factors for each row"),
        ("vsg-5 --seeds 0", "at least 1"),
        ("vsg-5 --seeds 2 seed=1", "takes the place of seed="),
        ("kaldi-aishell1 recipe=triphone", "sets recipe for each row"),
        ("vsg-4 --system vsg-bas", "Did you mean 'vsg-base'"),
        ("vsg-4 --split dev", "Drop --split"),
        ("vsg-4 --format tex", "Did you mean 'latex'"),
        ("vsg-4 --out t.xlsx", "give --format"),
        ("vsg-4 sead=1", "Did you mean 'seed'"),
        ("vsg-4 camera.fsp=2000", "Did you mean 'camera.fps'"),
        ("vsg-4 --limit 0", "at least 1"),
        ("vsg-4 seed=0,1", "Add -m"),
        ("vsg-4 --checkpoint nowhere", "does not exist"),
    ],
)
def test_bad_input_is_refused_before_any_work(bench, toys, line, message):
    done = bench(f"reproduce {line} {DATA}")
    assert (done.status, done.out) == (2, "") and message in done.err
    assert calls("train") == 0

"""Tables 5 and 6, with a toy under VSG's card, and with VSG itself at a toy's size."""

import json
from pathlib import Path

import numpy as np
import pytest
from makers import tone_corpus, write

from silentbench import Data, reproduce
from silentbench.systems import card as cards
from silentbench.tasks import inputs
from silentbench_baselines.vsg import corpus
from silentbench_baselines.vsg.encoders import Encoder

# Its errors tell which weights and settings a cell was measured with.
TOY = """
import json
from pathlib import Path

class Toy:
    def __init__(self, seed, **settings):
        self.seed, self.settings, self.stages = seed, settings, 0

    def training_work(self, train):
        return {"": 600, "encoding": 3600}

    def reading_work(self, item):
        return {"": 60}

    def train(self, train, dev, out):
        if Path("stop").exists() and self.settings["decoder"]["blocks"] == 8:
            raise KeyboardInterrupt
        with open("trained.log", "a") as log:
            print(json.dumps([train[0].kind, [each.text for each in train]]), file=log)
        (out / "stages").write_text(str(self.stages + 1))

    def load(self, checkpoint):
        self.stages = int((checkpoint / "stages").read_text())

    def predict(self, inputs):
        settings, upsampler = self.settings, self.settings["upsampler"]
        wrong = settings["decoder"]["blocks"] + self.seed
        if inputs[0].kind == "vibration":
            wrong += 40 * (self.stages == 1) + 20 * (not settings["shrinkage"]["train"])
        if upsampler["method"]:
            wrong = 10 * len(upsampler["method"]) + upsampler["factors"][0]
        return ["甲" * (100 - wrong)]
"""
LONG = "甲" * 100


@pytest.fixture
def toy(monkeypatch):
    real = cards.installed_cards()["vsg-large"].read_text("utf-8")
    write("toys/staged_toy.py", TOY)
    card = real.replace("silentbench_baselines.vsg.system:Vsg", "staged_toy:Toy")
    path = write("toys/vsg-large.yaml", card).absolute()
    monkeypatch.setattr(cards, "installed_cards", lambda: {"vsg-large": path})
    tone_corpus("corpus", train=["甲乙"], dev=[LONG], test=[LONG])


def trainings(kind):
    lines = map(json.loads, Path("trained.log").read_text().splitlines())
    return [texts for own, texts in lines if own == kind]


def values(done):
    assert not done.json["not_run"]
    lines = [line for line in done.json["lines"] if line["kind"] == "measured"]
    rows = [[round(f["value"], 1) for f in line["figures"].values()] for line in lines]
    assert [line["row"] for line in lines] == list(range(len(lines)))
    return rows


def test_every_ablation_is_measured_from_one_stage_1_for_each_decoder(bench, toy):
    done = bench("reproduce vsg-5 --data corpus --json")
    assert values(done) == [[6, 6, 46, 46], [6, 6, 26, 26], *([n] * 4 for n in (10, 8, 6, 4))]
    assert (len(trainings("speech")), len(trainings("vibration"))) == (4, 5)
    # 9 trainings of 10 min, 2 encodings of 1 h, and 24 tests of 1 min.
    assert "9 more trainings. With their tests, they take about 3.9 h" in done.err
    again = bench("reproduce vsg-5 --data corpus --json")
    assert again.out == done.out and "more training" not in again.err


def test_a_rows_cells_of_speech_and_video_share_their_training_in_any_condition(bench, toy):
    assert bench("reproduce vsg-5 --data corpus --row 6 condition=strong").status == 0
    assert (len(trainings("speech")), len(trainings("vibration"))) == (1, 1)


def test_a_stopped_table_goes_on_and_seeds_are_averaged(bench, toy):
    write("stop", "")
    with pytest.raises(KeyboardInterrupt):
        reproduce("vsg-5", Data(path="corpus"), seeds=2)
    Path("stop").unlink()
    done = bench("reproduce vsg-5 --data corpus --seeds 2 --json")
    assert "14 more trainings" in done.err
    assert [row[-1] for row in values(done)] == [46.5, 26.5, 10.5, 8.5, 6.5, 4.5]
    assert (len(trainings("speech")), len(trainings("vibration"))) == (8, 10)


def test_the_whole_grid_is_measured_from_one_stage_1(bench, toy):
    done = bench("reproduce vsg-6 --data corpus --json")
    grid = [[base + f for f in (2, 2, 4, 4, 8, 8)] for base in (30, 30, 50, 80)]
    assert values(done) == [*grid, [3, 3]]
    assert (len(trainings("speech")), len(trainings("vibration"))) == (1, 13)


def test_recorded_videos_take_stage_1_from_a_corpus_without_their_sentences(bench, toy):
    np.save("a.npy", np.zeros((50, 8, 8)))
    rows = ["path,text,split", "a.npy,乙,train", f"b.npy,{LONG},dev", f"c.npy,{LONG},test"]
    for name in "bc":
        np.save(f"{name}.npy", np.ones((50, 8, 8)))
    write("videos.csv", "\n".join(rows))
    tone_corpus("speech", train=["丙丙", LONG])
    assert "Give --fps" in bench("reproduce vsg-6 --data videos.csv --speech speech").err
    done = bench("reproduce vsg-6 --data videos.csv --fps 16000 --speech speech --json")
    assert sum(map(len, values(done))) == 26
    assert trainings("speech") == [["丙丙"]]


def test_weights_fill_only_the_row_of_their_settings(bench, toy):
    line = "train --system vsg-large --data corpus system.decoder.blocks=6 --task"
    bench(f"{line} asr-cer --out first")
    bench(f"{line} vibration-cer --out frozen system.shrinkage.train=false")
    for folder, row in [("first", 0), ("frozen", 1)]:
        lines = bench(f"reproduce vsg-5 --data corpus --checkpoint {folder} --json").json["lines"]
        assert [line["row"] for line in lines if line["kind"] == "measured"] == [row]


def test_chosen_rows_are_measured_on_the_test_split_alone(bench, toy):
    done = bench(
        "reproduce vsg-6 --data corpus condition=strong --row dnn --row No --no-dev --json"
    )
    lines = {
        line["row"]: line["figures"] for line in done.json["lines"] if line["kind"] != "quoted"
    }
    assert {row: [f["value"] for f in figures.values()] for row, figures in lines.items()} == {
        1: pytest.approx([32, 34, 38]),
        4: pytest.approx([3]),
    }
    assert "BSI, DNN" in bench("reproduce vsg-6 --data corpus --row DMN").err


def test_a_recipe_with_a_fixed_decoder_leaves_its_rows_empty_and_says_why(bench, toy):
    write("toys/staged_toy.py", TOY.replace('["decoder"]["blocks"]', '["decoder"]["rank"]'))
    done = bench("reproduce vsg-5 --data corpus recipe=pretrained --json").json
    assert [line["row"] for line in done["lines"] if line["kind"] == "measured"] == [0, 1, 4]
    assert [note.partition(": ")[2] for note in done["not_run"]] == [
        "This recipe has no system.decoder.blocks to change."
    ] * 3


@pytest.mark.slow
def test_vsgs_cells_share_their_features_and_their_test_signals(tiny_whisper, monkeypatch, capsys):
    data = Data(path=tone_corpus("d", train=["甲乙", "乙丙"], dev=["丙"], test=["甲"]))
    small = {
        "encoder.name": tiny_whisper,
        "decoder": "{width:16,inner:16}",
        "stage1.epochs": 1,
        "stage2": "{epochs:0,takes:1,signals:1,head_start:{epochs:1}}",
        "voting.signals": 1,
        "search.beam": 1,
    }
    encoded, rendered = [], []
    encode, extract, features = Encoder.forward, inputs.extract_pas, corpus.features

    def counted_features(*given):
        with monkeypatch.context() as patch:
            patch.setattr(Encoder, "forward", lambda *a: encoded.append(1) or encode(*a))
            return features(*given)

    monkeypatch.setattr(corpus, "features", counted_features)
    monkeypatch.setattr(inputs, "extract_pas", lambda *a: rendered.append(1) or extract(*a))
    sheet = reproduce("vsg-5", data, overrides=[f"system.{k}={v}" for k, v in small.items()])
    assert [len(line.figures) for line in sheet.measured] == [4] * 6
    assert (len(encoded), len(rendered)) == (2 * 3, 2)
    assert "9 more trainings. With their tests, they take about" in capsys.readouterr().err

"""Which weights a run takes from a card that ships some for any data."""

import shutil
from pathlib import Path

import pytest
from makers import card, tone_corpus

from silentbench import BenchError, Data, run, train, transcribe

CODE = """
class System:
    def __init__(self, size, suffix, **more):
        self.size, self.suffix = size, suffix

    def train(self, train, dev, out):
        (out / "seen").write_text(str(len(train)))

    def load(self, checkpoint):
        self.seen = (checkpoint / "seen").read_text()

    def predict(self, inputs):
        return [f"{self.size} from {self.seen}{self.suffix}"] * len(inputs)
"""
CARD = """
settings: {suffix: ''}
inference_settings: [suffix]
recipes: {quick: {size: 1, epochs: 1}, big: {size: 2}}
"""
TINY = ["camera.width=8", "camera.height=8", "camera.fps=100"]


@pytest.fixture
def system():
    path = card("s", CODE, "[speech, vibration]", CARD)
    other = Data(path=tone_corpus("other", train=["甲", "乙", "丙"]))
    train(path, "asr-cer", other, out="s/general", overrides=["recipe=big"])
    shutil.rmtree("other")
    return card("s", CODE, "[speech, vibration]", CARD + "general_weights: {zh: general}")


@pytest.fixture
def data():
    return Data(path=tone_corpus("d", train=["甲甲"], test=["乙"]))


@pytest.mark.parametrize(
    ("task", "overrides", "said"),
    [
        ("asr-cer", [], "2 from 3"),
        ("vibration-cer", ["seed=1", "condition=strong", "system.suffix=x", *TINY], "2 from 3x"),
        ("asr-cer", ["recipe=big"], "2 from 3"),
        ("asr-cer", ["recipe=quick"], "1 from 1"),
        ("asr-cer", ["system.epochs=5"], "1 from 1"),
        ("asr-cer", ["recipe=big", "system.size=4"], "4 from 1"),
    ],
)
def test_they_serve_unless_the_overrides_ask_for_others(system, data, task, overrides, said):
    result = run(system, task, data, overrides=overrides)
    assert list(result.predictions.values()) == [said]
    assert result.record.seen_in_training == said.count("from 3")


def test_they_serve_no_other_language_and_the_demo_unless_it_has_weights_of_its_own(system):
    def said(task, *overrides):
        return run(system, task, limit=1, overrides=overrides).predictions.popitem()[1]

    assert said("asr-cer") == "2 from 3"
    system.write_text(system.read_text() + "\ndemo_weights: demo")
    assert said("asr-cer") == "1 from 720"
    assert said("asr-cer", "recipe=big") == "2 from 3"
    assert said("asr-wer") == "1 from 416"


def test_subtitles_need_no_checkpoint(system):
    sound = Path(tone_corpus("d", test=["甲乙"])).parent / "test0.wav"
    assert {cue.text for cue in transcribe(sound, system).cues} == {"2 from 3"}
    with pytest.raises(BenchError, match="needs weights"):
        transcribe(sound, system, language="en")


def test_a_run_trains_in_the_named_condition_but_not_in_its_changes(system, data):
    overrides = ["recipe=quick", "condition=strong", *TINY]
    record = run(system, "vibration-cer", data, overrides=overrides).record
    trained, tested = record.training["simulation"], record.simulation
    assert (trained["room"]["level"], trained["camera"]["fps"]) == (100, 16_000)
    assert (tested["room"]["level"], tested["camera"]["fps"]) == (100, 100)

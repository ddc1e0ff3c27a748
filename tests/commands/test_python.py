"""Objects, dicts and frames in place of files."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from makers import TONE_READER, babble, cine, tone_corpus, write

import silentbench
from silentbench import BenchError, Data

NAMES = {}
exec(TONE_READER, NAMES)


class Reader:
    licence = "MIT"

    def __init__(self):
        self.heard = None

    def train(self, train, dev, out):
        self.heard = [example.text for example in train]

    def predict(self, inputs):
        return [NAMES["read"](item) for item in inputs]


@pytest.fixture
def corpus():
    return tone_corpus("data", train=["甲乙", "丙"], test=["乙丙甲", "丙"])


def test_an_object_runs_as_it_is_and_trains_in_place(corpus):
    system = Reader()
    result = silentbench.run(system, "asr-cer", corpus)
    assert (result.record.system, result.metrics["cer"].errors, system.heard) == ("Reader", 0, None)
    assert result.record.card["licence"] == "MIT"
    weights = silentbench.train(system, "asr-cer", corpus)
    assert sorted(system.heard) == ["丙", "甲乙"]
    assert (
        silentbench.run(system, "asr-cer", corpus, checkpoint=weights).record.seen_in_training == 1
    )
    other = Reader()
    silentbench.train(other, "asr-cer", corpus)
    assert other.heard


def test_a_changed_object_gets_none_of_its_earlier_answers(corpus):
    class Stopping:
        calls, answer = 0, "乙"

        def predict(self, inputs):
            self.calls += 1
            if self.calls == 2:
                raise KeyboardInterrupt
            return [self.answer] * len(inputs)

    system, data = Stopping(), tone_corpus("many", test=["甲"] * 9)
    with pytest.raises(KeyboardInterrupt):
        silentbench.run(system, "asr-cer", data)
    system.answer = "甲"
    assert silentbench.run(system, "asr-cer", data).metrics["cer"].errors == 0


def test_a_dict_scores_like_a_file(corpus):
    heard = {"test0": "乙甲", "test1": "丙"}
    file = write("heard.txt", "".join(f"{id} {text}\n" for id, text in heard.items()))
    one, other = (silentbench.score("asr-cer", each, corpus) for each in (heard, file))
    assert one.rows == other.rows and one.metrics["cer"].value == 0.25
    assert silentbench.score("asr-cer", heard, corpus, system=Reader()).record.system == "Reader"


@pytest.mark.slow
def test_a_dict_of_sounds_is_scored_and_kept():
    sounds = {"a": (babble(0), 16_000)}
    result = silentbench.score("vibration-audio", sounds, references=sounds, out="out")
    assert result.metrics["stoi"].value == pytest.approx(1) and result.sounds["a"].exists()


def test_a_frame_is_a_manifest(corpus):
    frame = pd.read_csv(corpus).assign(path=lambda f: "data/" + f["path"], Room=[1, 2, 3, None])
    frame = frame.assign(day=pd.Timestamp("2027-01-02"), gain=np.inf)
    result = silentbench.run(Reader(), "asr-cer", frame)
    assert result.rows[0]["day"].startswith("2027-01-02") and "gain" in result.to_frame()
    assert (
        result.record.fingerprint == silentbench.run(Reader(), "asr-cer", corpus).record.fingerprint
    )
    assert result.to_frame()["Room"].fillna(0).tolist() == [3, 0]
    silentbench.train(system := Reader(), "asr-cer", frame.drop(columns="split"))
    assert len(system.heard) == 4


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda: silentbench.run(5, "asr-cer"), "object with predict"),
        (lambda: silentbench.run(Reader, "asr-cer"), "Pass an instance"),
        (lambda: silentbench.run(Reader(), None), "'task'"),
        (lambda: silentbench.run(Reader(), "asr-cer", [1]), "The data must be"),
        (lambda: silentbench.run(Reader(), "asr-cer", limit="3"), "'limit'"),
        (lambda: silentbench.run(Reader(), "asr-cer", overrides="seed=1"), "'overrides'"),
        (lambda: silentbench.train(None, "asr-cer"), "object with predict"),
        (lambda: silentbench.score("asr-cer", ["甲"]), "'predictions'"),
        (lambda: silentbench.score("asr-cer", {"a": None}, references={"a": "甲"}), "entry 'a'"),
        (lambda: silentbench.score("asr-cer", {1: "甲"}, references={"1": "甲"}), "An id"),
        (lambda: silentbench.read_result(None), "'folder'"),
        (lambda: silentbench.open_video("a.cine", {"fps": 1}), "'view'"),
        (lambda: Data(Path("data")), "first argument"),
    ],
)
def test_a_wrong_type_is_named(call, told):
    with pytest.raises(BenchError, match=told):
        call()


@pytest.mark.parametrize("task", ["asr-cer", "vibration-cer", "lip-speech", "filmed"])
def test_items_can_be_pickled_after_use(task, corpus):
    def content(item):
        return item.audio() if item.kind == "speech" else next(item.frames())

    class Copier:
        def train(self, train, dev, out):
            first = content(train[0])
            copy = pickle.loads(pickle.dumps(train[0]))
            self.is_same = np.array_equal(content(copy), first) and copy.text == train[0].text

        def predict(self, inputs):
            raise NotImplementedError

    data = None if task == "lip-speech" else corpus
    if task == "filmed":
        cine([bytes(range(64))] * 3, 16)
        task, data = "vibration-cer", pd.DataFrame({"path": ["a.cine"], "text": ["甲"]})
    silentbench.train(system := Copier(), task, data)
    assert system.is_same

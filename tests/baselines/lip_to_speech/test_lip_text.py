from itertools import groupby, pairwise, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentbench import BenchError, CannotRun, Data, run, train
from silentbench.datasets.items import Dataset
from silentbench.lips.landmarks import detect
from silentbench.media.audio import read_audio
from silentbench.metrics.fitting import shifted
from silentbench.metrics.synchrony import aligned_intelligibility
from silentbench_baselines.lip_text.search import Bigrams, best_words


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 3))
def test_the_search_finds_the_best_of_all_paths(seed, frames, words):
    rng = np.random.default_rng(seed)
    emissions, follows = rng.normal(size=(frames, words + 1)), rng.normal(size=(words + 1,) * 2)

    def said(path):
        return [word for word, _ in groupby(path) if word]

    def score(path):
        pairs = pairwise([0, *said(path), 0])
        return emissions[range(frames), path].sum() + sum(follows[pair] for pair in pairs)

    best = max(product(range(words + 1), repeat=frames), key=score)
    assert best_words(emissions, follows) == said(best)


def test_bigrams_are_probabilities_that_favour_what_was_seen():
    shares = np.exp(Bigrams([[1, 2], [1, 2], [1, 3]], 4).scores)
    np.testing.assert_allclose(shares.sum(1), 1, rtol=1e-5)
    assert shares[1, 2] > shares[1, 3] > shares[1, 4] > 0


@pytest.mark.slow
def test_it_learns_a_few_clips_and_goes_on_from_its_checkpoint(monkeypatch):
    frame = Data().load("demo-lips").split("train")[:3]
    monkeypatch.setattr(Data, "load", lambda *_: Dataset("folder", frame))
    small = ["network.channels=[4,4]", "network.width=32", "network.recurrent=1"]
    small += ["head_start.epochs=1", "schedule.epochs=1", "augment.mix=0", "augment.masks=0"]
    small += ["words.schedule.epochs=250", "words.schedule.warmup=10", "words.schedule.rate=0.15"]
    weights = train("lip-text", "lip-wer", overrides=[f"system.{each}" for each in small])
    assert run("lip-text", "lip-wer", split="train", checkpoint=weights).metrics["wer"].value < 0.3
    more = train(
        "lip-text", "lip-wer", checkpoint=weights, overrides=["system.words.schedule.epochs=0"]
    )
    assert run("lip-text", "lip-wer", split="train", checkpoint=more).metrics["wer"].value < 0.3
    monkeypatch.setattr("silentbench_baselines.lip_text.system.MOST_WORDS", 3)
    with pytest.raises(BenchError, match="up to 3 different words"):
        train("lip-text", "lip-wer")


@pytest.mark.slow
def test_a_real_face_needs_no_option_and_is_told_what_the_weights_know(real_data, bench):
    clip = real_data / "grid/s1/bbaf2n.mpg"
    try:
        detect(np.zeros((8, 8), np.uint8))
    except CannotRun as error:
        pytest.skip(str(error))
    read, spoken = bench("transcribe", clip), bench("recover --out a.wav", clip)
    assert read.out.strip().endswith("bin blue at f two now")
    assert all("one speaker" in done.err and "GRID" in done.err for done in (read, spoken))
    true = read_audio(clip)
    scores = aligned_intelligibility(true, shifted(read_audio(Path("a.wav")), len(true)))
    assert scores["stoi_aligned"] > 0.5

import os

import numpy as np
import pytest
from makers import tone_corpus, tones, write_wav

from silentbench import BenchError, Data, signal_cache
from silentbench.storage import cache_folder
from silentbench.tasks.selection import select
from silentbench.tasks.task import TASKS
from silentbench.vibration.settings import Camera, Condition

SMALL = Condition(camera=Camera(width=16, height=16, fps=4000))


def first_input(dataset, task="vibration-cer", condition=SMALL, seed=0):
    test = select(TASKS[task], dataset, "test", condition, seed)
    return test.input(test.items[0])


@pytest.fixture
def dataset():
    return Data(path=tone_corpus("secret", test=["甲乙"])).load()


def test_a_vibration_input_has_no_sound_name_or_text(dataset):
    item = first_input(dataset)
    assert not any(word in f"{item} {vars(item)}" for word in ("secret", "test0", "甲"))
    assert not hasattr(item, "text")
    with pytest.raises(BenchError, match="no audio"):
        item.audio()
    assert (item.fps, item.seconds) == (4000, 0.4)
    assert np.array(list(item.frames())).shape == (1600, 16, 16)
    assert (item.pas().shape, item.pas(2, rate=None).shape) == ((4, 6400), (2, 1600))


def test_a_speech_input_has_no_video(dataset):
    item = first_input(dataset, "asr-cer", Condition())
    np.testing.assert_allclose(item.audio(), tones("甲乙"), atol=1e-4)
    with pytest.raises(BenchError, match="no pas"):
        item.pas()


def test_cached_signals_are_reused_only_for_the_same_file_seed_and_settings(dataset, monkeypatch):
    before = first_input(dataset).pas()
    with monkeypatch.context() as patch:
        patch.setattr("silentbench.vibration.pas.extract_pas", None)
        np.testing.assert_array_equal(first_input(dataset).pas(), before)
    assert not np.array_equal(first_input(dataset, seed=1).pas(), before)
    assert not np.array_equal(first_input(dataset).pas(scales=2), before)
    write_wav("secret/test0.wav", tones("丙丙"))
    assert not np.array_equal(first_input(dataset).pas(), before)


def test_the_cache_drops_its_oldest_files_and_survives_damaged_ones(monkeypatch):
    monkeypatch.setattr(signal_cache, "BUDGET_BYTES", 20_000)
    for age, key in enumerate("abc"):
        signal_cache.cached(key, lambda: np.zeros(1000))
        os.utime(cache_folder("signals") / f"{key}.npy", (age, age))
    assert sorted(file.stem for file in cache_folder("signals").iterdir()) == ["b", "c"]
    (cache_folder("signals") / "c.npy").write_bytes(b"")
    assert signal_cache.cached("c", lambda: np.ones(3)).tolist() == [1, 1, 1]

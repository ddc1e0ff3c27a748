from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import RATE, babble
from pystoi import stoi

from silentbench.media.audio import read_audio
from silentbench.metrics.fitting import shifted
from silentbench.metrics.synchrony import aligned_intelligibility, find_delay

SPEECH = babble(0, 2)


@given(st.integers(-1600, 1600), st.floats(0.01, 2))
def test_a_late_or_early_copy_is_found_and_scores_as_a_copy(delay, gain):
    scores = aligned_intelligibility(SPEECH, gain * shifted(SPEECH, len(SPEECH), -delay))
    assert scores["delay"] == pytest.approx(delay / RATE, abs=0.0015)
    assert min(scores["stoi_aligned"], scores["estoi_aligned"]) > 0.99


def test_it_is_pystoi_on_the_two_sounds_in_step():
    noisy = SPEECH + np.random.default_rng(0).normal(0, 0.05, len(SPEECH))
    late = shifted(noisy, len(noisy), -960)
    scores = aligned_intelligibility(SPEECH, late)
    assert scores["stoi_aligned"] == pytest.approx(stoi(SPEECH[:-960], late[960:], RATE), abs=0.01)
    assert scores["stoi_aligned"] > stoi(SPEECH, late, RATE) + 0.2


def test_no_more_than_100_ms_is_forgiven():
    late = shifted(SPEECH, len(SPEECH), -2400)
    assert abs(find_delay(SPEECH, late)) <= 1600
    assert aligned_intelligibility(SPEECH, late)["stoi_aligned"] < 0.7


def test_whether_an_item_counts_does_not_depend_on_the_prediction():
    short = np.random.default_rng(0).normal(0, 0.1, 7000) * np.hanning(7000) ** 0.2
    assert aligned_intelligibility(short, shifted(short, 7000, -1500))
    assert aligned_intelligibility(short, np.zeros(7000))["stoi_aligned"] == 0
    assert not aligned_intelligibility(short[:3000], short[:3000])


def test_on_real_clips_a_late_copy_is_forgiven_and_another_clip_is_not(real_data):
    sounds = [read_audio(path)[:46_000] for path in sorted(real_data.glob("grid/s1/*.mpg"))[:8]]
    gains = []
    for sound, other in pairwise(sounds):
        late = shifted(sound, len(sound), -960)
        assert aligned_intelligibility(sound, late)["stoi_aligned"] > 0.99
        gains.append(
            aligned_intelligibility(sound, other)["stoi_aligned"] - stoi(sound, other, RATE)
        )
    assert np.mean(gains) < 0.15

import numpy as np
import pesq
import pystoi
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from makers import RATE, babble

from silentbench import griffin_lim, log_mel
from silentbench.evaluation.speech import measure
from silentbench.media.audio import read_audio
from silentbench.metrics.fitting import Pair, fit_delay_and_gain, shifted
from silentbench.metrics.intelligibility import stoi_and_estoi
from silentbench.tasks.task import LIP_SPEECH


def scores(reference, prediction, is_fitted=False):
    return measure(LIP_SPEECH.sound_metrics, Pair(lambda: reference, lambda: prediction, is_fitted))


def test_the_pesq_pair_has_its_known_values(real_data):
    row = scores(*(read_audio(real_data / f"pesq/{n}.wav") for n in ("speech", "speech_bab_0dB")))
    known = {"pesq_wb": 1.0832337, "pesq_nb": 1.6072081, "stoi": 0.67392, "estoi": 0.39045}
    assert {name: row[name] for name in known} == pytest.approx(known, abs=1e-4)


def test_the_visual_microphones_recording_aligns_by_itself(real_data):
    pair = [read_audio(real_data / f"visual-microphone/{n}.wav") for n in ("played", "recovered")]
    assert scores(*pair, is_fitted=True)["stoi"] == pytest.approx(0.5, abs=0.05)
    assert scores(*pair)["stoi"] < 0.3


@pytest.mark.parametrize(("seconds", "noise"), [(1, 0.01), (2.3, 0.2), (9, 0.05)])
def test_the_values_are_pystois_and_pesqs(seconds, noise):
    x = babble(0, seconds).astype(float)
    y = x + noise * np.random.default_rng(0).standard_normal(len(x))
    row = scores(x, y)
    assert row["stoi"] == pytest.approx(pystoi.stoi(x, y, RATE), abs=1e-6)
    assert row["estoi"] == pytest.approx(pystoi.stoi(x, y, RATE, extended=True), abs=1e-6)
    for band in ("nb", "wb"):
        assert row[f"pesq_{band}"] == pytest.approx(pesq.pesq(RATE, x, y, band), abs=1e-4)


def test_distances_have_their_textbook_values():
    times = np.arange(RATE) / RATE
    x, other = (0.5 * np.sin(2 * np.pi * hertz * times) for hertz in (200, 300))
    row = scores(x, 0.5 * x + 0.05 * other)
    mse = (0.5**2 + 0.05**2) / 8
    assert (row["mse"], row["rmse"]) == pytest.approx((mse, mse**0.5))
    assert (row["snr"], row["psnr"]) == pytest.approx(-10 * np.log10([8 * mse, mse]))
    assert row["si_snr"] == pytest.approx(20)
    assert [scores(x, x)[name] for name in ("snr", "si_snr", "psnr")] == [100] * 3


@pytest.mark.parametrize("is_fitted", [False, True])
def test_silence_has_the_stated_scores(is_fitted):
    row = scores(babble(0), np.zeros(50), is_fitted)
    names = ("stoi", "estoi", "pesq_nb", "pesq_wb", "snr", "si_snr")
    assert [row[name] for name in names] == [0, 0, 1, 1, 0, -50]


def test_a_partly_silent_prediction_scores_the_same_each_time():
    x = babble(0, 2)
    assert stoi_and_estoi(x, shifted(x[:RATE], len(x))) == stoi_and_estoi(
        x, shifted(x[:RATE], len(x))
    )


@settings(max_examples=10)
@given(st.integers(-1500, 30_000), st.floats(0.01, 50), st.sampled_from([-1, 1]))
def test_a_delay_and_a_signed_gain_are_found(delay, gain, sign):
    x = babble(1).astype(float)
    found = fit_delay_and_gain(x, sign * gain * shifted(x, len(x) + 30_000, -delay))
    assert found == pytest.approx((delay, sign / gain))


@pytest.mark.parametrize("is_fitted", [False, True])
@pytest.mark.parametrize("scale", [8, 32_768])
def test_a_reference_of_floats_scores_alike_at_any_scale(scale, is_fitted):
    x = babble(0)
    y = x + 0.02 * np.random.default_rng(0).standard_normal(len(x))
    usual, loud = scores(x, y, is_fitted), scores(scale * x, scale * y, is_fitted)
    for name in ("stoi", "pesq_wb", "snr", "si_snr"):
        assert loud[name] == pytest.approx(usual[name], abs=1e-3)
    assert scores(scale * x, scale * x, is_fitted)["stoi"] == pytest.approx(1)


@pytest.mark.parametrize("delay", [-800, 0, 800])
@pytest.mark.parametrize("offsets", [(0, 0.05), (0, -30), (0.1, 0)])
def test_an_offset_costs_nothing_whatever_the_delay(offsets, delay):
    x = babble(0).astype(float)
    y = np.r_[np.zeros(800), x][800 - delay : -800]
    row, plain = scores(x + offsets[0], y + offsets[1], True), scores(x, y, True)
    assert row == pytest.approx(plain, abs=1e-3)
    assert row["si_snr"] > 50


def test_only_a_fitted_task_forgives_a_delay():
    x = babble(2)
    late = -0.1 * np.r_[np.zeros(1600), x]
    assert scores(x, late, is_fitted=True)["stoi"] > 0.99
    assert scores(x, late)["stoi"] < 0.5


def test_a_delay_past_the_bound_is_not_fitted():
    x = babble(2)
    assert scores(x, np.r_[np.zeros(4 * RATE), x], is_fitted=True)["stoi"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_vocoded_speech_is_intelligible_and_aligned_without_its_phase(seed):
    x = babble(seed, 2)
    vocoded = griffin_lim(log_mel(x))
    in_step = scores(x, vocoded)["stoi"]
    assert in_step > 0.85
    assert scores(x, np.r_[np.zeros(5000), vocoded], is_fitted=True)["stoi"] > in_step - 0.02


def test_a_reference_that_a_metric_cannot_use_is_left_out_whatever_the_prediction():
    short = babble(0)[4000:7000]
    for prediction in (short, np.zeros(1)):
        assert {"stoi", "pesq_nb", "snr"} & scores(short, prediction).keys() == {"snr"}
    assert "snr" not in scores(np.zeros(RATE), babble(0))

from dataclasses import replace

import numpy as np
import pytest
import torch
from pystoi import stoi

from silentbench import BenchError, log_mel
from silentbench_baselines.lip_mel.lessons import delay
from silentbench_baselines.lip_mel.training import Clip, both_ways, draw_batch, intelligibility
from silentbench_baselines.lip_mel.vocoder import pitch, synthesise
from silentbench_baselines.training.loop import readable
from silentbench_baselines.training.weights import NETWORK_FILE, shrink_weights

TINY = [
    *("system.network.channels=[4,4]", "system.network.width=32", "system.network.recurrent=1"),
    *("system.head_start.epochs=1", "system.schedule.epochs=12", "system.schedule.warmup=10"),
    *("system.schedule.batch=2", "system.schedule.rate=0.1"),
]


def mel_of(sound):
    return torch.tensor(log_mel(sound).T)


@pytest.mark.parametrize("hertz", [75, 120, 310])
def test_the_pitch_of_a_sawtooth_is_found_and_noise_has_none(hertz):
    sawtooth = np.arange(8000) * hertz / 16_000 % 1 - 0.5
    found = pitch(np.concatenate([sawtooth, np.random.default_rng(0).normal(0, 0.3, 8000)]))
    assert len(found) == 101
    assert np.allclose(found[5:45], hertz, rtol=0.015) and not found[55:].any()


def test_the_vocoder_keeps_the_words_the_level_and_the_pitch(demo):
    speech = demo("test", 1)[0].audio()
    mel = log_mel(speech).T
    made = synthesise(mel, np.full(len(mel), 110.0))[: len(speech)]
    assert stoi(speech, made, 16_000) > 0.85
    assert 0.7 < made.std() / speech.std() < 1.3
    assert np.median(pitch(synthesise(np.zeros((50, 80)), np.full(50, 140.0)))) == pytest.approx(
        140, abs=2
    )


@pytest.mark.parametrize("noise", [0.5, 2])
def test_the_loss_is_near_pystoi(demo, noise):
    speech = np.trim_zeros(demo("test", 1)[0].audio())
    noisy = speech + np.random.default_rng(0).normal(0, noise * speech.std(), len(speech))
    theirs = [stoi(speech, noisy, 16_000, extended) for extended in (False, True)]
    assert np.allclose(
        intelligibility(mel_of(noisy)[None], mel_of(speech)[None]), theirs, atol=0.08
    )


@pytest.mark.parametrize("samples", [-400, 0, 100, 720])
def test_a_delay_is_measured_to_a_part_of_a_hop(demo, samples):
    speech = np.pad(demo("test", 1)[0].audio(), 2000)
    true, late = (mel_of(np.roll(speech, by)).clamp(min=-5) for by in (0, samples))
    assert delay(true, late) == pytest.approx(samples / 160, abs=0.2)


def test_sound_stays_with_its_picture_at_any_tempo(system):
    settings = system("lip-mel").settings
    crops, mel = torch.zeros(60, 48, 56, dtype=torch.uint8), torch.zeros(240, 80)
    crops[29:32], mel[116 + 3 : 128 + 3] = 255, 1
    clip = Clip("a", crops, mel, torch.zeros(240), torch.tensor([1, 2]), 20, 40, delay=3)
    torch.manual_seed(0)
    mouths, target = draw_batch([clip] * 8, settings.seconds, settings.augment, "cpu")
    assert mouths.shape[2:] == both_ways(crops).shape[2:]
    for picture, sound in zip(mouths[:, 1:].mean((2, 3)), target.mel.mean(2), strict=True):
        seen = np.average(np.arange(len(picture)) + 0.5, weights=picture - picture.min())
        assert np.average(np.arange(len(sound)) + 0.5, weights=sound) == pytest.approx(
            4 * seen, abs=0.6
        )
    too_long = replace(clip, start=0, end=60)
    _, target = draw_batch([too_long], 1, settings.augment, "cpu")
    assert not len(target.symbols[0])


def test_training_helps_and_its_checkpoint_speaks_alike(system, demo, tmp_path):
    clips, trained = demo("train", 4), system("lip-mel", *TINY)

    def score(model):
        sounds = [(c.audio(), model.predict([c])[0][0]) for c in clips[:2]]
        return np.mean([stoi(true, np.resize(made, len(true)), 16_000) for true, made in sounds])

    before = score(trained)
    trained.train(clips, demo("dev", 1), tmp_path)
    assert score(trained) > before + 0.1
    size = (tmp_path / NETWORK_FILE).stat().st_size
    shrink_weights(tmp_path)
    assert (tmp_path / NETWORK_FILE).stat().st_size < 0.7 * size
    assert score(system("lip-mel", *TINY, checkpoint=tmp_path)) == pytest.approx(
        score(trained), abs=0.01
    )
    with pytest.raises(BenchError, match="another network"):
        system("lip-mel", checkpoint=tmp_path)
    with pytest.raises(BenchError, match="not a whole checkpoint"):
        system("lip-mel", checkpoint=tmp_path / "absent")


def test_the_large_recipe_takes_a_step(system, demo, tmp_path):
    brief = ["system.head_start.epochs=0", "system.schedule.epochs=1", "system.network.width=32"]
    large = system("lip-mel", "recipe=large", *brief)
    large.train(demo("train", 1), [], tmp_path)
    assert np.isfinite(large.predict(demo("test", 1))[0][0]).all()


def test_unreadable_clips_are_left_out_aloud(capsys):
    def read(number):
        if number % 2:
            raise BenchError("It shows no face.")
        return number

    assert readable([0, 1, 2], read, "Reading") == [0, 2]
    assert "Left out of training: It shows no face." in capsys.readouterr().err
    with pytest.raises(BenchError, match="no face"):
        readable([1], read, "Reading")

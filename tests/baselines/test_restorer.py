import numpy as np
import pytest
import torch
from makers import RATE, babble, write, write_wav
from scipy.signal import welch

from silentbench import BenchError, Data, run, train
from silentbench.metrics.intelligibility import stoi_and_estoi
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.vibration.settings import Condition
from silentbench.vibration.simulator.scene import Scene
from silentbench_baselines.beamformer import beamform
from silentbench_baselines.restorer import system
from silentbench_baselines.restorer.channels import ChannelSettings, filmed
from silentbench_baselines.restorer.losses import _envelope_match
from silentbench_baselines.restorer.network import SPEECH_RMS, spectra_of

SMALL = ["camera.width=32", "camera.height=32", "camera.fps=4000", "object.motion=0.05"]
CHIP_BAG = {"objects": ["chip-bag"], "other_share": 0, "snr_db": [(23, 23)], "slowing": [1]}


def rows(count, seconds=3):
    speech = torch.tensor(np.array([babble(seed, seconds) for seed in range(count)]))
    return SPEECH_RMS * speech / speech.std(1, keepdim=True)


def octaves(sounds):
    """Each octave's mean share of the power, in dB, from 125 Hz up."""
    hertz, power = welch(sounds / sounds.std(1, keepdims=True), RATE, nperseg=512)
    lows = 125 * 2 ** np.arange(6)
    return [10 * np.log10(power[:, (low <= hertz) & (hertz < 2 * low)].mean()) for low in lows]


def untrained():
    return system.Restorer(**configure(find_card("restorer"), []).system)


@pytest.mark.slow
def test_the_random_channel_has_the_spectrum_of_the_simulator_and_the_beamformer():
    torch.manual_seed(0)
    speech = rows(8)
    flows = (Scene(row, Condition(), n).closed_form_flow(8) for n, row in enumerate(speech.numpy()))
    simulated = np.array([beamform(flow, RATE) for flow in flows])
    ours = filmed(speech, ChannelSettings(**CHIP_BAG)).numpy()
    assert octaves(ours) == pytest.approx(octaves(simulated), abs=3)


def test_a_slow_camera_folds_a_high_tone_down():
    torch.manual_seed(0)
    tone = torch.sin(2 * torch.pi * 1300 * torch.arange(RATE) / RATE)[None]
    heard = filmed(tone, ChannelSettings(**CHIP_BAG | {"slowing": [8]}))
    spectrum = abs(np.fft.rfft(heard[0].numpy()))
    assert spectrum[600:].argmax() + 600 == 2000 - 1300
    assert spectrum[1000:].max() < 1e-3 * spectrum.max()


def test_the_envelope_loss_ranks_sounds_as_stoi_does():
    torch.manual_seed(0)
    speech = rows(1)
    sounds = [speech + level * torch.randn_like(speech) for level in (0.001, 0.03, 0.1, 0.5)]
    ours = [_envelope_match(spectra_of(s).abs(), spectra_of(speech).abs()) for s in sounds]
    theirs = [stoi_and_estoi(speech[0].numpy(), sound[0].numpy())[0] for sound in sounds]
    assert ours == pytest.approx(theirs, abs=0.15) and ours == sorted(ours, reverse=True)


@pytest.mark.parametrize("length", [2, 511, 16_001, 25 * RATE + 7])
def test_any_length_comes_back_and_silence_stays_silent(length):
    restorer = untrained()
    restored = restorer.restore(np.random.default_rng(0).normal(size=length).astype("f4"))
    assert restored.shape == (length,) and np.isfinite(restored).all() and restored.any()
    assert not restorer.restore(np.zeros(length, "f4")).any()


def test_the_parts_of_a_long_sound_join_without_a_seam(monkeypatch):
    monkeypatch.setattr(system.Restorer, "_restore_part", lambda _, part: part)
    sound = babble(0, 25)
    np.testing.assert_allclose(untrained().restore(sound), sound, atol=1e-6)


def test_an_unknown_object_is_named():
    with pytest.raises(BenchError, match="'jar' is none of chip-bag"):
        run("restorer", "vibration-audio", overrides=["system.training.channels.objects=[jar]"])


@pytest.mark.slow
def test_a_short_training_on_speech_alone_restores_filmed_speech_better():
    lines = ["path,text,split"]
    for seed in range(20):
        lines.append(
            f"{write_wav(f'{seed}.wav', babble(seed, 4))},a,{'train' if seed > 2 else 'test'}"
        )
    data, scores = Data(path=write("m.csv", "\n".join(lines))), []
    for epochs in 0, 12:
        how = f"{{loss:{{teacher:null}},takes:1,epochs:{epochs},batch:3,warmup:10,rate:0.1}}"
        settings = [f"system.training={how}", "system.network={width:32,blocks:1}"]
        folder = train("restorer", "vibration-audio", data, overrides=settings)
        result = run("restorer", "vibration-audio", data, checkpoint=folder, overrides=SMALL)
        scores.append(result.metrics["stoi"].value)
    assert scores[1] > scores[0] + 0.03

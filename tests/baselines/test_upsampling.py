from pathlib import Path

import numpy as np
import pytest
import torch
from makers import RATE, babble, tone_corpus, tones

from silentbench import BenchError, Data, run, train
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.tasks.inputs import Example, Input
from silentbench.tasks.sources import Samples, Simulation
from silentbench.vibration.settings import Condition
from silentbench_baselines.vsg.settings import VsgSettings
from silentbench_baselines.vsg.upsample.networks import PhaseNet, build, sinc_interpolation
from silentbench_baselines.vsg.upsample.slow_video import Upsampling

LEARNT = ["dnn", "afilm", "phasenet"]
SMALL = ["camera.width=24", "camera.height=24"]


def settings(method, *overrides):
    chosen = [f"system.upsampler.method={method}", *overrides]
    return VsgSettings(**configure(find_card("vsg-base"), chosen).system).upsampler


def filmed(speech, seed=0, fps=RATE, **condition):
    camera = {"width": 24, "height": 24, "fps": fps}
    return Simulation(Samples(speech), Condition(camera=camera, **condition), str(seed))


def example(seed, fps=RATE):
    return Example(str(seed), "vibration", filmed(babble(seed, 0.6), seed, fps), "", "")


@pytest.mark.parametrize("factor", [2, 4, 8])
def test_sinc_interpolation_restores_a_slow_wave(factor):
    wave = torch.sin(0.7 * torch.pi / factor * torch.arange(400 * factor))[None]
    restored = sinc_interpolation(wave[:, ::factor], factor)
    assert (restored - wave)[:, 20 * factor : -20 * factor].abs().max() < 2e-3


@pytest.mark.parametrize("fps", [RATE, 2000])
def test_dropped_frames_and_a_slow_camera_both_alias(fps):
    tone = np.sin(2 * np.pi * 1300 * np.arange(RATE) / RATE).astype("f4")
    upsampling = Upsampling(settings("bsi", "system.upsampler.factors=[8]"), 0, "cpu")
    source = filmed(tone, fps=fps, object={"motion": 0.1}, room={"noise": 0})
    (signal,) = upsampling.pas(Input("", "vibration", source), 1)
    assert len(signal) == RATE
    assert 200 + abs(np.fft.rfft(signal))[200:].argmax() == 700


@pytest.mark.parametrize("method", LEARNT)
@pytest.mark.slow
def test_each_network_beats_sinc_interpolation_on_unseen_video(method):
    short = ["system.upsampler.factors=[4]", "system.upsampler.training={epochs:8,batch:4}"]
    learnt, plain = (Upsampling(settings(name, *short), 0, "cpu") for name in (method, "bsi"))
    learnt.train([example(seed) for seed in range(6)], Path("work"))
    item = Input("", "vibration", filmed(babble(9, 0.6), 9))

    def error(upsampling):
        pair = [torch.tensor(each) for each in (upsampling.pas(item, 2), item.pas(2))]
        pair = [each / each.std(1, keepdim=True) for each in pair]
        if method == "dnn":  # It predicts the spectrum's level, and not its phase.
            pair = [torch.fft.rfft(each.view(2, -1, 400)).abs().log()[..., 1:] for each in pair]
        return (pair[0] - pair[1]).square().mean()

    assert error(learnt) < 0.95 * error(plain)


@pytest.mark.parametrize("method", LEARNT)
@pytest.mark.parametrize("factor", [2, 8])
def test_any_length_and_a_flat_signal_come_out_whole(method, factor):
    network = build(settings(method), factor).eval()
    for frames in (1, 1001):
        shape = (2, 2, 6, frames) if network.reads_sub_bands else (2, frames)
        with torch.no_grad():
            fast = network(torch.tensor(network.standardise(np.zeros(shape, "f4"))))
        assert fast.shape == (2, frames * factor) and fast.isfinite().all()


@pytest.mark.parametrize("method", LEARNT)
def test_the_paper_sizes_fit_together(method):
    chosen = settings(method, "recipe=paper")
    with torch.device("meta"):
        network = build(chosen, 4)
        shape = (3, 6, chosen.patch) if network.reads_sub_bands else (chosen.patch,)
        assert network.loss(torch.zeros(2, *shape)).shape == ()
    widest = max(len(values) for values in network.parameters())
    assert widest == {"dnn": 2048, "afilm": 2048, "phasenet": 64}[method]


def test_vsg_trains_its_upsamplers_and_reads_slow_cameras(tiny_whisper, monkeypatch):
    data = Data(path=tone_corpus("d", train=["甲乙", "乙丙"], test=["丙甲"]))
    values = {
        "encoder.name": tiny_whisper,
        "decoder": "{blocks:1,width:32,inner:64}",
        "stage1.epochs": 1,
        "stage2": "{epochs:0,takes:3,head_start:{epochs:1}}",
        "upsampler": "{method:phasenet,training:{epochs:1}}",
        "voting.signals": 1,
    }
    overrides = [*SMALL, *(f"system.{key}={value}" for key, value in values.items())]
    arguments = ("vsg-base", "vibration-cer", data)
    with pytest.raises(BenchError, match="drops frames itself, and this has 4,000"):
        train(*arguments, out="w", overrides=[*overrides, "camera.fps=4000"])
    folder = train(*arguments, out="w", overrides=overrides)
    assert len(list(folder.glob("phasenet-?x.safetensors"))) == 3

    factors, lengths, restore, pas = [], [], PhaseNet.forward, Upsampling.pas

    def measured(*given):
        signals = pas(*given)
        lengths.append(round(signals.shape[1] / len(tones("丙甲")), 2))
        return signals

    monkeypatch.setattr(PhaseNet, "forward", lambda *a: factors.append(a[0].factor) or restore(*a))
    monkeypatch.setattr(Upsampling, "pas", measured)
    for fps in (4000, 2200):
        result = run(*arguments, checkpoint=folder, overrides=[*SMALL, f"camera.fps={fps}"])
        assert result.record.failed == 0
    assert (factors, lengths) == ([4, 8], [1, 1])
    (folder / "phasenet-4x.safetensors").unlink()
    with pytest.raises(BenchError, match="no phasenet upsampler of 4×"):
        run(*arguments, checkpoint=folder, overrides=SMALL)


def test_saved_weights_upsample_as_the_trained_ones_do():
    chosen = settings("afilm", "system.upsampler={factors:[2],training:{epochs:3}}")
    trained, loaded = Upsampling(chosen, 0, "cpu"), Upsampling(chosen, 1, "cpu")
    trained.train([example(0)], Path("work"))
    trained.save(Path("w"))
    loaded.load(Path("w"))
    assert np.allclose(trained.pas(example(1), 1), loaded.pas(example(1), 1), atol=2e-3)
    wider = settings("afilm", "system.upsampler.afilm.inner=8")
    with pytest.raises(BenchError, match="another size"):
        Upsampling(wider, 0, "cpu").load(Path("w"))

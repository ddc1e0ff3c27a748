import numpy as np
import torch
from makers import babble

from silentbench.media.video import Video
from silentbench.vibration.pas import extract_pas
from silentbench.vibration.pyramid import Pyramid
from silentbench.vibration.settings import Condition
from silentbench.vibration.simulator.scene import Scene
from silentbench.vibration.sub_bands import extract_sub_bands


def scene(**thing):
    camera = {"width": 40, "height": 32, "fps": 4000}
    return Scene(babble(0), Condition(camera=camera, object=thing), 0)


def test_they_are_the_whole_pyramids_and_sum_to_the_pas():
    video = scene().video()
    bands, pas = extract_sub_bands(video, 3), extract_pas(video, signals=3)
    frames = torch.tensor(next(video.blocks())[:50].astype("f4"))
    whole = Pyramid(32, 40, 3, 2)(frames)[..., *pas.pixels.T].permute(2, 1, 0).numpy()
    assert np.allclose(bands[:, 0, :, :50], abs(whole), atol=0.15)
    weight = bands[:, 0, :, :1] ** 2
    turned = weight * np.angle(whole / whole[..., :1])
    assert (weight * bands[:, 1, :, :50] - turned).std() < 0.05 * turned.std()
    for summed, signal in zip((weight * bands[:, 1]).sum(1), pas.signals, strict=True):
        assert np.corrcoef(summed, signal)[0, 1] > 0.995


def test_a_phase_goes_on_past_half_a_turn():
    shifts = np.linspace(0, 9, 200)[:, None, None]
    stripes = 128 + 50 * np.cos(np.pi / 2 * (np.arange(32) - shifts)) * np.ones((32, 1))
    frames = stripes.astype("f4")
    video = Video(200, 32, 32, 8, 1000, lambda start, stop, _: iter([frames[start:stop]]))
    amplitude, phase = extract_sub_bands(video, 1)[0]
    assert np.allclose(abs(phase[amplitude[:, 0].argmax()]), np.pi / 2 * shifts.ravel(), atol=0.1)


def test_the_closed_form_has_the_rendered_signal_and_the_noise_that_bands_share():
    def weighted(bands):
        return (bands[:, 0, :, :1] ** 2 * bands[:, 1]).astype(float)

    still = scene(motion=0)
    pair = extract_sub_bands(still.video(), 3), still.closed_form_sub_bands(3)
    for rendered, closed in zip(*map(weighted, pair), strict=True):
        theirs, ours = np.cov(np.diff(rendered)), np.cov(np.diff(closed))
        assert abs(ours - theirs).max() < 0.2 * theirs.max()
        assert 0.85 < ours.sum() / theirs.sum() < 1.15  # the PAS's noise
    loud = scene(motion=0.1)
    pair = extract_sub_bands(loud.video(), 1), loud.closed_form_sub_bands(1)
    assert np.corrcoef(*(weighted(bands)[0].sum(0) for bands in pair))[0, 1] > 0.9

from dataclasses import replace

import numpy as np
import pytest
from makers import babble, moving_texture
from scipy.signal import detrend

from silentbench import BenchError, Video
from silentbench.vibration.flow import extract_flow
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator.scene import Scene


def likeness(signals, truth):
    return np.corrcoef(np.vstack([truth, signals]))[0, 1:]


@pytest.mark.parametrize("axis", [0, 1])
def test_each_cell_follows_a_known_motion_with_its_sign(axis):
    shifts = np.zeros((700, 2))
    shifts[:, axis] = np.random.default_rng(0).normal(0, 0.01, 700)
    flow = extract_flow(Video.from_array(moving_texture(shifts, (37, 50)), 1000), 3)
    assert likeness(flow.reshape(2, 9, -1)[axis], shifts[:, axis]).min() > 0.999


def test_vibration_is_still_heard_after_a_drift_of_many_pixels():
    shake = 0.02 * np.sin(np.arange(8000))
    shifts = np.c_[shake + np.linspace(0, 6, 8000), np.zeros(8000)]
    flow = extract_flow(Video.from_array(moving_texture(shifts, (32, 32)), 1000), 1)
    assert likeness(np.diff(flow[0, -1500:]), np.diff(shake[-1500:])) > 0.95


def test_a_change_of_light_is_not_heard():
    shake, light = 0.01 * np.sin(np.arange(400)), 1 + 0.05 * np.sin(0.3 * np.arange(400))
    frames = moving_texture(np.c_[shake, shake]) * light[:, None, None].astype("f4")
    assert abs(likeness(extract_flow(Video.from_array(frames, 1000), 2), light)).max() < 0.05


def test_the_size_of_a_videos_blocks_makes_no_difference():
    video = Scene(babble(0, 0.3), Condition(camera=Camera(width=16, height=16)), 0).video()
    odd = replace(video, read=lambda start, stop, _: video.read(start, stop, 77))
    np.testing.assert_allclose(extract_flow(odd, 4), extract_flow(video, 4), atol=1e-3)


def test_the_closed_form_is_as_noisy_as_rendered_frames():
    scene = Scene(babble(0), Condition(camera=Camera(width=64, height=64)), 0)
    heard = [
        np.sqrt((np.corrcoef(scene.modes, detrend(flow))[:9, 9:] ** 2).sum(axis=0))
        for flow in (extract_flow(scene.video(), 4), scene.closed_form_flow(4))
    ]
    np.testing.assert_allclose(*heard, atol=0.05)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (5, 3)])
def test_flat_frames_of_any_size_give_silence_and_bad_input_is_refused(shape):
    frames = np.full((3, *shape), 7, "f4")
    assert not extract_flow(Video.from_array(frames, 1000), 8).any()
    with pytest.raises(BenchError, match="grid"):
        extract_flow(Video.from_array(frames, 1000), 0)
    frames[1, 0, 0] = np.nan
    with pytest.raises(BenchError, match="numbers"):
        extract_flow(Video.from_array(frames, 1000), 8)

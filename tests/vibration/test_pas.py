import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from makers import moving_texture, tones
from pyrtools.pyramids import SteerablePyramidFreq
from scipy.signal import butter, sosfiltfilt

from silentbench import BenchError, PasSettings, Video, extract_pas, recover_sound
from silentbench.vibration.filter_bank import FilterBank, Filters
from silentbench.vibration.pas import choose_pixels
from silentbench.vibration.phase import PhaseMeter
from silentbench.vibration.pyramid import Pyramid, Sampler
from silentbench.vibration.settings import Condition
from silentbench.vibration.simulator.scene import Scene


def pyrtools_bands(frame, scales=3, orientations=2):
    """pyrtools' bands, interpolated back to the frame's size by padding their spectra."""
    pyramid = SteerablePyramidFreq(frame, scales, orientations - 1, is_complex=True)
    bands = []
    for scale, turn in np.ndindex(scales, orientations):
        spectrum = np.fft.fftshift(np.fft.fft2(pyramid.pyr_coeffs[scale, turn]))
        margins = [((a - b) // 2,) * 2 for a, b in zip(frame.shape, spectrum.shape, strict=True)]
        bands.append(np.fft.ifft2(np.fft.ifftshift(np.pad(spectrum, margins))))
    return np.array(bands)


def pyrtools_pas(frames, pixels, unwrap=False):
    """The paper's equations 2 to 4, word for word."""
    bands = np.array([pyrtools_bands(frame.astype(float))[:, *pixels.T] for frame in frames])
    change = np.angle(bands * bands[0].conj())
    return (np.abs(bands[0]) ** 2 * (np.unwrap(change, axis=0) if unwrap else change)).sum(1).T


def correlations(ours, theirs):
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(ours, theirs, strict=True)])


def swing(pixels, count=60):
    return pixels * np.sin(np.arange(count) / 6)[:, None] * [0.6, 0.8]


@pytest.mark.parametrize(("scales", "orientations"), [(3, 2), (2, 4)])
def test_the_pyramid_is_pyrtools_without_downsampling(scales, orientations):
    frame = moving_texture([(0, 0)], (64, 96))[0]
    ours = Pyramid(64, 96, scales, orientations)(torch.from_numpy(frame)).numpy()
    theirs = pyrtools_bands(frame.astype(float), scales, orientations) / (-1j) ** (orientations - 1)
    np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_pas_of_noisy_rendered_frames_agrees_with_pyrtools():
    frames = next(Scene(tones("甲")[1200:1400], Condition(), 0).video().blocks())
    pas = extract_pas(Video.from_array(frames, 16_000))
    assert pas.signals.shape == (256, 200)
    assert correlations(pas.signals, pyrtools_pas(frames, pas.pixels)).min() > 0.999


@pytest.mark.parametrize("pixels", [0.001, 0.01, 0.1, 0.5, 2])
def test_pas_agrees_with_pyrtools_at_any_motion(pixels):
    frames = moving_texture(swing(pixels), (128, 128))
    pas = extract_pas(Video.from_array(frames, 16_000))
    agreement = correlations(pas.signals, pyrtools_pas(frames, pas.pixels, unwrap=True))
    assert agreement.min() > 0.999


@pytest.fixture
def exact_frames(monkeypatch):
    """How many frames each call of the exact path got."""
    counts, exact = [], PhaseMeter._exact
    monkeypatch.setattr(PhaseMeter, "_exact", lambda m, f: counts.append(len(f)) or exact(m, f))
    return counts


def test_small_motion_takes_the_shortcut_and_large_motion_leaves_it(monkeypatch, exact_frames):
    shifts = np.concatenate([swing(0.09, 40), swing(1.5, 40), swing(0.02, 80)])
    frames = moving_texture(shifts)
    monkeypatch.setattr("silentbench.media.video.BLOCK_PIXELS", 5 * 64 * 64)
    pas = extract_pas(Video.from_array(frames, 16_000))
    assert exact_frames == [40]
    expected = pyrtools_pas(frames, pas.pixels, unwrap=True)
    assert np.median(correlations(pas.signals, expected)) > 0.9999


@pytest.mark.parametrize("pixels", [1, 3])
def test_slow_drift_stays_on_the_shortcut_and_the_vibration_is_kept(exact_frames, pixels):
    count = 600 * pixels
    shifts = swing(0.014, count) + np.linspace(0, pixels, count)[:, None] * [0.8, -0.6]
    frames = moving_texture(shifts, (48, 48))
    pas = extract_pas(Video.from_array(frames, 2200))
    sound = recover_sound(Video.from_array(frames, 16_000))
    assert not exact_frames
    expected = pyrtools_pas(frames, pas.pixels, unwrap=True)
    # This drift nearly cancels in some signals' two orientations, which makes those the hardest.
    assert (np.quantile(correlations(pas.signals, expected), [0, 0.1]) > [0.995, 0.999]).all()
    fast = (sosfiltfilt(butter(2, 0.03, "high", output="sos"), x) for x in (pas.signals, expected))
    assert np.median(correlations(*fast)) > 0.99
    assert abs(np.corrcoef(np.diff(sound), np.diff(swing(1, count)[:, 0]))[0, 1]) > 0.8


@pytest.mark.parametrize("block", [7, 40, 600])
def test_drift_that_wraps_the_phase_leaves_no_jumps(block, monkeypatch):
    monkeypatch.setattr("silentbench.media.video.BLOCK_PIXELS", block * 32 * 32)
    places = np.arange(600)[:, None, None] * 0.02  # twelve pixels: three turns of the stripes
    frames = 128 + 50 * np.sin(np.pi / 2 * (np.arange(32) - places)) * np.ones((32, 1))
    signals = extract_pas(Video.from_array(frames, 16_000)).signals
    np.testing.assert_allclose(signals, np.tile(np.linspace(1, -1, 600), (16, 1)), atol=1e-3)


def test_lamp_flicker_is_not_heard():
    lamp = 1 + 0.02 * np.sin(np.arange(120) / 2.3)
    steady = moving_texture(swing(0.01, 120))
    ours, lit = (
        extract_pas(Video.from_array(f, 2000)) for f in (steady, steady * lamp[:, None, None])
    )
    assert np.median(correlations(ours.signals, lit.signals)) > 0.999


@pytest.mark.parametrize("level", [0, 255])
def test_flat_frames_give_silence(level):
    video = Video.from_array(np.full((50, 24, 24), level, "u1"), 2000)
    assert not extract_pas(video).signals.any()
    assert not recover_sound(video).any()


def test_pixels_that_are_not_numbers_are_refused():
    frames = moving_texture(swing(0.01))
    frames[7, 3, 3] = np.nan
    with pytest.raises(BenchError, match="not numbers"):
        extract_pas(Video.from_array(frames, 2000))


@pytest.mark.parametrize("shape", [(1, 40), (5, 7), (33, 50), (20, 300), (200, 190)])
@pytest.mark.parametrize("pixels", [0.01, 0.7])
def test_any_frame_size_and_rate_gives_signals_at_16_khz(shape, pixels):
    shifts = swing(pixels, 110)
    pas = extract_pas(Video.from_array(moving_texture(shifts, shape), 2200))
    assert len(pas.signals) == -(-shape[0] // 8) * -(-shape[1] // 8)
    assert np.median(abs(correlations(pas.signals, [shifts[:, 0]] * len(pas.signals)))) > 0.98
    assert pas.at_rate(16_000).shape[1] == 800
    np.testing.assert_allclose(abs(pas.at_rate(16_000)).max(axis=1), 1, rtol=1e-6)


def test_the_strongest_signals_are_among_all_of_them():
    video = Video.from_array(moving_texture(swing(0.01)), 2000)
    every, few = extract_pas(video), extract_pas(video, signals=5)
    rows = [every.pixels.tolist().index(pixel) for pixel in few.pixels.tolist()]
    np.testing.assert_allclose(few.signals, every.signals[rows], atol=5e-3)


@given(st.integers(1, 20), st.integers(1, 20), st.floats(0, 1))
def test_each_region_gives_the_pixel_nearest_the_percentile(height, width, percentile):
    amplitude = np.random.default_rng(0).random((height, width))
    expected = []
    for top, left in np.ndindex(-(-height // 8), -(-width // 8)):
        region = amplitude[8 * top : 8 * top + 8, 8 * left : 8 * left + 8]
        gaps = abs(region - region.min() - percentile * np.ptp(region))
        row, column = np.unravel_index(gaps.argmin(), gaps.shape)
        expected.append([8 * top + row, 8 * left + column])
    assert choose_pixels(torch.from_numpy(amplitude), 8, percentile).tolist() == expected


def random_pixels(height, width, count=7):
    return torch.from_numpy(np.random.default_rng(1).integers([height, width], size=(count, 2)))


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 5))
def test_sampling_equals_the_whole_pyramid(height, width, orientations):
    frames = torch.rand(3, height, width, generator=torch.manual_seed(0))
    pyramid, pixels = Pyramid(height, width, 3, orientations), random_pixels(height, width)
    factors = torch.randn(3 * orientations, 7, dtype=torch.complex64)
    expected = pyramid(frames)[:, :, pixels[:, 0], pixels[:, 1]] * factors
    sampler = Sampler(pyramid, pixels, factors)
    for strips in (sampler.strips, []):  # pruned, and as on large frames
        sampler.strips, parts = strips, torch.empty(3, 2, *factors.shape)
        sampler(frames, parts)
        torch.testing.assert_close(torch.complex(*parts.unbind(1)), expected, atol=1e-5, rtol=0)


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([torch.uint8, torch.uint16, torch.float32]),
)
def test_an_uncut_filter_bank_is_circular_convolution(count, height, width, kind):
    torch.manual_seed(0)
    frames, rest = torch.randint(256, (count, height, width)), torch.randint(256, (height, width))
    kernels, weights = torch.rand(2, height, width), torch.rand(7, 2)
    kernels -= kernels.mean((1, 2), keepdim=True)
    pixels = random_pixels(height, width)
    whole = torch.fft.ifft2(torch.fft.fft2(frames - rest)[:, None] * torch.fft.fft2(kernels)).real
    expected = torch.einsum("tkp,pk->pt", whole[:, :, pixels[:, 0], pixels[:, 1]], weights)
    bank = FilterBank(Filters.near(kernels, weights, pixels, lost_energy=0))
    torch.testing.assert_close(bank(frames.to(kind), rest.float()), expected, atol=0.05, rtol=0)


def test_pooling_hears_motion_whose_orientations_cancel():
    wave = np.sin(2 * np.pi * 300 * np.arange(800) / 16_000)
    sound = recover_sound(Video.from_array(moving_texture(0.01 * np.c_[wave, -wave]), 16_000))
    assert abs(np.corrcoef(sound, wave)[0, 1]) > 0.99


@pytest.mark.parametrize("scale", [1e-9, 2**24])
def test_the_pixels_unit_makes_no_difference(scale):
    plain, scaled = (Video.from_array(moving_texture(swing(2)) * s, 2000) for s in (1, scale))
    assert np.median(correlations(extract_pas(plain).signals, extract_pas(scaled).signals)) > 0.9999
    np.testing.assert_allclose(recover_sound(scaled), recover_sound(plain), atol=0.01)


def test_a_frame_past_the_limit_is_refused_unread():
    with pytest.raises(BenchError, match="--roi"):
        extract_pas(Video(10, 5000, 5000, 8, 2000, read=None), PasSettings())


MEMORY_PROBE = """
import resource, numpy as np, silentbench
np.random.default_rng(0).integers(100, 150, 2**14, "u1").tofile("a.raw")
frame = open("a.raw", "rb").read()
for count in (4_000, 24_000):
    with open("a.raw", "wb") as file:
        file.writelines(frame for _ in range(count))
    video = silentbench.open_video("a.raw", silentbench.View(fps=16_000, raw="128x128:8"))
    silentbench.extract_pas(video)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in kilobytes")
@pytest.mark.slow
def test_memory_beyond_the_output_does_not_grow_with_length():
    printed = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE])
    short, long = (int(line) / 1024 for line in printed.split())
    assert long - short < 20 + 40  # MB: the output's growth, and slack; the frames grew by 320

import numpy as np
import pystoi
import pytest
from makers import tones
from scipy.signal import welch

from silentbench import BenchError, Data, PasSettings, extract_pas, recover_sound
from silentbench.media.audio import read_audio
from silentbench.vibration.pas import PixelMeter
from silentbench.vibration.phase import first_frame
from silentbench.vibration.settings import Camera, Condition, Object, Room
from silentbench.vibration.simulator.scene import Scene

CALM = Room(noise=0, reverberation=0, flicker=0, drift=0)
SMALL = Camera(width=32, height=32)
HISS = np.random.default_rng(0).standard_normal(16_000).astype("f4")


def frames(scene):
    return np.concatenate(list(scene.video().blocks())).astype(float)


def speech(count):
    return [read_audio(item.path) for item in Data().load().split("dev")[:count]]


def test_a_still_object_shows_the_noise_that_physics_gives():
    still = frames(Scene(HISS, Condition(object=Object(motion=0), room=CALM, camera=SMALL), 0))
    picture, per_electron = still.mean(axis=0), 255 / 10_000
    assert picture.mean() == pytest.approx(0.6 * 255, rel=0.01)
    assert picture.std() / picture.mean() == pytest.approx(0.2, rel=0.02)
    expected = picture * per_electron + (20 * per_electron) ** 2 + 1 / 12
    assert np.median(still.var(axis=0) / expected) == pytest.approx(1, abs=0.01)
    noise = (still - picture) / np.sqrt(expected)
    for axis in range(3):  # independent in time, down and across
        assert abs(np.mean(noise * np.roll(noise, 1, axis))) < 0.01


@pytest.mark.parametrize(("level", "pixels"), [(80, 0.01), (60, 0.001)])
def test_the_surface_moves_as_far_as_the_condition_says(level, pixels):
    scene = Scene(speech(1)[0], Condition(room=Room(level=level, noise=0), camera=SMALL), 0)
    displacement = np.tensordot(scene.modes[:, ::7].T, scene.surface.shapes, 1)
    assert np.sqrt((displacement**2).sum(axis=1).mean()) == pytest.approx(pixels, rel=0.2)


def test_the_response_follows_a_filmed_chip_bag():
    scenes = [Scene(HISS, Condition(room=CALM, camera=SMALL), seed) for seed in range(8)]
    hertz, power = welch(np.concatenate([scene.modes for scene in scenes]), 16_000, nperseg=1024)
    bands = [(100, 200), (200, 400), (400, 800), (800, 1100)]
    levels = np.array([power[:, (a <= hertz) & (hertz < b)].mean() for a, b in bands])
    np.testing.assert_allclose(10 * np.log10(levels / levels[0]), [0, -2, -5, -20], atol=1.5)


def test_a_signal_is_about_6_db_below_its_noise():
    ratios = []
    for seed, samples in enumerate(speech(6)):
        scene = Scene(samples, Condition(room=Room(drift=0)), seed)
        meter = PixelMeter(first_frame(scene.video()), PasSettings(), None)
        clean, noise = scene.signal_and_noise(meter)
        ratios.append(20 * np.log10(clean.std(axis=1) / noise))
    assert -8 < np.median(ratios) < -6


def test_the_closed_form_agrees_with_rendered_frames():
    scene = Scene(speech(1)[0][8000:24_000], Condition(camera=Camera(width=64, height=64)), 0)
    meter = PixelMeter(first_frame(scene.video()), PasSettings(), None)
    clean, deviation = scene.signal_and_noise(meter)
    residual = meter.measure(scene.video()) - clean
    # The first frame's noise shifts each signal's gain by a few percent.
    np.testing.assert_allclose(residual.std(axis=1) / deviation, 1, atol=0.08)
    assert np.median(residual.std(axis=1) / deviation) == pytest.approx(1, abs=0.01)

    rendered, closed = extract_pas(scene.video()), scene.closed_form_pas(PasSettings())
    np.testing.assert_array_equal(rendered.pixels, closed.pixels)
    likeness = [
        [np.corrcoef(a, b)[0, 1] for a, b in zip(pas.signals, clean, strict=True)]
        for pas in (rendered, closed)
    ]
    np.testing.assert_allclose(*likeness, atol=0.04)


def test_regions_differ_in_sign():
    signals = extract_pas(
        Scene(tones("丙"), Condition(object=Object(motion=0.05)), 0).video()
    ).signals
    assert np.corrcoef(signals).min() < -0.8


def test_sound_above_half_the_frame_rate_aliases():
    camera = Camera(fps=700, width=32, height=32)
    pas = extract_pas(Scene(tones("丙", 1), Condition(room=CALM, camera=camera), 0).video())
    assert np.abs(np.fft.rfft(pas.signals)).sum(axis=0).argmax() == 700 - 500


def test_a_longer_exposure_blurs_fast_motion():
    def swing(exposure):
        camera = Camera(fps=700, width=8, height=8, exposure=exposure)
        return Scene(tones("丙", 1), Condition(room=CALM, camera=camera), 0).modes.std()

    assert swing(1) / swing(0.001) == pytest.approx(np.sinc(500 / 700), rel=0.01)


def test_a_seed_fixes_the_frames_however_they_are_read():
    scene, again, other = (Scene(tones("甲"), Condition(camera=SMALL), seed) for seed in (1, 1, 2))
    part = np.concatenate(list(again.video().read(100, 400, 77)))
    assert abs(part - frames(scene)[100:400]).max() <= 1
    assert (part == frames(scene)[100:400]).mean() > 0.9999
    assert abs(np.corrcoef(scene.images[0].ravel(), other.images[0].ravel())[0, 1]) < 0.3


def test_silence_gives_finite_signals():
    video = Scene(np.zeros(800, "f4"), Condition(camera=SMALL), 0).video()
    assert np.isfinite(extract_pas(video).signals).all()


def test_motion_beyond_the_model_is_refused():
    with pytest.raises(BenchError, match=r"holds up to 0\.1"):
        Condition.parse({"room": {"level": 110}}, "test")


@pytest.mark.slow
def test_recovery_at_2200_fps_is_as_intelligible_as_the_real_one(real_data):
    played = read_audio(real_data / "visual-microphone/played.wav")
    scores = []
    for seed in range(3):
        sound = recover_sound(Scene(played, Condition(camera=Camera(fps=2200)), seed).video())
        scores.append(pystoi.stoi(played, np.resize(sound, len(played)), 16_000))
    assert 0.4 < np.mean(scores) < 0.6

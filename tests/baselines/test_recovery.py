import numpy as np
import pytest
from makers import RATE, babble, babble_corpus
from scipy.signal import welch

from silentbench import Data, View, open_video, run
from silentbench.media.audio import resample
from silentbench.metrics.intelligibility import stoi_and_estoi
from silentbench.metrics.sound import distances
from silentbench.vibration.flow import extract_flow
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator.scene import Scene
from silentbench_baselines.beamformer import beamform
from silentbench_baselines.visual_mic import subtract_noise


def test_signs_that_differ_by_frequency_add_up_and_flicker_and_drift_go():
    rng, speech = np.random.default_rng(0), babble(0, 2).astype(float)
    times = np.arange(len(speech)) / RATE
    low = np.fft.irfft(np.fft.rfft(speech) * (np.fft.rfftfreq(len(speech), 1 / RATE) < 400))
    parts = [low, speech - low, np.sin(2 * np.pi * 100 * times), 5 * np.sin(2 * times)]
    noise = rng.uniform(0.1, 0.5, (64, 1)) * rng.standard_normal((64, len(speech)))
    signals = (rng.choice([-1, 1], (64, 4)) @ parts + noise).astype("f4")
    sound = beamform(signals, RATE)
    best_alone = max(stoi_and_estoi(speech, signal)[0] for signal in signals[:16])
    assert stoi_and_estoi(speech, sound)[0] > best_alone + 0.15
    assert abs(np.corrcoef(sound, parts[2:])[0, 1:]).max() < 0.02


def modal(seed, peaks=(1, 0.03)):
    """Speech through a strong low mode and a weak high one, at 96 noisy places."""
    rng, speech = np.random.default_rng(seed), babble(seed, 4).astype(float)
    ratio = np.fft.rfftfreq(len(speech), 1 / RATE) / np.array([[250], [2000]])
    responses = np.array(peaks)[:, None] * 0.12 / (1 - ratio**2 + 0.12j * ratio)
    modes = np.fft.irfft(responses * np.fft.rfft(speech))
    shapes, noise = np.linalg.qr(rng.normal(size=(96, 2)))[0], rng.normal(size=(96, len(speech)))
    return speech, modes / modes[0].std(), shapes, noise


def band(sound, low, high):
    hertz = np.fft.rfftfreq(len(sound), 1 / RATE)
    return np.fft.rfft(sound)[(low <= hertz) & (hertz < high)]


@pytest.mark.parametrize("seed", range(3))
def test_a_mode_too_weak_to_show_over_the_whole_spectrum_is_found_in_its_band(seed):
    _, modes, shapes, noise = modal(seed)
    loudness = modes[1].std() / 0.2  # The mode adds 4% to the noise's power in its direction.
    sound = beamform((shapes @ modes + loudness * noise).astype("f4"), RATE)
    ideal = modes[1] + loudness * shapes[:, 1] @ noise
    wanted = band(modes[1], 1900, 2100)
    ours, best = (abs(np.corrcoef(band(y, 1900, 2100), wanted)[0, 1]) for y in (sound, ideal))
    assert ours > 0.55 * best  # Over the whole spectrum at once, it reaches 0.2 to 0.4.


def test_equalising_takes_the_objects_tilt_out():
    speech, modes, shapes, noise = modal(0)
    signals = (shapes @ modes + 1e-4 * noise).astype("f4")

    def tilt(sound):
        low, high = (np.linalg.norm(band(sound, *edges)) for edges in [(200, 400), (800, 1600)])
        return 20 * np.log10(low / high)

    assert tilt(beamform(signals, RATE)) > tilt(speech) + 25
    assert tilt(beamform(signals, RATE, equalise=True)) == pytest.approx(tilt(speech), abs=6)


@pytest.mark.parametrize("shape", [(1, 1), (4, 20), (1, 5000), (3, 70), (40, 16), (40, 333)])
def test_short_and_flat_signals_give_finite_sound(shape):
    for signals in (
        np.zeros(shape, "f4"),
        np.random.default_rng(0).normal(size=shape).astype("f4"),
    ):
        sound = beamform(signals, 2000, denoise=True, equalise=True)
        assert sound.shape == shape[1:]
        assert np.isfinite(sound).all()


def test_the_beamformer_finds_the_guitars_strings(real_data):
    video = open_video(real_data / "camera/guitar.mp4", View(fps=600))
    hertz, power = welch(
        beamform(extract_flow(video, 8), 600, denoise=True), 600, nperseg=300, nfft=1200
    )
    assert hertz[power.argmax()] == pytest.approx(80, abs=2)
    assert hertz[(power * (hertz > 95)).argmax()] == pytest.approx(108, abs=2)


def test_subtracting_noise_brings_speech_nearer():
    speech = np.r_[np.zeros(RATE // 2), babble(0, 2)]
    noisy = speech + np.random.default_rng(0).normal(0, 0.05, len(speech))
    assert distances(speech, subtract_noise(noisy))["snr"] > distances(speech, noisy)["snr"] + 3


@pytest.mark.parametrize("thing", ["foam-cup", "plant", "tissue-box"])
def test_each_object_carries_speech_to_the_beamformer(thing):
    small = ["camera.width=32", "camera.height=32", "camera.fps=4000", "object.motion=0.03"]
    data = Data(path=babble_corpus("d", 1))
    result = run("beamformer", "vibration-audio", data, overrides=[*small, f"object.name={thing}"])
    noise = next(floor for floor in result.floors if floor.record.system == "noise")
    assert result.metrics["estoi"].value > noise.metrics["estoi"].value + 0.1


def test_two_views_score_better_than_either_on_average():
    condition, scores = Condition(camera=Camera(width=32, height=32, fps=4000)), []
    for seed in range(4):
        speech = babble(seed, 2)
        views = [extract_flow(Scene(speech, condition, seed, n).video(), 8) for n in (0, 1)]
        sounds = [resample(beamform(signals, 4000), 4000) for signals in (*views, np.vstack(views))]
        scores.append([stoi_and_estoi(speech, sound)[0] for sound in sounds])
    assert np.mean(scores, axis=0).argmax() == 2

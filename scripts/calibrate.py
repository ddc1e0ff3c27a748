"""Measure the simulator's default condition. Usage: calibrate.py [SPEECH_FILE ...]

With no files it uses development sentences of the demo.
"""

import sys
from pathlib import Path

import numpy as np
import pystoi

from silentbench import SAMPLE_RATE, Data, PasSettings, recover_sound
from silentbench.media.audio import read_audio
from silentbench.vibration.pas import PixelMeter
from silentbench.vibration.phase import first_frame
from silentbench.vibration.settings import Camera, Condition, Room
from silentbench.vibration.simulator.scene import Scene

TAKES = 16
BANDS = [(100, 200), (200, 400), (400, 800), (800, 1100)]


def decibels_over_noise(speech: np.ndarray, seed: int) -> np.ndarray:
    """Each signal's vibration over its noise, the latter measured on rendered frames."""
    scene = Scene(speech, Condition(room=Room(drift=0)), seed)
    meter = PixelMeter(first_frame(scene.video()), PasSettings(), None)
    clean = scene.signal_and_noise(meter)[0]
    return 20 * np.log10(clean.std(axis=1) / (meter.measure(scene.video()) - clean).std(axis=1))


def pooled_stoi(speech: np.ndarray, seed: int) -> float:
    sound = recover_sound(Scene(speech, Condition(camera=Camera(fps=2200)), seed).video())
    return pystoi.stoi(speech, np.resize(sound, len(speech)), SAMPLE_RATE)


def band_powers(speech: np.ndarray, seed: int) -> list[float]:
    surface = Scene(speech, Condition(), seed).surface
    return [(abs(surface.responses(np.arange(*band))) ** 2).sum(0).mean() for band in BANDS]


def main() -> None:
    files = [Path(name) for name in sys.argv[1:]] or [i.path for i in Data().load().split("dev")]
    takes = [(read_audio(files[seed % len(files)]), seed) for seed in range(TAKES)]
    powers = np.mean([band_powers(*take) for take in takes], axis=0)
    print(f"Response in {BANDS} Hz: {np.round(10 * np.log10(powers / powers[0]), 1)} dB")
    print(f"Median signal to noise: {np.median([decibels_over_noise(*t) for t in takes]):.1f} dB")
    stoi = np.mean([pooled_stoi(*take) for take in takes])
    print(f"Mean STOI of the pooled sound at 2,200 fps: {stoi:.2f}")


if __name__ == "__main__":
    main()

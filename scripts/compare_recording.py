"""Set the simulator beside sound that was recovered from a real video of 192×192 at 20,000 fps.

Usage: compare_recording.py PLAYED.wav RECOVERED.wav
"""

import sys
from pathlib import Path

import numpy as np
import pystoi
from scipy import signal

from silentbench import SAMPLE_RATE
from silentbench.media.audio import read_audio, resample
from silentbench.vibration.flow import extract_flow
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator.scene import Scene
from silentbench_baselines.beamformer import beamform

CAMERA = Camera(fps=20_000, width=192, height=192)
EDGES = [200, 400, 800, 1100, 1600, 2200, 3200]


def band_decibels(sound: np.ndarray) -> np.ndarray:
    hertz, power = signal.welch(sound, SAMPLE_RATE, nperseg=1024)
    return 10 * np.log10(np.histogram(hertz, EDGES, weights=power)[0])


def describe(played: np.ndarray, heard: np.ndarray) -> str:
    match = abs(signal.correlate(heard, played))
    late = signal.correlation_lags(len(heard), len(played))[match.argmax()]
    aligned = np.pad(np.roll(heard, -late), (0, len(played)))[: len(played)]
    gains = band_decibels(aligned) - band_decibels(played)
    return f"{np.round(gains - gains[0])} dB, STOI {pystoi.stoi(played, aligned, SAMPLE_RATE):.2f}"


def main() -> None:
    played, recovered = (read_audio(Path(name)) for name in sys.argv[1:])
    flow = extract_flow(Scene(played, Condition(camera=CAMERA), 0).video(), 8)
    print(f"Gains between {EDGES} Hz")
    print(f"Recorded:  {describe(played, recovered)}")
    print(f"Simulated: {describe(played, resample(beamform(flow, CAMERA.fps), CAMERA.fps))}")


if __name__ == "__main__":
    main()

"""From speech to what each frame's exposure sees: the room, the modes, drift and the lamp."""

import numpy as np
from scipy import fft

from silentbench.media.audio import SAMPLE_RATE
from silentbench.vibration.settings import Condition, Room
from silentbench.vibration.simulator.surface import Surface

LOWEST_HZ = 60  # the loudspeaker's and the room noise's lower edge
OVERSAMPLING = 8  # for instants that fall between the speech's samples


def mode_displacements(
    speech: np.ndarray,
    surface: Surface,
    condition: Condition,
    times: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Pixels, averaged over the exposures centred on `times`: (modes, frames)."""
    room, camera = condition.room, condition.camera
    tail = round((room.reverberation + 0.2) * SAMPLE_RATE)  # so that no echo wraps around
    size = fft.next_fast_len(len(speech) + tail, real=True)
    hertz = fft.rfftfreq(size, 1 / SAMPLE_RATE)
    passband = (hertz / LOWEST_HZ) ** 2 / np.hypot(1, (hertz / LOWEST_HZ) ** 2)
    voice = fft.rfft(speech, size) * fft.rfft(_impulse_response(room, rng), size) * passband
    pink = fft.rfft(rng.standard_normal(size)) * passband / np.sqrt(np.maximum(hertz, 1))
    responses = surface.responses(hertz)
    gain = np.linalg.norm(responses, axis=0)

    def rms(spectrum: np.ndarray, samples: int) -> float:
        return float(np.sqrt(2 * np.sum(np.abs(spectrum) ** 2) / size / samples)) or 1.0

    voice /= rms(voice, len(speech))
    noise = pink / rms(pink, size) * 10 ** ((room.noise - room.level) / 20)
    pixels = condition.motion / rms(voice * gain, len(speech))
    blur = np.sinc(hertz * camera.exposure / camera.fps)
    spectra = (responses * (pixels * (voice + noise) * blur)).astype(np.complex64)

    # Nothing filters before the camera samples, so sound above half its rate aliases.
    finer = 1 if SAMPLE_RATE % camera.fps == 0 else OVERSAMPLING
    places = times * SAMPLE_RATE * finer
    grid = np.arange(size * finer)
    return np.array([np.interp(places, grid, finer * fft.irfft(s, size * finer)) for s in spectra])


def drift(room: Room, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The slow sway of the whole picture, in pixels: (2, frames)."""
    waves = 4
    hertz, start = rng.uniform(0.1, 2, (2, waves, 1)), rng.random((2, waves, 1))
    return room.drift / np.sqrt(waves) * np.sin(2 * np.pi * (hertz * times + start)).sum(axis=1)


def lamp(condition: Condition, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Brightness over its mean: (frames)."""
    room, camera = condition.room, condition.camera
    depth = room.flicker * np.sinc(room.flicker_hz * camera.exposure / camera.fps)
    return 1 + depth * np.sin(2 * np.pi * (room.flicker_hz * times + rng.random()))


def _impulse_response(room: Room, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, and a tail of noise that decays exponentially."""
    length = round(room.reverberation * SAMPLE_RATE)
    tail = rng.standard_normal(length) * np.logspace(0, -3, length)
    return np.r_[1, tail * 10 ** (-room.direct / 20) / (np.linalg.norm(tail) or 1)]

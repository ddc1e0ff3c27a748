"""The simulated object: its modes of vibration, and how it looks from a random pose."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from silentbench.vibration.settings import Camera, Object


@dataclass(frozen=True)
class Material:
    frequencies: tuple[float, ...]  # of the modes, in Hz
    peaks: tuple[float, ...]  # each mode's response at its own frequency, in dB
    damping: float  # share of critical


# Only the chip bag follows a filmed object. The others are guesses: docs/methods/simulator.md.
MATERIALS = {
    "chip-bag": Material(
        frequencies=(115, 165, 230, 310, 400, 500, 620, 1300, 2200),
        peaks=(0, 0, -2.5, -3, -4.5, -5, -6, -24, -32),
        damping=0.06,
    ),
    # A stiff, light shell: few modes, high and sharp.
    "foam-cup": Material(
        frequencies=(190, 330, 520, 760, 1050, 1500, 2100),
        peaks=(0, -1, -4, -8, -13, -19, -27),
        damping=0.03,
    ),
    # Limp leaves: low, well damped, and soon deaf.
    "plant": Material(
        frequencies=(70, 105, 150, 215, 300, 420, 600, 900),
        peaks=(0, 0, -2, -5, -9, -14, -20, -29),
        damping=0.12,
    ),
    # Card panels over air.
    "tissue-box": Material(
        frequencies=(140, 205, 290, 370, 480, 690, 980, 1600),
        peaks=(0, -1, -2, -5, -8, -13, -19, -30),
        damping=0.08,
    ),
}
TUNING_SPREAD = 0.06  # A pose strains the object, and moves each mode by about this share.
LENS_BLUR = 0.5  # pixels


@dataclass(frozen=True)
class Surface:
    material: Material
    frequencies: np.ndarray  # (modes)
    shapes: np.ndarray  # (modes, 2, height, width): displacement down and across, of unit RMS
    texture: np.ndarray  # (height, width): reflectance over its mean
    gradient: np.ndarray  # (2, height, width): of the texture, down and across

    def responses(self, hertz: np.ndarray) -> np.ndarray:
        """Each damped mode's displacement under unit pressure: complex (modes, frequencies)."""
        damping = self.material.damping
        ratio = hertz / self.frequencies[:, None]
        peaks = 10 ** (np.array(self.material.peaks)[:, None] / 20)
        return peaks * 2 * damping / (1 - ratio**2 + 2j * damping * ratio)


def pose(thing: Object, camera: Camera, rng: np.random.Generator) -> Surface:
    material = MATERIALS[thing.name]
    nominal = np.array(material.frequencies, float)
    frequencies = nominal * np.exp(rng.normal(0, TUNING_SPREAD, len(nominal)))
    shapes = _mode_shapes(nominal / nominal[0], camera, rng)
    return Surface(material, frequencies, shapes, *_texture(thing.contrast, camera, rng))


def _mode_shapes(ratios: np.ndarray, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    """Standing waves, seen from one side. As in a plate, wavelength goes as frequency^-½."""
    places = np.mgrid[: camera.height, : camera.width] / max(camera.height, camera.width)
    view = rng.normal(np.pi / 4, 0.3)  # from above and from the side, so motion runs obliquely
    shapes = []
    for ratio in ratios:
        heading, direction = rng.uniform(0, 2 * np.pi), view + rng.normal(0, 0.3)
        axes = np.array([[np.cos(heading), np.sin(heading)], [-np.sin(heading), np.cos(heading)]])
        cycles = 0.35 * np.sqrt(ratio) * np.tensordot(axes, places, 1)
        wave = np.cos(2 * np.pi * (cycles + rng.random((2, 1, 1)))).prod(axis=0)
        wave /= np.sqrt(np.mean(wave**2))
        shapes.append(np.multiply.outer([np.sin(direction), np.cos(direction)], wave))
    return np.array(shapes)


def _texture(
    contrast: float, camera: Camera, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fine print, whose spectrum falls as 1/f, through a lens; and its gradient."""
    # Cut from a larger one, so that opposite edges do not match as they would on a torus.
    height, width = camera.height + 32, camera.width + 32
    down, across = fft.fftfreq(height)[:, None], fft.rfftfreq(width)
    cycles = np.hypot(down, across)  # per pixel
    envelope = np.exp(-2 * (np.pi * LENS_BLUR * cycles) ** 2) / np.hypot(cycles, 1 / 8)
    spectrum = fft.rfft2(rng.standard_normal((height, width))) * envelope
    value, *slopes = (
        fft.irfft2(spectrum * factor, (height, width))[: camera.height, : camera.width]
        for factor in (1, 2j * np.pi * down, 2j * np.pi * across)
    )
    scale = contrast / value.std()
    texture = 1 + scale * (value - value.mean())
    return np.maximum(texture, 0), scale * np.array(slopes) * (texture > 0)

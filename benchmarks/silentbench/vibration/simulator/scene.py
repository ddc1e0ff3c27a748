"""One simulated take: its frames, and in closed form the signals that they hold."""

from collections.abc import Iterator

import numpy as np
import torch

from silentbench import limits
from silentbench.media.audio import SAMPLE_RATE
from silentbench.media.video import Video, spans
from silentbench.parallel import in_threads
from silentbench.vibration.filter_bank import FilterBank
from silentbench.vibration.flow import FlowMeter
from silentbench.vibration.pas import Pas, PixelMeter, normalise
from silentbench.vibration.phase import first_frame
from silentbench.vibration.settings import Condition, PasSettings
from silentbench.vibration.simulator import motion, sensor, surface
from silentbench.vibration.sub_bands import amplitudes_and_phases

QUANTISATION_VARIANCE = 1 / 12
MOST_THREADS = 4  # Each holds a block of frames.


class Scene:
    """One take. A displacement `d` changes the picture by `-d·gradient`, so every frame is a
    weighted sum of a few images: the texture, one for each mode, and two for drift."""

    def __init__(self, speech: np.ndarray, condition: Condition, seed: int, view: int = 0) -> None:
        self.camera = camera = condition.camera
        looks, sound, sway, self._noise = np.random.default_rng(seed).spawn(4)
        if view:  # Another camera and object, in the same room and under the same lamp.
            looks, self._noise = np.random.default_rng([seed, view]).spawn(2)
        self._sensor_seed = int(self._noise.integers(1 << 63))
        count = max(round(len(speech) / SAMPLE_RATE * camera.fps), 1)
        limits.FRAMES.check(count, "The simulated video")
        times = np.arange(count) / camera.fps

        self.surface = posed = surface.pose(condition.object, camera, looks)
        self.modes = motion.mode_displacements(speech, posed, condition, times, sound)
        weights = np.vstack([np.ones(count), self.modes, motion.drift(condition.room, times, sway)])
        weights *= motion.lamp(condition, times, sway)
        changes = -(posed.shapes * posed.gradient).sum(axis=1)
        images = np.concatenate([posed.texture[None], changes, -posed.gradient])
        self.weights = np.ascontiguousarray(weights.T, np.float32)  # (frames, images)
        self.images = (images * camera.light * (2**camera.bits - 1)).astype(np.float32)

    def video(self) -> Video:
        """Frames that are rendered as they are read, and never held whole."""
        camera, threads = self.camera, min(torch.get_num_threads(), MOST_THREADS)

        def render(span: tuple[int, int]) -> np.ndarray:
            weights = self.weights[slice(*span)]
            return sensor.expose(weights, self.images, camera, self._sensor_seed, span[0])

        def read(start: int, stop: int, size: int) -> Iterator[np.ndarray]:
            return in_threads(render, spans(start, stop, size), threads, threads)

        return Video(len(self.weights), camera.height, camera.width, camera.bits, camera.fps, read)

    def closed_form_pas(self, settings: PasSettings, signals: int | None = None) -> Pas:
        """What `extract_pas` finds in the video, with fresh noise and without rendering it.

        For training only: it leaves out saturation, and the noise that neighbours share.
        """
        meter = PixelMeter(first_frame(self.video()), settings, signals)
        pas = self._with_noise(*self.signal_and_noise(meter))
        return Pas(pas, meter.pixels.numpy(), self.camera.fps)

    def closed_form_flow(self, grid: int) -> np.ndarray:
        """As `closed_form_pas`, for `extract_flow`."""
        meter = FlowMeter(self.video().first_frame(), grid)
        gains = meter.sums(meter.filters * self.images[:, None]).reshape(len(self.images), -1)
        variances = meter.sums(meter.filters**2 * self._variance().numpy())
        return self._with_noise(gains.T @ self.weights.T, np.sqrt(variances).ravel())

    def closed_form_sub_bands(self, signals: int | None = None) -> np.ndarray:
        """As `closed_form_pas`, for `extract_sub_bands`. A pixel's bands share their noise."""
        meter = PixelMeter(first_frame(self.video()), PasSettings(), signals)
        clean = FilterBank(*meter.band_filters())(torch.from_numpy(self.images)).numpy()
        changes = (clean @ self.weights.T).reshape(-1, len(meter.pixels), len(self.weights))
        backwards = self._variance().flip(0, 1)  # as a convolution meets it
        for signal, pixel in enumerate(meter.pixels):
            kernels = meter.pyramid.kernels * meter.reference[:, signal, None, None].conj()
            taps = torch.cat([kernels.real, kernels.imag]).flatten(1).double()
            variance = backwards.roll((pixel + 1).tolist(), (0, 1)).flatten()
            powers, axes = np.linalg.eigh(((taps * variance) @ taps.T).numpy())
            white = self._noise.standard_normal((len(taps), len(self.weights)), np.float32)
            changes[:, signal] += (axes * np.sqrt(powers.clip(0))).astype(np.float32) @ white
        changes -= changes[..., :1].copy()
        return amplitudes_and_phases(meter, changes.reshape(2, *meter.weight.shape, -1))

    def signal_and_noise(self, meter: PixelMeter) -> tuple[np.ndarray, np.ndarray]:
        """The meter's (signals, frames) with a perfect sensor, and each signal's noise RMS."""
        bank = FilterBank(meter.linear_filters)
        clean = bank(torch.from_numpy(self.images)) @ torch.from_numpy(self.weights).T
        return clean.numpy(), bank.noise_variance(self._variance()).sqrt().numpy()

    def _with_noise(self, clean: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        seed = int(self._noise.integers(1 << 63))
        rng = torch.Generator().manual_seed(seed)  # It is three times as fast as NumPy's.
        for signal, deviation in zip(torch.from_numpy(clean), deviations.tolist(), strict=True):
            signal.add_(torch.randn(len(signal), generator=rng), alpha=deviation)
        return normalise(clean)

    def _variance(self) -> torch.Tensor:
        """Of each pixel's noise."""
        slope, floor = sensor.noise_variance(self.camera)
        return slope * torch.from_numpy(self.images[0]) + floor + QUANTISATION_VARIANCE

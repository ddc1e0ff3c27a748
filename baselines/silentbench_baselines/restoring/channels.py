"""Speech as a camera would hear it, through a random room and object.

This is the simulator's physics without its pictures, for whole batches on any device. Every step
of a training so gets new rooms and objects, at a thousandth of the cost of filming them.
"""

import math
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from silentbench import MATERIALS, SAMPLE_RATE, Checked, unknown_name
from silentbench_baselines.training.loop import Share

TAIL = 12_800  # samples, so that no echo wraps around
LOWEST_HZ = 60
REVERBERATION, DIRECT_DB, ROOM_NOISE_DB, HUM_DB = (0.1, 0.7), (4, 18), (-55, -22), (-60, -10)
TUNING = 0.06  # Each pose moves a mode by about this share.
# An object unlike the named ones: its size, each mode's peak in dB, and its damping.
OTHER_SIZE, OTHER_PEAK_DB, OTHER_DAMPING = 0.3, 4, 0.4

Range = tuple[float, float]


class ChannelSettings(Checked):
    objects: Annotated[list[str], Field(min_length=1)]  # A name may stand twice, to count twice.
    other_share: Share  # of the objects, which are changed far beyond the named ones
    # Over the sensor's noise. One of the ranges is drawn, then a level in it.
    snr_db: Annotated[list[Range], Field(min_length=1)]


class Channels:
    """One random room and object for each row of a batch of speech."""

    def __init__(self, speech: Tensor, settings: ChannelSettings) -> None:
        self.settings, self.device = settings, speech.device
        self.count, self.length = speech.shape
        self.size = self.length + TAIL
        self.hertz = torch.fft.rfftfreq(self.size, 1 / SAMPLE_RATE, device=self.device)
        self.pressure = self._in_room(speech)  # (rows, frequencies)
        self.modes = self._modes()  # (rows, modes, frequencies)

    def at_pixels(self, pixels: int) -> Tensor:
        """(rows, pixels, samples): each mixes the modes by its place on their standing waves."""
        shape = 2, self.count, pixels, self.modes.shape[1]
        mixtures = torch.cos(2 * math.pi * torch.rand(shape, device=self.device)).prod(0)
        return self._with_sensor(mixtures @ self._sound(self.modes * self.pressure[:, None]))

    def beamformed(self) -> Tensor:
        """(rows, samples): the modes' joint gain, under a phase that a beamformer cannot know."""
        mixture = torch.randn(*self.modes.shape[:2], 1, device=self.device)
        response = self.modes.abs().norm(dim=1) * (mixture * self.modes).sum(1).sgn()
        return self._with_sensor(self._sound(response * self.pressure)[:, None])[:, 0]

    def between(self, low: float | Tensor, high: float | Tensor) -> Tensor:
        """(rows, 1)."""
        return low + (high - low) * torch.rand(self.count, 1, device=self.device)

    def _in_room(self, speech: Tensor) -> Tensor:
        seconds = torch.arange(TAIL, device=self.device) / SAMPLE_RATE
        echoes = torch.randn(self.count, TAIL, device=self.device)
        echoes = echoes * 1e-3 ** (seconds / self.between(*REVERBERATION))
        echoes = echoes / echoes.norm(dim=1, keepdim=True) * _gain(-self.between(*DIRECT_DB))
        voice = torch.fft.rfft(speech, self.size) * (1 + torch.fft.rfft(echoes, self.size))
        pink = torch.randn_like(voice) / self.hertz.clamp(min=LOWEST_HZ).sqrt()
        noise = pink * _level(voice) / _level(pink) * _gain(self.between(*ROOM_NOISE_DB))
        rise = (self.hertz / LOWEST_HZ) ** 2
        return (voice + noise) * rise / (1 + rise**2).sqrt()

    def _modes(self) -> Tensor:
        table = _table(self.settings.objects).to(self.device)
        drawn = table[torch.randint(len(table), (self.count,), device=self.device)]
        frequencies, peaks, damping = drawn.unbind(1)
        is_other = self.between(0, 1) < self.settings.other_share
        size, change = is_other * torch.randn(2, self.count, 1, device=self.device)
        frequencies = frequencies * (OTHER_SIZE * size + TUNING * torch.randn_like(peaks)).exp()
        peaks = _gain(peaks + is_other * OTHER_PEAK_DB * torch.randn_like(peaks))[..., None]
        damping = (damping * (OTHER_DAMPING * change).exp())[..., None]
        ratio = self.hertz / frequencies[..., None]
        return peaks * 2 * damping / torch.complex(1 - ratio**2, 2 * damping * ratio)

    def _sound(self, spectra: Tensor) -> Tensor:
        return torch.fft.irfft(spectra, self.size)[..., : self.length]

    def _with_sensor(self, signals: Tensor) -> Tensor:
        """(rows, signals, samples), with white noise and a lamp's flicker."""
        ranges = torch.tensor(self.settings.snr_db, device=self.device)
        low, high = ranges[torch.randint(len(ranges), (self.count,), device=self.device)].T
        mains = torch.where(self.between(0, 1) < 0.5, 100, 120)
        turns = mains * torch.arange(self.length, device=self.device) / SAMPLE_RATE
        hum = torch.sin(2 * math.pi * (turns + self.between(0, 1))) * _gain(self.between(*HUM_DB))
        noise = _gain(-self.between(low[:, None], high[:, None]))[..., None]
        loudness = _level(signals.flatten(1))[..., None]
        return signals / loudness + hum[:, None] + noise * torch.randn_like(signals)


def _table(names: list[str]) -> Tensor:
    """(objects, frequency and peak and damping, modes), filled up with silent modes."""
    most, rows = max(len(material.peaks) for material in MATERIALS.values()), []
    for name in names:
        if not (material := MATERIALS.get(name)):
            raise unknown_name("object", name, MATERIALS)
        spare = most - len(material.peaks)
        frequencies, peaks = (
            [*material.frequencies, *[1] * spare],
            [*material.peaks, *[-200] * spare],
        )
        rows.append([frequencies, peaks, [material.damping] * most])
    return torch.tensor(rows)


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _level(rows: Tensor) -> Tensor:
    return rows.abs().square().mean(1, keepdim=True).sqrt().clamp(min=1e-9)

"""Speech as the beamformer would give it, through a random room, object and camera.

This is the simulator's physics without its pictures, for whole batches on any device. Each step of
a training so gets new rooms and objects, at a thousandth of the cost of filming them.
"""

import math
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt, field_validator
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional

from silentbench import MATERIALS, SAMPLE_RATE, Checked
from silentbench_baselines.restorer.network import SPEECH_RMS
from silentbench_baselines.training.loop import Share

TAIL = 12_800  # samples, so that no echo wraps around
LOWEST_HZ = 60
REVERBERATION, DIRECT_DB, ROOM_NOISE_DB = (0.15, 0.65), (5, 16), (-55, -24)
TUNING = 0.06  # Each pose moves a mode by about this share.
# Deviations of an object unlike the named ones: its size, each mode's peak, and its damping.
OTHER_SIZE, OTHER_PEAK_DB, OTHER_DAMPING = 0.35, 5, 0.5
# Deviations of a smooth random filter, as from another microphone or loudspeaker.
COLOUR_DB, OTHER_COLOUR_DB, COLOUR_KNOTS = 1.5, 5, 24
RESPONSE_STEP = 8  # A response is smooth, so it is computed at one frequency in so many.


class ChannelSettings(Checked):
    """One value is drawn from each list. It may stand there twice, to count twice."""

    objects: Annotated[list[str], Field(min_length=1)]
    other_share: Share  # of the objects, which are changed far beyond the named ones
    snr_db: Annotated[list[tuple[float, float]], Field(min_length=1)]  # ranges, at 16,000 fps
    slowing: Annotated[list[PositiveInt], Field(min_length=1)]  # 16,000 over the frame rate

    @field_validator("objects")
    @classmethod
    def _known(cls, objects: list[str]) -> list[str]:
        if unknown := set(objects) - set(MATERIALS):
            raise ValueError(f"'{min(unknown)}' is none of {', '.join(MATERIALS)}")
        return objects


def filmed(speech: Tensor, settings: ChannelSettings) -> Tensor:
    """(rows, samples) to the same shape, each row through a channel of its own. Speech that is
    fainter than `SPEECH_RMS` stands that much less over the noise."""
    (rows, length), device = speech.shape, speech.device
    size = next_fast_len(length + TAIL, real=True)
    hertz = torch.fft.rfftfreq(size, 1 / SAMPLE_RATE, device=device)
    is_other = _between(speech, 0, 1) < settings.other_share
    shaken = _in_room(speech, hertz, size) * _response(settings.objects, is_other, hertz)
    motion = torch.fft.irfft(shaken * _colour(is_other, hertz), size)[:, :length]

    low, high = _drawn(settings.snr_db, rows, device).T[..., None]
    noise = _gain(-_between(speech, low, high)) * torch.randn_like(motion)
    motion = motion * (_rms(speech) / SPEECH_RMS / _rms(motion))
    return _slowed(motion + noise, _drawn(settings.slowing, rows, device))


def _in_room(speech: Tensor, hertz: Tensor, size: int) -> Tensor:
    """The spectra of the pressure at the object."""
    seconds = torch.arange(TAIL, device=speech.device) / SAMPLE_RATE
    echoes = torch.randn(len(speech), TAIL, device=speech.device)
    echoes = echoes * 1e-3 ** (seconds / _between(speech, *REVERBERATION))
    echoes = functional.normalize(echoes) * _gain(-_between(speech, *DIRECT_DB))
    voice = torch.fft.rfft(speech, size) * (1 + torch.fft.rfft(echoes, size))
    rise = (hertz / LOWEST_HZ) ** 2
    passband = rise / (1 + rise**2).sqrt()
    pink = torch.randn_like(voice) * (passband / hertz.clamp(min=1).sqrt())
    loudness = _rms(voice) / _rms(pink) * _gain(_between(speech, *ROOM_NOISE_DB))
    return voice * passband + pink * loudness


def _response(objects: list[str], is_other: Tensor, hertz: Tensor) -> Tensor:
    """The modes' joint gain, under the phase that the beamformer's steering leaves."""
    most, table = max(len(each.peaks) for each in MATERIALS.values()), []
    for material in map(MATERIALS.__getitem__, objects):
        spare = most - len(material.peaks)  # These modes are silent.
        modes = [*material.frequencies, *[1] * spare], [*material.peaks, *[-200] * spare]
        table.append([*modes, [material.damping] * most])
    frequencies, peaks, damping = _drawn(table, len(is_other), hertz.device).unbind(1)
    size, change = is_other * torch.randn(2, *is_other.shape, device=hertz.device)
    frequencies = frequencies * (OTHER_SIZE * size + TUNING * torch.randn_like(peaks)).exp()
    peaks = _gain(peaks + is_other * OTHER_PEAK_DB * torch.randn_like(peaks))[..., None]
    damping = (damping * (OTHER_DAMPING * change).exp())[..., None]
    ratio = hertz[::RESPONSE_STEP] / frequencies[..., None]
    responses = peaks * 2 * damping / torch.complex(1 - ratio**2, 2 * damping * ratio)
    steps = (responses[..., :-1].conj() * responses[..., 1:]).sum(1).angle()
    gain, phase = responses.abs().norm(dim=1), functional.pad(steps.cumsum(1), (1, 0))
    return torch.polar(_stretched(gain, len(hertz)), _stretched(phase, len(hertz)))


def _colour(is_other: Tensor, hertz: Tensor) -> Tensor:
    knots = torch.randn(len(is_other), COLOUR_KNOTS, device=hertz.device)
    return _stretched(_gain(knots * torch.where(is_other, OTHER_COLOUR_DB, COLOUR_DB)), len(hertz))


def _slowed(sounds: Tensor, factors: Tensor) -> Tensor:
    """As if each camera had kept one frame in so many, so that higher sound aliases."""
    length, device, factors = sounds.shape[1], sounds.device, factors[:, None]
    spectra = torch.fft.rfft(sounds * (torch.arange(length, device=device) % factors == 0))
    # Resampling to 16 kHz loses the top of the camera's band.
    top = length / 2 / factors * torch.where(factors > 1, 0.95, math.inf)
    return torch.fft.irfft(spectra * (torch.arange(spectra.shape[1], device=device) < top), length)


def _drawn(choices: list[Any], rows: int, device: torch.device) -> Tensor:
    return torch.tensor(choices)[torch.randint(len(choices), (rows,))].to(device)


def _between(like: Tensor, low: float | Tensor, high: float | Tensor) -> Tensor:
    """One number for each row: (rows, 1)."""
    return low + (high - low) * torch.rand(len(like), 1, device=like.device)


def _stretched(rows: Tensor, length: int) -> Tensor:
    return functional.interpolate(rows[:, None], length, mode="linear", align_corners=True)[:, 0]


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _rms(rows: Tensor) -> Tensor:
    return rows.abs().square().mean(1, keepdim=True).sqrt().clamp(min=1e-12)

"""Whether a take of an object is good: its picture, its sound, and what was played at it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from silentbench.media.audio import SAMPLE_RATE, Seconds
from silentbench.media.video import Video
from silentbench.metrics.fitting import LONGEST_DELAY
from silentbench.recording.frame_rate import heard_rate
from silentbench.recording.matching import (
    AGREES,
    HOP,
    MOST_UNFILMED,
    RATE,
    at_rate,
    listen,
    match,
    spectra,
    speech_span,
    unfilmed,
    whitened,
)
from silentbench.recording.take_picture import take_picture

# docs/recording.md has these limits, and what good takes give.
LEAST_DECIBELS, MOST_SATURATED, MOST_FLICKER, MOST_RATE_ERROR = 3, 0.05, 0.05, 0.002
NOISE_SHARE = 0.2  # of the frames, in which a frequency is taken to hold no sound
OVER_NOISE = 4  # a frame's power, where something is heard
AGREES_AT_ANY_RATE = 0.21  # Among so many rates, more agrees by chance.
SURELY_AGREES = 0.4  # in one segment
COMPARED = 30 * RATE  # of a longer take, only so much is compared
ROWS_SAMPLED, LAMP_HZ = 8, 20  # A slower change of light is no flicker.


@dataclass(frozen=True)
class TakeReport:
    id: str
    snr: float  # dB of the sound over the steady noise
    agreement: float | None  # with the sound that was played, from 0 to 1
    delay: Seconds | None  # of the video's sound, where they agree
    saturated: float  # the share of the pixels
    flicker: float  # the light's swing over its mean
    faults: dict[str, str] = field(default_factory=dict)  # each cause, and what was measured

    @property
    def quality(self) -> tuple[bool, float, float]:
        return not self.faults, 1 if self.agreement is None else self.agreement, self.snr


def judge_take(id: str, video: Video, sound: np.ndarray | None) -> tuple[TakeReport, np.ndarray]:
    """And its picture. `sound` is what was played, at 16 kHz."""
    video.check_region()
    video.check_length(1)
    light = _Light(video)
    components = listen(replace(video, read=light.read), video.fps)
    heard = at_rate(components, video.fps)
    snr, sounding = _over_noise(heard)
    report = TakeReport(id, round(snr, 1), None, None, light.saturated, light.flicker)
    played = None if sound is None else at_rate(sound[None], SAMPLE_RATE)[0]
    if played is not None:
        report = _compared(report, components, video, heard, played, sounding)
    faults = report.faults
    if snr < LEAST_DECIBELS and not faults:
        cause = "no sound" if report.delay is None else "too faint"
        faults[cause] = f"{snr:.0f} dB over the noise. Is the loudspeaker off, or too quiet?"
    if report.saturated > MOST_SATURATED:
        faults["saturated"] = f"{report.saturated:.0%} of the pixels"
    if report.flicker > MOST_FLICKER:
        faults["flicker"] = f"the light swings by {report.flicker:.0%}"
    return report, take_picture(video.first_frame(), heard[0], played, report.delay or 0)


def _compared(
    report: TakeReport,
    components: np.ndarray,
    video: Video,
    heard: np.ndarray,
    sound: np.ndarray,
    sounding: Seconds,
) -> TakeReport:
    if not np.ptp(sound):
        return replace(report, faults={"silent reference": "its audio file holds no sound"})
    played, heard = whitened(sound[None, :COMPARED])[0], whitened(heard[:, :COMPARED])
    found, fps = match(heard, played, -len(played), heard.shape[1]), video.fps
    start, end = speech_span(sound)
    if found.agreement < AGREES_AT_ANY_RATE:
        other_fps, other = heard_rate(components, fps, sound, played)
        lost = unfilmed(sound, other.delay, video.count / other_fps)
        if other.agreement >= AGREES_AT_ANY_RATE and lost < (end - start) / 2:
            found, fps = other, other_fps
    agrees, faults = found.agreement >= AGREES, {}
    if abs(fps / video.fps - 1) > MOST_RATE_ERROR:
        faults["wrong fps"] = f"the sound says {float(f'{fps:.3g}'):,g}, not {video.fps:,g}"
    elif agrees and abs(found.delay) > LONGEST_DELAY / SAMPLE_RATE:
        side = "late" if found.delay < 0 else "early"
        faults[f"reference {side}"] = f"by {abs(found.delay):.1f} s"
    elif agrees and (lost := unfilmed(sound, found.delay, video.seconds)) > MOST_UNFILMED:
        faults["cut short"] = f"{lost:.1f} s of {end - start:.1f} s of speech are not filmed"
    elif report.snr >= LEAST_DECIBELS:
        is_part = not agrees or report.snr >= 3 * LEAST_DECIBELS
        if is_part and found.best >= SURELY_AGREES and sounding < (end - start) / 2:
            faults["cut short"] = f"only {sounding:.1f} s of sound are heard"
        elif not agrees:
            faults["wrong sentence"] = "what is heard is not what was played"
    elif not agrees and video.seconds < (end - start) / 2:
        faults["cut short"] = f"{video.seconds:.1f} s are filmed, and nothing is heard in them"
    delay = round(found.delay, 3) if agrees else None
    return replace(report, agreement=round(found.agreement, 2), delay=delay, faults=faults)


def _over_noise(heard: np.ndarray) -> tuple[float, Seconds]:
    """In the best component: decibels, and from when to when something is heard. A room's hum
    moves the object too, so the noise is whatever stays at each frequency."""
    power = abs(spectra(heard)[:, 1:-1] if heard.shape[1] > 2 * HOP else spectra(heard)) ** 2
    noise = np.quantile(power, NOISE_SHARE, axis=1).sum(1) / -np.log1p(-NOISE_SHARE)
    ratios = power.sum(2) / (noise + 1e-6 * power.sum(2).mean() + 1e-30)[:, None]
    best = ratios[ratios.mean(1).argmax()]
    loud = np.flatnonzero(best > max(OVER_NOISE, best.max() / 300))
    seconds = float(np.ptp(loud) * HOP / RATE) if len(loud) else 0
    return float(10 * np.log10(max(best.mean() - 1, 0.1))), seconds


class _Light:
    """Watches the frames as they are read."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._levels: list[np.ndarray] = []
        self._brightest: list[float] = []  # the share of a frame's pixels that have its top value

    def read(self, start: int, stop: int, size: int) -> Iterator[np.ndarray]:
        for block in self._video.read(start, stop, size):
            rows = block[:, :: -(-block.shape[1] // ROWS_SAMPLED)]
            self._levels.append(rows.mean((1, 2), dtype=np.float32))
            top = block[-1].max()
            self._brightest.append(float(np.mean(block[-1] == top) * (top > 0)))
            yield block

    @property
    def saturated(self) -> float:
        """White is not always the highest code, so it is told by how many pixels stop there."""
        return round(float(np.mean(self._brightest)), 4)

    @property
    def flicker(self) -> float:
        levels = np.concatenate(self._levels)
        parts = np.array_split(levels, int(self._video.seconds * LAMP_HZ) + 1)
        swing = np.sqrt(2 * np.mean([part.var() for part in parts if len(part)]))
        return round(float(swing / (abs(levels.mean()) or 1)), 4)

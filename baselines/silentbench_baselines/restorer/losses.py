"""How far restored speech is from the true speech, for a recogniser and for a listener."""

from functools import cache

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from silentbench import SAMPLE_RATE, BenchError, Checked
from silentbench_baselines.restorer.network import FFT, sounds_of, spectra_of
from silentbench_baselines.training.loop import fast_precision
lazy from silentbench_baselines.eight_bit import can_use_eight_bits, to_eight_bits
lazy from silentbench_baselines.vsg.encoders import Whisper, load_encoder

AUDIBLE_RANGE = 1.5  # of Whisper's log-mel, which is 60 dB
# Noise and a change of level on the log-mel, so that the network cannot learn to signal to this
# one teacher in ways that other recognisers would miss.
MEL_NOISE, MEL_OFFSET = 0.02, 0.08
COMPRESSION = 0.3  # of magnitudes, as loudness is heard
# As STOI takes them: thirds of an octave from 150 Hz, in stretches of 0.4 s.
BAND_EDGES = 150 * 2 ** ((np.arange(16) - 0.5) / 3)
STRETCH, STRETCH_STEP, SPEECH_RANGE = 39, 6, 1e-3


class LossSettings(Checked):
    teacher: str | None  # a Whisper, on the hub or in a folder
    # The weight of each error, where that of the teacher's states is 1.
    mel: NonNegativeFloat
    magnitudes: NonNegativeFloat
    envelopes: NonNegativeFloat


class Loss:
    """The least error on a spectrogram is a blur, which a recogniser reads worse than the noisy
    sound. So the main error is on a frozen Whisper encoder's states. That needs no transcript."""

    def __init__(self, settings: LossSettings, device: torch.device) -> None:
        teacher = load_encoder(settings.teacher).to(device) if settings.teacher else None
        if not isinstance(teacher, Whisper | None):
            raise BenchError(f"The teacher '{settings.teacher}' must be a Whisper.")
        if teacher and can_use_eight_bits(device):
            to_eight_bits(teacher)
        self.settings, self.teacher = settings, teacher

    def __call__(self, spectra: Tensor, speech: Tensor) -> Tensor:
        """The spectra are judged as the sound that they make."""
        how, sounds = self.settings, sounds_of(spectra, speech.shape[1])
        ours, wanted = spectra_of(sounds).abs() + 1e-6, spectra_of(speech).abs() + 1e-6
        total = how.magnitudes * (_compressed(ours) - _compressed(wanted)).square().mean()
        total = total + how.envelopes * (1 - _envelope_match(ours, wanted))
        if not (teacher := self.teacher):
            return total
        return total + self._as_heard(teacher, teacher.log_mel(sounds), teacher.log_mel(speech))

    def _as_heard(self, teacher: Whisper, mel: Tensor, wanted: Tensor) -> Tensor:
        offset = MEL_OFFSET * torch.randn_like(mel[:, :1, :1])
        with fast_precision(mel.device):
            with torch.no_grad():
                states = teacher.in_window(wanted + offset)
            heard = teacher.in_window(mel + offset + MEL_NOISE * torch.randn_like(mel))
        floor = wanted.amax((1, 2), keepdim=True) - AUDIBLE_RANGE
        on_mel = (mel.maximum(floor) - wanted.maximum(floor)).abs().mean()
        return (heard.float() - states).abs().mean() + self.settings.mel * on_mel


def _compressed(magnitudes: Tensor) -> Tensor:
    return (COMPRESSION * magnitudes.log()).exp()  # On a CPU, a power takes five times as long.


def _envelope_match(ours: Tensor, wanted: Tensor) -> Tensor:
    """The mean correlation of the bands' envelopes, where somebody speaks."""
    bands = _bands(ours.device)
    a, b = ((bands @ (x * x)).sqrt().unfold(2, STRETCH, STRETCH_STEP) for x in (ours, wanted))
    power = b.square().sum((1, 3))
    is_speech = power > SPEECH_RANGE * power.amax(1, keepdim=True)
    a, b = (x - x.mean(3, keepdim=True) for x in (a, b))
    match = torch.cosine_similarity(a, b, dim=3, eps=1e-5).mean(1)
    return (match * is_speech).sum() / is_speech.sum().clamp(min=1)


@cache
def _bands(device: torch.device) -> Tensor:
    hertz = np.fft.rfftfreq(FFT, 1 / SAMPLE_RATE)
    is_inside = (BAND_EDGES[:-1, None] <= hertz) & (hertz < BAND_EDGES[1:, None])
    return torch.tensor(is_inside, dtype=torch.float32, device=device)

"""A video's signals as one spectrogram: a vote that is taken before the encoder.

Each pixel misses some of the object's modes, and all of them together miss none.
"""

import torch
from torch import Tensor
from torch.nn import functional

from silentbench_baselines.vsg.encoders import Whisper

NOISE_BANDS = 8  # The top ones hold only the sensor's noise.


def pooled_mel(whisper: Whisper, signals: Tensor, in_phase: bool = False) -> Tensor:
    """(signals, samples) to (1, bands, frames). A signal counts less the more noise it has.

    Adding powers keeps the noise's level. Adding `in_phase`, as a beamformer does, lowers it.
    """
    spectra = whisper.spectra(signals / signals.abs().amax(1, keepdim=True).clamp(min=1e-9))
    power = whisper.mel_power(spectra)
    noise = power[:, -NOISE_BANDS:].mean((1, 2)) + 1e-6 * power.mean((1, 2))
    shares = functional.normalize(torch.where(noise > 0, 1 / noise, 0), p=1, dim=0)
    weighted = spectra * shares.sqrt()[:, None, None]
    pooled = _leading(weighted) if in_phase else torch.linalg.vector_norm(weighted, dim=0) + 0j
    return whisper.to_log_mel(pooled[None])


def _leading(spectra: Tensor) -> Tensor:
    """At each frequency, the mixture of the signals that has the most power."""
    rows = spectra.transpose(0, 1).cpu()  # Not every device has a complex eigh.
    directions = torch.linalg.eigh(rows @ rows.mH).eigenvectors[..., -1:]
    return (directions.mH @ rows)[:, 0].to(spectra.device)

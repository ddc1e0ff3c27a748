"""The convolutional shrinkage module (the paper's section 2.3a)."""

import torch
from torch import Tensor, nn

from silentbench import SAMPLE_RATE

# Adam moves every weight by about the same amount: too much for a filter's taps, and too little
# for a band's gain.
TUNING_SCALE, GAIN_SCALE = 0.05, 20


class Shrinkage(nn.Module):
    """It starts as the identity: the channels are bands that sum to the input, and the gate on
    the thresholded branch is shut. So stage 1 hears clean speech."""

    def __init__(self, channels: int, taps: int) -> None:
        super().__init__()
        self.register_buffer("bands", _bands(channels, taps | 1), persistent=False)
        self.tuning = nn.Parameter(torch.zeros(channels, 1, taps | 1))
        self.share = nn.Sequential(
            nn.Linear(channels, channels), nn.ReLU(), nn.Linear(channels, channels), nn.Sigmoid()
        )
        self.gate = nn.Parameter(torch.zeros(channels, 1))
        self.merge = nn.Parameter(torch.zeros(channels))

    @property
    def is_untouched(self) -> bool:
        return not (self.tuning.any() or self.gate.any() or self.merge.any())

    def forward(self, waveforms: Tensor) -> Tensor:
        """(signals, samples) to the same shape."""
        if self.is_untouched and not (self.gate.requires_grad and torch.is_grad_enabled()):
            return waveforms
        # One at a time: a batch's 32 channels would not fit the processor's cache.
        return torch.stack([self._shrink(waveform) for waveform in waveforms])

    def _shrink(self, waveform: Tensor) -> Tensor:
        kernels = self.get_buffer("bands")[:, 0] + TUNING_SCALE * self.tuning[:, 0]
        # As a product, the convolution and its gradient take half the time.
        padded = nn.functional.pad(waveform, (kernels.shape[1] // 2,) * 2)
        features = kernels @ padded.unfold(0, len(waveform), 1).contiguous()
        level = torch.linalg.vector_norm(features, 1, dim=1) / len(waveform)
        threshold = (level * self.share(level)).clamp(min=1e-12)
        shrunk = nn.functional.softshrink(features / threshold[:, None], 1)  # equation 5
        gain = 1 + GAIN_SCALE * self.merge
        return gain @ features + (gain * GAIN_SCALE * self.gate[:, 0] * threshold) @ shrunk


def _bands(count: int, taps: int) -> Tensor:
    """Band-pass filters, narrower at low frequencies, whose sum is an impulse: (count, 1, taps)."""
    nyquist = SAMPLE_RATE / 2
    edges = 700 * ((1 + nyquist / 700) ** torch.linspace(0, 1, count + 1) - 1) / nyquist
    lags = torch.arange(taps) - taps // 2
    window = torch.hamming_window(taps, periodic=False)
    low_passes = edges[:, None] * torch.sinc(edges[:, None] * lags) * window
    return low_passes.diff(dim=0)[:, None]

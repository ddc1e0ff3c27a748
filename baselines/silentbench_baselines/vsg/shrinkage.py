"""The shrinkage module (the paper's section 2.3a): on the waveform, or on Whisper's spectrogram.

The `pretrained` recipe takes the second, since Whisper was never taught to hear through an object.
Filters on the waveform cannot undo a room, or supply the bands that drown in the sensor's noise.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import SAMPLE_RATE
from silentbench_baselines.training.adapters import silent

# Adam moves every weight by about the same amount: too much for a filter's taps, and too little
# for a band's gain.
TUNING_SCALE, GAIN_SCALE = 0.05, 20

FRAMES_JOINED = 2  # It halves the work, and Whisper's own front does the same.
QUANTILES = (0.15, 0.5, 0.9)  # of each band: near its noise, its middle and its peaks
REACHES = (1, 2, 4, 8)  # in joined frames, of one block after another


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
        padded = functional.pad(waveform, (kernels.shape[1] // 2,) * 2)
        features = kernels @ padded.unfold(0, len(waveform), 1).contiguous()
        level = torch.linalg.vector_norm(features, 1, dim=1) / len(waveform)
        threshold = (level * self.share(level)).clamp(min=1e-12)
        shrunk = functional.softshrink(features / threshold[:, None], 1)  # equation 5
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


class MelShrinkage(nn.Module):
    """It starts as the identity, so stage 1 is Whisper itself."""

    def __init__(self, bands: int, channels: int, blocks: int) -> None:
        super().__init__()
        self.frames_in = nn.Linear(2 * bands * FRAMES_JOINED, channels)
        self.levels_in = nn.Linear(bands * len(QUANTILES), channels)
        self.blocks = nn.ModuleList(
            MelBlock(channels, REACHES[index % len(REACHES)]) for index in range(blocks)
        )
        self.norm = nn.LayerNorm(channels)
        self.out = silent(nn.Linear(channels, bands * FRAMES_JOINED))
        # How much of each band's level, and of its change over time, is taken away.
        self.flatten = nn.Parameter(torch.zeros(2, bands))

    def forward(self, mel: Tensor) -> Tensor:
        """(signals, frames, bands) to the same shape."""
        frames = mel.shape[1]
        with torch.no_grad():
            ranks = [round(share * (frames - 1)) for share in QUANTILES]
            levels = mel.sort(dim=1).values[:, ranks]
        mel = torch.cat([mel, mel[:, -1:].expand(-1, -frames % FRAMES_JOINED, -1)], dim=1)

        # The object's gain in a band shifts all its quantiles alike, so it cancels here.
        over_noise, under_peak = mel - levels[:, :1], mel - levels[:, -1:]
        relative = 3 * torch.cat([over_noise, under_peak], dim=2)
        x = self.frames_in(relative.reshape(len(mel), -1, self.frames_in.in_features)).float()
        x = x + self.levels_in(levels.flatten(1))[:, None]
        for block in self.blocks:
            x = block(x)
        taken = 4 * (self.flatten[0] * levels[:, -1:] + self.flatten[1] * under_peak)
        return (mel - taken + self.out(self.norm(x)).view(mel.shape))[:, :frames]


class MelBlock(nn.Module):
    """Convolutions, then the soft threshold of the paper's equation 5, beside a shortcut."""

    def __init__(self, channels: int, reach: int) -> None:
        super().__init__()
        self.reach, self.norm = reach, nn.LayerNorm(channels)
        self.wide, self.narrow = nn.Linear(3 * channels, channels), nn.Linear(channels, channels)
        self.share = nn.Sequential(
            nn.Linear(channels, channels // 8), nn.ReLU(), nn.Linear(channels // 8, channels)
        )

    def forward(self, x: Tensor) -> Tensor:
        """x: (signals, frames, channels)."""
        reach, frames = self.reach, x.shape[1]
        padded = functional.pad(self.norm(x), (0, 0, reach, reach))
        # As a product, a convolution is quicker on a CPU.
        around = [padded[:, start : start + frames] for start in (0, reach, 2 * reach)]
        features = self.narrow(functional.gelu(self.wide(torch.cat(around, dim=2))))
        size = features.abs()
        level = size.mean(1, keepdim=True)
        threshold = level * torch.sigmoid(self.share(level) - 2)
        return x + features.sign() * functional.relu(size - threshold)

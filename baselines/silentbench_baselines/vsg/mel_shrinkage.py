"""The shrinkage module of the `pretrained` recipe. It acts on the spectrogram that Whisper reads.

Whisper was never taught to hear through an object. Filters on the waveform cannot undo a room,
or supply the bands that drown in the sensor's noise; blocks on the spectrogram can.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

FRAMES_JOINED = 2  # It halves the work, and Whisper's own front does the same.
QUANTILES = (0.15, 0.5, 0.9)  # of each band: near its noise, its middle and its peaks
REACHES = (1, 2, 4, 8)  # in joined frames, of one block after another


class MelShrinkage(nn.Module):
    """It starts as the identity, so stage 1 is Whisper itself."""

    def __init__(self, bands: int, channels: int, blocks: int) -> None:
        super().__init__()
        self.frames_in = nn.Linear(2 * bands * FRAMES_JOINED, channels)
        self.levels_in = nn.Linear(bands * len(QUANTILES), channels)
        self.blocks = nn.ModuleList(
            Block(channels, REACHES[index % len(REACHES)]) for index in range(blocks)
        )
        self.norm = nn.LayerNorm(channels)
        self.out = nn.Linear(channels, bands * FRAMES_JOINED)
        # How much of each band's level, and of its change over time, is taken away.
        self.flatten = nn.Parameter(torch.zeros(2, bands))
        for values in self.out.parameters():
            nn.init.zeros_(values)

    def forward(self, spectrograms: list[Tensor]) -> list[Tensor]:
        """(frames, bands) each, to the same shapes."""
        shares = torch.tensor(QUANTILES, device=self.flatten.device)
        levels = torch.stack([each.quantile(shares, dim=0) for each in spectrograms])
        mel = nn.utils.rnn.pad_sequence(spectrograms, batch_first=True)
        mel = functional.pad(mel, (0, 0, 0, -mel.shape[1] % FRAMES_JOINED))
        lengths = torch.tensor([len(each) for each in spectrograms], device=mel.device)
        is_real = (torch.arange(mel.shape[1], device=mel.device) < lengths[:, None])[..., None]

        # The object's gain in a band shifts all its quantiles alike, so it cancels here.
        over_noise, under_peak = mel - levels[:, :1], mel - levels[:, -1:]
        relative = 3 * torch.cat([over_noise, under_peak], dim=2) * is_real
        x = self.frames_in(relative.view(len(mel), -1, self.frames_in.in_features)).float()
        x = x + self.levels_in(levels.flatten(1))[:, None]
        for block in self.blocks:
            x = block(x, is_real[:, ::FRAMES_JOINED])
        taken = 4 * (self.flatten[0] * levels[:, -1:] + self.flatten[1] * under_peak)
        restored = mel - taken + self.out(self.norm(x)).view_as(mel)
        return [each[:length] for each, length in zip(restored, lengths.tolist(), strict=True)]


class Block(nn.Module):
    """Convolutions, then the soft threshold of the paper's equation 5, beside a shortcut."""

    def __init__(self, channels: int, reach: int) -> None:
        super().__init__()
        self.reach, self.norm = reach, nn.LayerNorm(channels)
        self.wide, self.narrow = nn.Linear(3 * channels, channels), nn.Linear(channels, channels)
        self.share = nn.Sequential(
            nn.Linear(channels, channels // 8), nn.ReLU(), nn.Linear(channels // 8, channels)
        )

    def forward(self, x: Tensor, is_real: Tensor) -> Tensor:
        """x: (signals, frames, channels); is_real: (signals, frames, 1)."""
        reach, frames = self.reach, x.shape[1]
        padded = functional.pad(self.norm(x) * is_real, (0, 0, reach, reach))
        # As a product, a convolution is quicker on a CPU.
        around = [padded[:, start : start + frames] for start in (0, reach, 2 * reach)]
        features = self.narrow(functional.gelu(self.wide(torch.cat(around, dim=2))))
        size = features.abs()
        level = (size * is_real).sum(1, keepdim=True) / is_real.sum(1, keepdim=True)
        threshold = level * torch.sigmoid(self.share(level) - 2)
        return x + features.sign() * functional.relu(size - threshold)

"""From the spectrogram of an object's vibration to that of the speech which shook it."""

import math
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from silentbench import Checked
from silentbench_baselines.training.adapters import silent
from silentbench_baselines.training.loop import Share

FFT, HOP = 512, 160
BINS = FFT // 2 + 1
SPEECH_RMS = 0.1
DITHER = 1e-3  # over the sound's RMS: a slow camera leaves nothing above half its rate
QUANTILES = (0.2, 0.5, 0.9)  # of each frequency over time: its noise, its middle and its peaks
FRAMES_JOINED = 2  # It halves the work, and Whisper's own front does the same.
HEAD_WIDTH, TAPS = 32, 15


class Shape(Checked):
    width: Annotated[int, Field(ge=HEAD_WIDTH, multiple_of=HEAD_WIDTH)]
    blocks: PositiveInt
    dropout: Share


def spectra_of(sounds: Tensor) -> Tensor:
    """(rows, samples) to complex (rows, frequencies, frames)."""
    window = torch.hann_window(FFT, device=sounds.device)
    return sounds.stft(FFT, HOP, window=window, pad_mode="constant", return_complex=True)


def heard_spectra(sounds: Tensor) -> Tensor:
    """Of the beamformer's sounds, at the loudness of speech."""
    sounds = sounds / sounds.std(1, keepdim=True).clamp(min=1e-12)
    same_each_time = torch.Generator().manual_seed(0)
    dither = torch.randn(sounds.shape[1], generator=same_each_time).to(sounds.device)
    return spectra_of(SPEECH_RMS * (sounds + DITHER * dither))


def sounds_of(spectra: Tensor, length: int) -> Tensor:
    window = torch.hann_window(FFT, device=spectra.device)
    return spectra.istft(FFT, HOP, window=window, length=length)


class Network(nn.Module):
    """Each cell of the spectrogram keeps a share of its own level, and gets a new one added. So
    the network can pass what was heard, and write what the noise has covered."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.frames_in = nn.Linear(2 * BINS * FRAMES_JOINED, shape.width)
        self.levels_in = nn.Linear(BINS * len(QUANTILES), shape.width)
        self.blocks = nn.Sequential(*(Block(shape) for _ in range(shape.blocks)))
        self.norm = nn.LayerNorm(shape.width)
        self.out = silent(nn.Linear(shape.width, 2 * BINS * FRAMES_JOINED))
        # Real speech falls by about 30 dB from the lowest frequencies to the highest.
        self.register_buffer("slope", torch.linspace(0.7, -0.8, BINS), persistent=False)

    def forward(self, sounds: Tensor) -> Tensor:
        """(rows, samples) at 16 kHz to the spectra of speech with about `SPEECH_RMS`. They keep
        the phases that were heard."""
        spectra = heard_spectra(sounds)
        frames = spectra.shape[2]
        level = (spectra.abs() + 1e-6).log10().mT  # (rows, frames, frequencies)
        ranked = level[:, :: FFT // HOP].sort(dim=1).values  # The others overlap these.
        usual = ranked[:, [round(share * (ranked.shape[1] - 1)) for share in QUANTILES]]
        level = torch.cat([level, level[:, -1:].expand(-1, -frames % FRAMES_JOINED, -1)], dim=1)

        # The object's gain at a frequency moves all its quantiles alike, so it cancels here. The
        # noise's deep dips tell nothing, and the soft floor hides them.
        over_noise = functional.softplus(level - usual[:, :1] - 0.4, beta=4)
        under_peak = (level - usual[:, -1:]).clamp(min=-3)
        cells = torch.cat([over_noise, under_peak / 2], dim=2)
        x = self.frames_in(cells.reshape(len(cells), -1, self.frames_in.in_features)).float()
        x = self.blocks(x + self.levels_in(usual.flatten(1) / 2)[:, None])
        kept, added = self.out(self.norm(x)).float().view(*level.shape[:2], 2, BINS).unbind(2)
        restored = 1.5 * kept.sigmoid() * under_peak + added + self.get_buffer("slope")
        return spectra * (math.log(10) * (restored.clamp(max=2.5) - level)[:, :frames]).exp().mT


class Block(nn.Module):
    """A Conformer block (Gulati et al., 2020). Only its convolution knows the frames' order, so it
    takes any length."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.width
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.gated, self.after_near = nn.Linear(width, 2 * width), nn.Linear(width, width)
        self.near = nn.Conv2d(width, width, (1, TAPS), padding="same", groups=width)
        self.attention, self.after_far = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.across = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )
        self.dropout = nn.Dropout(shape.dropout)

    def forward(self, x: Tensor) -> Tensor:
        """x: (rows, frames, width)."""
        gated = functional.glu(self.gated(self.norms[0](x)))
        # As a picture of one row with its channels last, the convolution needs no copy.
        near = self.near(gated[:, None].movedim(3, 1)).movedim(1, 3)[:, 0]
        x = x + self.dropout(self.after_near(functional.silu(near)))
        heads = self.attention(self.norms[1](x)).unflatten(2, (3, -1, HEAD_WIDTH))
        far = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
        x = x + self.dropout(self.after_far(far.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.across(self.norms[2](x)))

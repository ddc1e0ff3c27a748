"""The paper's four upsamplers: sinc interpolation (BSI), a dense network, AFiLM and PhaseNet."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import PasSettings
from silentbench_baselines.training.adapters import silent
from silentbench_baselines.vsg.settings import (
    AFILM_SPANS,
    AfilmSettings,
    DnnSettings,
    PhaseNetSettings,
    UpsamplerSettings,
)
from silentbench_baselines.vsg.transformer import positional_encoding

ZERO_CROSSINGS = 16  # of the sinc, on each side
FRAME, HOP, CONTEXT = 512, 256, 9  # of the dense network
FLOOR = 1e-4  # of a magnitude, for its logarithm
LAST_KERNEL = 9  # of AFiLM
PATCHES_AT_ONCE = 16
PYRAMID = PasSettings()
SUB_BAND_LOSS = 0.1  # over that of the PAS


class Upsampler(nn.Module):
    """Band-limited sinc interpolation, which has nothing to learn. The others build on it."""

    reads_sub_bands = False

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor

    def standardise(self, signals: np.ndarray) -> np.ndarray:
        """Whole signals as the network takes them, with time last."""
        return (signals - signals.mean(-1, keepdims=True)) / deviation(signals)

    def forward(self, slow: Tensor) -> Tensor:
        """Standardised signals to PAS: (signals, factor × frames)."""
        return sinc_interpolation(slow, self.factor)

    def loss(self, fast: Tensor) -> Tensor:
        """Of restoring these standardised patches after frames are dropped from them."""
        raise NotImplementedError


def deviation(signals: np.ndarray) -> np.ndarray:
    spread = signals.std(-1, keepdims=True)
    return np.where(spread > 0, spread, 1)


def sinc_interpolation(slow: Tensor, factor: int) -> Tensor:
    """(..., frames) to (..., factor × frames), under a Hann window. Known samples stay."""
    taps = torch.arange(-ZERO_CROSSINGS, ZERO_CROSSINGS + 1, device=slow.device)
    lags = taps - torch.arange(factor, device=slow.device)[:, None] / factor
    window = torch.cos(torch.pi / 2 * (lags / ZERO_CROSSINGS).clamp(-1, 1)) ** 2
    rows = slow.reshape(-1, 1, slow.shape[-1])
    phases = functional.conv1d(rows, (lags.sinc() * window)[:, None], padding=ZERO_CROSSINGS)
    return phases.mT.reshape(*slow.shape[:-1], -1)


class Dnn(Upsampler):
    """Li, Huang, Xu and Lee (2015): nine log spectra of the low band give one of the high."""

    def __init__(self, factor: int, settings: DnnSettings) -> None:
        super().__init__(factor)
        self.known, width = FRAME // 2 // factor + 1, settings.width
        self.layers = nn.Sequential(
            nn.Conv1d(self.known, width, CONTEXT, padding="same", padding_mode="replicate"),
            nn.ReLU(),
            *(layer for _ in range(2) for layer in (nn.Conv1d(width, width, 1), nn.ReLU())),
            nn.Conv1d(width, FRAME // 2 + 1 - self.known, 1),
        )

    def forward(self, slow: Tensor) -> Tensor:
        low, mirrored = self._mirrored(slow)
        high = torch.polar(self.layers(_level(low)).exp(), mirrored.angle())
        window, length = torch.hann_window(FRAME, device=slow.device), slow.shape[1] * self.factor
        spectra = torch.cat([low, high], dim=1)
        return spectra.istft(FRAME, HOP, window=window, normalized=True, length=length)

    def loss(self, fast: Tensor) -> Tensor:
        low, _ = self._mirrored(fast[:, :: self.factor])
        wanted = _level(_spectra(fast)[:, self.known :])
        return functional.mse_loss(self.layers(_level(low)), wanted)

    def _mirrored(self, slow: Tensor) -> tuple[Tensor, Tensor]:
        """The low band, and its mirror images above it, which zeros between samples make."""
        spectra = _spectra(
            functional.pad(slow[..., None] * self.factor, (0, self.factor - 1)).flatten(1)
        )
        return spectra[:, : self.known], spectra[:, self.known :]


def _spectra(signals: Tensor) -> Tensor:
    window = torch.hann_window(FRAME, device=signals.device)
    return signals.stft(
        FRAME, HOP, window=window, pad_mode="constant", normalized=True, return_complex=True
    )


def _level(spectra: Tensor) -> Tensor:
    return spectra.abs().clamp(min=FLOOR).log()


class Modulation(nn.Module):
    """A Transformer reads the peak of each span of a patch, and scales and shifts that span."""

    def __init__(self, channels: int, settings: AfilmSettings) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(
            channels, settings.heads, settings.inner, 0, batch_first=True, norm_first=True
        )
        # Without the last norm, scales grow with their input at each level, and training diverges.
        self.transformer = nn.TransformerEncoder(
            layer, settings.layers, nn.LayerNorm(channels), enable_nested_tensor=False
        )
        self.out = silent(nn.Conv1d(channels, 2 * channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        spans = x.unflatten(2, (AFILM_SPANS, -1))
        places = positional_encoding(torch.arange(AFILM_SPANS, device=x.device), x.shape[1])
        read = self.transformer(spans.amax(3).mT + places).mT
        scale, shift = self.out(read)[..., None].chunk(2, dim=1)
        return (spans * (1 + scale) + shift).flatten(2)


class Shuffle(nn.Module):
    """Half the channels, at twice the rate."""

    def forward(self, x: Tensor) -> Tensor:
        return x.unflatten(1, (-1, 2)).mT.flatten(2)


class Afilm(Upsampler):
    """A U-Net with attention-based feature-wise linear modulation (Rakotonirina, 2021)."""

    def __init__(self, factor: int, settings: AfilmSettings, patch: int) -> None:
        super().__init__(factor)
        self.patch = patch
        levels = list(zip(settings.channels, settings.kernels, strict=True))
        self.down, self.up, width = nn.ModuleList(), nn.ModuleList(), 1
        for channels, kernel in [*levels, levels[-1]]:  # The last is the bottleneck.
            halving = nn.Conv1d(width, channels, kernel | 1, stride=2, padding=kernel // 2)
            self.down.append(
                nn.Sequential(halving, nn.LeakyReLU(0.2), Modulation(channels, settings))
            )
            width = channels
        for channels, kernel in reversed(levels):
            widening = nn.Conv1d(width, 2 * channels, kernel | 1, padding="same")
            self.up.append(
                nn.Sequential(widening, nn.ReLU(), Shuffle(), Modulation(channels, settings))
            )
            width = 2 * channels
        self.out = nn.Sequential(
            silent(nn.Conv1d(width, 2, LAST_KERNEL, padding="same")), Shuffle()
        )

    def forward(self, slow: Tensor) -> Tensor:
        """Patches overlap, and the edges of each are dropped."""
        smooth, edge = sinc_interpolation(slow, self.factor), self.patch // 8
        length, hop = smooth.shape[1], self.patch - 2 * edge
        patches = functional.pad(smooth, (edge, edge + -length % hop)).unfold(1, self.patch, hop)
        some = patches.flatten(0, 1).split(PATCHES_AT_ONCE)
        restored = torch.cat([self._restore(each)[:, edge:-edge] for each in some])
        return restored.view(len(slow), -1)[:, :length]

    def loss(self, fast: Tensor) -> Tensor:
        smooth = sinc_interpolation(fast[:, :: self.factor], self.factor)
        return functional.mse_loss(self._restore(smooth), fast)

    def _restore(self, patches: Tensor) -> Tensor:
        skipped = [patches[:, None]]
        for block in self.down:
            skipped.append(block(skipped[-1]))
        x = skipped.pop()
        for block in self.up:
            x = torch.cat([block(x), skipped.pop()], dim=1)
        return patches + self.out(x)[:, 0]


class Level(nn.Module):
    def __init__(self, inputs: int, outputs: int, settings: PhaseNetSettings) -> None:
        super().__init__()
        channels, taps = settings.channels, settings.taps | 1
        self.features = nn.Sequential(
            nn.Conv1d(inputs, channels, taps, padding="same"),
            nn.LeakyReLU(0.2),
            nn.Conv1d(channels, channels, taps, padding="same"),
            nn.LeakyReLU(0.2),
        )
        self.predict = silent(nn.Conv1d(channels, outputs, 1))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = self.features(x)
        return features, self.predict(features)


class PhaseNet(Upsampler):
    """Meyer et al. (2018), at the chosen pixels: the sub-bands between frames, then PAS.

    There is a block for each scale, coarse to fine. Each sees its own phases and amplitudes, and
    the features and prediction of the block before.
    """

    reads_sub_bands = True

    def __init__(self, factor: int, settings: PhaseNetSettings) -> None:
        super().__init__(factor)
        own = 2 * PYRAMID.orientations
        between = own * (factor - 1)
        self.levels = nn.ModuleList(
            Level(own + bool(level) * (settings.channels + between), between, settings)
            for level in range(PYRAMID.scales)
        )

    def standardise(self, signals: np.ndarray) -> np.ndarray:
        """To (signals, 3, bands, frames): phase and amplitude as they weigh in the PAS, whose
        deviation is 1, and the phase's weight itself."""
        amplitude, phase = signals[:, 0], signals[:, 1]
        first = amplitude[..., :1]
        spread = deviation((first**2 * phase).sum(1, keepdims=True))
        weight = first**2 / spread
        parts = [weight * phase, first / spread * amplitude]
        centred = [part - part.mean(-1, keepdims=True) for part in parts]
        return np.stack([*centred, np.broadcast_to(weight, phase.shape)], axis=1)

    def forward(self, slow: Tensor) -> Tensor:
        return torch.cat([self._restore(one)[:, 0].sum(1) for one in slow.split(1)])  # equation 4

    def loss(self, fast: Tensor) -> Tensor:
        phase, amplitude = (self._restore(fast[..., :: self.factor]) - fast[:, :2]).unbind(1)
        turn = 2 * torch.pi * fast[:, 2].clamp(min=1e-6)
        wrapped = phase - turn * (phase / turn).round()
        in_bands = (wrapped.abs() + amplitude.abs()).sum(1).mean()
        return phase.sum(1).abs().mean() + SUB_BAND_LOSS * in_bands

    def _restore(self, slow: Tensor) -> Tensor:
        """(signals, 2, bands, factor × frames). The frames that were filmed stay as they are."""
        known, count = slow[:, :2], len(slow)
        before: list[Tensor] = []
        corrections: list[Tensor] = []
        for level, bands in zip(
            self.levels, known.split(PYRAMID.orientations, dim=2)[::-1], strict=True
        ):
            before = list(level(torch.cat([bands.flatten(1, 2), *before], dim=1)))
            corrections.insert(0, before[1].view(count, 2, -1, self.factor - 1, slow.shape[-1]))
        between = functional.pad(torch.cat(corrections, dim=2).mT, (1, 0))
        return sinc_interpolation(known, self.factor) + between.flatten(-2)


def build(settings: UpsamplerSettings, factor: int) -> Upsampler:
    match settings.method:
        case "dnn":
            return Dnn(factor, settings.dnn)
        case "afilm":
            return Afilm(factor, settings.afilm, settings.patch)
        case "phasenet":
            return PhaseNet(factor, settings.phasenet)
    return Upsampler(factor)

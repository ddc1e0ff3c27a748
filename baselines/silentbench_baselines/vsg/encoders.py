"""Frozen pretrained encoders (the paper's section 2.3b).

Each is split in two. The convolutional front sees only signals of one length, because padding
would change its output. The Transformer behind it takes a padded batch with a mask.
"""

import math
from functools import cache
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional
from transformers.audio_utils import mel_filter_bank

from silentbench import SAMPLE_RATE, BenchError
from silentbench_baselines.eight_bit import round_off
from silentbench_baselines.pretrained import fetching, load_weights, prefer_plain_attention
from silentbench_baselines.training.loop import fast_precision

SHORTEST_SAMPLES = 400  # one frame of either front
MASK_SPAN = 10  # frames
PAUSE, SILENT_FRAMES = 32, 64  # of the spectrogram after a clip, and of the states after that


class Encoder(nn.Module):
    is_rounded = False

    def __init__(self, model: Any, width: int, heads: int, inner: int) -> None:
        super().__init__()
        self.width, self.heads, self.inner = width, heads, inner
        self.model = model.eval().requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """A frozen encoder keeps its dropout off."""
        return super().train(False)

    def forward(self, groups: list[Tensor], mask: float = 0) -> tuple[Tensor, Tensor]:
        """Groups of (signals, samples) to (all signals, frames, width), and the real frames."""
        short = [max(SHORTEST_SAMPLES - group.shape[1], 0) for group in groups]
        fronts = [self.front(functional.pad(g, (0, n))) for g, n in zip(groups, short, strict=True)]
        features, is_real = pad([signal for front in fronts for signal in front])
        if mask:
            masked = mask_time_indices(is_real, mask)[..., None]
            features = torch.where(masked, self.mask_embedding().to(features), features)
        if not self.is_rounded:
            return self.back(features, is_real), is_real
        with fast_precision(features.device):
            return self.back(features, is_real).float(), is_real

    def round_off(self) -> None:
        """Its Transformer, for reading: training is in full precision."""
        if not self.is_rounded:
            round_off(self._blocks.layers, next(self.parameters()).device)
            prefer_plain_attention(self.model)
            self.is_rounded = True

    @property
    def _blocks(self) -> Any:
        return getattr(self.model, "encoder", self.model)

    def front(self, waveforms: Tensor) -> Tensor:
        raise NotImplementedError

    def back(self, features: Tensor, is_real: Tensor) -> Tensor:
        raise NotImplementedError

    def shorten(self, depth: float) -> None:
        """Keep this share of the Transformer's blocks, from its input on."""
        owner = self._blocks
        owner.layers = owner.layers[: max(round(depth * len(owner.layers)), 1)]

    def mask_embedding(self) -> Tensor:
        return getattr(self.model, "masked_spec_embed", torch.zeros(self.width))


class Hubert(Encoder):
    """HuBERT, or wav2vec 2.0, which has the same layers."""

    def __init__(self, model: Any) -> None:
        size = model.config
        super().__init__(model, size.hidden_size, size.num_attention_heads, size.intermediate_size)

    def front(self, waveforms: Tensor) -> Tensor:
        standardised = functional.layer_norm(waveforms, waveforms.shape[1:], eps=1e-7)
        projected = self.model.feature_projection(self.model.feature_extractor(standardised).mT)
        return projected[0] if isinstance(projected, tuple) else projected

    def back(self, features: Tensor, is_real: Tensor) -> Tensor:
        return self.model.encoder(features, attention_mask=is_real).last_hidden_state


class Whisper(Encoder):
    """Whisper's encoder, cut to the input's length instead of padded to 30 seconds."""

    FFT, HOP = 400, 160
    silent_frames = SILENT_FRAMES

    def __init__(self, model: Any) -> None:
        size = model.config
        super().__init__(model, size.d_model, size.encoder_attention_heads, size.encoder_ffn_dim)
        self.bands: int = size.num_mel_bins

    def log_mel(self, waveforms: Tensor) -> Tensor:
        """(signals, samples) to (signals, bands, frames)."""
        return self.to_log_mel(self.spectra(waveforms))

    def spectra(self, waveforms: Tensor) -> Tensor:
        """Complex (signals, frequencies, frames)."""
        window = torch.hann_window(self.FFT, device=waveforms.device)
        return waveforms.stft(self.FFT, self.HOP, window=window, return_complex=True)[..., :-1]

    def mel_power(self, spectra: Tensor) -> Tensor:
        """The spectra may be of any size of window."""
        filters = _mel_filters(self.bands, spectra.shape[-2], spectra.device)
        with torch.autocast(spectra.device.type, enabled=False):
            return filters @ (spectra.real**2 + spectra.imag**2)

    def to_log_mel(self, spectra: Tensor) -> Tensor:
        level = self.mel_power(spectra).clamp(min=1e-10).log10()
        return (torch.maximum(level, level.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def in_window(self, mel: Tensor) -> Tensor:
        """(signals, bands, frames) to nearly the states that it would have if padded to 30 s.

        Whisper's decoder does not know where to end without that padding, which takes most of the
        encoder's time. So a few silent frames stand for the rest, each with the weight of many.
        """
        positions = self.model.embed_positions.weight
        silence = (mel.detach().amax((1, 2), keepdim=True) - 2).expand(-1, mel.shape[1], PAUSE + 4)
        front = self.from_mel(torch.cat([mel, silence], dim=2))
        own = min(front.shape[1] - 2, len(positions))  # The last ones meet the convolutions' edge.
        few = min(len(positions) - own, self.silent_frames)
        places = torch.linspace(own, len(positions) - 1, few, device=mel.device).round().long()
        silent = front[:, -2:-1] + positions[places]
        states = torch.cat([front[:, :own] + positions[:own], silent], dim=1)
        bias = torch.zeros(1, 1, 1, own + few, device=mel.device, dtype=front.dtype)
        bias[..., own:] = math.log((len(positions) - own) / few) if few else 0
        for layer in self.model.layers:
            states = layer(states, bias)
        return self.model.layer_norm(states)

    def front(self, waveforms: Tensor) -> Tensor:
        return self.from_mel(self.log_mel(waveforms))

    def from_mel(self, mel: Tensor) -> Tensor:
        """(signals, bands, frames) to (signals, half as many frames, width)."""
        features = functional.gelu(self.model.conv1(mel))
        return functional.gelu(self.model.conv2(features)).mT

    def back(self, features: Tensor, is_real: Tensor) -> Tensor:
        positions = self.model.embed_positions.weight
        windows = []
        for start in range(0, features.shape[1], len(positions)):  # 30 seconds each
            window = slice(start, start + len(positions))
            states = features[:, window] + positions[: features.shape[1] - start]
            bias = torch.where(is_real[:, None, None, window], 0.0, -1e9)
            for layer in self.model.layers:
                states = layer(states, bias)
            windows.append(self.model.layer_norm(states))
        return torch.cat(windows, dim=1)


@cache
@torch.inference_mode(False)  # A later training may use them.
def _mel_filters(bands: int, bins: int, device: torch.device) -> Tensor:
    """A longer window has more bins in a band, and more power in each."""
    filters = mel_filter_bank(bins, bands, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney")
    return torch.from_numpy(filters.T * (Whisper.FFT / 2 / (bins - 1)) ** 2).float().to(device)


def load_encoder(name: str) -> Encoder:
    with fetching(name, "system.encoder.name"):
        family = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if family == "whisper":
            return Whisper(load_weights(transformers.AutoModel, name, used="encoder.").encoder)
        if family not in ("hubert", "wav2vec2"):
            raise BenchError(
                f"'{name}' is a {family} model. VSG takes HuBERT, wav2vec2 or Whisper."
            )
        return Hubert(load_weights(transformers.AutoModel, name))


def mask_time_indices(is_real: Tensor, share: float) -> Tensor:
    """Random spans that cover about `share` of the frames: (signals, frames)."""
    starts = (torch.rand(is_real.shape, device=is_real.device) < share / MASK_SPAN).float()
    spans = functional.max_pool1d(functional.pad(starts, (MASK_SPAN - 1, 0)), MASK_SPAN, stride=1)
    return spans.bool() & is_real


def pad(sequences: list[Tensor]) -> tuple[Tensor, Tensor]:
    """(frames, width) each to (sequences, frames, width), and which frames are real."""
    padded = nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    lengths = torch.tensor([len(sequence) for sequence in sequences], device=padded.device)
    return padded, torch.arange(padded.shape[1], device=padded.device) < lengths[:, None]

"""The VSG-Transformer (the paper's figure 4), its decoder (section 2.3c) and its loss (3.2)."""

from collections.abc import Sequence
from itertools import chain
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import BenchError
from silentbench_baselines.vsg.decoding import (
    Cache,
    KeysValues,
    Source,
    read_signals,
    split_heads,
    with_earlier,
)
from silentbench_baselines.vsg.encoders import Encoder
from silentbench_baselines.vsg.reader import (
    EOS,
    PADDING,
    Reader,
    StagePart,
    Vocabulary,
    in_portions,
)
from silentbench_baselines.vsg.settings import PlusSettings, VsgSettings
from silentbench_baselines.vsg.shrinkage import Shrinkage

FRAMES_PER_TOKEN = 2  # At 50 frames a second, nobody speaks faster.
NEIGHBOURS = (2.0, 5.0, 0.0, 5.0, 2.0)  # two and one before the label, itself, one and two after


class AttentionReader(Reader):
    def __init__(
        self,
        settings: VsgSettings | PlusSettings,
        encoder: Encoder,
        vocabulary: Vocabulary,
        shrinkage: nn.Module,
    ) -> None:
        super().__init__(settings, encoder, vocabulary)
        self.settings, self.shrinkage, shape = settings, shrinkage, settings.decoder
        self.width, heads = shape.width or encoder.width, shape.heads or encoder.heads
        if self.width % heads:
            raise BenchError(f"A decoder of width {self.width} cannot have {heads} equal heads.")
        inner = shape.inner or encoder.inner
        self.decoder = Decoder(
            len(vocabulary), encoder.width, shape.blocks, self.width, heads, inner, shape.dropout
        )

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        features = self.blur(features, is_real, self.settings.decoder)
        tokens = [torch.tensor(self.vocabulary.encode(text)) for text in texts]
        labels = nn.utils.rnn.pad_sequence(tokens, True, PADDING).to(self.device)
        before = functional.pad(labels[:, :-1].clamp(min=EOS), (1, 0), value=EOS)
        log_probabilities = self.decoder(before, self.decoder.listen(features, is_real))
        return smoothed_loss(log_probabilities, labels, self.settings.label_share)

    @torch.inference_mode()
    def transcribe(self, signals: np.ndarray) -> list[str]:
        heard = (self.encode([some]) for some in in_portions(signals))
        first = next(heard)
        longest = first[0].shape[1] // FRAMES_PER_TOKEN + 1
        portions, how = chain([first], heard), self.settings.search
        found = read_signals(self.decoder, portions, longest, how, self.reads_jointly)
        return [self.vocabulary.decode(tokens) for tokens in found]


class VsgTransformer(AttentionReader):
    def __init__(self, settings: VsgSettings, encoder: Encoder, vocabulary: Vocabulary) -> None:
        shrinkage = Shrinkage(settings.shrinkage.channels, settings.shrinkage.taps)
        super().__init__(settings, encoder, vocabulary, shrinkage)
        self.reads_jointly = settings.voting.method == "joint"
        self.stage2 = [
            StagePart("Stage 2, head start", settings.stage2.head_start),
            StagePart("Stage 2", settings.stage2, settings.shrinkage.train),
        ]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)

    def remember(self, source: Tensor) -> KeysValues:
        keys, values = self.key_value(source).chunk(2, dim=2)
        return split_heads(keys, self.heads), split_heads(values, self.heads)

    def forward(self, x: Tensor, source: Source, visible: Tensor) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        queries = split_heads(self.query(x), self.heads)
        if isinstance(source, Tensor):
            mixed = self._unprojected(queries, source, visible, dropout)
        else:
            mixed = functional.scaled_dot_product_attention(queries, *source, visible, dropout)
        return self.out(mixed.transpose(1, 2).flatten(2))

    def _unprojected(self, queries: Tensor, source: Tensor, visible: Tensor, drop: float) -> Tensor:
        """The same attention, with the projections moved from many frames to a few tokens."""
        to_keys, to_values = self.key_value.weight.unflatten(0, (2, self.heads, -1))
        value_bias = self.key_value.bias.view(2, self.heads, 1, -1)[1]  # The keys' cancels out.
        asked = torch.einsum("rhtd,hdw->rhtw", queries * queries.shape[3] ** -0.5, to_keys)
        scores = torch.einsum("rhtw,rpw->rhtp", asked, source).masked_fill(~visible, -torch.inf)
        shares = functional.dropout(scores.softmax(3), drop)
        mixed = torch.einsum("rhtp,rpw->rhtw", shares, source)
        values = torch.einsum("rhtw,hdw->rhtd", mixed, to_values)
        return values + shares.sum(3, keepdim=True) * value_bias


class Block(nn.Module):
    """Three sub-blocks, each x + SubBlock(LayerNorm(x)): equation 6."""

    def __init__(self, width: int, heads: int, inner: int, dropout: float) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.to_text = Attention(width, heads, dropout)
        self.to_sound = Attention(width, heads, dropout)
        self.feed = nn.Sequential(nn.Linear(width, inner), nn.ReLU(), nn.Linear(inner, width))
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Tensor, said: KeysValues | None, heard: Source, is_real: Tensor
    ) -> tuple[Tensor, KeysValues]:
        normed = self.norms[0](x)
        said, earlier = with_earlier(said, self.to_text.remember(normed))
        x = x + self.dropout(self.to_text(normed, said, earlier))

        by_signal = self.norms[1](x).view(len(is_real), -1, x.shape[2])
        x = x + self.dropout(self.to_sound(by_signal, heard, is_real[:, None, None]).view_as(x))
        return x + self.dropout(self.feed(self.norms[2](x))), said


class Decoder(nn.Module):
    prompt, end = [EOS], EOS
    longest_repeat: int | None = None

    def __init__(
        self,
        tokens: int,
        source_width: int,
        blocks: int,
        width: int,
        heads: int,
        inner: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.width = width
        self.narrow = nn.Identity() if source_width == width else nn.Linear(source_width, width)
        self.embedding = nn.Embedding(tokens, width)
        self.blocks = nn.ModuleList(Block(width, heads, inner, dropout) for _ in range(blocks))
        self.norm = nn.LayerNorm(width)
        self.out = nn.Linear(width, tokens)

    def listen(self, features: Tensor, is_real: Tensor) -> Cache:
        """features: (signals, frames, the encoder's width)."""
        source = self.narrow(features)
        # Keys and values repay their cost only over the many steps of a search.
        heard: list[Source] = [
            source if self.training else cast(Block, block).to_sound.remember(source)
            for block in self.blocks
        ]
        return Cache(heard, is_real, [None] * len(heard))

    def forward(self, tokens: Tensor, cache: Cache) -> Tensor:
        """Append (rows, new) tokens to the cache: log-probabilities (rows, new, tokens)."""
        places = torch.arange(cache.length, cache.length + tokens.shape[1], device=tokens.device)
        x = self.embedding(tokens) + positional_encoding(places, self.width)
        for index, block in enumerate(self.blocks):
            x, cache.said[index] = block(x, cache.said[index], cache.heard[index], cache.is_real)
        cache.length += tokens.shape[1]
        return self.out(self.norm(x)).float().log_softmax(dim=2)


def positional_encoding(places: Tensor, width: int) -> Tensor:
    rates = 10_000 ** -(torch.arange(0, width, 2, device=places.device) / width)
    angles = places[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]


def smoothed_loss(log_probabilities: Tensor, labels: Tensor, label_share: float) -> Tensor:
    """Cross-entropy in which the label gets `label_share`, and its neighbours share the rest.

    It is the mean over tokens. log_probabilities: (rows, length, tokens); labels: (rows, length).
    """
    near = functional.pad(labels, (2, 2), value=PADDING).unfold(1, len(NEIGHBOURS), 1)
    shares = torch.tensor(NEIGHBOURS, device=labels.device) * (near != PADDING)
    shares *= (1 - label_share) / shares.sum(2, keepdim=True).clamp(min=1)
    shares[..., 2] = 1 - shares.sum(2)
    losses = -(shares * log_probabilities.gather(2, near.clamp(min=0))).sum(2)
    return losses[labels != PADDING].mean()

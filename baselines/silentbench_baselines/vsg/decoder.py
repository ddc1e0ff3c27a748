"""The autoregressive decoder (the paper's section 2.3c)."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench_baselines.vsg.vocabulary import EOS

KeysValues = tuple[Tensor, Tensor]  # each (rows, heads, positions, width / heads)
Source = KeysValues | Tensor  # or what they would be made from: (rows, positions, width)


@dataclass
class Cache:
    """What decoding keeps between steps. All hypotheses of a signal share its `heard`."""

    heard: list[Source]
    is_real: Tensor  # (signals, frames)
    said: list[KeysValues | None]
    length: int = 0

    def reorder(self, rows: Tensor) -> None:
        self.said = [pair and (pair[0][rows], pair[1][rows]) for pair in self.said]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)

    def remember(self, source: Tensor) -> KeysValues:
        keys, values = self.key_value(source).chunk(2, dim=2)
        return self._split(keys), self._split(values)

    def forward(self, x: Tensor, source: Source, visible: Tensor) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        queries = self._split(self.query(x))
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

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)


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
        keys, values = self.to_text.remember(normed)
        if said:
            keys, values = torch.cat([said[0], keys], 2), torch.cat([said[1], values], 2)
        new, known = x.shape[1], keys.shape[2]
        earlier = torch.ones(new, known, dtype=torch.bool, device=x.device).tril(known - new)
        x = x + self.dropout(self.to_text(normed, (keys, values), earlier))

        by_signal = self.norms[1](x).view(len(is_real), -1, x.shape[2])
        x = x + self.dropout(self.to_sound(by_signal, heard, is_real[:, None, None]).view_as(x))
        return x + self.dropout(self.feed(self.norms[2](x))), (keys, values)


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

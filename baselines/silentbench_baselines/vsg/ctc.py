"""VSG+'s reader of Mandarin: a few convolutions name the sound of each frame, trained with CTC.

Each sees under two seconds, so it cannot learn whole sentences by heart as a decoder does. A
Chinese character's sound is its syllable, and a language model chooses among homophones.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from pypinyin import Style, pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials
from torch import Tensor, nn
from torch.nn import functional

from silentbench_baselines.vsg.encoders import Encoder
from silentbench_baselines.vsg.prefix_search import BLANK, CharacterModel, prefix_search
from silentbench_baselines.vsg.reader import Reader
from silentbench_baselines.vsg.settings import PlusSettings
from silentbench_baselines.vsg.weights import Stage

STRIDES = {"zh": 2, "en": 1}  # of the encoder's 50 frames a second: letters outrun syllables
TAPS = 9


class Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.along = nn.Conv1d(width, width, TAPS, padding="same", groups=width)
        self.across = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width), nn.Dropout(dropout)
        )

    def forward(self, x: Tensor, is_real: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # Its bfloat16 kernel is slower.
            near = self.along((self.norm(x.float()) * is_real[..., None]).mT).mT
        return x + self.across(near)


class CtcReader(Reader):
    def __init__(
        self, settings: PlusSettings, encoder: Encoder, stage: Stage, language: str
    ) -> None:
        super().__init__(settings, encoder, stage.vocabulary)
        self.settings, self.sentences, shape = settings, stage.sentences, settings.head
        self.width, self.stride = shape.width, STRIDES[language]
        self.language = getattr(settings.search, language)
        self.shrinkage = nn.Identity()
        self.narrow = nn.Linear(self.stride * encoder.width, shape.width)
        self.blocks = nn.ModuleList(Block(shape.width, shape.dropout) for _ in range(shape.blocks))
        self.norm = nn.LayerNorm(shape.width)
        sounds, parts = spell(stage.vocabulary.characters)
        self.register_buffer("sounds", sounds, persistent=False)
        self.register_buffer("parts", parts, persistent=False)
        self.out = nn.Linear(shape.width, int(parts.max()) + 1)

    def forward(self, features: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities (signals, frames, sounds), and the real frames."""
        padded = functional.pad(
            features * is_real[..., None], (0, 0, 0, -features.shape[1] % self.stride)
        )
        x = self.narrow(padded.reshape(len(padded), -1, self.narrow.in_features))
        is_real = is_real[:, :: self.stride]
        for block in self.blocks:
            x = block(x, is_real)
        parts = self.get_buffer("parts")
        weight, bias = self.out.weight[parts].mean(1), self.out.bias[parts].mean(1)
        logits = functional.linear(self.norm(x), weight, bias)
        return logits.float().log_softmax(dim=2), is_real

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        heard, is_real = self(self.blur(features, is_real, self.settings.head), is_real)
        tokens = [self.vocabulary.encode(text)[:-1] for text in texts]
        labels = self.get_buffer("sounds")[[token for row in tokens for token in row]]
        lengths = torch.tensor([len(row) for row in tokens])
        return functional.ctc_loss(
            heard.transpose(0, 1), labels, is_real.sum(1), lengths, BLANK, zero_infinity=True
        )

    @torch.inference_mode()
    def transcribe(self, signals: np.ndarray) -> list[str]:
        sounds, beam = self.get_buffer("sounds").cpu().numpy(), self.language.beam
        return [
            self.vocabulary.decode(prefix_search(heard, sounds, self._characters, beam))
            for heard in self(*self.encode([signals]))[0].cpu().numpy()
        ]

    @cached_property
    def _characters(self) -> CharacterModel:
        return CharacterModel(self.sentences, self.vocabulary, self.language)


def spell(characters: str) -> tuple[Tensor, Tensor]:
    """Each token's sound (tokens), and each sound's parts (sounds, 4).

    A syllable's weights are the mean of its parts', so a rare one learns from its relatives.
    Numbers go by first appearance, and so stay the same when the vocabulary grows.
    """
    sounds: dict[tuple[str, ...], int] = {}
    parts: dict[str, int] = {}
    spellings = [("<blank>",) * 4, ("<unknown>",) * 4, *map(_parts, characters)]
    of_tokens = [sounds.setdefault(spelling, len(sounds)) for spelling in spellings]
    of_sounds = [[parts.setdefault(part, len(parts)) for part in sound] for sound in sounds]
    return torch.tensor(of_tokens), torch.tensor(of_sounds)


def _parts(character: str) -> tuple[str, ...]:
    """Of its usual reading. Any other character is a sound of its own."""
    readings = pinyin(character, Style.TONE3, errors="ignore", neutral_tone_with_five=True)
    if not readings:
        return (character,) * 4
    syllable, tone = readings[0][0][:-1], readings[0][0][-1]
    initial, final = to_initials(syllable, strict=False), to_finals(syllable)
    return f"{initial}-", f"-{final}", f"tone {tone}", f"({syllable})"

"""What VSG and VSG+ share: a frozen encoder, and a network behind it that learns to read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from silentbench import SAMPLE_RATE, Example
from silentbench_baselines.training.loop import Schedule
from silentbench_baselines.vsg.encoders import Encoder, mask_time_indices
from silentbench_baselines.vsg.settings import Blurring, TwoStageSettings

EOS, UNK = 0, 1  # <eos> also starts a sentence.
SPECIALS = 2
PADDING = -1  # in the place of a label
SAMPLES_AT_ONCE = 60 * SAMPLE_RATE


class Vocabulary:
    def __init__(self, characters: str = "") -> None:
        self.characters = characters
        self._tokens = {character: SPECIALS + i for i, character in enumerate(characters)}

    def __len__(self) -> int:
        return SPECIALS + len(self.characters)

    def extended(self, texts: Iterable[str]) -> Vocabulary:
        """New characters go last, so that existing weights keep their meaning."""
        new = {character for text in texts for character in text} - set(self.characters)
        return Vocabulary(self.characters + "".join(sorted(new)))

    def encode(self, text: str) -> list[int]:
        return [*(self._tokens.get(character, UNK) for character in text), EOS]

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self.characters[token - SPECIALS] for token in tokens if token >= SPECIALS)


@dataclass(frozen=True)
class StageWeights:
    vocabulary: Vocabulary
    weights: dict[str, Tensor]
    sentences: Sequence[str] = ()  # for a language model


@dataclass(frozen=True)
class StagePart:
    title: str
    schedule: Schedule
    trains_shrinkage: bool = False


class Reader(nn.Module):
    width: int  # of the network that learns, which sets the learning rate
    shrinkage: nn.Module
    reads_jointly = False  # one text from all signals at once

    def __init__(
        self, settings: TwoStageSettings, encoder: Encoder, vocabulary: Vocabulary
    ) -> None:
        super().__init__()
        self.encoder, self.vocabulary, self.mask = encoder, vocabulary, settings.encoder.mask
        self.stage1 = [StagePart("Stage 1", settings.stage1)] if settings.stage1 else []
        self.stage2 = [StagePart("Stage 2", settings.stage2)]

    @property
    def device(self) -> torch.device:
        return next(self.encoder.parameters()).device

    def can_cache(self, part: StagePart) -> bool:
        """Whether the encoder's output stays the same through this part of a stage."""
        return not (part.trains_shrinkage or self.mask)

    def target(self, example: Example) -> str:
        """What it learns to write."""
        return example.normalised

    def samples(self, signals: int) -> list[slice]:
        """Which of a video's signals make each of its samples."""
        return [slice(row, row + 1) for row in range(signals)]

    def size(self, text: str, signals: Callable[[], np.ndarray]) -> int:
        """Samples of like size share a batch."""
        return len(text)

    def encode(self, groups: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Groups of (signals, samples) to (all signals, frames, width), and the real frames."""
        with torch.autocast(self.device.type, enabled=False):  # bfloat16 would add noise
            shrunk = [
                self.shrinkage(torch.tensor(group).float().to(self.device)) for group in groups
            ]
        return self.encoder(shrunk, self.mask if self.training else 0)

    def blur(self, features: Tensor, is_real: Tensor, how: Blurring) -> Tensor:
        """In training, so that cached features are not learnt by heart."""
        if self.training and how.noise:
            levels = how.noise * features.std() * torch.rand_like(features[:, :1, :1])
            features = features + levels * torch.randn_like(features[:, :1])
        if self.training and how.mask:
            features = features * ~mask_time_indices(is_real, how.mask)[..., None]
        return features

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        raise NotImplementedError

    def transcribe(self, signals: np.ndarray) -> list[str]:
        """(signals, samples) to a text for each, or to one if it reads them jointly."""
        raise NotImplementedError

    def own_weights(self) -> dict[str, Tensor]:
        """A copy of all but the frozen encoder's."""
        weights = self.state_dict().items()
        return {k: v.cpu().clone() for k, v in weights if not k.startswith("encoder.")}

    def take_weights(self, weights: dict[str, Tensor]) -> None:
        """Rows for characters that `weights` has never seen keep their random start."""
        own = self.state_dict()
        for name, values in weights.items():
            own[name][: len(values)] = values


def in_portions(signals: np.ndarray) -> list[np.ndarray]:
    """So that memory does not grow with the number of signals."""
    step = max(SAMPLES_AT_ONCE // max(signals.shape[1], 1), 1)
    return [signals[start : start + step] for start in range(0, len(signals), step)]


def like_pas(speech: np.ndarray) -> np.ndarray:
    """Speech as one signal, centred and scaled to [-1, 1]: (1, samples)."""
    centred = speech - speech.mean()
    return (centred / (np.abs(centred).max() or 1))[None]

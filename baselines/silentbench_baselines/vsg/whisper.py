"""VSG's `pretrained` recipe: shrinkage, Whisper's frozen encoder, and Whisper's own decoder,
with adapters where it attends to the sound."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from silentbench import Example
from silentbench_baselines.vsg.decoding import read_signals
from silentbench_baselines.vsg.encoders import SHORTEST_SAMPLES, pad
from silentbench_baselines.vsg.pooling import pooled_mel
from silentbench_baselines.vsg.reader import Reader, StagePart, StageWeights, in_portions
from silentbench_baselines.vsg.settings import PretrainedSettings
from silentbench_baselines.vsg.shrinkage import MelShrinkage
from silentbench_baselines.vsg.whisper_decoder import (
    WhisperDecoder,
    WholeWhisper,
    read_windows,
    target_text,
)


class WhisperReader(Reader):
    encoder: WholeWhisper

    def __init__(
        self,
        settings: PretrainedSettings,
        whisper: WholeWhisper,
        stage: StageWeights,
        language: str,
    ) -> None:
        super().__init__(settings, whisper, stage.vocabulary)
        self.settings, shape = settings, settings.shrinkage
        self.width = shape.channels
        self.reads_jointly = settings.voting.method == "joint"
        self.shrinkage = MelShrinkage(whisper.bands, shape.channels, shape.blocks)
        self.decoder = WhisperDecoder(whisper, settings.decoder.rank, language)
        self.stage2 = [StagePart("Stage 2", settings.stage2, shape.train)]

    def can_cache(self, part: StagePart) -> bool:
        return False  # A sample may be one signal or all, whenever it is met.

    def target(self, example: Example) -> str:
        return target_text(example)

    def size(self, text: str, signals: Callable[[], np.ndarray]) -> int:
        return signals().shape[1]  # Across languages, a text's length says little.

    def samples(self, signals: int) -> list[slice]:
        each = self.settings.stage2.signals  # of one take
        return [slice(first, first + each) for first in range(0, signals, each)]

    def encode(self, groups: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Each group's signals are pooled, so there is one row of features for each group."""
        states = []
        for group in groups:
            # The votes on texts read each signal alone, so some of the training does too.
            is_alone = self.training and float(torch.rand(())) < self.settings.stage2.alone_share
            signals = torch.tensor(group[:1] if is_alone else group).float().to(self.device)
            signals = functional.pad(signals, (0, max(SHORTEST_SAMPLES - group.shape[1], 0)))
            # Training gets the noisier pool, and so does not depend on how the weights will vote.
            in_phase = self.settings.voting.method == "phases" and not self.training
            mel = pooled_mel(self.encoder, signals, in_phase)
            states.append(self.encoder.in_window(self.shrinkage(mel.mT).mT.float())[0])
        return pad(states)

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        return self.decoder.loss(features, is_real, texts)

    def transcribe(self, signals: np.ndarray) -> list[str]:
        return read_windows(signals, self.device, self._read_window)

    def _read_window(self, signals: np.ndarray, longest: int) -> list[str]:
        if self.settings.voting.method in ("powers", "phases"):
            portions = [[signals]]
        else:
            portions = [list(some[:, None]) for some in in_portions(signals)]
        heard = map(self.encode, portions)
        found = read_signals(self.decoder, heard, longest, self.settings.search, self.reads_jointly)
        return [self.decoder.text(tokens) for tokens in found]

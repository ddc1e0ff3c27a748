"""The VSG-Transformer (the paper's figure 4): shrinkage, a frozen encoder, a decoder."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import BenchError
from silentbench_baselines.vsg.decoder import Decoder
from silentbench_baselines.vsg.encoders import Encoder
from silentbench_baselines.vsg.reader import Fit, Reader, in_portions
from silentbench_baselines.vsg.search import read_signals
from silentbench_baselines.vsg.settings import PlusSettings, VsgSettings
from silentbench_baselines.vsg.shrinkage import Shrinkage
from silentbench_baselines.vsg.smoothing import PADDING, smoothed_loss
from silentbench_baselines.vsg.vocabulary import EOS, Vocabulary

FRAMES_PER_TOKEN = 2  # At 50 frames a second, nobody speaks faster.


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
            Fit("Stage 2, head start", settings.stage2.head_start),
            Fit("Stage 2", settings.stage2, settings.shrinkage.train),
        ]

"""From the beamformer's sound to text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import ANY_LANGUAGE
from silentbench_baselines.restorer.network import BINS, FFT, Network, Shape, heard_spectra
from silentbench_baselines.training.adapters import Adapter
from silentbench_baselines.vsg.decoding import beam_search
from silentbench_baselines.vsg.encoders import pad
from silentbench_baselines.vsg.reader import like_pas
from silentbench_baselines.vsg.settings import SearchSettings
from silentbench_baselines.vsg.whisper_decoder import (
    ADAPTER_SCALE,
    WhisperDecoder,
    WholeWhisper,
    read_windows,
)

LANGUAGES = ("zh", "en")  # between which it chooses, when it is told none
ADAPTED = ("self_attn.q_proj", "self_attn.v_proj", "self_attn.out_proj", "fc2")  # in the encoder
# Whisper trusts what sounds clean, even where it is the restorer's guess. So it hears the restored
# sound under the noisy one, and learns how far to turn each up at each frequency.
RESTORED_SHARE, GAIN_SCALE = 0.3, 5


class RestoringReader(nn.Module):
    """With a `rank` of 0 there are no adapters, and its weights fit any Whisper."""

    def __init__(self, whisper: WholeWhisper, shape: Shape, rank: int, language: str) -> None:
        super().__init__()
        self._whisper, self.language = [whisper], language  # A list keeps it out of the weights.
        self.network, self.gains = Network(shape), nn.Parameter(torch.zeros(2, BINS, 1))
        self.decoder = WhisperDecoder(whisper, rank // 2, language)
        layers = whisper.model.layers if rank else []
        self._adapted = [layer.get_submodule(name) for layer in layers for name in ADAPTED]
        self.adapters = nn.ModuleList(
            Adapter(whisper.width, rank, ADAPTER_SCALE, each.in_features) for each in self._adapted
        )

    def encode(self, sound: Tensor) -> Tensor:
        """(samples) from the beamformer to (frames, width)."""
        (whisper,), sounds = self._whisper, _long_enough(sound)
        noisy, restored = (GAIN_SCALE * self.gains).exp()
        spectra = noisy * heard_spectra(sounds) + RESTORED_SHARE * restored * self.network(sounds)
        with self._adapting():
            return whisper.in_window(whisper.to_log_mel(spectra[..., :-1]))[0]

    def encode_speech(self, sound: Tensor) -> Tensor:
        """As `encode`, for speech itself. That is Whisper's encoder as it came."""
        (whisper,) = self._whisper
        return whisper.in_window(whisper.log_mel(_long_enough(sound)))[0]

    def read(self, sound: np.ndarray, is_speech: bool, search: SearchSettings) -> str:
        if not np.ptp(sound):  # Whisper would make something up.
            return ""
        device = self.gains.device

        def read_window(window: np.ndarray, longest: int) -> list[str]:
            encode = self.encode_speech if is_speech else self.encode
            heard = pad([encode(torch.tensor(window[0], device=device).float())])
            if self.language == ANY_LANGUAGE:
                self.decoder.choose_language(*heard, LANGUAGES)
            (tokens,) = beam_search(self.decoder, *heard, longest, search)
            return [self.decoder.text(tokens)]

        return read_windows(like_pas(sound), device, read_window)[0]

    @contextmanager
    def _adapting(self) -> Iterator[None]:
        def add(adapter: nn.Module, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
            return output + adapter(inputs[0])

        pairs = zip(self._adapted, self.adapters, strict=True)
        hooks = [layer.register_forward_hook(partial(add, adapter)) for layer, adapter in pairs]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()


def _long_enough(sound: Tensor) -> Tensor:
    return functional.pad(sound[None], (0, max(FFT - len(sound), 0)))

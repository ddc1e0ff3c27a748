"""VSG's `pretrained` recipe: shrinkage, Whisper's frozen encoder, and Whisper's own decoder."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import soxr
import torch
from torch import Tensor, nn
from torch.nn import functional

from silentbench import SAMPLE_RATE, Example
from silentbench_baselines.pretrained import WHISPER_SECONDS, most_tokens
from silentbench_baselines.training.loop import fast_precision
from silentbench_baselines.vsg.encoders import SHORTEST_SAMPLES, pad
from silentbench_baselines.vsg.mel_shrinkage import MelShrinkage
from silentbench_baselines.vsg.reader import Fit, Reader, in_portions
from silentbench_baselines.vsg.search import read_signals
from silentbench_baselines.vsg.settings import PretrainedSettings
from silentbench_baselines.vsg.smoothing import PADDING
from silentbench_baselines.vsg.weights import Stage
from silentbench_baselines.vsg.whisper_decoder import WhisperDecoder, WholeWhisper

WINDOW = WHISPER_SECONDS * SAMPLE_RATE
CHINESE = re.compile(r"[\u3400-\u9fff]")
AUDIBLE_RANGE = 1.5  # of Whisper's log-mel, which is 60 dB


class WhisperReader(Reader):
    encoder: WholeWhisper

    def __init__(
        self, settings: PretrainedSettings, whisper: WholeWhisper, stage: Stage, language: str
    ) -> None:
        super().__init__(settings, whisper, stage.vocabulary)
        self.settings, self.language, shape = settings, language, settings.shrinkage
        self.width, self.is_adapted = shape.channels, bool(stage.weights)
        self.reads_jointly = settings.voting.method == "joint"
        bands = len(whisper.get_buffer("mel"))
        self.shrinkage = MelShrinkage(bands, shape.channels, shape.blocks)
        self.decoder = WhisperDecoder(whisper, settings.decoder.rank, language)
        start = Fit("Stage 2, head start", settings.stage2.head_start, True, restores=True)
        self.stage2 = [start] * shape.train + [Fit("Stage 2", settings.stage2, shape.train)]

    def can_cache(self, fit: Fit) -> bool:
        return False  # Each signal is varied anew whenever it is met.

    def target(self, example: Example) -> str:
        """Mandarin's normal form would run the words of an English sentence together."""
        return example.normalised if CHINESE.search(example.text) else example.text.lower()

    def size(self, text: str, signals: Callable[[], np.ndarray]) -> int:
        return signals().shape[1]  # Across languages, a text's length says little.

    def encode(self, groups: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        signals = [signal for group in groups for signal in group]
        mels = self.shrinkage([self._varied(signal)[0] for signal in signals])
        features, is_real = pad([self.encoder.from_mel(mel.T[None])[0] for mel in mels])
        return self.encoder.back(features, is_real), is_real

    def restoring_loss(self, signals: Sequence[np.ndarray], speech: Sequence[np.ndarray]) -> Tensor:
        """It needs no transcript and no encoder, so it is cheap and cannot learn the text."""
        heard, clean = zip(*map(self._varied, signals, speech, strict=True), strict=True)
        errors = []
        for restored, wanted in zip(self.shrinkage(list(heard)), clean, strict=True):
            shared = min(len(restored), len(wanted))
            errors.append(restored[:shared] - wanted[:shared].clamp(wanted.max() - AUDIBLE_RANGE))
        return torch.cat(errors).abs().mean()

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        whisper, rows = self.encoder, []
        for text in texts:
            prompt = whisper.prompt("zh" if CHINESE.search(text) else "en")
            words = whisper.tokenizer.encode(text, add_special_tokens=False)
            rows.append(torch.tensor([*prompt, *words, self.decoder.end][: whisper.most_positions]))
        tokens = nn.utils.rnn.pad_sequence(rows, True, PADDING).to(self.device)
        cache = self.decoder.listen(features, is_real)
        states = self.decoder.states(tokens[:, :-1].clamp(min=0), cache)[:, len(prompt) - 1 :]
        labels = tokens[:, len(prompt) :]
        is_label = labels != PADDING
        return functional.cross_entropy(self.decoder.logits(states[is_label]), labels[is_label])

    @torch.inference_mode()
    def transcribe(self, signals: np.ndarray) -> list[str]:
        windows = np.array_split(signals, -(-signals.shape[1] // WINDOW) or 1, axis=1)
        with fast_precision(self.device):
            texts = [self._transcribe_window(window) for window in windows]
        space = "" if self.language == "zh" else " "
        return [space.join(parts) for parts in zip(*texts, strict=True)]

    def _transcribe_window(self, signals: np.ndarray) -> list[str]:
        longest = most_tokens(signals.shape[1] / SAMPLE_RATE)
        if not self.is_adapted:  # Whisper's decoder has only ever met whole windows.
            signals = np.pad(signals, [(0, 0), (0, WINDOW - signals.shape[1])])
        heard = (self.encode([some]) for some in in_portions(signals))
        found = read_signals(self.decoder, heard, longest, self.settings.search, self.reads_jointly)
        # A token may hold part of a character, which then cannot be shown.
        return [self.encoder.tokenizer.decode(each).replace("\ufffd", "").strip() for each in found]

    def _varied(self, signal: np.ndarray, *speech: np.ndarray) -> list[Tensor]:
        """The (frames, bands) of a signal and of its speech. In training, both get another pitch
        and tempo, and the signal may get more of the sensor's noise, which is white."""
        sounds = [np.asarray(each, np.float32) for each in (signal, *speech)]
        if self.training:
            how, (pace, chance, level) = self.settings.stage2, torch.rand(3).tolist()
            rate = SAMPLE_RATE * how.speed ** (2 * pace - 1)
            sounds = [soxr.resample(each, rate, SAMPLE_RATE, "MQ") for each in sounds]
            if chance < how.noisy_share:
                low, high = how.noise_db
                deviation = sounds[0].std() * 10 ** ((low + level * (high - low)) / 20)
                sounds[0] = sounds[0] + deviation * torch.randn(len(sounds[0])).numpy()
        return [self._mel(torch.tensor(sound).to(self.device)) for sound in sounds]

    def _mel(self, sound: Tensor) -> Tensor:
        sound = functional.pad(sound, (0, max(SHORTEST_SAMPLES - len(sound), 0)))
        return self.encoder.log_mel(sound[None] / sound.abs().max().clamp(min=1e-9))[0].T

"""VSG as the harness sees it: two stages of training, their checkpoint, and the reading."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from silentbench import WORK, BenchError, Example, Input, duration, notify
from silentbench_baselines.eight_bit import count_eight_bit
from silentbench_baselines.pretrained import revision
from silentbench_baselines.training.weights import (
    opening,
    read_header,
    read_weights,
    write_header,
    write_weights,
)
from silentbench_baselines.vsg.decoding import VOTES, is_decided
from silentbench_baselines.vsg.encoders import Encoder, load_encoder
from silentbench_baselines.vsg.reader import Reader, StageWeights, Vocabulary, like_pas
from silentbench_baselines.vsg.settings import PretrainedSettings, TwoStageSettings, VsgSettings
from silentbench_baselines.vsg.training import (
    reading_seconds,
    train_stage1,
    train_stage2,
    training_seconds,
)
from silentbench_baselines.vsg.transformer import VsgTransformer
from silentbench_baselines.vsg.upsample.slow_video import Upsampling
from silentbench_baselines.vsg.whisper import WhisperReader
from silentbench_baselines.vsg.whisper_decoder import WholeWhisper

HEADER = "vsg.json"  # beside the weights after each stage, which leave out the frozen encoder


class TwoStageSystem(ABC):
    """What VSG and VSG+ share."""

    keeps_sentences = False
    extracts = "PAS"  # from a test video
    upsampling: Upsampling | None = None

    def __init__(self, settings: TwoStageSettings, language: str, seed: int, device: str) -> None:
        self.settings, self.language, self.seed, self.device = settings, language, seed, device
        self.encoder = self.frozen()
        self.models = {settings.encoder.name: revision(settings.encoder.name)}
        self.parameter_count: int | None = None
        self._stages = {} if settings.stage1 else {1: StageWeights(Vocabulary(), {})}
        self._readers: dict[int, Reader] = {}

    def __getstate__(self) -> dict[str, object]:
        """A cluster's workers get it for `extract`, and HuBERT cannot be pickled."""
        return vars(self) | {"encoder": None, "_stages": {}, "_readers": {}}

    def frozen(self) -> Encoder:
        return load_encoder(self.settings.encoder.name)

    @abstractmethod
    def reader(self, stage: StageWeights) -> Reader:
        """The network, still without the stage's weights."""

    @abstractmethod
    def extract(self, example: Example, is_dev: bool) -> np.ndarray:
        """The (signals, samples) that a video gives to stage 2. One will do for development."""

    @abstractmethod
    def signals(self, item: Input) -> np.ndarray:
        """The (signals, samples) of a test video."""

    def read_video(self, reader: Reader, signals: np.ndarray) -> str:
        return reader.transcribe(signals)[0]

    def load(self, checkpoint: Path, device: str) -> None:
        self._stages, self.device = load_stages(checkpoint, self.settings), device
        if self.settings.stage not in (None, *self._stages):
            raise BenchError(f"{checkpoint} holds no weights of stage {self.settings.stage}.")
        self._readers = {n: self._build(stage) for n, stage in self._stages.items()}
        reader = self._readers[max(self._readers)]
        own = sum(values.numel() for values in reader.parameters())
        self.parameter_count = own + count_eight_bit(reader)
        if self.upsampling:
            self.upsampling.load(checkpoint)

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        if self.upsampling and any(item.kind == "vibration" for item in inputs):
            self.upsampling.check_trained()
        return [self._read(item) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """Stage 1 on the speech, then stage 2 on the videos."""
        speech, videos = self._heard(train), self._filmed(train)
        if not (speech or self._stages):
            raise BenchError(
                "VSG's stage 1 learns from speech, and these videos come without sound. Name a "
                "speech corpus with --speech PATH, or stage-1 weights with --checkpoint DIR."
            )
        start = StageWeights(Vocabulary(), {})
        if self._stages:
            start = self._stages[min(self._stages) if speech else max(self._stages)]
        texts = [example.normalised for example in [*speech, *videos]]
        vocabulary = start.vocabulary.extended(texts if self.settings.stage1 else [])
        sentences = sorted({*start.sentences, *texts}) if self.keeps_sentences else []
        model, work = self._build(StageWeights(vocabulary, start.weights)), out / WORK
        seconds = sum(
            sum(self._work(model, *part).values()) for part in [(speech, []), ([], videos)]
        )
        notify(f"It takes about {duration(seconds)} in all on this machine.")

        stages = {} if speech else dict(self._stages)
        if speech:
            train_stage1(model, speech, self._heard(dev), work, self.seed)
            stages[1] = StageWeights(vocabulary, model.own_weights(), sentences)
        if self.upsampling:
            self.upsampling.train(videos, work)
            self.upsampling.save(out)
        if videos:
            train_stage2(model, videos, self._filmed(dev), self.extract, work, self.seed)
            stages[2] = StageWeights(vocabulary, model.own_weights(), sentences)
        save_stages(out, self.settings, stages)

    def training_work(self, train: Sequence[Example]) -> dict[str, float]:
        """For `bench reproduce`: the seconds of stage 1 on speech, or of stage 2 on videos."""
        model = self._build(StageWeights(Vocabulary().extended(e.normalised for e in train), {}))
        videos = self._filmed(train)
        return self._work(model, [] if videos else train, videos)

    def reading_work(self, item: Input) -> dict[str, float]:
        """As `training_work`, for one test item. The harness keeps what it has extracted."""
        began = time.perf_counter()
        signals = like_pas(item.audio()) if item.kind == "speech" else self.signals(item)
        own = time.perf_counter() - began - item.seconds_loading
        own += reading_seconds(self._build(StageWeights(Vocabulary(), {})), signals)
        return {"": own, f"extracting {self.extracts}": item.seconds_loading}

    def _work(
        self, model: Reader, speech: Sequence[Example], videos: Sequence[Example]
    ) -> dict[str, float]:
        """What has a name is cached, for any other training that has the same name for it."""
        if videos:
            caching, rest = training_seconds(model, videos, model.stage2, self.extract)
            rest += self.upsampling.training_seconds(videos) if self.upsampling else 0
        else:
            caching, rest = training_seconds(model, speech, model.stage1, None)
        causes = {"encoder", "stage2", "upsampler", "grid"} if videos else {"encoder"}
        return {"": rest, f"encoding {self.settings.model_dump(include=causes)}": caching}

    def _heard(self, examples: Sequence[Example]) -> list[Example]:
        """Going on from a checkpoint, the videos' own sound does not repeat stage 1."""
        if not self.settings.stage1:
            return []
        plain = [example for example in examples if example.kind == "speech"]
        return plain if plain or self._stages else [e for e in examples if e.has_audio]

    def _filmed(self, examples: Sequence[Example]) -> list[Example]:
        videos = [example for example in examples if example.kind == "vibration"]
        is_simulated = any(video.is_simulated for video in videos)
        return videos[: self.settings.stage2.sentences] if is_simulated else videos

    def _read(self, item: Input) -> str:
        if item.kind == "speech":
            reader = self._readers[self.settings.stage or min(self._readers)]
            return reader.transcribe(like_pas(item.audio()))[0]
        reader = self._readers[self.settings.stage or max(self._readers)]
        return self.read_video(reader, self.signals(item))

    def _build(self, stage: StageWeights) -> Reader:
        torch.manual_seed(self.seed)
        model = self.reader(stage)
        model.take_weights(stage.weights)
        return model.to(self.device).eval()


class Vsg(TwoStageSystem):
    """Each pixel's signal is read alone, and the texts vote."""

    settings: VsgSettings | PretrainedSettings

    def __init__(
        self, *, language: str = "zh", seed: int = 0, device: str = "cpu", **settings: Any
    ) -> None:
        kind = VsgSettings if settings.get("stage1") else PretrainedSettings
        super().__init__(kind.parse(settings, "VSG's settings"), language, seed, device)
        upsampler = self.settings.upsampler
        self.upsampling = Upsampling(upsampler, seed, device) if upsampler.method else None
        self.extracts = "sub-bands" if upsampler.method == "phasenet" else "PAS"

    def frozen(self) -> Encoder:
        if isinstance(self.settings, PretrainedSettings):
            how = self.settings
            return WholeWhisper(how.encoder.name, self.device, eight_bits=how.eight_bits)
        return super().frozen()

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        if isinstance(self.settings, VsgSettings) and self.settings.eight_bits:
            self.encoder.round_off()
        return super().predict(inputs)

    def reader(self, stage: StageWeights) -> Reader:
        if isinstance(self.settings, PretrainedSettings):
            assert isinstance(self.encoder, WholeWhisper)
            return WhisperReader(self.settings, self.encoder, stage, self.language)
        return VsgTransformer(self.settings, self.encoder, stage.vocabulary)

    def extract(self, example: Example, is_dev: bool) -> np.ndarray:
        stage = self.settings.stage2
        on_dev = stage.signals if isinstance(self.settings, PretrainedSettings) else 1
        signals, takes = (on_dev, 1) if is_dev else (stage.signals, stage.takes)
        if not example.is_simulated:
            signals, takes = signals * takes, 1
        if self.upsampling:
            each = [self.upsampling.training_pas(example, signals, take) for take in range(takes)]
        else:
            each = [example.pas(signals, take=take) for take in range(takes)]
        return np.concatenate(each)

    def signals(self, item: Input) -> np.ndarray:
        count = self.settings.voting.signals
        return self.upsampling.pas(item, count) if self.upsampling else item.pas(count)

    def read_video(self, reader: Reader, signals: np.ndarray) -> str:
        """The paper's vote is often decided before every signal has been read."""
        method = self.settings.voting.method
        done = len(signals) // 2 + 1 if method == "position" else len(signals)
        texts = reader.transcribe(signals[:done])
        while done < len(signals) and not is_decided(texts, len(signals) - done):
            more = max((len(signals) - done) // 4, 1)
            texts += reader.transcribe(signals[done : done + more])
            done += more
        return VOTES[method](texts)


def save_stages(folder: Path, settings: TwoStageSettings, stages: dict[int, StageWeights]) -> None:
    for number, stage in stages.items():
        write_weights(folder / f"stage{number}.safetensors", stage.weights, half=True)
    header = {
        "network": settings.network(),
        "characters": {number: stage.vocabulary.characters for number, stage in stages.items()},
        "sentences": {number: stage.sentences for number, stage in stages.items()},
    }
    write_header(folder / HEADER, header)


def load_stages(folder: Path, settings: TwoStageSettings) -> dict[int, StageWeights]:
    header = read_header(folder / HEADER)
    with opening(folder):
        for key, value in settings.network().items():
            if (trained := header["network"].get(key)) != value:
                raise BenchError(
                    f"{folder} was trained with {key}={trained}, and this run has {value}. "
                    "Use the same system and settings, or train again."
                )
        return {
            int(number): StageWeights(
                Vocabulary(text),
                read_weights(folder / f"stage{number}.safetensors", "torch"),
                header.get("sentences", {}).get(number, ()),
            )
            for number, text in header["characters"].items()
        }

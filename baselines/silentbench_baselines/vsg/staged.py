"""A system that trains in VSG's two stages, as the harness sees it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from silentbench import WORK, BenchError, Example, Input, duration, notify
from silentbench_baselines.pretrained import revision
from silentbench_baselines.vsg.encoders import Encoder, load_encoder
from silentbench_baselines.vsg.estimate import reading_seconds, training_seconds
from silentbench_baselines.vsg.reader import Reader, like_pas
from silentbench_baselines.vsg.settings import StagedSettings
from silentbench_baselines.vsg.stages import Trainer
from silentbench_baselines.vsg.vocabulary import Vocabulary
from silentbench_baselines.vsg.weights import Stage, load_stages, save_stages


class Staged(ABC):
    keeps_sentences = False
    extracts = "PAS"  # from a test video

    def __init__(self, settings: StagedSettings, seed: int, device: str) -> None:
        self.settings, self.seed, self.device = settings, seed, device
        self.encoder = self.frozen()
        self.models = {settings.encoder.name: revision(settings.encoder.name)}
        self.parameter_count: int | None = None
        self._stages = {} if settings.stage1 else {1: Stage(Vocabulary(), {})}
        self._readers: dict[int, Reader] = {}

    def __getstate__(self) -> dict[str, object]:
        """A cluster's workers get it for `extract`, and HuBERT cannot be pickled."""
        return vars(self) | {"encoder": None, "_stages": {}, "_readers": {}}

    def frozen(self) -> Encoder:
        return load_encoder(self.settings.encoder.name)

    @abstractmethod
    def reader(self, stage: Stage) -> Reader:
        """The network, still without the stage's weights."""

    @abstractmethod
    def extract(self, example: Example, is_dev: bool) -> np.ndarray:
        """As `corpus.Extract`."""

    @abstractmethod
    def signals(self, item: Input) -> np.ndarray:
        """The (signals, samples) of a test video."""

    def vote(self, texts: Sequence[str]) -> str:
        return texts[0]

    def prepare(self, videos: Sequence[Example], out: Path, work: Path) -> None:  # noqa: B027
        """Train and save whatever `extract` needs."""

    def preparing_seconds(self, videos: Sequence[Example]) -> float:
        return 0

    def load(self, checkpoint: Path, device: str) -> None:
        self._stages, self.device = load_stages(checkpoint, self.settings), device
        if self.settings.stage not in (None, *self._stages):
            raise BenchError(f"{checkpoint} holds no weights of stage {self.settings.stage}.")
        self._readers = {n: self._build(stage) for n, stage in self._stages.items()}
        reader = self._readers[max(self._readers)]
        self.parameter_count = sum(values.numel() for values in reader.parameters())

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        return [self._read(item) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """Stage 1 on the speech, then stage 2 on the videos."""
        speech, videos = self._heard(train), self._filmed(train)
        if not (speech or self._stages):
            raise BenchError(
                "VSG's stage 1 learns from speech, and these videos come without sound. Name a "
                "speech corpus with --speech PATH, or stage-1 weights with --checkpoint DIR."
            )
        start = Stage(Vocabulary(), {})
        if self._stages:
            start = self._stages[min(self._stages) if speech else max(self._stages)]
        texts = [example.normalised for example in [*speech, *videos]]
        vocabulary = start.vocabulary.extended(texts if self.settings.stage1 else [])
        sentences = sorted({*start.sentences, *texts}) if self.keeps_sentences else []
        model = self._build(Stage(vocabulary, start.weights))
        trainer = Trainer(model, out / WORK, self.seed)
        seconds = sum(
            sum(self._work(model, *part).values()) for part in [(speech, []), ([], videos)]
        )
        notify(f"It takes about {duration(seconds)} in all on this machine.")

        stages = {} if speech else dict(self._stages)
        if speech:
            trainer.stage1(speech, self._heard(dev))
            stages[1] = Stage(vocabulary, model.own_weights(), sentences)
        self.prepare(videos, out, trainer.work)
        if videos:
            trainer.stage2(videos, self._filmed(dev), self.extract)
            stages[2] = Stage(vocabulary, model.own_weights(), sentences)
        save_stages(out, self.settings, stages)

    def training_work(self, train: Sequence[Example]) -> dict[str, float]:
        """For `bench reproduce`: the seconds of stage 1 on speech, or of stage 2 on videos."""
        model = self._build(Stage(Vocabulary().extended(e.normalised for e in train), {}))
        videos = self._filmed(train)
        return self._work(model, [] if videos else train, videos)

    def reading_work(self, item: Input) -> dict[str, float]:
        """As `training_work`, for one test item. The harness keeps what it has extracted."""
        began = time.perf_counter()
        signals = like_pas(item.audio()) if item.kind == "speech" else self.signals(item)
        own = time.perf_counter() - began - item.seconds_loading
        own += reading_seconds(self._build(Stage(Vocabulary(), {})), signals)
        return {"": own, f"extracting {self.extracts}": item.seconds_loading}

    def _work(
        self, model: Reader, speech: Sequence[Example], videos: Sequence[Example]
    ) -> dict[str, float]:
        """What has a name is cached, for any other training that has the same name for it."""
        if videos:
            caching, rest = training_seconds(model, videos, model.stage2, self.extract)
            rest += self.preparing_seconds(videos)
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
        return self.vote(reader.transcribe(self.signals(item)))

    def _build(self, stage: Stage) -> Reader:
        torch.manual_seed(self.seed)
        model = self.reader(stage)
        model.take_weights(stage.weights)
        return model.to(self.device).eval()

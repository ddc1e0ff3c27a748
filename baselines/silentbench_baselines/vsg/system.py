"""VSG: each pixel's signal is read alone, and the texts vote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from silentbench import Example, Input
from silentbench_baselines.vsg import voting
from silentbench_baselines.vsg.encoders import Encoder
from silentbench_baselines.vsg.model import VsgTransformer
from silentbench_baselines.vsg.reader import Reader
from silentbench_baselines.vsg.settings import PretrainedSettings, VsgSettings
from silentbench_baselines.vsg.staged import Staged
from silentbench_baselines.vsg.upsampling import Upsampling
from silentbench_baselines.vsg.weights import Stage
from silentbench_baselines.vsg.whisper_decoder import WholeWhisper
from silentbench_baselines.vsg.whisper_reader import WhisperReader


class Vsg(Staged):
    settings: VsgSettings | PretrainedSettings

    def __init__(
        self, *, language: str = "zh", seed: int = 0, device: str = "cpu", **settings: Any
    ) -> None:
        kind = VsgSettings if settings.get("stage1") else PretrainedSettings
        super().__init__(kind.parse(settings, "VSG's settings"), seed, device)
        self.language = language
        upsampler = self.settings.upsampler
        self.upsampling = Upsampling(upsampler, seed, device) if upsampler.method else None
        self.extracts = "sub-bands" if upsampler.method == "phasenet" else "PAS"

    def load(self, checkpoint: Path, device: str) -> None:
        super().load(checkpoint, device)
        if self.upsampling:
            self.upsampling.load(checkpoint)

    def prepare(self, videos: Sequence[Example], out: Path, work: Path) -> None:
        if self.upsampling:
            self.upsampling.train(videos, work)
            self.upsampling.save(out)

    def preparing_seconds(self, videos: Sequence[Example]) -> float:
        return self.upsampling.training_seconds(videos) if self.upsampling else 0

    def frozen(self) -> Encoder:
        if isinstance(self.settings, PretrainedSettings):
            return WholeWhisper(self.settings.encoder.name, self.device)
        return super().frozen()

    def reader(self, stage: Stage) -> Reader:
        if isinstance(self.settings, PretrainedSettings):
            assert isinstance(self.encoder, WholeWhisper)
            return WhisperReader(self.settings, self.encoder, stage, self.language)
        return VsgTransformer(self.settings, self.encoder, stage.vocabulary)

    def extract(self, example: Example, is_dev: bool) -> np.ndarray:
        stage = self.settings.stage2
        signals, takes = (1, 1) if is_dev else (stage.signals, stage.takes)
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

    def vote(self, texts: Sequence[str]) -> str:
        return voting.METHODS[self.settings.voting.method](texts)

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        if self.upsampling and any(item.kind == "vibration" for item in inputs):
            self.upsampling.check_trained()
        return super().predict(inputs)

"""Signals at 16 kHz from a slower camera: an upsampler for each factor, and its training."""

import math
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch
from torch import Tensor
from torch.nn import functional

from silentbench import SAMPLE_RATE, BenchError, CannotRun, Example, Input, notify
from silentbench_baselines.training.loop import fit, timed
from silentbench_baselines.training.weights import load_network, write_weights
from silentbench_baselines.vsg import corpus
from silentbench_baselines.vsg.reader import like_pas
from silentbench_baselines.vsg.settings import UpsamplerSettings
from silentbench_baselines.vsg.upsample.networks import Upsampler, build

NEARLY = 0.75  # A camera at this share of a rate passes for one at that rate.
WIDTH = 64  # which sets the learning rate, whatever the network


class Upsampling:
    def __init__(self, settings: UpsamplerSettings, seed: int, device: str) -> None:
        self.settings, self.seed, self.device = settings, seed, device
        torch.manual_seed(seed)
        self.networks: dict[int, Upsampler] = {
            factor: build(settings, factor).to(device).eval() for factor in settings.factors
        }
        self.untrained = [f for f, network in self.networks.items() if list(network.parameters())]

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers get its tensors on the CPU."""
        return vars(self) | {"device": "cpu"}

    def check_trained(self) -> None:
        if self.untrained:
            raise CannotRun(
                f"These weights have no {self.settings.method} upsampler of {self.untrained[0]}×. "
                "Train on videos with the same system.upsampler settings."
            )

    def pas(self, item: Input, signals: int, factor: int | None = None) -> np.ndarray:
        """The default factor is the one that best fits the camera. Faster video loses frames."""
        return self._upsampled(item, signals, factor or self._nearest(item.fps))

    def training_pas(self, example: Example, signals: int, take: int) -> np.ndarray:
        """Takes go through the factors in turn, as far as the camera is fast enough."""
        fps = example.fps
        factors = [f for f in self.networks if fps >= NEARLY * SAMPLE_RATE / f]
        factors = factors or [self._nearest(fps)]
        factor = factors[(zlib.crc32(example.id.encode()) + take) % len(factors)]
        return self._upsampled(example, signals, factor, take=take)

    def train(self, videos: Sequence[Example], work: Path) -> None:
        if not (self.untrained and videos):
            return
        videos = videos[: self.settings.videos]
        stored = corpus.vibration(videos, self._fast_signals, work / "fast", "Upsampler: signals")
        rows = [(utterance, row) for utterance in stored for row in range(utterance.count)]
        while self.untrained:
            self._fit(self.networks[self.untrained.pop(0)], rows, work)

    def training_seconds(self, videos: Sequence[Example]) -> float:
        """It also refuses slow videos, before anything trains."""
        videos = videos[: self.settings.videos]
        if not (self.untrained and videos):
            return 0
        example = self._first_fast(videos)
        schedule, signals = self.settings.training, self._fast_signals(example)
        steps = schedule.epochs * schedule.steps_per_epoch(len(videos) * len(signals))
        patch = self._patch(signals[0])[None]
        patches = patch.expand(min(schedule.batch, 4), *patch.shape[1:])

        def step() -> None:
            for factor in self.untrained:
                self.networks[factor].loss(patches).backward()

        each = timed(step)
        extracting = timed(lambda: self._fast_signals(example))
        return len(videos) * extracting + steps * each * schedule.batch / len(patches)

    def save(self, folder: Path) -> None:
        for factor, network in self.networks.items():
            if factor not in self.untrained and (weights := network.state_dict()):
                write_weights(self._file(folder, factor), weights, half=True)

    def load(self, folder: Path) -> None:
        for factor in [f for f in self.untrained if self._file(folder, f).exists()]:
            load_network(self._file(folder, factor), self.networks[factor])
            self.untrained.remove(factor)

    def _file(self, folder: Path, factor: int) -> Path:
        return folder / f"{self.settings.method}-{factor}x.safetensors"

    def _nearest(self, fps: float) -> int:
        return min(self.networks, key=lambda factor: abs(math.log(fps * factor / SAMPLE_RATE)))

    def _filmed(self, item: Input, signals: int, rate: float, **take: Any) -> tuple[Any, float]:
        """Standardised signals near `rate`, and their rate. Nothing filters them: they alias."""
        fps, network = item.fps, next(iter(self.networks.values()))
        if network.reads_sub_bands:
            filmed = item.sub_bands(signals, **take)
        else:  # At 16 kHz, these are the cached signals of VSG without an upsampler.
            filmed = item.pas(signals, SAMPLE_RATE if fps == SAMPLE_RATE else None, **take)
        step = max(round(fps / rate), 1)
        return network.standardise(filmed[..., ::step]), fps / step

    @torch.inference_mode()
    def _upsampled(self, item: Input, signals: int, factor: int, **take: Any) -> np.ndarray:
        slow, rate = self._filmed(item, signals, SAMPLE_RATE / factor, **take)
        fast = self.networks[factor](torch.tensor(slow).float().to(self.device)).cpu().numpy()
        if rate * factor != SAMPLE_RATE:
            fast = soxr.resample(fast.T, rate * factor, SAMPLE_RATE).T
        return np.concatenate([like_pas(signal) for signal in fast])

    def _fast_signals(self, example: Example) -> np.ndarray:
        if example.fps < NEARLY * SAMPLE_RATE:
            raise BenchError(
                f"The {self.settings.method} upsampler learns from video of about 16,000 fps, from "
                f"which it drops frames itself, and this has {example.fps:,g}. Train on faster "
                "video (without camera.fps, if it is simulated), or use the method bsi."
            )
        return self._filmed(example, self.settings.signals, SAMPLE_RATE)[0]

    def _first_fast(self, videos: Sequence[Example]) -> Example:
        errors = []
        for video in videos:
            try:
                self._fast_signals(video)
                return video
            except BenchError as error:
                errors.append(error)
        raise errors[0]

    def _patch(self, signal: np.ndarray) -> Tensor:
        size = self.settings.patch
        start = int(torch.randint(max(signal.shape[-1] - size, 0) + 1, ()))
        patch = torch.tensor(signal[..., start : start + size]).float().to(self.device)
        return functional.pad(patch, (0, size - patch.shape[-1]))

    def _fit(
        self, network: Upsampler, rows: Sequence[tuple[corpus.Utterance, int]], work: Path
    ) -> None:
        title, schedule = f"Upsampler, {network.factor}×", self.settings.training

        def loss(batch: Sequence[int]) -> Tensor:
            signals = (rows[index][0].load()[rows[index][1]] for index in batch)
            return network.loss(torch.stack([self._patch(signal) for signal in signals]))

        def report(epoch: int, train_loss: float) -> None:
            if epoch in (1, schedule.epochs):
                notify(f"{title}, epoch {epoch}/{schedule.epochs}: loss {train_loss:.3f}")

        fit(
            network,
            loss,
            [1] * len(rows),
            schedule,
            width=WIDTH,
            seed=self.seed,
            state_file=work / f"upsampler{network.factor}.pt",
            title=title,
            after_epoch=report,
        )

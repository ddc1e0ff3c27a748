"""`lip-mel` as the harness sees it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp
from torch import Tensor

from silentbench import SAMPLE_RATE, WORK, Checked, Example, Input, notify
from silentbench_baselines.lip_mel.network import CropSettings, LipMelNetwork, NetworkSettings
from silentbench_baselines.lip_mel.training import (
    SEGMENT,
    Augmentation,
    Clip,
    LossWeights,
    Target,
    bordered_crops,
    draw_batch,
    intelligibility,
    read_clip,
    speech_loss,
    unaltered,
)
from silentbench_baselines.lip_mel.vocoder import synthesise
from silentbench_baselines.training.loop import Schedule, fit, readable
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights

LONGEST_DELAY = 12  # hops
REPORTS = 10


class LipMelSettings(Checked):
    crop: CropSettings
    network: NetworkSettings
    augment: Augmentation
    loss: LossWeights
    seconds: PositiveFloat  # at most, of one clip in one step
    head_start: Schedule  # before each clip's delay is measured
    schedule: Schedule
    blur: NonNegativeFloat  # of the output in time, over the deviation of the training delays
    contrast: PositiveFloat  # multiplies the output's distance from the mean log spectrum


class LipMel:
    def __init__(self, *, seed: int = 0, device: str = "cpu", **settings: Any) -> None:
        self.settings = chosen = LipMelSettings.parse(settings, "lip-mel's settings")
        self.seed, self.device = seed, device
        torch.manual_seed(seed)
        self.network = LipMelNetwork(chosen.network, chosen.crop, chosen.augment.masks)
        self.network.to(device).eval()
        self.parameter_count = sum(values.numel() for values in self.network.parameters())

    def load(self, checkpoint: Path, device: str) -> None:
        load_network(checkpoint / NETWORK_FILE, self.network)
        self.device = device
        self.network.to(device)

    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, int]]:
        return [(self._speak(item), SAMPLE_RATE) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """A clip's sound is often early or late by part of a frame. A first, short training
        measures by how much, so that the second learns from sound that is in step."""
        read = partial(read_clip, crop=self.settings.crop)
        clips, held_out = readable(train, read, "Cropping"), readable(dev, read, "Cropping dev")
        if not self.network.mean_mel.any():  # Weights that are trained further keep theirs.
            self.network.mean_mel += (
                torch.stack([c.mel.mean(0) for c in clips]).mean(0).to(self.device)
            )
        self._fit(clips, [], self.settings.head_start, out / WORK, "Head start")
        delays = np.array([delay(self._read(clip.crops)[0], clip.mel) for clip in clips])
        delays -= np.median(delays)
        for clip, late in zip(clips, delays.tolist(), strict=True):
            clip.delay = late
        deviation = 1.48 * np.median(abs(delays))  # A few clips are far out of step.
        self.network.delay_deviation.fill_(deviation)
        notify(f"The clips' sound is out of step by {10 * deviation:.0f} ms (standard deviation).")
        self._fit(clips, held_out, self.settings.schedule, out / WORK, "Training")
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def _speak(self, item: Input) -> np.ndarray:
        mel, log_pitch = (x.numpy() for x in self._read(bordered_crops(item, self.settings.crop)))
        # This clip's own delay cannot be seen, so the output is spread over the likely ones.
        if (blur := self.settings.blur * self.network.delay_deviation.item()) > 0:
            mel = np.log(gaussian_filter1d(np.exp(mel), blur, axis=0))
        # Regression draws every value towards the mean. Undo some of that, at the same loudness.
        mean = self.network.mean_mel.cpu().numpy()
        stretched = mean + self.settings.contrast * (mel - mean)
        stretched += (logsumexp(2 * mel) - logsumexp(2 * stretched)) / 2
        sound = synthesise(stretched, np.exp(log_pitch))
        return sound / max(abs(sound).max(), 1)

    def _read(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The spectrogram and the log pitch: the mean for a clip and its mirror image."""
        mouths = unaltered(crops.to(self.device))
        speech = self.network(torch.stack([mouths, mouths.flip(2)]))
        return speech.mel.mean(dim=0).cpu(), speech.log_pitch.mean(dim=0).cpu()

    def _fit(
        self, clips: list[Clip], dev: list[Clip], schedule: Schedule, work: Path, title: str
    ) -> None:
        def report(epoch: int, loss: float) -> None:
            if epoch % -(-schedule.epochs // REPORTS) == 0:
                notify(f"{title}, epoch {epoch}: loss {loss:.3f}{self._dev_scores(dev)}")

        fit(
            self.network,
            lambda batch: self._loss([clips[index] for index in batch]),
            [clip.end - clip.start for clip in clips],
            schedule,
            width=self.settings.network.width,
            seed=self.seed,
            state_file=work / f"{title}.pt",
            title=title,
            after_epoch=report,
        )

    def _loss(self, clips: list[Clip]) -> Tensor:
        mouths, target = draw_batch(
            clips, self.settings.seconds, self.settings.augment, self.device
        )
        if not (share := self.settings.augment.mix * torch.rand(()).item()):
            return speech_loss(self.network(mouths), target, self.settings.loss)
        speech = self.network(torch.lerp(mouths, mouths.flip(0), share))
        other = Target(target.mel.flip(0), target.pitch.flip(0), target.letters[::-1])
        own, others = (speech_loss(speech, each, self.settings.loss) for each in (target, other))
        return torch.lerp(own, others, share)

    def _dev_scores(self, dev: list[Clip]) -> str:
        scores = [
            intelligibility(self._read(clip.crops)[0][None], clip.mel[None])
            for clip in dev
            if len(clip.mel) >= SEGMENT
        ]
        if not scores:
            return ""
        stoi, estoi = np.mean(scores, axis=0)
        return f"; on dev spectrograms, STOI {stoi:.3f} and ESTOI {estoi:.3f}"


def delay(predicted: Tensor, true: Tensor) -> float:
    """The hops, and part of one, by which the true spectrogram comes after the predicted one."""
    shifts = range(-LONGEST_DELAY, LONGEST_DELAY + 1)
    errors = np.array([(predicted.roll(shift, 0) - true).square().mean() for shift in shifts])
    best = int(errors[1:-1].argmin()) + 1
    before, least, after = errors[best - 1 : best + 2].tolist()
    part = (before - after) / max(2 * (before - 2 * least + after), 1e-12)
    return shifts[best] + min(max(part, -0.5), 0.5)

"""How the network of `lip-mel` and `lip-text` learns from clips."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import PositiveFloat
from torch import Tensor

from silentbench import Checked, Example, notify, plot
from silentbench_baselines.lip_mel.network import CropSettings, LipMelNetwork, NetworkSettings
from silentbench_baselines.lip_mel.training import (
    SEGMENT,
    Augmentation,
    Clip,
    LossWeights,
    Target,
    both_ways,
    draw_batch,
    intelligibility,
    read_clip,
    speech_loss,
)
from silentbench_baselines.training.loop import Schedule, fit, readable

LONGEST_DELAY = 12  # hops
REPORTS = 10


class LessonSettings(Checked):
    crop: CropSettings
    network: NetworkSettings
    augment: Augmentation
    loss: LossWeights
    seconds: PositiveFloat  # at most, of one clip in one step
    head_start: Schedule  # before each clip's delay is measured
    schedule: Schedule


class Lessons:
    def __init__(self, settings: LessonSettings, seed: int, device: str) -> None:
        self.settings, self.seed, self.device = settings, seed, device
        torch.manual_seed(seed)
        self.network = LipMelNetwork(settings.network, settings.crop, settings.augment.masks)
        self.network.to(device).eval()

    def read(self, examples: Sequence[Example], title: str) -> list[Clip]:
        return readable(examples, partial(read_clip, crop=self.settings.crop), title)

    def learn_speech(self, clips: list[Clip], dev: list[Clip], work: Path) -> None:
        """A clip's sound is often early or late by part of a frame. A first, short training
        measures by how much, so that the second learns from sound that is in step."""
        how = self.settings
        if not self.network.mean_mel.any():  # Weights that are trained further keep theirs.
            mean = torch.stack([clip.mel.mean(0) for clip in clips]).mean(0)
            self.network.mean_mel += mean.to(self.device)
        self.fit(clips, how.head_start, how.loss, work, "Head start", lambda _: None)
        deviation = self.measure_delays(clips)
        self.network.delay_deviation.fill_(deviation)
        notify(f"The clips' sound is out of step by {10 * deviation:.0f} ms (standard deviation).")
        self.fit(clips, how.schedule, how.loss, work, "Training", partial(self._report, dev))

    def measure_delays(self, clips: list[Clip]) -> float:
        """Each clip gets its own. This returns their deviation, in hops."""
        delays = np.array([delay(self.speech(clip.crops)[0], clip.mel) for clip in clips])
        delays -= np.median(delays)
        for clip, late in zip(clips, delays.tolist(), strict=True):
            clip.delay = late
        return float(1.48 * np.median(abs(delays)))  # A few clips are far out of step.

    def speech(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The spectrogram and the log pitch: the mean for a clip and its mirror image."""
        speech = self.network(both_ways(crops.to(self.device)))
        return speech.mel.mean(dim=0).cpu(), speech.log_pitch.mean(dim=0).cpu()

    def fit(
        self,
        clips: list[Clip],
        schedule: Schedule,
        weights: LossWeights,
        work: Path,
        title: str,
        report: Callable[[int], object],
    ) -> None:
        def after_epoch(epoch: int, loss: float) -> None:
            if epoch % -(-schedule.epochs // REPORTS) == 0:
                notify(f"{title}, epoch {epoch}: loss {loss:.3f}")
                report(epoch)

        fit(
            self.network,
            lambda batch: self._loss([clips[index] for index in batch], weights),
            [clip.end - clip.start for clip in clips],
            schedule,
            width=self.settings.network.width,
            seed=self.seed,
            state_file=work / f"{title}.pt",
            title=title,
            after_epoch=after_epoch,
        )

    def _loss(self, clips: list[Clip], weights: LossWeights) -> Tensor:
        how = self.settings
        mouths, target = draw_batch(clips, how.seconds, how.augment, self.device)
        if not (share := how.augment.mix * torch.rand(()).item()):
            return speech_loss(self.network(mouths), target, weights)
        speech = self.network(torch.lerp(mouths, mouths.flip(0), share))
        other = Target(target.mel.flip(0), target.pitch.flip(0), target.symbols[::-1])
        own, others = (speech_loss(speech, each, weights) for each in (target, other))
        return torch.lerp(own, others, share)

    def _report(self, dev: list[Clip], epoch: int) -> None:
        scores = []
        for clip in (clip for clip in dev if len(clip.mel) >= SEGMENT):
            mel = self.speech(clip.crops)[0]
            in_step = mel.roll(round(delay(mel, clip.mel)), 0)
            scores.append(intelligibility(in_step[None], clip.mel[None]))
        if scores:
            stoi, estoi = np.mean(scores, axis=0)
            notify(f"On aligned dev spectrograms, STOI {stoi:.3f} and ESTOI {estoi:.3f}")
            plot("STOI of aligned dev spectrograms", epoch, stoi)


def delay(predicted: Tensor, true: Tensor) -> float:
    """The hops, and part of one, by which the true spectrogram comes after the predicted one."""
    shifts = range(-LONGEST_DELAY, LONGEST_DELAY + 1)
    errors = np.array([(predicted.roll(shift, 0) - true).square().mean() for shift in shifts])
    best = int(errors[1:-1].argmin()) + 1
    before, least, after = errors[best - 1 : best + 2].tolist()
    part = (before - after) / max(2 * (before - 2 * least + after), 1e-12)
    return shifts[best] + min(max(part, -0.5), 0.5)

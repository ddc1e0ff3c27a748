"""Teach a network to give clean speech back, as a frozen Whisper encoder hears it.

The least error on a spectrogram is a blur, which a recogniser reads worse than the noisy sound.
So the loss is on the encoder's states. It needs no transcript, and cannot learn the corpus's text.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor, nn

from silentbench import BenchError, Example, atomic, notify
from silentbench_baselines.restoring.channels import Channels, ChannelSettings
from silentbench_baselines.training.loop import Schedule, fast_precision, fit, readable, timed
from silentbench_baselines.vsg.encoders import Whisper, load_encoder

PIECE = 76_800  # samples of one training sample
PACES = (0.8, 0.875, 0.9375, 1, 1.0625, 1.125, 1.25)  # Each also moves the pitch and the formants.
TILT_DB, TILT_KNOTS = 2, 6  # another microphone
AUDIBLE_RANGE = 1.5  # of Whisper's log-mel, which is 60 dB
DEV_PIECES = 32  # They only show how training goes.


class Restoring(Schedule):
    teacher: str  # a Whisper, on the hub or in a folder
    channels: ChannelSettings
    mel_weight: NonNegativeFloat  # of the spectrogram's error, beside that of the states
    takes: Annotated[int, Field(ge=1)] = 1  # of each piece of speech in one epoch


class Speech:
    """Recordings in pieces of a few seconds. They wait on disk, so memory stays flat."""

    def __init__(self, examples: Sequence[Example], folder: Path, title: str) -> None:
        stored = readable(examples, partial(_store, folder), title)
        self.pieces = [
            (file, length) for file, length in stored for _ in range(length // PIECE or 1)
        ]

    def batch(self, indices: Sequence[int], device: torch.device) -> Tensor:
        """(pieces, samples) with a peak of 1, each from a random place, all at a random pace."""
        size = round(PIECE * PACES[int(torch.randint(len(PACES), ()))])
        rows = np.zeros((len(indices), size), np.float16)
        for row, index, place in zip(rows, indices, torch.rand(len(rows)).tolist(), strict=True):
            file, length = self.pieces[index % len(self.pieces)]
            start = round(place * (length - size))  # A short one gets silence on either side.
            part = np.fromfile(file, np.float16, min(size, length), offset=2 * max(start, 0))
            row[max(-start, 0) :][: len(part)] = part
        spectra = torch.fft.rfft(torch.from_numpy(rows).to(device).float())
        knots = TILT_DB * torch.randn(len(rows), 1, TILT_KNOTS, device=device)
        tilt = nn.functional.interpolate(knots, spectra.shape[1], mode="linear")[:, 0]
        sounds = torch.fft.irfft(spectra * 10 ** (tilt / 20), PIECE)
        return sounds / sounds.abs().amax(1, keepdim=True).clamp(min=1e-9)


def _store(folder: Path, example: Example) -> tuple[Path, int]:
    if not (file := folder / f"{example.id}.f16").exists():
        sound = example.audio()
        with atomic(file) as scratch:
            (sound / (abs(sound).max() or 1)).astype(np.float16).tofile(scratch)
    return file, file.stat().st_size // 2


class Teacher:
    def __init__(self, settings: Restoring, device: torch.device) -> None:
        encoder = load_encoder(settings.teacher)
        if not isinstance(encoder, Whisper):
            raise BenchError(f"The teacher '{settings.teacher}' must be a Whisper.")
        self.encoder, self.mel_weight = encoder.to(device), settings.mel_weight

    def loss(self, mel: Tensor, speech: Tensor) -> Tensor:
        """mel: (rows, bands, frames), as restored from what `speech` became."""
        wanted = self.encoder.log_mel(speech)
        with fast_precision(mel.device):
            with torch.no_grad():
                states = self.encoder.in_window(wanted)
            heard = (self.encoder.in_window(mel).float() - states).abs().mean()
        floor = wanted.amax((1, 2), keepdim=True) - AUDIBLE_RANGE
        return heard + self.mel_weight * (mel.maximum(floor) - wanted.maximum(floor)).abs().mean()


class Lesson:
    """A network's training. Of each example, only the sound is used."""

    def __init__(
        self,
        network: nn.Module,
        loss: Callable[[Teacher, Channels, Tensor], Tensor],
        settings: Restoring,
    ) -> None:
        self.network, self.settings, self.device = (
            network,
            settings,
            next(network.parameters()).device,
        )
        teacher = Teacher(settings, self.device)
        self._loss = lambda speech: loss(teacher, Channels(speech, settings.channels), speech)

    def seconds(self, examples: Sequence[Example]) -> float:
        """Roughly, from one small batch, and with one piece for each example."""
        how = self.settings
        noise = torch.rand(
            how.batch if self.device.type == "cuda" else 1, PIECE, device=self.device
        )
        each = timed(lambda: self._loss(noise).backward()) / len(noise)
        self.network.zero_grad()
        return each * how.batch * how.epochs * how.steps_per_epoch(len(examples) * how.takes)

    def train(
        self,
        examples: tuple[Sequence[Example], Sequence[Example]],
        width: int,
        seed: int,
        work: Path,
        title: str,
    ) -> None:
        """`examples` are for training and for development."""
        train = Speech(examples[0], work / "speech", "Reading speech")
        dev = Speech(examples[1][:DEV_PIECES], work / "speech", "Reading development speech")

        @torch.no_grad()
        def report(epoch: int, loss: float) -> None:
            line = f"{title}, epoch {epoch}/{self.settings.epochs}: loss {loss:.3f}"
            if count := min(len(dev.pieces), DEV_PIECES):
                torch.manual_seed(seed)  # the same rooms each time
                on_dev = self._loss(dev.batch(range(count), self.device)).item()
                line += f", on development items {on_dev:.3f}"
            notify(line)

        fit(
            self.network,
            lambda indices: self._loss(train.batch(indices, self.device)),
            [1] * len(train.pieces) * self.settings.takes,
            self.settings,
            width=width,
            seed=seed,
            state_file=work / "restoring.pt",
            title=title,
            after_epoch=report,
        )

"""Stage 2: the restorer's network and the adapters learn from what Whisper then reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from silentbench import SAMPLE_RATE, BenchError, Example, atomic, notify
from silentbench_baselines.beamformer import plain_sound
from silentbench_baselines.pretrained import WHISPER_SECONDS
from silentbench_baselines.restorer.channels import ChannelSettings, filmed
from silentbench_baselines.restorer.network import SPEECH_RMS
from silentbench_baselines.restorer.training import at_pace, random_pace
from silentbench_baselines.training.loop import Schedule, fast_precision, fit, readable
from silentbench_baselines.vsg.encoders import pad
from silentbench_baselines.vsg.restored.reader import RestoringReader
from silentbench_baselines.vsg.whisper_decoder import target_text


class Stage2(Schedule):
    teacher: str  # the Whisper that reads, and that the adapters are for
    rank: NonNegativeInt  # of the encoder's adapters. The decoder's have half of it.
    # The weight of the error from the states of the speech itself, where the text's is 1. A
    # sentence has twenty tokens and hundreds of states, which so teach more in a short training.
    states: NonNegativeFloat
    # At most, of the videos that are simulated:
    sentences: PositiveInt | None
    seconds: PositiveFloat


@dataclass(frozen=True)
class Sentence:
    file: Path  # The sound waits on disk, so memory stays flat.
    text: str
    is_speech: bool  # It is filmed anew at each step. Otherwise it is a recorded video's sound.


def train_on_text(
    reader: RestoringReader,
    videos: Sequence[Example],
    how: Stage2,
    channels: ChannelSettings,
    *,
    grid: int,
    seed: int,
    work: Path,
) -> None:
    if videos[0].is_simulated:
        seconds = readable(videos, lambda video: (video.id, video.seconds), "Measuring speech")
        short = {id for id, own in seconds if own <= how.seconds}
        videos = [video for video in videos if video.id in short] or videos
        # A corpus comes speaker by speaker.
        order = np.random.default_rng(seed).permutation(len(videos))[: how.sentences]
        videos = [videos[index] for index in order]
    sentences = readable(videos, partial(_store, work / "videos", grid), "Reading videos")
    device = reader.gains.device

    def encoded(sentence: Sentence) -> tuple[Tensor, Tensor | float]:
        """Its states, and their error."""
        sound = torch.from_numpy(np.load(sentence.file)).to(device)
        if not sentence.is_speech:
            with fast_precision(device):
                return reader.encode(sound), 0
        speech = SPEECH_RMS * at_pace(sound[None], round(len(sound) / random_pace()))
        heard = filmed(speech, channels)[0]
        with fast_precision(device):
            with torch.no_grad():
                wanted = reader.encode_speech(speech[0])
            states = reader.encode(heard)
        return states, (states - wanted).abs().mean()

    def loss(batch: Sequence[int]) -> Tensor:
        states, errors = zip(*(encoded(sentences[index]) for index in batch), strict=True)
        with fast_precision(device):
            on_text = reader.decoder.loss(*pad(list(states)), [sentences[i].text for i in batch])
        return on_text + how.states * sum(errors) / len(batch)

    fit(
        reader,
        loss,
        [sentence.file.stat().st_size for sentence in sentences],
        how,
        width=reader.network.out.in_features,
        seed=seed,
        state_file=work / "stage2.pt",
        title="Stage 2",
        after_epoch=lambda n, mean: notify(f"Stage 2, epoch {n}/{how.epochs}: loss {mean:.3f}"),
    )


def _store(folder: Path, grid: int, video: Example) -> Sentence:
    if not (file := folder / f"{video.id}.npy").exists():
        sound = video.audio() if video.is_simulated else plain_sound(video, grid)
        if len(sound) > WHISPER_SECONDS * SAMPLE_RATE:
            raise BenchError(f"{video.id} is longer than the 30 s that Whisper hears. Cut it.")
        with atomic(file) as scratch:
            np.save(scratch, sound)
    return Sentence(file, target_text(video), video.is_simulated)

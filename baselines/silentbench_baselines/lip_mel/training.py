"""What lip-mel learns from: clips, the altered batches that are drawn from them, and the loss."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor
from torch.nn import functional as F

from silentbench import SAMPLE_RATE, Checked, Example, Input, log_mel, mel_filters
from silentbench_baselines.lip_mel.network import FPS, HOPS, CropSettings, Speech, centred
from silentbench_baselines.lip_mel.vocoder import pitch
from silentbench_baselines.training.loop import Share

BORDER = 4  # pixels around the crop, into which it may move
QUIETEST = -7.0  # in the log-mel spectrogram
SPEECH_RANGE = 5.5  # below the loudest frame, in natural logarithms of power (24 dB)
PAUSES = 12  # frames of a batch, at least, beyond the usual length of its speech
LENGTH_STEP = 8  # Each new shape of a batch costs a compilation of its kernels.

# STOI's constants: segments of 384 ms, 15 third-octave bands from 150 Hz, clipping at −15 dB,
# and silence 40 dB below the loudest frame.
SEGMENT, STRIDE = 38, 5  # hops
EDGES = 150 * 2 ** ((np.arange(16) - 0.5) / 3)
CLIPPING, SILENCE = 1 + 10 ** (15 / 20), 1e-4


class Augmentation(Checked):
    pose: Share  # the greatest shift, zoom and turn
    speed: Share  # the greatest change of tempo
    masks: NonNegativeInt  # stretches of up to 160 ms that are hidden
    mix: Share  # the greatest share of another clip in the picture, and in the loss


class LossWeights(Checked):
    """Beside the log-mel spectrogram's absolute error."""

    stoi: NonNegativeFloat
    estoi: NonNegativeFloat
    pitch: NonNegativeFloat
    text: NonNegativeFloat


@dataclass
class Clip:
    id: str
    crops: Tensor  # 8-bit (frames, height, width), with the border
    mel: Tensor  # (hops, bands)
    pitch: Tensor  # (hops)
    symbols: Tensor  # its letters, or its words
    start: int  # the frames that hold speech
    end: int
    delay: float = 0  # of the sound against the picture, in hops


class Target(NamedTuple):
    mel: Tensor  # (batch, hops, bands)
    pitch: Tensor  # (batch, hops), in hertz; 0 if not voiced
    symbols: list[Tensor]  # empty where they are not known


def bordered_crops(item: Input, crop: CropSettings) -> Tensor:
    height, width = crop.height + 2 * BORDER, crop.width + 2 * BORDER
    return torch.tensor(item.mouths(height, width, span=crop.span * width / crop.width, fps=FPS))


def both_ways(crops: Tensor) -> Tensor:
    """A batch of the clip as it is, and of its mirror image."""
    mouths = centred(crops)[:, BORDER:-BORDER, BORDER:-BORDER]
    return torch.stack([mouths, mouths.flip(2)])


def read_clip(example: Example, crop: CropSettings) -> Clip:
    crops, sound = bordered_crops(example, crop), example.audio()
    hops, length = len(crops) * HOPS, len(crops) * SAMPLE_RATE // FPS
    sound = np.pad(sound[:length], (0, max(length - len(sound), 0)))
    mel = torch.tensor(log_mel(sound).T[:hops]).clamp(min=QUIETEST).contiguous()
    # Hum and rumble lie in the lowest bands, and would pass for speech.
    loudness = (2 * mel[:, 4:]).logsumexp(dim=1)
    spoken = (loudness > loudness.max() - SPEECH_RANGE).nonzero() // HOPS
    letters = [ord(letter) - ord("a") + 1 for letter in re.findall("[a-z]", example.normalised)]
    pitches, symbols = torch.tensor(pitch(sound)[:hops]), torch.tensor(letters, dtype=torch.long)
    return Clip(example.id, crops, mel, pitches, symbols, int(spoken[0]), int(spoken[-1]) + 1)


def draw_batch(
    clips: Sequence[Clip], seconds: float, augment: Augmentation, device: str
) -> tuple[Tensor, Target]:
    """One window around each clip's speech, at a random tempo and in a random pose."""
    usual = np.percentile([clip.end - clip.start for clip in clips], 75)
    frames = min(usual + PAUSES, seconds * FPS)
    frames = max(math.ceil(frames / LENGTH_STEP), 2) * LENGTH_STEP
    mouths, mels, pitches, symbols = zip(
        *(_window(clip, frames, augment.speed) for clip in clips), strict=True
    )
    target = Target(torch.stack(mels).to(device), torch.stack(pitches).to(device), list(symbols))
    return _posed(torch.stack(mouths).to(device), augment.pose), target


def _window(clip: Clip, frames: int, speed: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    tempo = math.exp(_within(speed))
    covered = frames * tempo
    earliest, latest = max(clip.end - covered, 0), min(clip.start, len(clip.crops) - covered)
    start = earliest + (latest - earliest) * torch.rand(()).item()
    pictures = centred(clip.crops) * math.exp(_within(0.2))
    mouths = torch.cat([pictures[:1], _at(pictures[1:], start + tempo * torch.arange(frames))])
    # A frame shows the middle of its hops.
    hops = HOPS * (start + 0.5) + tempo * (torch.arange(frames * HOPS) - HOPS / 2) + clip.delay
    pitches = clip.pitch[hops.round().long().clamp(0, len(clip.pitch) - 1)]
    holds_all = covered >= clip.end - clip.start
    return mouths, _at(clip.mel, hops), pitches, clip.symbols if holds_all else clip.symbols[:0]


def _posed(mouths: Tensor, most: float) -> Tensor:
    """Each clip shifted, zoomed, turned and perhaps mirrored, without its border."""
    batch, _, height, width = mouths.shape
    inner = (height - 2 * BORDER, width - 2 * BORDER)
    zoom, turn, right, down = (2 * torch.rand(4, batch) - 1) * most
    across = (2 * torch.randint(2, (batch,)) - 1) * inner[1]
    rows = [
        [zoom.exp() * across / width, turn * inner[0] / width, right],
        [-turn * across / height, zoom.exp() * inner[0] / height, down],
    ]
    moves = torch.stack([torch.stack(row, dim=1) for row in rows], dim=1).to(mouths.device)
    grid = F.affine_grid(moves, [batch, 1, *inner], align_corners=False)
    return F.grid_sample(mouths, grid, padding_mode="border", align_corners=False)


def _at(values: Tensor, places: Tensor) -> Tensor:
    """Linear interpolation along the first axis, held beyond its ends."""
    places = places.clamp(0, len(values) - 1)
    before, after = places.floor().long(), places.ceil().long()
    share = (places - before).view(-1, *[1] * (values.dim() - 1))
    return torch.lerp(values.index_select(0, before), values.index_select(0, after), share)


def _within(most: float) -> float:
    return (2 * torch.rand(()).item() - 1) * most


def speech_loss(speech: Speech, target: Target, weights: LossWeights) -> Tensor:
    stoi, estoi = intelligibility(speech.mel, target.mel)
    is_voiced = target.pitch > 0
    off_pitch = (speech.log_pitch - target.pitch.clamp(min=1).log()).abs() * is_voiced
    return (
        F.l1_loss(speech.mel, target.mel)
        + weights.stoi * (1 - stoi)
        + weights.estoi * (1 - estoi)
        + weights.pitch * off_pitch.sum() / is_voiced.sum().clamp(min=1)
        + weights.text * _misspelling(speech.symbols, target.symbols)
    )


def intelligibility(predicted: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """STOI and ESTOI, nearly, from log-mel spectrograms of at least `SEGMENT` hops."""
    power = (2 * true).exp().sum(dim=2)
    is_heard = power > SILENCE * power.amax(dim=1, keepdim=True)
    weight = is_heard.float().unfold(1, SEGMENT, STRIDE).mean(dim=2)
    x, y = _segments(true), _segments(predicted)
    gain = x.norm(dim=3, keepdim=True) / y.norm(dim=3, keepdim=True)
    clipped, x = torch.minimum(gain * y, CLIPPING * x), _standardised(x, 3)
    stoi = (x * _standardised(clipped, 3)).sum(dim=3).mean(dim=2)
    estoi = (_standardised(x, 2) * _standardised(_standardised(y, 3), 2)).sum(dim=2).mean(dim=2)
    weight = weight / (weight.sum() + 1e-6)
    return (weight * stoi).sum(), (weight * estoi).sum()


def _misspelling(logits: Tensor, texts: list[Tensor]) -> Tensor:
    lengths = torch.tensor([len(each) for each in texts])
    scores = logits.log_softmax(dim=2).transpose(0, 1)
    frames, symbols = torch.full_like(lengths, len(scores)), torch.cat(texts).to(logits.device)
    losses = F.ctc_loss(scores, symbols, frames, lengths, reduction="none", zero_infinity=True)
    return (losses * ((lengths > 0) / lengths.clamp(min=1)).to(logits.device)).mean()


def _segments(mel: Tensor) -> Tensor:
    """(batch, segments, third octaves, hops) of the bands' envelopes."""
    power = (2 * mel).exp() @ _third_octaves().to(mel.device)
    return (power + 1e-8).sqrt().unfold(1, SEGMENT, STRIDE)


def _standardised(values: Tensor, dim: int) -> Tensor:
    values = values - values.mean(dim, keepdim=True)
    return values * (values.square().sum(dim, keepdim=True) + 1e-8).rsqrt()


@cache
def _third_octaves() -> Tensor:
    """(mel bands, third octaves): how many of each octave's bins a mel band stands for."""
    filters = mel_filters()
    hertz, spacing = np.linspace(0, SAMPLE_RATE / 2, filters.shape[1], retstep=True)
    below = ((EDGES - hertz[:, None]) / spacing + 0.5).clip(0, 1)
    return torch.tensor(filters / np.maximum(filters.sum(axis=0), 1e-9) @ np.diff(below)).float()

"""lip-mel's network: mouths to spectrograms, pitch and letters, frame by frame."""

from itertools import pairwise
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from silentbench import Checked
from silentbench_baselines.training.loop import Share, fast_precision

FPS, HOPS, BANDS = 25, 4, 80  # HOPS spectra of 10 ms for each frame
SYMBOLS = 27  # CTC's blank, and a to z
LONGEST_MASK = 4  # frames
LOG_PITCH, LOG_PITCH_SCALE = 4.9, 0.25

Side = Annotated[int, Field(ge=16, multiple_of=8)]


class CropSettings(Checked):
    height: Side
    width: Side
    span: PositiveFloat  # the width in eye distances


class NetworkSettings(Checked):
    channels: Annotated[list[PositiveInt], Field(min_length=2)]  # of the front end's layers
    width: Annotated[int, Field(gt=0, multiple_of=2)]
    local: NonNegativeInt  # convolutional blocks before the BiLSTMs
    recurrent: NonNegativeInt
    decoder: NonNegativeInt  # convolutional blocks after them
    dropout: Share
    face: bool  # whether it sees the clip's mean picture, which tells speakers apart


class Speech(NamedTuple):
    mel: Tensor  # (batch, hops, bands)
    log_pitch: Tensor  # (batch, hops)
    symbols: Tensor  # (batch, frames, letters or words), logits


class LipMelNetwork(nn.Module):
    mean_mel: Tensor
    delay_deviation: Tensor  # of sound against picture among the training clips, in hops

    def __init__(self, shape: NetworkSettings, crop: CropSettings, masks: int) -> None:
        super().__init__()
        self.masks, self.sees_face, width = masks, shape.face, shape.width
        layers = [nn.Conv2d(3 + shape.face, shape.channels[0], 6, 4, 1)]
        for before, after in pairwise(shape.channels):
            layers.append(nn.Conv2d(before, after, 3, 2 if len(layers) == 1 else 1, 1))
        for layer in layers:
            nn.init.kaiming_normal_(layer.weight)
        self.front = nn.Sequential(*(m for layer in layers for m in (layer, nn.ReLU(True))))
        places = crop.height * crop.width // 64
        self.embed = nn.Sequential(
            nn.Linear(places * shape.channels[-1], width),
            nn.LayerNorm(width),
            nn.Dropout(shape.dropout),
        )
        self.encoder = nn.Sequential(
            *(Local(width, shape.dropout) for _ in range(shape.local)),
            *(Recurrent(width, shape.dropout) for _ in range(shape.recurrent)),
        )
        self.speller = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, SYMBOLS))
        self.decoder = nn.Sequential(
            *(Local(width, shape.dropout) for _ in range(shape.decoder)),
            nn.LayerNorm(width),
            nn.Linear(width, HOPS * (BANDS + 1)),
        )
        self.register_buffer("mean_mel", torch.zeros(BANDS))
        self.register_buffer("delay_deviation", torch.zeros(()))

    def forward(self, mouths: Tensor) -> Speech:
        """`mouths` is (batch, 1 + frames, height, width), as `centred` gives them."""
        face, motion = mouths[:, :1], mouths[:, 1:]
        batch, frames = motion.shape[:2]
        change = F.pad(2 * motion.diff(dim=1), (0, 0, 0, 0, 1, 1))
        planes = [motion, change[:, :-1], change[:, 1:], face.expand_as(motion)]
        # Channels last, in which convolutions are fastest.
        pictures = torch.stack(planes[: 3 + self.sees_face], -1).flatten(0, 1).permute(0, 3, 1, 2)
        # Predictions stay in float32, so that they do not depend on the processor.
        with fast_precision(mouths.device) if self.training else torch.no_grad():
            seen = self.front(pictures).permute(0, 2, 3, 1).reshape(batch, frames, -1)
            encoded = self.encoder(self._masked(self.embed(seen).float()))
            output = self.decoder(encoded).float().reshape(batch, frames * HOPS, BANDS + 1)
            symbols = self.speller(encoded).float()
        mel, pitch = output[..., :BANDS], output[..., BANDS]
        return Speech(self.mean_mel + 2 * mel, LOG_PITCH + LOG_PITCH_SCALE * pitch, symbols)

    def _masked(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        shape, frames = (len(x), self.masks, 1), torch.arange(x.shape[1])
        since = frames - torch.randint(len(frames), shape)
        is_hidden = (since >= 0) & (since < torch.randint(LONGEST_MASK + 1, shape))
        return x * ~is_hidden.any(dim=1)[..., None].to(x.device)


class Local(nn.Module):
    """A residual convolution over three frames, written as a product for its speed."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Sequential(
            nn.Linear(3 * width, width), nn.GELU(), nn.Dropout(dropout), nn.Linear(width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(self.norm(x), (0, 0, 1, 1))
        return x + self.mix(torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], 2))


class Recurrent(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm, self.dropout = nn.LayerNorm(width), nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.lstm(self.norm(x))[0])


def centred(crops: Tensor) -> Tensor:
    """8-bit (frames, height, width) to their mean picture, followed by each frame less that."""
    values = crops.float()
    mean = values.mean(dim=0, keepdim=True)
    return torch.cat([mean - mean.mean(), 2 * (values - mean)]) / (values.std() + 1)

"""What the cards of VSG and VSG+ may set. The values of each recipe are in the cards."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from silentbench import Checked, Grid
from silentbench_baselines.training.loop import Schedule, Share

AFILM_SPANS = 32  # of a patch, each modulated as a whole


class EncoderSettings(Checked):
    name: str  # on the Hugging Face hub, or a folder
    mask: Share  # of the frames, masked in training


class Blurring(Checked):
    mask: Share  # of the encoder's output frames, blanked in training
    noise: NonNegativeFloat  # added to that output in training, over its deviation


class Filming(Schedule):
    takes: PositiveInt  # poses filmed of each simulated sentence
    sentences: PositiveInt | None  # at most, of those that are simulated


class TwoStageSettings(Checked):
    encoder: EncoderSettings
    stage1: Schedule | None  # None: the encoder comes with a decoder that has learnt to read
    stage2: Filming
    stage: Literal[1, 2] | None  # whose weights read; None: 1 for speech, the latest for video

    def network(self) -> dict[str, Any]:
        """What the weights depend on. An encoder's folder may move, so its last name counts."""
        return {"encoder.name": Path(self.encoder.name).name}

    def values(self, group: str, *keys: str) -> dict[str, Any]:
        return {f"{group}.{key}": getattr(getattr(self, group), key) for key in keys}


class ShrinkageSettings(Checked):
    channels: PositiveInt
    taps: PositiveInt
    train: bool  # in stage 2


class DecoderSettings(Blurring):
    blocks: PositiveInt
    width: PositiveInt | None  # None: as the encoder, here and below
    heads: PositiveInt | None
    inner: PositiveInt | None
    dropout: Share


class Stage2(Filming):
    signals: PositiveInt  # from each take; a recorded video gives those of all takes at once
    head_start: Schedule  # before the stage proper: the decoder alone, on cached features


class SearchSettings(Checked):
    beam: PositiveInt
    length_penalty: NonNegativeFloat


class VotingSettings(Checked):
    signals: PositiveInt
    method: Literal["position", "rover", "joint"]


class PooledVotingSettings(Checked):
    signals: PositiveInt
    method: Literal["position", "rover", "joint", "powers", "phases"]


class DnnSettings(Checked):
    width: PositiveInt  # of each of its three layers


class AfilmSettings(Checked):
    channels: Annotated[list[PositiveInt], Field(min_length=1)]  # of each level
    kernels: list[PositiveInt]
    layers: PositiveInt  # of each level's Transformer
    heads: PositiveInt
    inner: PositiveInt

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.kernels) != len(self.channels) or any(c % self.heads for c in self.channels):
            raise ValueError("each level needs a kernel, and channels that the heads divide")
        return self


class PhaseNetSettings(Checked):
    channels: PositiveInt
    taps: PositiveInt


class UpsamplerSettings(Checked):
    method: Literal["bsi", "dnn", "afilm", "phasenet"] | None
    factors: Annotated[list[Literal[2, 4, 8]], Field(min_length=1)]
    videos: PositiveInt | None  # at most, that it learns from
    signals: PositiveInt  # from each of them
    patch: PositiveInt  # samples at 16 kHz
    training: Schedule
    dnn: DnnSettings
    afilm: AfilmSettings
    phasenet: PhaseNetSettings

    @model_validator(mode="after")
    def _whole_spans(self) -> Self:
        if self.patch % (unit := AFILM_SPANS * 2 ** (len(self.afilm.channels) + 1)):
            raise ValueError(f"the patch must be a multiple of {unit}")
        return self


class VotedSettings(TwoStageSettings):
    """What all recipes of VSG have."""

    search: SearchSettings
    upsampler: UpsamplerSettings
    eight_bits: bool = False


class VsgSettings(VotedSettings):
    stage1: Schedule
    stage2: Stage2
    voting: VotingSettings
    shrinkage: ShrinkageSettings
    decoder: DecoderSettings
    label_share: Share

    def network(self) -> dict[str, Any]:
        decoder = self.values("decoder", "blocks", "width", "heads", "inner")
        return super().network() | self.values("shrinkage", "channels", "taps") | decoder


class MelShrinkageSettings(Checked):
    channels: Annotated[int, Field(ge=8)]
    blocks: PositiveInt
    train: bool


class AdapterSettings(Checked):
    rank: PositiveInt


class PooledStage2(Filming):
    signals: PositiveInt  # from each video
    alone_share: Share  # of the samples, which are one signal in place of all, pooled


class UnmaskedEncoderSettings(EncoderSettings):
    mask: Literal[0] = 0


class PretrainedSettings(VotedSettings):
    encoder: UnmaskedEncoderSettings
    stage1: None
    shrinkage: MelShrinkageSettings
    decoder: AdapterSettings
    stage2: PooledStage2
    voting: PooledVotingSettings

    def network(self) -> dict[str, Any]:
        shrinkage = self.values("shrinkage", "channels", "blocks")
        return super().network() | shrinkage | self.values("decoder", "rank")


class ShortEncoderSettings(EncoderSettings):
    depth: Annotated[float, Field(gt=0, le=1)]  # the share of its blocks that is run


class HeadSettings(Blurring):
    blocks: PositiveInt
    width: PositiveInt
    dropout: Share


class LanguageSettings(Checked):
    order: PositiveInt  # of the n-grams of characters
    weight: NonNegativeFloat
    bonus: float  # for each character, in nats
    beam: PositiveInt


class Readers(Checked):
    zh: Literal["ctc", "attention"]
    en: Literal["ctc", "attention"]


class PlusSearchSettings(SearchSettings):
    zh: LanguageSettings
    en: LanguageSettings


class PlusSettings(TwoStageSettings):
    stage1: Schedule
    grid: Grid  # cells along each side of the picture, whose motions are combined
    encoder: ShortEncoderSettings
    reader: Readers
    head: HeadSettings  # for CTC
    decoder: DecoderSettings  # for attention, as is the next
    label_share: Share
    search: PlusSearchSettings

    def network(self) -> dict[str, Any]:
        head = self.values("head", "blocks", "width") | self.values("reader", "zh", "en")
        head |= self.values("decoder", "blocks", "width", "heads", "inner")
        return super().network() | self.values("encoder", "depth") | head

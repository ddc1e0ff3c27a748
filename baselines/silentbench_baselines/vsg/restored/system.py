"""The recipes `pretrained` and `large` as the harness sees them. They share one set of weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeInt

from silentbench import WORK, Checked, Example, Grid, Input, notify
from silentbench_baselines.beamformer import plain_sound
from silentbench_baselines.pretrained import revision
from silentbench_baselines.restorer.network import Shape
from silentbench_baselines.restorer.training import Training, train_on_speech
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights
from silentbench_baselines.vsg.encoders import SILENT_FRAMES
from silentbench_baselines.vsg.restored.reader import RestoringReader
from silentbench_baselines.vsg.restored.training import Stage2, train_on_text
from silentbench_baselines.vsg.settings import SearchSettings
from silentbench_baselines.vsg.whisper_decoder import WholeWhisper

ADAPTERS = ("adapters.", "decoder.adapters.")


class Settings(Checked):
    grid: Grid
    recogniser: str  # a Whisper, on the hub or in a folder
    eight_bits: bool
    silent_frames: NonNegativeInt  # that stand for Whisper's padding
    search: SearchSettings
    network: Shape
    stage1: Training
    stage2: Stage2

    @property
    def is_adapted(self) -> bool:
        """A model's folder may move, so its last name counts."""
        return Path(self.recogniser).name == Path(self.stage2.teacher).name


class PretrainedPlus:
    def __init__(self, language: str, seed: int, device: str, settings: dict[str, Any]) -> None:
        self.settings = how = Settings.parse(settings, "VSG+'s settings")
        self.language, self.seed, self.device = language, seed, device
        whisper = WholeWhisper(how.recogniser, device, "system.recogniser", how.eight_bits)
        whisper.silent_frames = how.silent_frames
        torch.manual_seed(seed)
        rank = how.stage2.rank * how.is_adapted
        self.reader = RestoringReader(whisper, how.network, rank, language).to(device).eval()
        self.models = {how.recogniser: revision(how.recogniser)}
        self.parameter_count = whisper.size + sum(p.numel() for p in self.reader.parameters())
        self._start: Path | None = None

    def load(self, checkpoint: Path) -> None:
        unfit = () if self.settings.is_adapted else ADAPTERS
        if unfit and self.settings.stage2.rank:
            teacher = self.settings.stage2.teacher
            notify(f"The adapters fit only a Whisper named {Path(teacher).name}, and are left out.")
        load_network(checkpoint / NETWORK_FILE, self.reader, but=unfit)
        self._start = checkpoint

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        return [self._read(item) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """Stage 1 is the restorer's training, on speech. Stage 2 learns from the videos' text."""
        how = self.settings
        # The weights must not depend on which Whisper will read, or how.
        if not how.is_adapted or how.silent_frames != SILENT_FRAMES:
            reading = {"recogniser": how.stage2.teacher, "silent_frames": SILENT_FRAMES}
            settings = how.model_dump() | reading
            teacher = PretrainedPlus(self.language, self.seed, self.device, settings)
            if self._start:
                teacher.load(self._start)
            return teacher.train(train, dev, out)
        # Going on from a checkpoint, the videos' own sound does not repeat stage 1.
        if heard := [each for each in train if each.kind == "speech" or not self._start]:
            train_on_speech(self.reader.network, heard, dev, how.stage1, self.seed, out / WORK)
        if videos := [each for each in train if each.kind == "vibration" and how.stage2.epochs]:
            train_on_text(
                self.reader,
                videos,
                how.stage2,
                how.stage1.channels,
                grid=how.grid,
                seed=self.seed,
                work=out / WORK,
            )
        return write_weights(out / NETWORK_FILE, self.reader.state_dict(), half=True)

    def _read(self, item: Input) -> str:
        is_speech = item.kind == "speech"
        sound = item.audio() if is_speech else plain_sound(item, self.settings.grid)
        return self.reader.read(sound, is_speech, self.settings.search)

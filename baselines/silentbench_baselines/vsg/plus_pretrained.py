"""VSG+ on a pretrained recogniser: the beamformer, the restorer's network, then Whisper.

Only that network learns, and it knows nothing of the recogniser's size. So one set of weights
serves every Whisper and both languages, and Whisper keeps all that it knew.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional

from silentbench import (
    ANY_LANGUAGE,
    WORK,
    BenchError,
    Checked,
    Example,
    Grid,
    Input,
    atomic,
    notify,
)
from silentbench_baselines.beamformer import plain_sound
from silentbench_baselines.pretrained import revision
from silentbench_baselines.restorer.network import FFT, Network, Shape
from silentbench_baselines.restorer.training import Training, train_on_speech
from silentbench_baselines.training.loop import Schedule, fast_precision, fit, readable
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights
from silentbench_baselines.vsg.decoding import beam_search
from silentbench_baselines.vsg.encoders import pad
from silentbench_baselines.vsg.reader import like_pas
from silentbench_baselines.vsg.settings import SearchSettings
from silentbench_baselines.vsg.whisper_decoder import (
    WINDOW,
    WhisperDecoder,
    WholeWhisper,
    read_windows,
    target_text,
)

LANGUAGES = ("zh", "en")  # between which it chooses, when it is told none


class Stage2(Schedule):
    teacher: str  # the Whisper that reads
    sentences: PositiveInt | None  # at most, of those that are simulated


class Settings(Checked):
    grid: Grid
    recogniser: str  # a Whisper, on the hub or in a folder
    search: SearchSettings
    network: Shape
    stage1: Training
    stage2: Stage2


class PretrainedPlus:
    _is_loaded = False

    def __init__(self, language: str, seed: int, device: str, settings: dict[str, Any]) -> None:
        self.settings = how = Settings.parse(settings, "VSG+'s settings")
        self.language, self.seed, self.device = language, seed, torch.device(device)
        self.whisper = WholeWhisper(how.recogniser, device, "system.recogniser")
        self.decoder = WhisperDecoder(self.whisper, 0, language).to(device)
        torch.manual_seed(seed)
        self.network = Network(how.network).to(device).eval()
        self.models = {how.recogniser: revision(how.recogniser)}
        parts = self.network, self.whisper
        self.parameter_count = sum(each.numel() for part in parts for each in part.parameters())

    def load(self, checkpoint: Path) -> None:
        load_network(checkpoint / NETWORK_FILE, self.network)
        self._is_loaded = True

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        return [self._read(item) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """Stage 1 restores speech through random channels. Stage 2 learns from the videos' text."""
        how = self.settings
        # Going on from a checkpoint, the videos' own sound does not repeat stage 1.
        heard = [each for each in train if each.kind == "speech" or not self._is_loaded]
        if heard:
            train_on_speech(
                self.network, heard, dev, how.stage1, is_played=False, seed=self.seed, out=out
            )
        videos = [example for example in train if example.kind == "vibration"]
        if videos and how.stage2.epochs:
            if videos[0].is_simulated and (most := how.stage2.sentences):
                videos = videos[:: -(-len(videos) // most)]  # A corpus comes speaker by speaker.
            self._train_on_text(videos, out / WORK)
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def _read(self, item: Input) -> str:
        is_speech = item.kind == "speech"
        sound = item.audio() if is_speech else plain_sound(item, self.settings.grid)
        if not np.ptp(sound):  # Whisper would make something up.
            return ""
        return read_windows(like_pas(sound), self.device, partial(self._read_window, is_speech))[0]

    def _read_window(self, is_speech: bool, sound: np.ndarray, longest: int) -> list[str]:
        heard = pad([self._states(self.whisper, sound[0], is_speech)])
        if self.language == ANY_LANGUAGE:
            self.decoder.choose_language(*heard, LANGUAGES)
        (tokens,) = beam_search(self.decoder, *heard, longest, self.settings.search)
        return [self.decoder.text(tokens)]

    def _states(self, whisper: WholeWhisper, sound: np.ndarray, is_speech: bool = False) -> Tensor:
        """(samples) to (frames, width). Speech itself needs no restoring."""
        sounds = torch.tensor(sound[None], dtype=torch.float32, device=self.device)
        sounds = functional.pad(sounds, (0, max(FFT - len(sound), 0)))
        spectra = whisper.spectra(sounds) if is_speech else self.network(sounds)[..., :-1]
        return whisper.in_window(whisper.to_log_mel(spectra))[0]

    def _train_on_text(self, videos: Sequence[Example], work: Path) -> None:
        how, whisper = self.settings.stage2, self.whisper
        if how.teacher != self.settings.recogniser:
            whisper = WholeWhisper(how.teacher, str(self.device), "system.stage2.teacher")
        decoder = WhisperDecoder(whisper, 0, self.language).to(self.device)
        store = partial(_store, work / "videos", self.settings.grid)
        files, texts = zip(*readable(videos, store, "Reading videos"), strict=True)

        def loss(batch: Sequence[int]) -> Tensor:
            with fast_precision(self.device):
                heard = pad([self._states(whisper, np.load(files[index])) for index in batch])
                return decoder.loss(*heard, [texts[index] for index in batch])

        fit(
            self.network,
            loss,
            [file.stat().st_size for file in files],
            how,
            width=self.settings.network.width,
            seed=self.seed,
            state_file=work / "stage2.pt",
            title="Stage 2",
            after_epoch=lambda n, mean: notify(f"Stage 2, epoch {n}/{how.epochs}: loss {mean:.3f}"),
        )


def _store(folder: Path, grid: int, video: Example) -> tuple[Path, str]:
    """Its sound waits on disk, so memory stays flat and a stopped training need not film again."""
    if not (file := folder / f"{video.id}.npy").exists():
        if len(sound := plain_sound(video, grid)) > WINDOW:
            raise BenchError(f"{video.id} is longer than the 30 s that Whisper hears. Cut it.")
        with atomic(file) as scratch:
            np.save(scratch, sound)
    return file, target_text(video)

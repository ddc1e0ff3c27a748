"""`lip-mel` as the harness sees it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp

from silentbench import SAMPLE_RATE, WORK, Example, Input
from silentbench_baselines.lip_mel.lessons import Lessons, LessonSettings
from silentbench_baselines.lip_mel.training import bordered_crops
from silentbench_baselines.lip_mel.vocoder import synthesise
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights


class LipMelSettings(LessonSettings):
    blur: NonNegativeFloat  # of the output in time, over the deviation of the training delays
    contrast: PositiveFloat  # multiplies the output's distance from the mean log spectrum


class LipMel:
    def __init__(self, *, seed: int = 0, device: str = "cpu", **settings: Any) -> None:
        self.settings = LipMelSettings.parse(settings, "lip-mel's settings")
        self.lessons = Lessons(self.settings, seed, device)
        self.network = self.lessons.network
        self.parameter_count = sum(values.numel() for values in self.network.parameters())

    def load(self, checkpoint: Path) -> None:
        load_network(checkpoint / NETWORK_FILE, self.network)

    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, int]]:
        return [(self._speak(item), SAMPLE_RATE) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        clips = self.lessons.read(train, "Cropping")
        self.lessons.learn_speech(clips, self.lessons.read(dev, "Cropping dev"), out / WORK)
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def _speak(self, item: Input) -> np.ndarray:
        crops = bordered_crops(item, self.settings.crop)
        mel, log_pitch = (values.numpy() for values in self.lessons.speech(crops))
        # For the plain scores: a clip's own delay cannot be seen, so spread over the likely ones.
        if (blur := self.settings.blur * self.network.delay_deviation.item()) > 0:
            mel = np.log(gaussian_filter1d(np.exp(mel), blur, axis=0))
        # Regression draws every value towards the mean. Undo some of that, at the same loudness.
        mean = self.network.mean_mel.cpu().numpy()
        stretched = mean + self.settings.contrast * (mel - mean)
        stretched += (logsumexp(2 * mel) - logsumexp(2 * stretched)) / 2
        sound = synthesise(stretched, np.exp(log_pitch))
        return sound / max(abs(sound).max(), 1)

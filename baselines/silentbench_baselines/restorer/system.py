"""The restorer: it takes noise, echoes and the object's colour out of the beamformer's sound, and
fills in the bands that the object does not pass."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from silentbench import SAMPLE_RATE, WORK, Checked, Example, Grid, Input
from silentbench_baselines.beamformer import over_noise, plain_sound, wiener_gain
from silentbench_baselines.restorer.network import Network, Shape, heard_spectra, sounds_of
from silentbench_baselines.restorer.training import Training, train_on_speech
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights

# A longer sound is restored in parts, each of which fades into the next.
LONGEST, FADE = 10 * SAMPLE_RATE, SAMPLE_RATE // 2


class Settings(Checked):
    grid: Grid
    network: Shape
    training: Training


class Restorer:
    def __init__(self, *, seed: int = 0, device: str = "cpu", **settings: Any) -> None:
        self.settings = Settings.parse(settings, "The restorer's settings")
        self.seed, self.device = seed, device
        self.network = Network(self.settings.network).to(device).eval()
        self.parameter_count = sum(values.numel() for values in self.network.parameters())

    def load(self, checkpoint: Path) -> None:
        load_network(checkpoint / NETWORK_FILE, self.network)

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        how = self.settings.training
        train_on_speech(self.network, train, dev, how, self.seed, out / WORK)
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, int]]:
        grid = self.settings.grid
        sounds = (i.audio() if i.kind == "speech" else plain_sound(i, grid) for i in inputs)
        return [(self.restore(sound), SAMPLE_RATE) for sound in sounds]

    def restore(self, sound: np.ndarray) -> np.ndarray:
        restored, length = np.zeros_like(sound), len(sound)
        edges = np.linspace(0, length, -(-length // LONGEST) + 1).astype(int)
        for start, end in zip(np.maximum(edges - FADE, 0), edges[1:], strict=False):
            part = self._restore_part(sound[start:end])
            share = np.minimum(np.arange(len(part)) / FADE, 1) if start else 1
            restored[start:end] += share * (part - restored[start:end])
        return restored / max(abs(restored).max(initial=0), 1)

    @torch.inference_mode()
    def _restore_part(self, sound: np.ndarray) -> np.ndarray:
        if not np.ptp(sound):
            return np.zeros_like(sound)
        sounds = torch.from_numpy(sound)[None].to(self.device)
        # A band that was filled in has the noise's phases, and is rough, so it is played softer.
        heard = wiener_gain(over_noise(heard_spectra(sounds)[0].cpu().numpy())).mean(1)
        gains = torch.from_numpy(heard / heard.max()).to(sounds)[:, None]
        return sounds_of(gains * self.network(sounds), len(sound))[0].cpu().numpy()

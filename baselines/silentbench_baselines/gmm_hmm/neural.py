"""`dnn-hmm`: the same states and search, with a network in the place of the mixtures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, cast

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from silentbench import WORK, notify
from silentbench_baselines.gmm_hmm.acoustic import AcousticModel
from silentbench_baselines.gmm_hmm.corpus import Shard
from silentbench_baselines.gmm_hmm.decoder import Balance
from silentbench_baselines.gmm_hmm.features import spliced
from silentbench_baselines.gmm_hmm.system import GmmHmm, Settings
from silentbench_baselines.gmm_hmm.threads import in_order
from silentbench_baselines.training.loop import Schedule, fast_precision, fit
from silentbench_baselines.training.weights import (
    load_network,
    opening,
    read_weights,
    write_weights,
)

WEIGHTS = "network.safetensors"
CHUNK = 8  # consecutive frames that are drawn together


class NetworkSettings(Schedule):
    """A batch counts chunks of frames."""

    reach: PositiveInt  # frames on each side
    layers: PositiveInt
    width: PositiveInt
    dropout: Annotated[float, Field(ge=0, lt=1)]


class DnnSettings(Settings):
    network: NetworkSettings


class Network(nn.Module):
    """Spliced cepstra to the logits of the tied states."""

    prior: Tensor
    deviation: Tensor

    def __init__(self, settings: NetworkSettings, cepstra: int, states: int) -> None:
        super().__init__()
        inputs = cepstra * (2 * settings.reach + 1)
        self.layers = nn.Sequential()
        for size in [inputs] + [settings.width] * (settings.layers - 1):
            self.layers.extend([nn.Linear(size, settings.width), nn.LayerNorm(settings.width)])
            self.layers.extend([nn.ReLU(), nn.Dropout(settings.dropout)])
        self.layers.append(nn.Linear(settings.width, states))
        self.register_buffer("prior", torch.ones(states))
        self.register_buffer("deviation", torch.ones(cepstra))

    def forward(self, frames: Tensor) -> Tensor:
        return self.layers(
            (frames.unflatten(1, (-1, len(self.deviation))) / self.deviation).flatten(1)
        )

    def log_likelihoods(self, frames: Tensor) -> Tensor:
        """By Bayes' rule, but for a term that all states share."""
        return self(frames).log_softmax(dim=1) - self.prior.log()


class DnnHmm(GmmHmm):
    first_balance = Balance(lm_weight=8.0, insertion_penalty=0.0)
    has_network = True
    settings_class = DnnSettings

    def __init__(
        self, *, seed: int = 0, language: str = "en", device: str = "cpu", **settings: Any
    ) -> None:
        super().__init__(seed=seed, language=language, **settings)
        self.shape, self.device = cast(DnnSettings, self.settings).network, device
        self._network: Network | None = None

    def load(self, checkpoint: Path) -> None:
        super().load(checkpoint)
        path = Path(checkpoint) / WEIGHTS
        with opening(checkpoint):
            weights = read_weights(path, "torch")
            network = Network(self.shape, len(weights["deviation"]), len(weights["prior"]))
        load_network(path, network)
        self._network = network.to(self.device).eval()
        self.parameter_count = sum(values.numel() for values in network.parameters())

    def _evidence(self, model: AcousticModel, cepstra: np.ndarray) -> np.ndarray:
        assert self._network
        frames = torch.from_numpy(spliced(cepstra, self.shape.reach)).to(self.device)
        with torch.inference_mode():
            return self._network.log_likelihoods(frames).cpu().numpy()

    def _train_network(self, model: AcousticModel, shards: Sequence[Path], out: Path) -> None:
        """Cross-entropy against the mixtures' alignments."""
        reach, work = self.shape.reach, out / WORK
        cepstra, states, counts = _aligned_frames(model, shards, reach, work)
        torch.manual_seed(self.seed)
        network = self._network or Network(self.shape, cepstra.shape[1], len(counts))
        network.prior = torch.from_numpy((counts + 1) / (counts + 1).sum()).float()
        if not self._network:
            sample = cepstra[:: len(cepstra) // 100_000 + 1].astype(np.float32)
            network.deviation = torch.from_numpy(sample.std(axis=0) + 1e-3)
        network.to(self.device)

        def loss(chunks: Sequence[int]) -> Tensor:
            times = (reach + CHUNK * np.array(chunks)[:, None] + np.arange(CHUNK)).ravel()
            frames = cepstra[times[:, None] + np.arange(-reach, reach + 1)]
            with fast_precision(torch.device(self.device)):
                logits = network(torch.from_numpy(frames).to(self.device).float().flatten(1))
            targets = torch.from_numpy(states[times]).to(self.device).long()
            total = nn.functional.cross_entropy(
                logits.float(), targets, ignore_index=-1, reduction="sum"
            )
            return total / len(times)

        fit(
            network,
            loss,
            [CHUNK] * ((len(states) - 2 * reach) // CHUNK),
            self.shape,
            width=self.shape.width,
            seed=self.seed,
            state_file=work / "network.pt",
            title="Training the network",
            after_epoch=lambda epoch, mean: notify(f"Epoch {epoch}: loss {mean:.3f}"),
        )
        write_weights(out / WEIGHTS, network.state_dict())
        self._network = network


def _aligned_frames(
    model: AcousticModel, shards: Sequence[Path], reach: int, folder: Path
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All cepstra and their states, mapped from disk, and the frames of each state.

    Each utterance is padded as `spliced` pads it, with frames whose state is -1.
    """

    def align(path: Path) -> list[tuple[np.ndarray, np.ndarray]]:
        shard = Shard.read(path)
        return list(zip(shard.frames, shard.best_states(model), strict=True))

    counts = np.zeros(len(model.stay))
    with (folder / "cepstra").open("wb") as heard, (folder / "states").open("wb") as aligned:
        for utterances in in_order(align, shards):
            for cepstra, states in utterances:
                heard.write(np.pad(cepstra, ((reach, reach), (0, 0)), "edge").tobytes())
                aligned.write(np.pad(states, reach, constant_values=-1).astype("i4").tobytes())
                counts += np.bincount(states, minlength=len(counts))
    states = np.memmap(folder / "states", "i4", "r")
    return np.memmap(folder / "cepstra", "f2", "r").reshape(len(states), -1), states, counts

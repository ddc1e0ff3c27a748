"""`bilstm` and `ssa-bilstm`: the paper's network, without and with its sparrow search."""

import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import soxr
import torch
from torch import Tensor, nn

from silentbench import (
    SAMPLE_RATE,
    WORK,
    BenchError,
    Checked,
    Example,
    Input,
    atomic,
    notify,
    resolve_device,
)
from silentbench_baselines.pretrained import revision
from silentbench_baselines.ssa_bilstm.features import OUTPUTS, FeatureSettings, MouthFeatures
from silentbench_baselines.ssa_bilstm.sparrows import Flock, sparrow_search
from silentbench_baselines.training.loop import Schedule, fit, readable
from silentbench_baselines.training.weights import NETWORK_FILE, load_network, write_weights

FRAMES, SAMPLES, SECONDS = 25, 44_100, 3
RATE = SAMPLES // SECONDS
UNITS = (16, 32, 16)
REPORT_EPOCHS = 50
HISTORY_FORMAT = 1
ROWS_AT_ONCE = 1_000  # sparrows times clips

Pairs = tuple[Tensor, Tensor]  # (windows, 25000) features and (windows, 44100) samples


class Search(Flock):
    over: Literal["features", "outputs"]


class BilstmSettings(Checked):
    features: FeatureSettings
    schedule: Schedule
    search: Search | None


class BilstmNetwork(nn.Module):
    """The paper's table 3. A whole clip is one time step."""

    kept: Tensor  # 1 for each feature that the search keeps
    usual: Tensor  # the training mean, which stands in for the others
    gains: Tensor  # of the 32 waveforms from which every output is mixed

    def __init__(self) -> None:
        super().__init__()
        sizes = [FRAMES * OUTPUTS, *(2 * units for units in UNITS)]
        self.lstms = nn.ModuleList(
            nn.LSTM(size, units, bidirectional=True)
            for size, units in zip(sizes, UNITS, strict=False)
        )
        self.linear = nn.Linear(sizes[-1], SAMPLES)
        # As in MATLAB, which the paper uses. Torch's defaults start with loud noise.
        nn.init.xavier_uniform_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)
        self.register_buffer("kept", torch.ones(sizes[0]))
        self.register_buffer("usual", torch.zeros(sizes[0]))
        self.register_buffer("gains", torch.ones(sizes[-1]))

    def forward(
        self, features: Tensor, kept: Tensor | None = None, gains: Tensor | None = None
    ) -> Tensor:
        """(clips, 25000) to (clips, 44100). With `kept` or `gains` of (sparrows, 1, size), the
        result is (sparrows, clips, 44100)."""
        chosen = torch.where((self.kept if kept is None else kept) > 0.5, features, self.usual)
        x = chosen.reshape(1, -1, chosen.shape[-1])
        for lstm in self.lstms:
            x = lstm(x)[0].relu()
        return self.linear(
            x.view(*chosen.shape[:-1], -1) * (self.gains if gains is None else gains)
        )


class Bilstm:
    def __init__(self, *, seed: int = 0, device: str = "cpu", **settings: Any) -> None:
        self.settings = BilstmSettings.parse(settings, "The BiLSTM's settings")
        self.seed, self.device = seed, device
        self.features = MouthFeatures(self.settings.features)
        self.models = {self.settings.features.model: revision(self.settings.features.model)}
        torch.manual_seed(seed)
        self.network = BilstmNetwork().to(device).eval()
        own = sum(values.numel() for values in self.network.parameters())
        self.parameter_count = own + self.features.parameter_count

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers only extract features."""
        return vars(self) | {"network": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.device = resolve_device("cpu" if self.device == "cpu" else "auto")

    def load(self, checkpoint: Path, device: str) -> None:
        load_network(checkpoint / NETWORK_FILE, self.network)
        self.device = device
        self.network.to(device)

    @torch.no_grad()
    def predict(self, inputs: Sequence[Input]) -> list[tuple[np.ndarray, int]]:
        sounds = (self.network(self._windows(item).to(self.device)) for item in inputs)
        return [(sound.flatten().cpu().numpy(), RATE) for sound in sounds]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        search = self.settings.search
        if search and not dev:
            raise BenchError(
                "The sparrows are judged on the dev split, and the dataset has none. Make one "
                "with `bench data split`."
            )
        pairs = self._pairs(train, "ResNet features")
        held_out = self._pairs(dev, "ResNet features of dev") if dev else None
        self.network.usual.copy_(pairs[0].mean(dim=0))
        start = {name: value.clone() for name, value in self.network.state_dict().items()}
        self._fit(pairs, held_out, out / WORK, "Training")
        if search and held_out:
            best = self._search(search, held_out)
            if search.over == "outputs":
                self.network.gains.copy_(best)
            else:
                self.network.load_state_dict(start | {"kept": (best > 0.5).float()})
                self._fit(pairs, held_out, out / WORK, "Training on the chosen features")
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def _windows(self, item: Input) -> Tensor:
        """The network knows only clips of 3 s, so a longer one is read as several."""
        features = self.features(item, self.device)
        padded = np.pad(features, ((0, -len(features) % FRAMES), (0, 0)), "edge")
        return torch.tensor(padded).view(-1, FRAMES * OUTPUTS)

    def _pairs(self, examples: Sequence[Example], title: str) -> Pairs:
        def read(example: Example) -> Pairs:
            windows, sound = self._windows(example), example.audio()
            sound = soxr.resample(sound / (abs(sound).max() or 1), SAMPLE_RATE, RATE)
            length = len(windows) * SAMPLES
            sound = np.pad(sound[:length], (0, max(length - len(sound), 0)))
            return windows, torch.tensor(sound).view(-1, SAMPLES)

        features, sounds = zip(*readable(examples, read, title), strict=True)
        return torch.cat(features), torch.cat(sounds)

    def _fit(self, pairs: Pairs, dev: Pairs | None, work: Path, title: str) -> None:
        def loss(batch: Sequence[int]) -> Tensor:
            features, sounds = (values[list(batch)].to(self.device) for values in pairs)
            return nn.functional.mse_loss(self.network(features), sounds).sqrt()

        def report(epoch: int, rmse: float) -> None:
            if epoch in (1, schedule.epochs) or epoch % REPORT_EPOCHS == 0:
                errors = {"train": rmse} | ({"dev": self._rmse(dev, 1).item()} if dev else {})
                steps = schedule.steps_per_epoch(len(pairs[0]))
                rate = schedule.rate_at(epoch * steps, schedule.epochs * steps, width=1)
                history.add(epoch, epoch * steps, rate, errors)
                shown = ", ".join(f"{value:.4f} on {split}" for split, value in errors.items())
                notify(f"{title}, epoch {epoch}: RMSE {shown}")

        schedule, history = self.settings.schedule, History(work / f"{title}.json")
        fit(
            self.network,
            loss,
            [1] * len(pairs[0]),
            schedule,
            width=1,
            seed=self.seed,
            state_file=work / f"{title}.pt",
            title=title,
            after_epoch=report,
            epochs_per_save=REPORT_EPOCHS,
        )
        if history.path.exists():
            shutil.copy(history.path, work.parent / "history.json")

    def _search(self, search: Search, dev: Pairs) -> Tensor:
        name, top = ("kept", 1.0) if search.over == "features" else ("gains", 2.0)
        size = len(self.network.get_buffer(name))

        def fitness(positions: np.ndarray) -> np.ndarray:
            flock = torch.tensor(positions, dtype=torch.float32, device=self.device)[:, None]
            return self._rmse(dev, len(flock), **{name: flock}).numpy()

        rng = np.random.default_rng(self.seed)
        found = sparrow_search(fitness, np.zeros(size), np.full(size, top), search, rng)
        before = self._rmse(dev, 1).item()
        notify(f"Dev RMSE {before:.4f} before the search, and {found.fitness:.4f} after it.")
        return torch.tensor(found.position, dtype=torch.float32)

    @torch.no_grad()
    def _rmse(self, pairs: Pairs, sparrows: int, **flock: Tensor) -> Tensor:
        clips, total = max(ROWS_AT_ONCE // sparrows, 1), torch.zeros((), dtype=torch.float64)
        for features, sounds in zip(*(values.split(clips) for values in pairs), strict=True):
            errors = self.network(features.to(self.device), **flock) - sounds.to(self.device)
            total = total + errors.square_().sum(dim=(-2, -1)).cpu()
        return (total / pairs[1].numel()).sqrt()


class History:
    """The training curve, in the units of the paper's tables 6 and 7. It survives a stop."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._rows = json.loads(path.read_text())["epochs"] if path.exists() else []
        self._began = time.monotonic() - (self._rows[-1]["seconds"] if self._rows else 0)

    def add(self, epoch: int, iteration: int, rate: float, rmse: dict[str, float]) -> None:
        """`rmse` is of one sample, by split. The paper's errors are summed over a clip."""
        row = {"epoch": epoch, "iteration": iteration, "rate": rate}
        row["seconds"] = round(time.monotonic() - self._began, 1)
        for split, value in rmse.items():
            row[f"{split}_rmse"] = value * SAMPLES**0.5
            row[f"{split}_loss"] = value**2 * SAMPLES / 2
        self._rows = [*(earlier for earlier in self._rows if earlier["epoch"] < epoch), row]
        text = json.dumps({"format": HISTORY_FORMAT, "epochs": self._rows}, indent=2)
        with atomic(self.path) as scratch:
            scratch.write_text(text)

"""The two stages of training (the paper's section 3.2 and figure 7)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from silentbench import Example, notify
from silentbench_baselines.training.loop import fast_precision, fit
from silentbench_baselines.vsg import corpus
from silentbench_baselines.vsg.corpus import Extract, Utterance
from silentbench_baselines.vsg.encoders import pad
from silentbench_baselines.vsg.reader import Fit, Reader

DEV_ITEMS = 32  # They only show how training goes; nothing is chosen by them.

Sample = tuple[Utterance, int]  # one of an utterance's signals
Data = tuple[list[Utterance], list[Utterance]]  # for training, and for development


@dataclass(frozen=True)
class Trainer:
    model: Reader
    work: Path
    seed: int

    def stage1(self, train: Sequence[Example], dev: Sequence[Example]) -> None:
        """The decoder learns from speech; shrinkage and encoder are frozen."""
        data = (
            corpus.speech(train, "Reading speech"),
            corpus.speech(dev[:DEV_ITEMS], "Reading development speech"),
        )
        for part in self.model.stage1:
            self._fit(part, data)

    def stage2(self, train: Sequence[Example], dev: Sequence[Example], extract: Extract) -> None:
        """Shrinkage and decoder learn from PAS; the encoder stays frozen."""
        store = partial(corpus.vibration, folder=self.work / "signals", target=self.model.target)
        data = (
            store(train, partial(extract, is_dev=False), title="Signals"),
            store(dev[:DEV_ITEMS], partial(extract, is_dev=True), title="Development signals"),
        )
        for part in self.model.stage2:
            self._fit(part, data)

    def _fit(self, part: Fit, data: Data) -> None:
        title, schedule = part.title, part.schedule
        if part.restores:
            data = ([u for u in data[0] if u.speech], [u for u in data[1] if u.speech])
        if not (schedule.epochs and data[0]):
            return
        model, name = self.model, "".join(filter(str.isalnum, title))
        model.shrinkage.requires_grad_(part.trains_shrinkage)
        if is_cached := model.can_cache(part):
            folder = self.work / name
            data = (
                corpus.features(model, data[0], folder, f"{title}: encoding"),
                corpus.features(model, data[1], folder, f"{title}: encoding development items"),
            )
        train, dev = ([(u, row) for u in part for row in range(u.count)] for part in data)

        def loss(samples: Sequence[Sample]) -> Tensor:
            rows = [utterance.load()[row] for utterance, row in samples]
            with fast_precision(model.device):
                if part.restores:
                    return model.restoring_loss(rows, [u.speech() for u, _ in samples if u.speech])
                if is_cached:
                    heard = pad([torch.tensor(row).to(model.device).float() for row in rows])
                else:
                    heard = model.encode([row[None] for row in rows])
                return model.loss(*heard, [utterance.text for utterance, _ in samples])

        def report(epoch: int, train_loss: float) -> None:
            if epoch % max(schedule.epochs // 10, 1) and epoch < schedule.epochs:
                return
            with torch.no_grad():
                on_dev = f", on development items {loss(dev).item():.3f}" if dev else ""
            notify(f"{title}, epoch {epoch}/{schedule.epochs}: loss {train_loss:.3f}{on_dev}")

        fit(
            model,
            lambda batch: loss([train[index] for index in batch]),
            [model.size(utterance.text, utterance.load) for utterance, _ in train],
            schedule,
            width=model.width,
            seed=self.seed,
            state_file=self.work / f"{name}.pt",
            title=title,
            after_epoch=report,
        )

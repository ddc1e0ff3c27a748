"""The two stages of training (the paper's section 3.2 and figure 7), and how long they take."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from silentbench import SAMPLE_RATE, BenchError, Example, notify
from silentbench_baselines.training.loop import fast_precision, fit, timed
from silentbench_baselines.vsg import corpus
from silentbench_baselines.vsg.corpus import Utterance
from silentbench_baselines.vsg.encoders import pad
from silentbench_baselines.vsg.reader import Reader, StagePart

DEV_ITEMS = 32  # They only show how training goes; nothing is chosen by them.
SIGNALS_TIMED = 4
ITEMS_MEASURED = 32
READING_COST = 1.3  # encoding and search, over encoding alone
BACKWARD_COST = 4  # forward and backward through shrinkage and encoder, over forward alone

Extract = Callable[..., np.ndarray]  # as `TwoStageSystem.extract`
Sample = tuple[Utterance, slice]  # some of an utterance's signals
Data = tuple[list[Utterance], list[Utterance]]  # for training, and for development


def train_stage1(
    model: Reader, train: Sequence[Example], dev: Sequence[Example], work: Path, seed: int
) -> None:
    """The decoder learns from speech; shrinkage and encoder are frozen."""
    speech = corpus.speech(train, "Reading speech")
    held_out = corpus.speech(dev[:DEV_ITEMS], "Reading development speech")
    for part in model.stage1:
        _train_part(model, part, (speech, held_out), work, seed)


def train_stage2(
    model: Reader,
    train: Sequence[Example],
    dev: Sequence[Example],
    extract: Extract,
    work: Path,
    seed: int,
) -> None:
    """Shrinkage and decoder learn from PAS; the encoder stays frozen."""
    if not any(part.schedule.epochs for part in model.stage2):
        return
    store = partial(corpus.vibration, folder=work / "signals", target=model.target)
    signals = store(train, partial(extract, is_dev=False), title="Signals")
    held_out = store(dev[:DEV_ITEMS], partial(extract, is_dev=True), title="Development signals")
    for part in model.stage2:
        _train_part(model, part, (signals, held_out), work, seed)


def _train_part(model: Reader, part: StagePart, data: Data, work: Path, seed: int) -> None:
    title, schedule = part.title, part.schedule
    if not (schedule.epochs and data[0]):
        return
    name = "".join(filter(str.isalnum, title))
    model.shrinkage.requires_grad_(part.trains_shrinkage)
    if is_cached := model.can_cache(part):
        folder = work / name
        data = (
            corpus.features(model, data[0], folder, f"{title}: encoding"),
            corpus.features(model, data[1], folder, f"{title}: encoding development items"),
        )
    train, dev = ([(u, row) for u in some for row in model.samples(u.count)] for some in data)

    def loss(samples: Sequence[Sample]) -> Tensor:
        rows = [utterance.load()[row] for utterance, row in samples]
        with fast_precision(model.device):
            if is_cached:
                heard = pad([torch.tensor(row[0]).to(model.device).float() for row in rows])
            else:
                heard = model.encode(rows)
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
        seed=seed,
        state_file=work / f"{name}.pt",
        title=title,
        after_epoch=report,
    )


def training_seconds(
    model: Reader, examples: Sequence[Example], parts: Sequence[StagePart], extract: Extract | None
) -> tuple[float, float]:
    """Of one stage, from a little of each kind of work: to fill the cache, and for the rest."""
    if not examples:
        return 0, 0
    encoding, learning = _seconds_per_signal(model, examples)
    extracting, each = 0.0, 1
    for video in examples[:2]:  # The first prepares kernels.
        with suppress(BenchError):  # Training names a bad file when it gets there.
            began = time.perf_counter()
            each = len(model.samples(len(extract(video, is_dev=False)))) if extract else 1
            extracting = time.perf_counter() - began
    samples, caching, rest = len(examples) * each, 0.0, len(examples) * extracting
    for part in parts:
        schedule = part.schedule
        seen = schedule.epochs * min(samples, schedule.steps_per_epoch(samples) * schedule.batch)
        rest += seen * learning
        if not model.can_cache(part):
            rest += seen * encoding * (BACKWARD_COST if part.trains_shrinkage else 1)
        elif seen:
            caching = samples * encoding
    return caching, rest


def reading_seconds(model: Reader, signals: np.ndarray) -> float:
    with torch.no_grad():
        one = timed(lambda: model.encode([signals[:1]])[0].sum().item())
    return one * len(signals) * READING_COST


def _seconds_per_signal(model: Reader, examples: Sequence[Example]) -> tuple[float, float]:
    """To encode a signal of typical length, and for the decoder to learn from it."""
    noise, texts = _typical_noise(examples), [model.target(examples[0])]
    with fast_precision(model.device):
        with torch.no_grad():
            encoding = timed(lambda: model.encode(list(noise[:, None]))[0].sum().item())
            heard = model.encode(list(noise[:, None]))
        learning = timed(lambda: model.loss(*heard, texts * SIGNALS_TIMED).backward())
    model.zero_grad()
    return encoding / SIGNALS_TIMED, learning / SIGNALS_TIMED


def _typical_noise(examples: Sequence[Example]) -> np.ndarray:
    lengths = []
    for example in examples[:ITEMS_MEASURED]:
        with suppress(BenchError):
            lengths.append(example.seconds)
    shape = (SIGNALS_TIMED, round(np.mean(lengths or [1]) * SAMPLE_RATE))
    return np.random.default_rng(0).uniform(-1, 1, shape)

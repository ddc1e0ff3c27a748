"""How long training will take, from a little of each kind of work on this machine."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import torch

from silentbench import SAMPLE_RATE, BenchError, Example
from silentbench_baselines.training.loop import fast_precision
from silentbench_baselines.vsg.corpus import Extract
from silentbench_baselines.vsg.reader import Fit, Reader

SIGNALS_TIMED = 4
ITEMS_MEASURED = 32
READING_COST = 1.3  # encoding and search, over encoding alone
BACKWARD_COST = 4  # forward and backward through shrinkage and encoder, over forward alone


def training_seconds(
    model: Reader, examples: Sequence[Example], fits: Sequence[Fit], extract: Extract | None
) -> tuple[float, float]:
    """Of one stage: to encode its signals for the cache, and for all the rest."""
    if not examples:
        return 0, 0
    encoding, learning = _seconds_per_signal(model, examples)
    extracting, each = 0.0, 1
    for video in examples[:2]:  # The first prepares kernels.
        with suppress(BenchError):  # Training names a bad file when it gets there.
            began = time.perf_counter()
            each = len(extract(video, is_dev=False)) if extract else 1
            extracting = time.perf_counter() - began
    samples, caching, rest = len(examples) * each, 0.0, len(examples) * extracting
    for fit in fits:
        schedule = fit.schedule
        seen = schedule.epochs * min(samples, schedule.steps_per_epoch(samples) * schedule.batch)
        if fit.restores:
            rest += seen * _seconds_to_restore(model, examples)
            continue
        rest += seen * learning
        if not model.can_cache(fit):
            rest += seen * encoding * (BACKWARD_COST if fit.trains_shrinkage else 1)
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
            encoding = timed(lambda: model.encode([noise])[0].sum().item())
            heard = model.encode([noise])
        learning = timed(lambda: model.loss(*heard, texts * SIGNALS_TIMED).backward())
    model.zero_grad()
    return encoding / SIGNALS_TIMED, learning / SIGNALS_TIMED


def _seconds_to_restore(model: Reader, examples: Sequence[Example]) -> float:
    noise = list(_typical_noise(examples))
    with fast_precision(model.device):
        seconds = timed(lambda: model.restoring_loss(noise, noise).backward())
    model.zero_grad()
    return seconds / SIGNALS_TIMED


def _typical_noise(examples: Sequence[Example]) -> np.ndarray:
    lengths = []
    for example in examples[:ITEMS_MEASURED]:
        with suppress(BenchError):
            lengths.append(example.seconds)
    shape = (SIGNALS_TIMED, round(np.mean(lengths or [1]) * SAMPLE_RATE))
    return np.random.default_rng(0).uniform(-1, 1, shape)


def timed(work: Callable[[], object]) -> float:
    work()  # The first call prepares kernels.
    began = time.perf_counter()
    work()
    return time.perf_counter() - began

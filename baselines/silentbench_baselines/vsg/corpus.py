"""Training signals and their cached features. They wait on disk, so memory stays flat."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from silentbench import Example, atomic, cached, track
from silentbench_baselines.training.loop import fast_precision, readable
from silentbench_baselines.vsg.reader import Reader, in_portions, like_pas

FEATURES_VERSION = 1  # Raise it when a change to the code changes the encoder's output.


@dataclass(frozen=True)
class Utterance:
    id: str
    text: str
    count: int
    load: Callable[[], np.ndarray]  # (count, samples), or features of (count, frames, width)


def speech(examples: Sequence[Example], title: str) -> list[Utterance]:
    def listen(example: Example) -> np.ndarray:
        return like_pas(example.audio())

    def check(example: Example) -> Utterance:
        example.audio()
        return Utterance(example.id, example.normalised, 1, partial(listen, example))

    return readable(examples, check, title)


def vibration(
    examples: Sequence[Example],
    extract: Callable[[Example], np.ndarray],
    folder: Path,
    title: str,
    target: Callable[[Example], str] = lambda example: example.normalised,
) -> list[Utterance]:
    texts = {example.id: target(example) for example in examples}

    def store(example: Example) -> Utterance:
        return _stored(example.id, texts[example.id], folder, partial(extract, example))

    return readable(examples, store, title)


def features(
    model: Reader, utterances: Sequence[Utterance], folder: Path, title: str
) -> list[Utterance]:
    """Trainings that give the same signals to the same network share them through the cache."""
    network = _fingerprint(model)

    def encode(signals: np.ndarray) -> np.ndarray:
        with torch.no_grad(), fast_precision(model.device):
            encoded = [model.encode([some])[0] for some in in_portions(signals)]
        return torch.cat(encoded).half().cpu().numpy()

    def shared(utterance: Utterance) -> np.ndarray:
        signals, key = utterance.load(), network.copy()
        key.update(str(signals.shape).encode() + signals.tobytes())
        return cached(key.hexdigest(), partial(encode, signals))

    model.eval()
    return [_stored(u.id, u.text, folder, partial(shared, u)) for u in track(utterances, title)]


def _fingerprint(model: Reader) -> Any:
    """Of all that a signal meets on its way through the encoder."""
    with fast_precision(model.device):
        precision = model.device.type, torch.is_autocast_enabled(model.device.type)
    hashed = hashlib.sha256(repr([FEATURES_VERSION, precision, model.encoder.heads]).encode())
    # Untouched, the shrinkage passes its input on, whatever the seed has put in its small network.
    is_idle = getattr(model.shrinkage, "is_untouched", True)
    for module in [model.encoder] if is_idle else [model.encoder, model.shrinkage]:
        for values in module.state_dict().values():
            hashed.update(values.cpu().contiguous().numpy())
    return hashed


def _stored(id: str, text: str, folder: Path, make: Callable[[], np.ndarray]) -> Utterance:
    path = folder / f"{id}.npy"
    if not path.exists():
        with atomic(path) as scratch:
            np.save(scratch, make().astype(np.float16, order="C"))
    load = partial(np.load, path, mmap_mode="r")
    return Utterance(id, text, len(load()), load)

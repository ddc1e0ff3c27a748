"""Training the HMMs: monophones from a flat start, the tree, then triphones.

Each pass sums statistics over the shards, and is saved, so training goes on after a stop.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from silentbench import Checked, plot, progress_bar
from silentbench_baselines.gmm_hmm.acoustic import (
    WIDTH,
    AcousticModel,
    Mixtures,
    Tree,
    accumulate,
    gaussians,
    grow_tree,
    moments,
    pooled,
    roots_and_answers,
)
from silentbench_baselines.gmm_hmm.corpus import Shard
from silentbench_baselines.gmm_hmm.features import deltas, discriminant, is_loud, spliced
from silentbench_baselines.gmm_hmm.lexicon import STATES, Phones
from silentbench_baselines.gmm_hmm.threads import in_order
from silentbench_baselines.training.weights import read_weights, write_weights

GROWING_SHARE = 0.75  # of a stage's passes
SINGLE_PASSES = 3  # from a flat start, before any Gaussian is split
STARTING_SHARDS = 16  # enough for monophones that only align for the tree
VARIANCE_FLOOR = 0.01  # of the variance of all frames
FIRST_STAY = 0.7
STAY_RANGE = (0.05, 0.95)
MOST_PER_STATE = 48  # Gaussians; silence would take hundreds, and slow every frame.
OCCUPANCY_POWER = 0.3  # A state's share of the Gaussians grows as this power of its frames.

SILENCE_WEIGHT = 0.1  # in the transform, which is there to tell phones apart
TRIPHONE_FLOOR = 0.45  # After the transform, a class's variance is about 1.
STATES_PER_ROOT_FRAME = 1.3  # for the square root of the frames of speech

Step = Callable[[AcousticModel], AcousticModel]


class StageSettings(Checked):
    passes: PositiveInt  # over the data; the Gaussians grow in the first three quarters
    gaussians: PositiveInt  # at most, in all
    method: Literal["baum-welch", "viterbi"]


class TriphoneSettings(StageSettings):
    states: PositiveInt  # at most, after tying
    frames_per_state: PositiveInt  # at least


class TrainingSettings(Checked):
    monophone: StageSettings
    triphone: TriphoneSettings | None
    frames_per_gaussian: PositiveInt  # at least

    @property
    def last_stage(self) -> StageSettings:
        return self.triphone or self.monophone


def train_model(
    settings: TrainingSettings,
    phones: Phones,
    shards: Sequence[Path],
    start: AcousticModel | None,
    state_file: Path,
) -> AcousticModel:
    """From `start`, the passes of the last stage run again with its tree and sizes."""
    steps = _steps(settings, shards, is_new=start is None)
    if state_file.exists():
        arrays = read_weights(state_file, "numpy")
        model, done = AcousticModel.from_arrays(arrays, phones), arrays["done"].item()
    else:
        model, done = start or flat_start(phones, shards[:STARTING_SHARDS]), 0
    with progress_bar("Training the HMMs", len(steps), done) as advance:
        for number, step in enumerate(steps[done:], done + 1):
            model = step(model)
            write_weights(state_file, model.arrays() | {"done": np.array([number])})
            advance(1)
    return model


def one_pass(
    shards: Sequence[Path],
    stage: StageSettings,
    least_frames: int,
    progress: float,
    model: AcousticModel,
) -> AcousticModel:
    """Estimate again, then grow to `progress` of the stage's size."""
    statistics = expectation(model, shards, stage.method == "viterbi")
    # Triphones have other features, and may have more frames, so theirs is another scale.
    plot(f"Log likelihood, {len(statistics.stays):,} states", None, statistics.log_likelihood)
    model = maximisation(model, statistics)
    if 0 < progress <= 1:
        return grown(model, statistics, stage.gaussians, least_frames, progress)
    return model


def _steps(settings: TrainingSettings, shards: Sequence[Path], is_new: bool) -> list[Step]:
    def passes(stage: StageSettings, shards: Sequence[Path], single: int) -> list[Step]:
        growing = max(round(GROWING_SHARE * stage.passes) - single, 1)
        return [
            partial(one_pass, shards, stage, settings.frames_per_gaussian, (n - single) / growing)
            for n in range(1, stage.passes + 1)
        ]

    if not is_new:
        return passes(settings.last_stage, shards, single=settings.last_stage.passes)
    if not (triphone := settings.triphone):
        return passes(settings.monophone, shards, SINGLE_PASSES)
    return [
        *passes(settings.monophone, shards[:STARTING_SHARDS], SINGLE_PASSES),
        lambda m: tied_triphones(m, shards, triphone.states, triphone.frames_per_state),
        *passes(triphone, shards, single=0),
    ]


@dataclass(frozen=True)
class Statistics:
    log_likelihood: float
    sums: np.ndarray  # (Gaussians, WIDTH): summed moments
    stays: np.ndarray  # (tied states): self-loops taken

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(*(mine + vars(other)[name] for name, mine in vars(self).items()))


def flat_start(phones: Phones, shards: Sequence[Path]) -> AcousticModel:
    """Silence starts from the quiet frames, and every phone from the loud ones.

    If all started alike, phones would learn the long silences around the speech.
    """
    quiet, loud = np.zeros((2, 1, WIDTH))
    for path in shards:
        for frames in Shard.read(path).frames:
            transform = deltas(frames.shape[1])
            rows, is_speech = moments(spliced(frames) @ transform), is_loud(frames)
            quiet += rows[~is_speech].sum(axis=0)
            loud += rows[is_speech].sum(axis=0)
    floor = VARIANCE_FLOOR * gaussians(quiet + loud, np.full(transform.shape[1], 1e-3))[1][0]
    bases = len(phones.bases)
    sums = np.repeat(np.vstack([quiet, loud]), [STATES, STATES * (bases - 1)], axis=0)
    stay = np.full(len(sums), FIRST_STAY)
    return AcousticModel(
        phones, transform, Tree.monophone(bases), Mixtures.single(sums, floor), stay
    )


def expectation(model: AcousticModel, shards: Sequence[Path], viterbi: bool) -> Statistics:
    parts = in_order(partial(_statistics, model, viterbi), shards)
    return sum(parts, next(parts))


def _statistics(model: AcousticModel, viterbi: bool, path: Path) -> Statistics:
    shard, table, first = Shard.read(path), model.mixtures.table, model.mixtures.first
    tied = model.tree.states(shard.triphones).ravel()
    total, sums, stays = 0.0, np.zeros(table.shape), np.zeros(len(model.stay))
    for rows, untied, visits in shard.alignments(model, viterbi):
        accumulate(sums, table, first, rows, visits.times, tied[untied], visits.shares)
        stays += np.bincount(tied[untied], visits.stays, len(stays))
        total += visits.log_likelihood
    return Statistics(total, sums, stays)


def maximisation(model: AcousticModel, statistics: Statistics) -> AcousticModel:
    frames = model.mixtures.occupancy(statistics.sums)
    stay = np.divide(statistics.stays, frames, out=model.stay.copy(), where=frames > 1)
    mixtures = model.mixtures.reestimated(statistics.sums)
    return replace(model, mixtures=mixtures, stay=stay.clip(*STAY_RANGE))


def grown(
    model: AcousticModel, statistics: Statistics, total: int, least_frames: int, progress: float
) -> AcousticModel:
    """Split Gaussians. When `progress` is 1 there are `total`, if the frames suffice."""
    frames = model.mixtures.occupancy(statistics.sums)
    shares = frames**OCCUPANCY_POWER
    sizes = np.minimum(total * shares / shares.sum(), frames / least_frames)
    sizes = sizes.clip(max=MOST_PER_STATE)
    return replace(model, mixtures=model.mixtures.split(np.round(sizes**progress)))


def tied_triphones(
    model: AcousticModel, shards: Sequence[Path], most_states: int, least_frames: int
) -> AcousticModel:
    """Learn the transform, grow the tree, and give each of its leaves one Gaussian."""
    transform = _learned_transform(model, shards)
    triphones, sums = _triphone_moments(model, transform, shards)
    floor = np.full(transform.shape[1], TRIPHONE_FLOOR)
    most_states = min(most_states, round(STATES_PER_ROOT_FRAME * sums[STATES:, 0].sum() ** 0.5))
    tree = grow_tree(triphones, sums, len(model.phones.bases), floor, most_states, least_frames)
    states, roots = tree.states(triphones).ravel(), roots_and_answers(triphones)[0]
    stay = np.full(states.max() + 1, FIRST_STAY)
    stay[states] = model.stay[roots]
    # One average frame stands in for a state that no alignment has visited.
    by_state = pooled(sums, states, len(stay)) + sums.sum(axis=0) / sums[:, 0].sum()
    return AcousticModel(model.phones, transform, tree, Mixtures.single(by_state, floor), stay)


def _learned_transform(model: AcousticModel, shards: Sequence[Path]) -> np.ndarray:
    """Its classes are the states of phones with their tones, or it would discard the pitch."""

    def gather(path: Path) -> tuple[np.ndarray, np.ndarray]:
        shard = Shard.read(path)
        classes = (shard.triphones[:, 1:2] * STATES + np.arange(STATES)).ravel()
        aligned = [untied[::-1] for _, untied, _ in shard.alignments(model, viterbi=True)]
        frames = np.concatenate([spliced(cepstra) for cepstra in shard.frames])
        return classes[np.concatenate(aligned)], np.insert(frames, 0, 1, axis=1)

    by_class: dict[int, np.ndarray] = {}
    for classes, frames in in_order(gather, shards):
        for label in np.unique(classes):
            some, weight = frames[classes == label], SILENCE_WEIGHT if label < STATES else 1
            by_class[label] = by_class.get(label, 0) + weight * (some.T @ some).astype(float)
    products = np.array(list(by_class.values()))
    return discriminant(products[:, 0, 0], products[:, 0, 1:], products[:, 1:, 1:])


def _triphone_moments(
    model: AcousticModel, transform: np.ndarray, shards: Sequence[Path]
) -> tuple[np.ndarray, np.ndarray]:
    """The triphones that were heard, and the summed moments of each of their states.

    Silence comes first.
    """
    totals = {(0, phone, 0): np.zeros((STATES, WIDTH)) for phone in model.phones.plain}
    for triphones, sums in in_order(partial(_shard_moments, model, transform), shards):
        for triphone, rows in zip(map(tuple, triphones.tolist()), sums, strict=True):
            if rows[0, 0]:
                totals[triphone] = totals.get(triphone, 0) + rows
    return np.array(list(totals)), np.concatenate(list(totals.values()))


def _shard_moments(
    model: AcousticModel, transform: np.ndarray, path: Path
) -> tuple[np.ndarray, np.ndarray]:
    shard = Shard.read(path)
    sums = np.zeros((len(shard.triphones) * STATES, WIDTH))
    # A state with one Gaussian gets whole frames, whatever that Gaussian is.
    table, first = np.zeros(sums.shape, np.float32), np.arange(len(sums) + 1)
    aligned = shard.alignments(model, viterbi=True)
    for cepstra, (_, untied, visits) in zip(shard.frames, aligned, strict=True):
        rows = moments(spliced(cepstra) @ transform)
        accumulate(sums, table, first, rows, visits.times, untied, visits.shares)
    return shard.triphones, sums.reshape(-1, STATES, WIDTH)

"""The acoustic model, and its estimation from statistics summed over shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from silentbench_baselines.gmm_hmm.alignment import Alignment, align
from silentbench_baselines.gmm_hmm.corpus import Shard
from silentbench_baselines.gmm_hmm.features import is_loud
from silentbench_baselines.gmm_hmm.mixtures import WIDTH, Mixtures, accumulate, gaussians, moments
from silentbench_baselines.gmm_hmm.phones import STATES, Phones
from silentbench_baselines.gmm_hmm.threads import in_order
from silentbench_baselines.gmm_hmm.transform import deltas, spliced
from silentbench_baselines.gmm_hmm.tying import Tree

VARIANCE_FLOOR = 0.01  # of the variance of all frames
FIRST_STAY = 0.7
STAY_RANGE = (0.05, 0.95)
MOST_PER_STATE = 48  # Gaussians; silence would take hundreds, and slow every frame.
OCCUPANCY_POWER = 0.3  # A state's share of the Gaussians grows as this power of its frames.


@dataclass(frozen=True)
class AcousticModel:
    phones: Phones
    transform: np.ndarray  # (spliced values, dimensions)
    tree: Tree
    mixtures: Mixtures
    stay: np.ndarray  # (tied states): the self-loop's probability

    @property
    def transitions(self) -> np.ndarray:
        """(tied states, 2): the log probabilities of staying and of leaving."""
        return np.log(np.stack([self.stay, 1 - self.stay], axis=1))

    def observe(self, cepstra: np.ndarray) -> np.ndarray:
        """The moments that the mixtures score."""
        return moments(spliced(cepstra) @ self.transform)

    def alignments(
        self, shard: Shard, viterbi: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Alignment]]:
        """For each utterance: its moments, the triphone state of each visit, and the visits."""
        tied, transitions = self.tree.states(shard.triphones).ravel(), self.transitions
        for frames, nodes, edges in zip(shard.frames, shard.nodes, shard.edges, strict=True):
            untied, rows = (
                (nodes[:, None] * STATES + np.arange(STATES)).ravel(),
                self.observe(frames),
            )
            found = align(rows, edges, tied[untied], self.mixtures, transitions, viterbi)
            assert found, "A shard holds no utterance that is too short for its graph."
            yield rows, untied[found.positions], found

    def best_states(self, shard: Shard) -> list[np.ndarray]:
        """For each utterance, the tied state of each frame."""
        tied = self.tree.states(shard.triphones).ravel()
        return [tied[untied[::-1]] for _, untied, _ in self.alignments(shard, viterbi=True)]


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
    for rows, untied, visits in model.alignments(shard, viterbi):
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

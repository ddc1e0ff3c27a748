"""The acoustic model: a tree that ties the states of triphones, and a mixture for each tied state.

A Gaussian's log density is linear in a frame's moments (1, x, x²), and its statistics are their
sum. So both are one short loop over rows of a fixed width, which the compiler vectorises.
"""

import heapq
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Self

import numba
import numpy as np

from silentbench_baselines.gmm_hmm.features import spliced
from silentbench_baselines.gmm_hmm.lexicon import SILENCE, STATES, VARIANTS, Phones

WIDTH = 96  # of a row of moments, padded with zeros
NEGLIGIBLE = 12.0  # nats below the best term of a sum
LEAST_FRAMES = 3  # from which a Gaussian is estimated
SPLIT_DEVIATIONS = 0.2

LEAF = -1
LEFT, VARIANT, RIGHT = range(3)  # what a question asks about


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

    def arrays(self) -> dict[str, np.ndarray]:
        """As its files name them."""
        tree = {f"tree.{name}": values for name, values in asdict(self.tree).items()}
        mixtures = {f"mixtures.{name}": values for name, values in asdict(self.mixtures).items()}
        return tree | mixtures | {"transform": self.transform, "stay": self.stay}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], phones: Phones) -> Self:
        tree = Tree(*(arrays[f"tree.{field.name}"] for field in fields(Tree)))
        mixtures = Mixtures(*(arrays[f"mixtures.{field.name}"] for field in fields(Mixtures)))
        return cls(phones, arrays["transform"], tree, mixtures, arrays["stay"])


@dataclass(frozen=True)
class Mixtures:
    first: np.ndarray  # (states + 1): state s has the Gaussians first[s] to first[s + 1]
    weights: np.ndarray  # (Gaussians)
    means: np.ndarray  # (Gaussians, dimensions)
    variances: np.ndarray
    floor: np.ndarray  # (dimensions): the least variance

    @classmethod
    def single(cls, sums: np.ndarray, floor: np.ndarray) -> Self:
        """One Gaussian for each row of summed moments."""
        means, variances = gaussians(sums, floor)
        return cls(np.arange(len(sums) + 1), np.ones(len(sums), "f4"), means, variances, floor)

    @cached_property
    def table(self) -> np.ndarray:
        """(Gaussians, WIDTH): a row times a frame's moments is a weighted log density."""
        means, variances = self.means.astype(float), self.variances.astype(float)
        spread = (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
        return _rows(np.log(self.weights) - spread / 2, means / variances, -0.5 / variances)

    def occupancy(self, sums: np.ndarray) -> np.ndarray:
        """The frames of each state, from the summed moments of each Gaussian."""
        return np.add.reduceat(sums[:, 0], self.first[:-1])

    def reestimated(self, sums: np.ndarray) -> Mixtures:
        """The maximisation step. A Gaussian with too few frames keeps its place."""
        means, variances = gaussians(sums, self.floor)
        is_seen = sums[:, :1] >= LEAST_FRAMES
        counts = sums[:, :1] + 1e-6
        totals = np.repeat(self.occupancy(counts), np.diff(self.first))
        return Mixtures(
            self.first,
            (counts[:, 0] / totals).astype("f4"),
            np.where(is_seen, means, self.means),
            np.where(is_seen, variances, self.variances),
            self.floor,
        )

    def split(self, sizes: np.ndarray) -> Mixtures:
        """Halve each state's heaviest Gaussians until it has `sizes[state]` of them."""
        grown, first = [], [0]
        for size, (start, end) in zip(sizes, pairwise(self.first), strict=True):
            heap = [(-self.weights[parent], parent, 0.0) for parent in range(start, end)]
            heapq.heapify(heap)
            while len(heap) < size:
                weight, parent, shift = heapq.heappop(heap)
                step = SPLIT_DEVIATIONS * weight / -self.weights[parent]
                heapq.heappush(heap, (weight / 2, parent, shift - step))
                heapq.heappush(heap, (weight / 2, parent, shift + step))
            grown += heap
            first.append(len(grown))
        weights, parents, shifts = map(np.array, zip(*grown, strict=True))
        variances = self.variances[parents]
        means = self.means[parents] + shifts[:, None].astype("f4") * np.sqrt(variances)
        return Mixtures(np.array(first), -weights, means, variances, self.floor)


def moments(frames: np.ndarray) -> np.ndarray:
    """(frames, WIDTH): 1, x and x²."""
    frames = frames.astype(np.float32, copy=False)
    return _rows(np.ones(len(frames)), frames, frames**2)


def gaussians(sums: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and variances of rows of summed moments."""
    size = len(floor)
    average = sums / np.maximum(sums[:, :1], 1e-10)
    means, squares = average[:, 1 : 1 + size], average[:, 1 + size : 1 + 2 * size]
    return means.astype("f4"), np.maximum(squares - means**2, floor).astype("f4")


def _rows(constant: np.ndarray, linear: np.ndarray, square: np.ndarray) -> np.ndarray:
    rows, size = np.zeros((len(constant), WIDTH), np.float32), linear.shape[1]
    rows[:, 0], rows[:, 1 : 1 + size], rows[:, 1 + size : 1 + 2 * size] = constant, linear, square
    return rows


@numba.njit(cache=True, nogil=True, fastmath=True)
def log_density(
    table: np.ndarray, start: int, end: int, frames: np.ndarray, frame: int, terms: np.ndarray
) -> float:
    """Of one frame under the Gaussians `start` to `end`, whose own are left in `terms`."""
    best = np.float32(-1e30)
    for gaussian in range(start, end):
        term = np.float32(0)
        for column in range(WIDTH):
            term += table[gaussian, column] * frames[frame, column]
        terms[gaussian] = term
        best = max(best, term)
    if end - start == 1:
        return float(best)
    total = np.float32(0)
    for gaussian in range(start, end):
        if terms[gaussian] > best - NEGLIGIBLE:
            total += np.exp(terms[gaussian] - best)
    return best + np.log(total)


@numba.njit(cache=True, nogil=True, fastmath=True)
def accumulate(
    sums: np.ndarray,
    table: np.ndarray,
    first: np.ndarray,
    frames: np.ndarray,
    times: np.ndarray,
    states: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Add `shares[i]` of frame `times[i]` to the Gaussians of `states[i]`, by their posteriors."""
    terms = np.empty(len(table), np.float32)
    for visit in range(len(times)):
        frame, start, end = times[visit], first[states[visit]], first[states[visit] + 1]
        total = log_density(table, start, end, frames, frame, terms)
        for gaussian in range(start, end):
            if terms[gaussian] > total - NEGLIGIBLE:
                share = shares[visit] * np.exp(terms[gaussian] - total)
                for column in range(WIDTH):
                    sums[gaussian, column] += share * frames[frame, column]


@dataclass(frozen=True)
class Tree:
    """A decision tree, which also gives states to triphones that were never heard.

    Node base × STATES + s is the root for state s of that base.
    """

    asks: np.ndarray  # (nodes): LEFT, VARIANT, RIGHT or LEAF
    members: np.ndarray  # (nodes, values): the values that answer yes
    leads: np.ndarray  # (nodes): the child for no, before the one for yes; a leaf's tied state

    @classmethod
    def monophone(cls, bases: int) -> Self:
        roots = bases * STATES
        members = np.zeros((roots, max(bases, VARIANTS)), bool)
        return cls(np.full(roots, LEAF), members, np.arange(roots))

    def states(self, triphones: np.ndarray) -> np.ndarray:
        """(triphones, STATES): their tied states."""
        nodes, answers = roots_and_answers(triphones)
        while len(rows := np.flatnonzero(self.asks[nodes] != LEAF)):
            at = nodes[rows]
            nodes[rows] = self.leads[at] + self.members[at, answers[rows, self.asks[at]]]
        return self.leads[nodes].reshape(-1, STATES)


def roots_and_answers(triphones: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each state of each triphone: its root, and its left base, variant and right base."""
    answers = np.repeat(triphones.astype(np.int64), STATES, axis=0)
    bases, answers[:, VARIANT] = np.divmod(answers[:, VARIANT], VARIANTS)
    return bases * STATES + np.arange(len(answers)) % STATES, answers


def grow_tree(
    triphones: np.ndarray,
    sums: np.ndarray,
    bases: int,
    floor: np.ndarray,
    most_states: int,
    least_frames: float,
) -> Tree:
    """Always take the split that gains most likelihood, with one Gaussian on each side.

    `sums` holds the summed moments of each state of each triphone.
    """
    roots, answers = roots_and_answers(triphones)
    start = Tree.monophone(bases)
    asks, members, leads = list(start.asks), list(start.members), list(start.leads)
    values = start.members.shape[1]
    by_root = pooled(sums, roots, bases * STATES).reshape(bases, STATES, -1)
    # A neighbour matters by the state that touches this phone.
    classes = np.vstack([_classes(by_root[:, state], floor, values) for state in range(STATES)])
    classes = np.unique(classes, axis=0)
    questions = {LEFT: classes, VARIANT: np.eye(VARIANTS, values, dtype=bool), RIGHT: classes}
    heap: list[tuple[float, int, int, np.ndarray, np.ndarray]] = []

    def consider(node: int, rows: np.ndarray) -> None:
        total, splits = sums[rows].sum(axis=0, keepdims=True, dtype=float), []
        for subject, sets in questions.items() if total[0, 0] >= 2 * least_frames else ():
            seen, which = np.unique(answers[rows, subject], return_inverse=True)
            yes = np.einsum("qv,vm->qm", sets[:, seen] * 1.0, pooled(sums[rows], which, len(seen)))
            gains = _fit(yes, floor) + _fit(total - yes, floor) - _fit(total, floor)
            gains[np.minimum(yes[:, 0], total[0, 0] - yes[:, 0]) < least_frames] = 0
            splits.append((-gains.max(), node, subject, sets[gains.argmax()], rows))
        if splits and min(splits)[0] < 0:
            heapq.heappush(heap, min(splits))

    for root in range((SILENCE + 1) * STATES, bases * STATES):
        consider(root, np.flatnonzero(roots == root))
    for state in range(bases * STATES, most_states):
        if not heap:
            break
        _, node, subject, question, rows = heapq.heappop(heap)
        asks[node], members[node] = subject, question
        leads += [leads[node], state]
        leads[node] = len(asks)
        is_yes = question[answers[rows, subject]]
        for side in (rows[~is_yes], rows[is_yes]):
            consider(len(asks), side)
            asks.append(LEAF)
            members.append(start.members[0])
    return Tree(np.array(asks), np.array(members), np.array(leads))


def pooled(sums: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The sum of each group's rows."""
    totals = np.zeros((count, sums.shape[1]))
    np.add.at(totals, groups, sums)
    return totals


def _fit(sums: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Each row's log likelihood under its own Gaussian, but for a constant for each frame."""
    return -0.5 * sums[:, 0] * np.log(gaussians(sums, floor)[1]).sum(axis=1, dtype=float)


def _classes(sums: np.ndarray, floor: np.ndarray, values: int) -> np.ndarray:
    """Sets of bases that sound alike, by merging the nearest: no phonetic table is needed."""
    sums = sums / np.maximum(sums[:, :1], 1e-10)  # A rare phone counts as much as any other.
    clusters = np.eye(len(sums), values, dtype=bool)
    found = list(clusters.copy())
    while len(sums) > 2:
        ones, others = np.triu_indices(len(sums), 1)
        alone = _fit(sums, floor)
        pair = (_fit(sums[ones] + sums[others], floor) - alone[ones] - alone[others]).argmax()
        one, other = ones[pair], others[pair]
        sums[one] += sums[other]
        clusters[one] |= clusters[other]
        found.append(clusters[one].copy())
        sums, clusters = np.delete(sums, other, axis=0), np.delete(clusters, other, axis=0)
    return np.array(found)

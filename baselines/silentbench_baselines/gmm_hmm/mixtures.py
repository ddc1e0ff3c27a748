"""A mixture of diagonal Gaussians for each tied state: scoring, statistics and growth.

A Gaussian's log density is linear in a frame's moments (1, x, x²), and its statistics are their
sum. So both are one short loop over rows of a fixed width, which the compiler vectorises.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numba
import numpy as np

WIDTH = 96  # of a row of moments, padded with zeros
NEGLIGIBLE = 12.0  # nats below the best term of a sum
LEAST_FRAMES = 3  # from which a Gaussian is estimated
SPLIT_DEVIATIONS = 0.2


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

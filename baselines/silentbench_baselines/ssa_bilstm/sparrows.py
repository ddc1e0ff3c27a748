"""Xue and Shen's sparrow search, by equations 3 to 5 of the SSA-BiLSTM paper."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt, model_validator

from silentbench import Checked
from silentbench_baselines.training.loop import Share

# Positions (sparrows, dimensions) to their fitness (sparrows). Lower is better.
Fitness = Callable[[np.ndarray], np.ndarray]
EPSILON = 1e-50


class Flock(Checked):
    sparrows: PositiveInt
    producers: PositiveInt
    scouts: NonNegativeInt
    iterations: NonNegativeInt
    safety: Share  # ST

    @model_validator(mode="after")
    def _roles_fit(self) -> Self:
        if max(self.producers, self.scouts) > self.sparrows:
            raise ValueError("there are more producers or scouts than sparrows")
        return self


@dataclass(frozen=True)
class Found:
    position: np.ndarray
    fitness: float


def sparrow_search(
    fitness: Fitness, low: np.ndarray, high: np.ndarray, flock: Flock, rng: np.random.Generator
) -> Found:
    """The best position found between `low` and `high`. Each role is evaluated as one batch."""
    positions = rng.uniform(low, high, (flock.sparrows, len(low)))
    values = np.array(fitness(positions), float)

    def move(who: np.ndarray, to: np.ndarray) -> None:
        """A sparrow keeps its new position only if that is better."""
        if len(who):
            to = to.clip(low, high)
            tried = fitness(to)
            better = tried < values[who]
            positions[who[better]], values[who[better]] = to[better], tried[better]

    for _ in range(flock.iterations):
        producers, scroungers = np.split(values.argsort(), [flock.producers])
        worst = positions[values.argmax()].copy()
        move(producers, produce(positions[producers], flock, rng))
        leader = positions[producers[values[producers].argmin()]]
        move(scroungers, scrounge(positions[scroungers], leader, worst, flock, rng))
        scouts = rng.choice(flock.sparrows, flock.scouts, replace=False)
        move(scouts, scout(positions, values, scouts, rng))
    return Found(positions[values.argmin()], float(values.min()))


def produce(positions: np.ndarray, flock: Flock, rng: np.random.Generator) -> np.ndarray:
    """Equation 3, for the producers in order of fitness."""
    ranks = np.arange(1, len(positions) + 1)[:, None]
    if rng.random() < flock.safety:
        return positions * np.exp(-ranks / (_alpha(ranks, rng) * flock.iterations))
    return positions + rng.standard_normal(ranks.shape)


def scrounge(
    positions: np.ndarray,
    leader: np.ndarray,
    worst: np.ndarray,
    flock: Flock,
    rng: np.random.Generator,
) -> np.ndarray:
    """Equation 4: the worse half fly off, and the others join the best producer."""
    ranks = np.arange(flock.producers + 1, flock.sparrows + 1)[:, None]
    exponent = (worst - positions) / (_alpha(ranks, rng) * flock.iterations)
    starving = rng.standard_normal(ranks.shape) * np.exp(np.minimum(exponent, 700))
    signs = rng.choice([-1, 1], positions.shape)  # Z, whose pseudo-inverse is Zᵀ / dimensions
    following = leader + (abs(positions - leader) * signs).mean(axis=1, keepdims=True)
    return np.where(ranks > flock.sparrows / 2, starving, following)


def scout(
    positions: np.ndarray, values: np.ndarray, who: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Equation 5: those at the edge fly to the best place, and the best one steps aside."""
    best, worst = positions[values.argmin()], positions[values.argmax()]
    own, value = positions[who], values[who, None]
    inward = best + rng.standard_normal(own.shape) * abs(own - best)
    turn = rng.uniform(-1, 1, value.shape)
    aside = own + turn * abs(own - worst) / (value - values.max() + EPSILON)
    return np.where(value > values.min(), inward, aside)


def _alpha(ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 1 - rng.random(ranks.shape)  # in (0, 1]

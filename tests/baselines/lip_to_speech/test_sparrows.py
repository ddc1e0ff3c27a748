import numpy as np
import pytest

from silentbench import BenchError
from silentbench_baselines.ssa_bilstm import sparrows
from silentbench_baselines.ssa_bilstm.sparrows import Flock, sparrow_search

DIMENSIONS = 10
LOW, HIGH = np.full(DIMENSIONS, -5.0), np.full(DIMENSIONS, 5.0)
FLOCK = Flock(sparrows=100, producers=20, scouts=10, iterations=100, safety=0.8)


def sphere(x):
    return (x**2).sum(axis=1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def rosenbrock(x):
    x = x + 1
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


@pytest.mark.parametrize("function", [sphere, rastrigin, rosenbrock])
def test_it_beats_random_search_when_the_optimum_is_not_at_zero(function):
    """Producers shrink towards zero, so an optimum there would flatter them."""
    ours, random = [], []
    for seed in range(10):
        rng, batches = np.random.default_rng(seed), []
        optimum = rng.uniform(-3, 3, DIMENSIONS)

        def fitness(positions, optimum=optimum, batches=batches):
            assert ((positions >= LOW) & (positions <= HIGH)).all()
            batches.append(len(positions))
            return function(positions - optimum)

        found = sparrow_search(fitness, LOW, HIGH, FLOCK, rng)
        evaluations = sum(batches)
        assert len(batches) == 1 + 3 * FLOCK.iterations
        assert found.fitness == fitness(found.position[None])[0]
        ours.append(found.fitness)
        random.append(fitness(rng.uniform(LOW, HIGH, (evaluations, DIMENSIONS))).min())
    assert np.less(ours, random).all()


def test_followers_move_as_equation_4_says_with_its_pseudo_inverse():
    class Fixed:
        def random(self, shape):
            return np.full(shape, 0.5)

        standard_normal = random

        def choice(self, options, shape):
            return np.resize([1, -1, 1], shape)

    flock = Flock(sparrows=4, producers=1, scouts=0, iterations=2, safety=0.8)
    leader, worst, *own = np.random.default_rng(0).normal(size=(5, 3))
    moved = sparrows.scrounge(np.array(own), leader, worst, flock, Fixed())
    step = abs(own[0] - leader) @ np.linalg.pinv([[1, -1, 1]]) @ np.ones((1, 3))
    assert np.allclose(moved[0], leader + step)
    assert np.allclose(moved[1:], 0.5 * np.exp(worst - own[1:]))


def test_a_flat_function_and_a_flock_of_producers_do_no_harm():
    flock = Flock(sparrows=3, producers=3, scouts=3, iterations=5, safety=0.8)
    found = sparrow_search(lambda x: np.ones(len(x)), LOW, HIGH, flock, np.random.default_rng(0))
    assert np.isfinite(found.position).all()
    with pytest.raises(BenchError, match="more producers"):
        Flock.parse(flock.model_dump() | {"producers": 4}, "The flock")

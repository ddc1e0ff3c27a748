"""The acoustic model's mathematics, against sums over every path."""

from itertools import groupby, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from silentbench_baselines.gmm_hmm.acoustic import AcousticModel, Mixtures, grow_tree, moments
from silentbench_baselines.gmm_hmm.alignment import align, transcript_graph
from silentbench_baselines.gmm_hmm.decoder import Balance, Decoder, SearchSettings
from silentbench_baselines.gmm_hmm.features import discriminant
from silentbench_baselines.gmm_hmm.language_model import kneser_ney
from silentbench_baselines.gmm_hmm.lexicon import Phones

LEXICON = {"a": [("x",)], "ab": [("x", "y"), ("y1",)], "b": [("y",)], "bee": [("y",)]}
PHONES = Phones.of(phones for found in LEXICON.values() for phones in found)
FLOOR = np.full(2, 0.01)


def every_triphone():
    return np.array(list(product(range(3), [0, *range(10, 14), *range(20, 24)], range(3))))


def random_model(rng):
    """Its tree asks about both neighbours, and each state has one to three Gaussians."""
    triphones = every_triphone()
    sums = 50.0 * moments(rng.standard_normal((3 * len(triphones), 2)))
    tree = grow_tree(triphones, sums, 3, FLOOR, 40, 1)
    first = np.cumsum([0, *rng.integers(1, 4, 40)])
    weights = np.concatenate([rng.dirichlet(np.ones(size)) for size in np.diff(first)])
    means, variances = rng.standard_normal((first[-1], 2)), rng.uniform(0.3, 2, (first[-1], 2))
    mixtures = Mixtures(first, weights, means, variances, FLOOR)
    return AcousticModel(PHONES, np.eye(2), tree, mixtures, rng.uniform(0.2, 0.8, 40))


def emissions(model, frames):
    mixtures = model.mixtures
    each = norm.logpdf(frames[:, None], mixtures.means, mixtures.variances**0.5).sum(axis=2)
    parts = np.split(each + np.log(mixtures.weights), mixtures.first[1:-1], axis=1)
    return np.stack([logsumexp(part, axis=1) for part in parts], axis=1)


def durations(frames, states):
    if states == 1:
        return [(frames,)]
    firsts = range(1, frames - states + 2)
    return [(first, *rest) for first in firsts for rest in durations(frames - first, states - 1)]


def every_path(model, words, scores):
    """The log likelihood and the tied states of each way to say the words."""
    most = len(scores) // 3
    for said in product(*(PHONES.spell(LEXICON[word]) for word in words)):
        for pauses in product(range(most + 1), repeat=len(words) + 1):
            phones = [p for n, w in zip(pauses, [*said, ()], strict=True) for p in [0] * n + [*w]]
            if not 0 < len(phones) <= most:
                continue
            bases = [0, *(phone // 10 for phone in phones), 0]
            triphones = [(bases[n], phone, bases[n + 2]) for n, phone in enumerate(phones)]
            states = model.tree.states(np.array(triphones)).ravel()
            stay = model.stay[states]
            for lengths in map(np.array, durations(len(scores), len(states))):
                path = np.repeat(states, lengths)
                moves = ((lengths - 1) * np.log(stay) + np.log(1 - stay)).sum()
                yield scores[np.arange(len(path)), path].sum() + moves, path


def aligned(model, words, frames, viterbi):
    graph = transcript_graph([PHONES.spell(LEXICON[word]) for word in words])
    states = model.tree.states(graph.triphones).ravel()
    models = model.mixtures, model.transitions
    return align(moments(frames), graph.edges, states, *models, viterbi), states


@pytest.mark.parametrize("words", [[], ["a"], ["ab"], ["b", "ab"], ["a", "a", "b"]])
def test_forward_sums_posteriors_and_viterbi_paths_equal_brute_force(words):
    rng = np.random.default_rng(len("".join(words)))
    model, frames = random_model(rng), rng.standard_normal((13, 2))
    scores, paths = map(
        np.array, zip(*every_path(model, words, emissions(model, frames)), strict=True)
    )
    posteriors = np.exp(scores - logsumexp(scores))

    found, states = aligned(model, words, frames, viterbi=False)
    assert found.log_likelihood == pytest.approx(logsumexp(scores), abs=1e-3)
    shares = np.zeros((13, 40))
    np.add.at(shares, (found.times, states[found.positions]), found.shares)
    assert np.allclose(shares, np.tensordot(posteriors, np.eye(40)[paths], 1), atol=1e-3)
    stays = posteriors @ (paths[:, 1:] == paths[:, :-1]).sum(axis=1)
    assert found.stays.sum() == pytest.approx(stays, abs=1e-3)

    best, states = aligned(model, words, frames, viterbi=True)
    assert best.log_likelihood == pytest.approx(scores.max(), abs=1e-3)
    assert states[best.positions[::-1]].tolist() == paths[scores.argmax()].tolist()


def test_too_few_frames_have_no_alignment():
    rng = np.random.default_rng(0)
    assert aligned(random_model(rng), ["a", "b"], rng.standard_normal((5, 2)), False)[0] is None


@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_the_best_sentence_of_all(seed):
    rng = np.random.default_rng(seed)
    model, frames = random_model(rng), rng.standard_normal((11, 2))
    text = [rng.choice(list(LEXICON), rng.integers(1, 4)).tolist() for _ in range(30)]
    ngram, scores, balance = kneser_ney(text, 3), emissions(model, frames), Balance(0.5, -2.0)
    totals = {
        words: max(score for score, _ in every_path(model, words, scores)) / balance.lm_weight
        + ngram.log_probability([words])
        - balance.insertion_penalty * len(words)
        for length in range(4)
        for words in product(LEXICON, repeat=length)
    }
    limits = SearchSettings(beam=1000, tokens=5000)
    for has_network, evidence in ((False, moments(frames)), (True, scores.astype("f4"))):
        decoder = Decoder(model, ngram, LEXICON, limits, has_network)
        score, words = decoder.best_path(evidence, balance)
        assert score == pytest.approx(max(totals.values()), abs=1e-2)
        assert totals[tuple(word.text for word in words)] == pytest.approx(score, abs=1e-2)


def test_the_tree_asks_about_the_context_that_matters():
    rng = np.random.default_rng(0)
    triphones = every_triphone()
    is_shifted = (triphones[:, 1] // 10 == 2) & (triphones[:, 2] == 1)
    frames = rng.standard_normal((len(triphones), 3, 200, 2)) + 3 * is_shifted[:, None, None, None]
    sums = moments(frames.reshape(-1, 2)).reshape(3 * len(triphones), 200, -1).sum(axis=1)
    states = grow_tree(triphones, sums, 3, FLOOR, 12, 100).states(triphones)
    kinds = sorted(zip(map(tuple, states.tolist()), triphones[:, 1] // 10, is_shifted, strict=True))
    assert len(list(groupby(kinds))) == len(np.unique(states, axis=0)) == 4


def test_splitting_keeps_each_states_weight_and_mean():
    mixtures = random_model(np.random.default_rng(0)).mixtures
    grown = mixtures.split(np.full(40, 7))

    def means(some):
        return np.add.reduceat(some.weights[:, None] * some.means, some.first[:-1])

    assert np.all(np.diff(grown.first) == 7)
    assert len(np.unique(grown.means, axis=0)) == 280
    assert np.allclose(np.add.reduceat(grown.weights, grown.first[:-1]), 1)
    assert np.allclose(means(grown), means(mixtures), atol=1e-5)


def test_the_transform_makes_each_class_diagonal():
    rng = np.random.default_rng(0)
    sources = rng.standard_normal((6, 20_000, 4)) * rng.uniform(0.3, 3, (6, 1, 4))
    frames = (sources + rng.standard_normal((6, 1, 4))) @ rng.standard_normal((4, 4))
    transform = discriminant(np.full(6, 20_000.0), frames.sum(axis=1), frames.mT @ frames)
    for some in frames @ transform:
        assert np.allclose(np.corrcoef(some.T), np.eye(4), atol=0.08)

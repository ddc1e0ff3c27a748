"""The likeliest words, from a score for each in every frame and from which follow which."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array


class Bigrams:
    """Witten and Bell's smoothing. Words count from 1, and 0 is the edge of a sentence."""

    def __init__(self, sentences: Sequence[Sequence[int]], words: int) -> None:
        text = np.array([0, *(word for sentence in sentences for word in (*sentence, 0))])
        pairs = coo_array((np.ones(len(text) - 1), (text[:-1], text[1:])), (words + 1,) * 2)
        counts = pairs.toarray()
        kinds = (counts > 0).sum(1, keepdims=True).clip(1)
        alone = (counts.sum(0) + 1) / (counts.sum() + words + 1)
        shares = (counts + kinds * alone) / (counts.sum(1, keepdims=True) + kinds)
        self.scores = np.log(shares).astype(np.float32)  # (before, after)


def best_words(emissions: np.ndarray, follows: np.ndarray) -> list[int]:
    """Viterbi's search. `emissions` are CTC's (frames, blank and words), and `follows` the score of
    each word after each. A path is in a word, or in the blanks after one."""
    size = emissions.shape[1]
    words = np.arange(size)
    scores = np.full((2, size), -np.inf)  # in the blanks, and in the word
    scores[0, 0] = 0
    steps = []
    for emission in emissions:
        was_inside = scores.argmax(0)
        entering = scores.max(0)[:, None] + follows
        entering[words, words] = scores[0] + follows.diagonal()  # A repeat needs a blank between.
        before = entering.argmax(0)
        stays = scores[1] >= entering[before, words]
        came = np.where(stays, size + words, before + size * was_inside[before] * (before != words))
        steps.append(np.r_[words + size * was_inside, came])
        inside = np.maximum(scores[1], entering[before, words]) + emission
        scores = np.array([scores.max(0) + emission[0], np.r_[-np.inf, inside[1:]]])
    state, found = int((scores + follows[:, 0]).argmax()), []
    for step in reversed(steps):
        if state > size and step[state] != state:
            found.append(state - size)
        state = int(step[state])
    return found[::-1]

"""CTC prefix search under an n-gram model of characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from silentbench_baselines.gmm_hmm.language_model import END_NUMBER, NO_STATE, follow, kneser_ney
from silentbench_baselines.vsg.settings import LanguageSettings
from silentbench_baselines.vsg.vocabulary import EOS, Vocabulary

BLANK = 0  # the sound of the token <eos>
STATES_KEPT = 4096
SURELY = 0.99


class CharacterModel:
    """State 0 starts a sentence."""

    def __init__(
        self, sentences: Sequence[str], vocabulary: Vocabulary, settings: LanguageSettings
    ) -> None:
        words, self._automaton = kneser_ney(sentences, settings.order)
        self._settings = settings
        self._tokens = np.array([vocabulary.encode(word)[0] for word in words])
        self._tokens[END_NUMBER] = EOS
        self._words = {token: word for word, token in enumerate(self._tokens.tolist())}
        self._size = len(vocabulary)
        self.scores = lru_cache(STATES_KEPT)(self._scores)

    def after(self, state: int, token: int) -> int:
        return int(follow(self._automaton, state, self._words[token])[1])

    def _scores(self, state: int) -> np.ndarray:
        """What each token adds to a hypothesis in this state: (tokens)."""
        if state == NO_STATE:
            return np.full(self._size, -np.inf)
        first, words, weights, _, shorter, backoff = self._automaton
        settings, arcs = self._settings, slice(first[state], first[state + 1])
        scores = self.scores(shorter[state]) + settings.weight * backoff[state]
        scores[self._tokens[words[arcs]]] = settings.weight * weights[arcs] + settings.bonus
        return scores


@dataclass
class Prefix:
    state: int
    ended: float = -np.inf  # the score of its alignments that end in a blank
    sounding: float = -np.inf  # and of those that end in its last sound

    @property
    def score(self) -> float:
        return float(np.logaddexp(self.ended, self.sounding))


def prefix_search(
    heard: np.ndarray, sounds: np.ndarray, model: CharacterModel, beam: int
) -> tuple[int, ...]:
    """The best tokens for log-probabilities (frames, sounds). `sounds` gives each token's."""
    prefixes: dict[tuple[int, ...], Prefix] = {(): Prefix(0, ended=0.0)}
    # In a run of frames that are surely blank, the first already ends every prefix.
    is_blank = heard[:, BLANK] > np.log(SURELY)
    for frame in heard[~(is_blank & np.r_[False, is_blank[:-1]])]:
        texts, olds = list(prefixes), list(prefixes.values())
        lasts = sounds[[text[-1] if text else EOS for text in texts]]
        scores, ended = np.array([(old.score, old.ended) for old in olds]).T
        # The same sound twice needs a blank between.
        grown = np.array([model.scores(old.state) for old in olds])
        grown += frame[sounds]
        grown += np.where(sounds == lasts[:, None], ended[:, None], scores[:, None])
        grown[:, EOS] = -np.inf

        rows, new = {text: row for row, text in enumerate(texts)}, {}
        for text, old, last, score in zip(texts, olds, lasts, scores, strict=True):
            sounding = old.sounding + frame[last]
            if text and (parent := rows.get(text[:-1])) is not None:
                sounding = np.logaddexp(sounding, grown[parent, text[-1]])
                grown[parent, text[-1]] = -np.inf
            new[text] = Prefix(old.state, score + frame[BLANK], sounding)
        worst = min(prefix.score for prefix in new.values()) if len(new) == beam else -np.inf
        places = np.flatnonzero(grown > worst)
        for place in places[np.argsort(-grown.flat[places])[:beam]].tolist():
            row, token = divmod(place, len(sounds))
            state = model.after(olds[row].state, token)
            new[*texts[row], token] = Prefix(state, sounding=grown[row, token])
        prefixes = dict(sorted(new.items(), key=lambda pair: -pair[1].score)[:beam])
    return max(prefixes, key=lambda t: prefixes[t].score + model.scores(prefixes[t].state)[EOS])

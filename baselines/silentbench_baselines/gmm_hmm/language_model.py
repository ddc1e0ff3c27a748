"""Language models as the search reads them: automata with back-off.

An n-gram is estimated with interpolated, modified Kneser-Ney smoothing, or read from an ARPA file.
"""

import gzip
import math
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from sys import intern
from typing import NamedTuple

import numba
import numpy as np

from silentbench import BenchError
from silentbench_baselines.gmm_hmm.lexicon import fold

START, END = "<s>", "</s>"
END_NUMBER = 0
NO_STATE = -1
PLAIN_DISCOUNTS = (0.5, 1.0, 1.5)  # of n-grams seen once, twice, and more often
LESS_SMOOTHING = (0.1, 0.01)
LEAST_DEV_SENTENCES = 20
MOST_NGRAMS = 10_000_000  # Each takes about 500 bytes while it is read.
NOT_SPOKEN = re.compile(r"<.*>|\[.*]|!sil")  # such as <unk> and [noise]

Gram = tuple[str, ...]
type Choice = tuple[LanguageModel, int, float]  # with its order and smoothing


class Automaton(NamedTuple):
    """State 0 starts a sentence. Weights are natural logarithms."""

    first: np.ndarray  # (states + 1): state s has the arcs first[s] to first[s + 1], by word
    words: np.ndarray  # (arcs)
    weights: np.ndarray  # (arcs)
    targets: np.ndarray  # (arcs)
    shorter: np.ndarray  # (states): where a word with no arc is looked up, or NO_STATE
    backoff: np.ndarray  # (states): the weight of doing so


class LanguageModel(NamedTuple):
    vocabulary: list[str]  # END first
    automaton: Automaton

    def log_probability(self, sentences: Sequence[Sequence[str]]) -> float:
        numbers = {word: number for number, word in enumerate(self.vocabulary)}
        total = 0.0
        for sentence in sentences:
            state = 0
            for word in [*sentence, END]:
                weight, state = follow(self.automaton, state, numbers.get(word, -1))
                total += weight
        return total


def language_model(
    arcs: Sequence[tuple[int, str, float, int]], backoffs: Sequence[tuple[int, float]]
) -> LanguageModel:
    """From arcs (source, word, weight, target) and each state's (shorter state, weight)."""
    vocabulary = [END, *sorted({arc[1] for arc in arcs} - {END})]
    numbers = {word: number for number, word in enumerate(vocabulary)}
    sources, words, weights, targets = zip(*arcs, strict=True)
    numbered = np.array([numbers[word] for word in words], np.int32)
    order = np.lexsort((numbered, sources))
    shorter, backoff = zip(*backoffs, strict=True)
    automaton = Automaton(
        np.searchsorted(np.array(sources)[order], np.arange(len(backoffs) + 1)),
        numbered[order],
        np.array(weights, np.float32)[order],
        np.array(targets, np.int32)[order],
        np.array(shorter, np.int32),
        np.array(backoff, np.float32),
    )
    return LanguageModel(vocabulary, automaton)


@numba.njit(cache=True, nogil=True)
def follow(automaton: Automaton, state: int, word: int) -> tuple[float, int]:
    """The word's log probability, and the state after it."""
    first, words, weights, targets, shorter, backoff = automaton
    weight = 0.0
    while state != NO_STATE:
        low, high = first[state], first[state + 1]
        while low < high:
            middle = (low + high) // 2
            if words[middle] < word:
                low = middle + 1
            else:
                high = middle
        if low < first[state + 1] and words[low] == word:
            return weight + weights[low], numba.int64(targets[low])
        weight += backoff[state]
        state = shorter[state]
    return -np.inf, NO_STATE


def best_ngram(
    sentences: Sequence[Sequence[str]], dev: Sequence[Sequence[str]], highest: int
) -> Choice:
    """Lower the order, then the smoothing, for as long as `dev` grows more likely.

    Free text wants neither lowered. Sentences drawn from a grammar want both.
    """
    best = kneser_ney(sentences, highest), highest, 1.0
    # Another take of a training sentence would speak for learning the text by heart.
    seen = set(map(tuple, sentences))
    dev = [sentence for sentence in dev if tuple(sentence) not in seen]
    if len(dev) < LEAST_DEV_SENTENCES:
        return best
    known = set(best[0].vocabulary)
    dev = [[word for word in sentence if word in known] for sentence in dev]

    def descend(trials: Iterable[tuple[int, float]], best: Choice) -> Choice:
        for order, smoothing in trials:
            model = kneser_ney(sentences, order, smoothing)
            if model.log_probability(dev) <= best[0].log_probability(dev):
                break
            best = model, order, smoothing
        return best

    best = descend(((order, 1) for order in range(highest - 1, 1, -1)), best)
    return descend([(best[1], smoothing) for smoothing in LESS_SMOOTHING], best)


def kneser_ney(
    sentences: Iterable[Sequence[str]], order: int, smoothing: float = 1
) -> LanguageModel:
    """`smoothing` multiplies the discounts."""
    counts: list[Counter[Gram]] = [Counter() for _ in range(order + 1)]
    for sentence in sentences:
        words = (START, *sentence, END)
        for end in range(2, len(words) + 1):
            counts[min(end, order)][words[max(end - order, 0) : end]] += 1
    # A shorter n-gram counts the words that come before it, not its occurrences.
    for length in range(order, 1, -1):
        counts[length - 1].update(gram[1:] for gram in counts[length])

    weights: dict[Gram, float] = {(): -math.log(len(counts[1]))}
    backoffs: dict[Gram, float] = {}
    for grams in counts[1:]:
        discounts = [smoothing * discount for discount in _discounts(grams)]
        totals: dict[Gram, int] = defaultdict(int)
        spared: dict[Gram, float] = defaultdict(float)
        for gram, count in grams.items():
            totals[gram[:-1]] += count
            spared[gram[:-1]] += discounts[min(count, 3) - 1]
        for gram, count in grams.items():
            lower = spared[gram[:-1]] * math.exp(weights[gram[1:]])
            kept = count - discounts[min(count, 3) - 1]
            weights[gram] = math.log((kept + lower) / totals[gram[:-1]])
        backoffs |= {history: math.log(spared[history] / totals[history]) for history in totals}
    del weights[()]
    return from_ngrams(weights, backoffs)


def from_ngrams(weights: dict[Gram, float], backoffs: dict[Gram, float]) -> LanguageModel:
    """Each history that predicts something, or has a back-off weight, becomes a state."""
    histories = dict.fromkeys([(START,), (), *backoffs, *(gram[:-1] for gram in weights)])
    states = {history: number for number, history in enumerate(histories)}

    def state_after(gram: Gram) -> int:
        while gram not in states:
            gram = gram[1:]
        return states[gram]

    return language_model(
        [
            (states[gram[:-1]], gram[-1], weight, state_after(gram))
            for gram, weight in weights.items()
            if gram[-1] != START
        ],
        [
            (state_after(history[1:]), backoffs.get(history, 0.0)) if history else (NO_STATE, 0.0)
            for history in states
        ],
    )


def _discounts(grams: Counter[Gram]) -> Sequence[float]:
    """Chen and Goodman's estimates, unless the text is too small or too regular for them."""
    having = Counter(grams.values())
    if not all(having[count] for count in (1, 2, 3, 4)):
        return PLAIN_DISCOUNTS
    ratio = having[1] / (having[1] + 2 * having[2])
    found = [n - (n + 1) * ratio * having[n + 1] / having[n] for n in (1, 2, 3)]
    return found if min(found) > 0 else PLAIN_DISCOUNTS


def read_arpa(path: Path) -> LanguageModel:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path.expanduser(), "rt", encoding="utf-8-sig") as lines:
            weights, backoffs = _parse(lines, path)
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise BenchError(
            f"{path} cannot be read ({getattr(error, 'strerror', None) or error}). It should be an "
            "ARPA file in UTF-8, named .gz if it is compressed."
        ) from error
    if (END,) not in weights:
        raise BenchError(f"{path} has no unigram {END}, so no sentence can end. Estimate it again.")
    for gram in weights:
        if len(gram) > 1 and gram[:-1] not in weights and gram[:-1] != (START,):
            raise BenchError(
                f"{path} has '{' '.join(gram)}' but not its history. Estimate or prune it again."
            )
    return from_ngrams(weights, backoffs)


def _parse(lines: Iterable[str], path: Path) -> tuple[dict[Gram, float], dict[Gram, float]]:
    weights: dict[Gram, float] = {}
    backoffs: dict[Gram, float] = {}
    promised: Counter[int] = Counter()
    found: Counter[int] = Counter()
    order, spoken = 0, {START: START, END: END}
    for number, line in enumerate(lines, 1):
        fields = line.split()
        if not fields or fields[0].startswith("\\"):
            section = re.match(r"\s*\\(\d+)-grams:", line, re.I)
            order = int(section[1]) if section else order
        elif not order:
            if count := re.match(r"\s*ngram\s+(\d+)\s*=\s*(\d+)", line, re.I):
                promised[int(count[1])] = int(count[2])
            if promised.total() > MOST_NGRAMS:
                raise BenchError(f"{path} has over {MOST_NGRAMS:,} n-grams. Prune it.")
        else:
            try:
                weight, backoff = _weights(fields, order)
            except ValueError:
                raise BenchError(
                    f"{path}, line {number}, is not a log probability, {order} words and an "
                    "optional back-off weight. Export it again."
                ) from None
            found[order] += 1
            if order == 1 and not NOT_SPOKEN.fullmatch(word := fold(fields[1])):
                spoken[fields[1]] = intern(word)
            elif order == 1 and word in (START, END):
                spoken[fields[1]] = word
            gram = tuple(spoken.get(word, "") for word in fields[1 : order + 1])
            # Of words that differ only in case, the likelier one stays.
            if all(gram) and (gram not in weights or weight > weights[gram]):
                weights[gram] = weight
                if backoff:
                    backoffs[gram] = backoff
    if not found:
        raise BenchError(f"{path} has no \\1-grams: section. Give a text file in the ARPA format.")
    if found != promised:
        raise BenchError(
            f"{path} is damaged or cut short: its header counts {promised.total():,} n-grams, and "
            f"it holds {found.total():,}. Copy or export it again."
        )
    return weights, {gram: weight for gram, weight in backoffs.items() if len(gram) < max(found)}


def _weights(fields: list[str], order: int) -> tuple[float, float]:
    """A line's log probability and back-off weight, in nats."""
    if len(fields) not in (order + 1, order + 2):
        raise ValueError
    weight, backoff = float(fields[0]), float(fields[-1]) if len(fields) > order + 1 else 0.0
    if not (weight <= 1e-3 and backoff < math.inf):
        raise ValueError
    return weight * math.log(10), backoff * math.log(10)

"""Frames to timed words, by Viterbi beam search over a prefix tree of pronunciations.

A unit is one three-state model at one node. A node has a unit for each group of contexts that
the decision tree tells apart, so contexts that share their states are searched once.

The search has a copy of the prefix tree for each language-model state, and a token is a unit in one
such copy. Its scores include the best language-model weight of the words that it can still become,
so that unlikely words leave the beam before they end.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from typing import Annotated, NamedTuple

import numba
import numpy as np
from pydantic import Field

from silentbench import Checked, count_edits, first_few, notify
from silentbench_baselines.gmm_hmm.acoustic import AcousticModel, Tree, log_density
from silentbench_baselines.gmm_hmm.features import FRAME_RATE
from silentbench_baselines.gmm_hmm.language_model import (
    END_NUMBER,
    NO_STATE,
    Automaton,
    LanguageModel,
    follow,
)
from silentbench_baselines.gmm_hmm.lexicon import SILENCE, STATES, Lexicon, Spelling, base
from silentbench_baselines.gmm_hmm.threads import in_order

WEIGHT_STEP, PENALTY_STEP = 1.25, 1.0
MOST_STEPS = 4  # from the start, along either
LEAST_GAIN = 2  # errors; one fewer is as likely luck

PAUSE = -1  # in the place of a word
LOOKAHEAD_VALUES = 1 << 22  # that are kept at one time
BINS = 64  # of the histogram that narrows the beam
ROOM = 8  # for tokens within a frame, as a multiple of those that outlive it
ROOT = 0  # as a node. Silence lies there, as unit 0, and route 0 leads on from it.

Group = tuple[tuple[int, ...], tuple[int, ...]]  # tied states, and the right bases that give them


class SearchSettings(Checked):
    beam: Annotated[float, Field(gt=0)]  # in the language model's nats
    tokens: Annotated[int, Field(gt=0, le=1_000_000)]  # at most, in a frame
    lm_weight: Annotated[float, Field(gt=0)] | None = None  # None: as tuned, here and below
    insertion_penalty: float | None = None


class Word(NamedTuple):
    text: str
    start: float  # seconds
    end: float


@dataclass(frozen=True)
class Balance:
    lm_weight: float  # divides the acoustic log likelihood
    insertion_penalty: float  # for each word, in the language model's nats


class Decoder:
    def __init__(
        self,
        model: AcousticModel,
        language_model: LanguageModel,
        lexicon: Lexicon,
        limits: SearchSettings,
        has_network: bool = False,
    ) -> None:
        """With a network, `decode` takes its log likelihoods in the place of moments."""
        self.vocabulary, self.automaton = language_model
        self.limits, self.transitions = limits, model.transitions
        self.table, self.first = model.mixtures.table, model.mixtures.first
        if has_network:
            self.table = self.table[:0]
        spellings = {word: model.phones.spell(lexicon[word]) for word in self.vocabulary[1:]}
        if mute := [word for word, found in spellings.items() if not found]:
            notify(f"Training heard no example of a phone in {first_few(mute)}: never recognised.")
        self.graph = search_graph([[], *spellings.values()], model.tree, len(model.phones.bases))

    def decode(self, frames: np.ndarray, balance: Balance) -> list[Word]:
        return self.best_path(frames, balance)[1]

    def best_path(self, frames: np.ndarray, balance: Balance) -> tuple[float, list[Word]]:
        scale = 1 / balance.lm_weight
        models = (self.table, self.first, scale * self.transitions, self.graph, self.automaton)
        limits = (float(balance.insertion_penalty), self.limits.beam, self.limits.tokens)
        score, path = search(frames, *models, scale, *limits)
        words, start = [], 0
        for word, end in path[::-1].tolist():
            if word != PAUSE:
                words.append(Word(self.vocabulary[word], start / FRAME_RATE, end / FRAME_RATE))
            start = end
        return score, words

    def tune(self, dev: Sequence[tuple[np.ndarray, list[str]]], start: Balance) -> Balance:
        """Walk from `start` for as long as the errors on (frames, reference) pairs fall."""

        def balance(point: tuple[int, int]) -> Balance:
            weight = round(start.lm_weight * WEIGHT_STEP ** point[0], 2)
            return Balance(weight, start.insertion_penalty + PENALTY_STEP * point[1])

        @cache
        def errors(point: tuple[int, int]) -> int:
            heard = in_order(lambda pair: self.decode(pair[0], balance(point)), dev)
            return sum(
                count_edits(reference, [word.text for word in words]).errors
                for (_, reference), words in zip(dev, heard, strict=True)
            )

        best = (0, 0)
        for along, across in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            for _ in range(MOST_STEPS):
                point = (best[0] + along, best[1] + across)
                if errors(best) < LEAST_GAIN or errors(point) > errors(best) - LEAST_GAIN:
                    break
                best = point
        found, length = balance(best), sum(len(reference) for _, reference in dev)
        notify(
            f"Tuned to lm_weight={found.lm_weight:g} and insertion_penalty="
            f"{found.insertion_penalty:g}: {errors(best):,} errors in {length:,} development words."
        )
        return found


class SearchGraph(NamedTuple):
    """Its triphones reach across words. Each `first_of_x` cuts the next array into lists."""

    states: np.ndarray  # (units, STATES)
    nodes: np.ndarray  # (units)
    routes: np.ndarray  # (units): the list of units that may follow; silence comes first in it
    first_of_route: np.ndarray
    route_units: np.ndarray
    parents: np.ndarray  # (nodes)
    first_of_node: np.ndarray
    node_words: np.ndarray  # the words that end at a node
    first_of_word: np.ndarray
    word_nodes: np.ndarray  # the nodes at which a word ends


def search_graph(spellings: Sequence[Sequence[Spelling]], tree: Tree, bases: int) -> SearchGraph:
    """`spellings` are those of each word of the language model. The sentence's end has none."""
    phones, parents, word_nodes = _prefix_tree(spellings)
    node_words: list[list[int]] = [[] for _ in phones]
    for word, ends in enumerate(word_nodes):
        for node in ends:
            node_words[node].append(word)
    word_nodes[0] = [ROOT]
    children: list[dict[int, list[int]]] = [defaultdict(list) for _ in phones]
    for node in range(1, len(phones)):
        children[parents[node]][base(phones[node])].append(node)
    any_start = (SILENCE, *sorted(children[ROOT]))

    @cache
    def states_by_context(phone: int) -> np.ndarray:
        lefts, rights = np.divmod(np.arange(bases * bases), bases)
        triphones = np.stack([lefts, np.full_like(lefts, phone), rights], axis=1)
        return tree.states(triphones).reshape(bases, bases, -1)

    @cache
    def groups(left: int, phone: int, rights: tuple[int, ...]) -> list[Group]:
        found = defaultdict(list)
        by_right = states_by_context(phone)[left].tolist()
        for right in rights:
            found[tuple(by_right[right])].append(right)
        return [(states, tuple(some)) for states, some in found.items()]

    # A route is (the node whose children it enters, their left base, their bases).
    routes = [(ROOT, SILENCE, any_start)]
    route_numbers = {routes[0]: 0}
    units = {(ROOT, groups(SILENCE, SILENCE, (SILENCE,))[0][0], 0): 0}

    @cache
    def enter(node: int, left: int) -> list[int]:
        onward = ROOT if node_words[node] else node
        rights = any_start if node_words[node] else tuple(children[node])
        found = []
        for states, some in groups(left, phones[node], rights):
            route = (onward, base(phones[node]), some)
            if route_numbers.setdefault(route, len(routes)) == len(routes):
                routes.append(route)
            found.append(units.setdefault((node, states, route_numbers[route]), len(units)))
        return found

    route_units = []
    for node, left, rights in routes:  # The list grows as new routes are met.
        entered = [enter(child, left) for right in rights for child in children[node][right]]
        route_units.append([0] * (SILENCE in rights) + list(chain.from_iterable(entered)))
    nodes, states, onward = (np.array(column, np.int32) for column in zip(*units, strict=True))
    lists = (*_flat(route_units), np.array(parents), *_flat(node_words), *_flat(word_nodes))
    return SearchGraph(states, nodes, onward, *lists)


def _prefix_tree(
    spellings: Sequence[Sequence[Spelling]],
) -> tuple[list[int], list[int], list[list[int]]]:
    """Each node's phone and parent, and each word's last nodes, which have no children."""
    nodes = {(SILENCE, -1, False): ROOT}

    def last_node(spelling: Spelling) -> int:
        node = ROOT
        for place, phone in enumerate(spelling, 1):
            node = nodes.setdefault((phone, node, place == len(spelling)), len(nodes))
        return node

    word_nodes = [sorted(set(map(last_node, word))) for word in spellings]
    return [key[0] for key in nodes], [key[1] for key in nodes], word_nodes


def _flat(lists: Sequence[Iterable[int]]) -> tuple[np.ndarray, np.ndarray]:
    first = np.array([0, *accumulate(len(list(each)) for each in lists)])
    return first, np.fromiter(chain.from_iterable(lists), np.int32)


@numba.njit(cache=True, nogil=True)
def _look_ahead(
    graph: SearchGraph, automaton: Automaton, state: int, rows: np.ndarray, owners: np.ndarray
) -> None:
    """Fill the state's row with the best weight of the words under each node, or a bound on it."""
    first, words, weights, _, shorter, backoff = automaton
    parents, first_of_word, word_nodes = graph.parents, graph.first_of_word, graph.word_nodes
    while owners[state % len(owners)] != state:
        missing = state  # the shortest history whose row is not there
        while shorter[missing] != NO_STATE and (
            owners[shorter[missing] % len(owners)] != shorter[missing]
        ):
            missing = shorter[missing]
        row, source = missing % len(owners), shorter[missing] % len(owners)
        if shorter[missing] == NO_STATE:
            for node in range(len(parents)):
                rows[row, node] = -np.inf
        else:
            weight = backoff[missing]
            for node in range(len(parents)):
                rows[row, node] = rows[source, node] + weight
        for arc in range(first[missing], first[missing + 1]):
            for end in range(first_of_word[words[arc]], first_of_word[words[arc] + 1]):
                node = word_nodes[end]
                while node >= 0 and rows[row, node] < weights[arc]:
                    rows[row, node] = weights[arc]
                    node = parents[node]
        owners[row] = missing


@numba.njit(cache=True, nogil=True)
def _narrowed(peaks: np.ndarray, count: int, best: float, beam: float, most: int) -> float:
    """The beam that keeps about `most` tokens."""
    tokens = np.zeros(BINS, np.int64)
    for token in range(count):
        if peaks[token] > best - beam:
            tokens[min(int((best - peaks[token]) / beam * BINS), BINS - 1)] += 1
    for width in range(BINS):
        most -= tokens[width]
        if most < 0:
            return beam * max(width, 1) / BINS
    return beam


@numba.njit(cache=True, nogil=True)
def search(
    frames: np.ndarray,
    table: np.ndarray,
    first: np.ndarray,
    transitions: np.ndarray,
    graph: SearchGraph,
    automaton: Automaton,
    scale: float,
    penalty: float,
    beam: float,
    most: int,
) -> tuple[float, np.ndarray]:
    """The best path's score, and its rows of (word or PAUSE, the frame after it), last first.

    `frames` are moments for the mixtures in `table`. If that is empty, they are the tied states'
    log likelihoods. `scale` multiplies those; `transitions` come scaled.
    """
    states, nodes, routes, first_of_route, route_units, parents = graph[:6]
    first_of_node, node_words = graph.first_of_node, graph.node_words
    slots = max(min(len(automaton.shorter), LOOKAHEAD_VALUES // len(parents)), 1)
    ahead, owners = np.empty((slots, len(parents)), np.float32), np.full(slots, -1)
    emissions, heard_at = np.empty(len(transitions)), np.full(len(transitions), -1)
    terms = np.empty(len(table), np.float32)

    room, count = ROOM * most, numba.int64(0)
    units, contexts = np.empty(room, np.int64), np.empty(room, np.int64)
    scores, trails = np.empty((room, STATES)), np.empty((room, STATES), np.int64)
    promised, peaks = np.empty(room), np.empty(room)  # the look-ahead, and the best score
    # Open addressing. A bucket holds time × room + token, so a new frame empties them all.
    size = 2 << int(np.ceil(np.log2(room)))
    buckets = np.full(size, -1)
    records = [(PAUSE, 0, -1)]  # a word, the frame after it, and the record before
    exits = [(0, 0, 0.0, 0)]  # a route, a language-model state, a score and a record
    cut = -np.inf

    def emission(state: int, time: int) -> float:
        if heard_at[state] != time:
            heard_at[state] = time
            if len(table):
                found = log_density(table, first[state], first[state + 1], frames, time, terms)
            else:
                found = frames[time, state]
            emissions[state] = scale * found
        return emissions[state]

    def bucket_of(unit: int, context: int, time: int) -> int:
        bucket = ((unit * 0x9E3779B1 + context * 0x85EBCA77) >> 11) & (size - 1)
        while buckets[bucket] >= time * room:
            token = buckets[bucket] - time * room
            if units[token] == unit and contexts[token] == context:
                break
            bucket = (bucket + 1) & (size - 1)
        return bucket

    for time in range(len(frames)):
        # Within units.
        best = -np.inf
        for token in range(count):
            unit, peak = units[token], -np.inf
            for place in range(STATES - 1, -1, -1):
                score = scores[token, place] + transitions[states[unit, place], 0]
                if place:
                    moved = scores[token, place - 1] + transitions[states[unit, place - 1], 1]
                    if moved > score:
                        score, trails[token, place] = moved, trails[token, place - 1]
                score = score + emission(states[unit, place], time) if score > cut else -np.inf
                scores[token, place], peak = score, max(peak, score)
            peaks[token], best = peak, max(best, peak)
        width = _narrowed(peaks, count, best, beam, most) if count > most else beam
        kept = 0
        for token in range(count):
            if peaks[token] > best - width:
                units[kept], contexts[kept] = units[token], contexts[token]
                promised[kept] = promised[token]
                for place in range(STATES):
                    scores[kept, place] = scores[token, place]
                    trails[kept, place] = trails[token, place]
                buckets[bucket_of(units[kept], contexts[kept], time)] = time * room + kept
                kept += 1
        count = kept

        # Into units, from those that the last frame left.
        for route, context, left_with, record in exits:
            row = context % slots
            if owners[row] != context:
                _look_ahead(graph, automaton, context, ahead, owners)
            for step in range(first_of_route[route], first_of_route[route + 1]):
                unit = route_units[step]
                promise = ahead[row, nodes[unit]]
                if left_with + promise <= cut:
                    continue
                score = left_with + promise + emission(states[unit, 0], time)
                if score <= best - width:
                    continue
                best, bucket = max(best, score), bucket_of(unit, context, time)
                token = buckets[bucket] - time * room
                if token < 0:
                    if count == room:
                        continue
                    token, buckets[bucket] = count, time * room + count
                    units[token], contexts[token], promised[token] = unit, context, promise
                    for place in range(STATES):
                        scores[token, place] = -np.inf
                    count += 1
                if score > scores[token, 0]:
                    scores[token, 0], trails[token, 0] = score, record

        # Out of units. Where a word ends, its true weight replaces the promise.
        exits.clear()
        cut = best - width
        for token in range(count):
            unit, context, record = units[token], contexts[token], trails[token, STATES - 1]
            score = scores[token, STATES - 1] + transitions[states[unit, STATES - 1], 1]
            if score <= cut:
                continue
            node, route = nodes[unit], numba.int64(routes[unit])
            score -= promised[token]
            if node == ROOT:
                records.append((PAUSE, time + 1, record))
                exits.append((route, context, score, len(records) - 1))
            elif first_of_node[node] == first_of_node[node + 1]:
                exits.append((route, context, score, record))
            for end in range(first_of_node[node], first_of_node[node + 1]):
                weight, after = follow(automaton, context, numba.int64(node_words[end]))
                if score + weight - penalty > cut:
                    records.append((numba.int64(node_words[end]), time + 1, record))
                    exits.append((route, after, score + weight - penalty, len(records) - 1))

    # A sentence may end wherever silence may begin. Failing that, take the best unfinished one.
    best, last = -np.inf, 0
    for route, context, score, record in exits:
        if route_units[first_of_route[route]] == 0:
            score += follow(automaton, context, numba.int64(END_NUMBER))[0]
            if score > best:
                best, last = score, record
    if best == -np.inf:
        unfinished = -np.inf
        for token in range(count):
            for place in range(STATES):
                if scores[token, place] > unfinished:
                    unfinished, last = scores[token, place], trails[token, place]
    path, length = np.empty((len(frames), 2), np.int64), 0
    while last:
        path[length, 0], path[length, 1], last = records[last]
        length += 1
    return best, path[:length]

"""Frames aligned with a transcript: forward-backward and Viterbi on its graph, within a beam.

A position is a node's state: node × STATES + 0, 1 or 2. Emissions are computed only for the
positions in the beam, which are a handful once the models have taken shape.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numba
import numpy as np

from silentbench_baselines.gmm_hmm.acoustic import Mixtures, log_density
from silentbench_baselines.gmm_hmm.lexicon import SILENCE, STATES, Spelling, base

OUTSIDE = -1  # where an edge comes from at the start, and leads to at the end
BEAMS = (100.0, 400.0, np.inf)  # nats; the next is tried if no path reaches the end
LEAST_SHARE = 1e-6  # of a frame; a visit with less is forgotten
NEGLIGIBLE = 20.0  # nats between two terms of a sum


class Graph(NamedTuple):
    """Every way to say a transcript: its pronunciations, with optional silence, as triphones."""

    triphones: np.ndarray  # (nodes, 3): the left base, the phone and the right base
    edges: np.ndarray  # (edges, 2): from and to, sorted


def transcript_graph(words: Sequence[Sequence[Spelling]]) -> Graph:
    """Contexts reach across words. Silence has none, and may repeat."""
    phones, links = _phone_graph(words)
    bases = [*map(base, phones), SILENCE]  # The last stands for OUTSIDE.
    lefts: list[set[int]] = [set() for _ in bases]
    rights: list[set[int]] = [set() for _ in bases]
    for source, target in links:
        lefts[target].add(bases[source])
        rights[source].add(bases[target])
    nodes: dict[tuple[int, int, int], int] = {}

    def node(left: int, place: int, right: int) -> int:
        if place == OUTSIDE:
            return OUTSIDE
        key = (left, place, right) if phones[place] != SILENCE else (SILENCE, place, SILENCE)
        return nodes.setdefault(key, len(nodes))

    edges = {
        (node(left, source, bases[target]), node(bases[source], target, right))
        for source, target in links
        for left, right in product(lefts[source], rights[target])
    }
    triphones = [(left, phones[place], right) for left, place, right in nodes]
    return Graph(np.array(triphones, np.int32), np.array(sorted(edges), np.int32))


def _phone_graph(words: Sequence[Sequence[Spelling]]) -> tuple[list[int], list[tuple[int, int]]]:
    phones: list[int] = []
    links: list[tuple[int, int]] = []

    def chain(sources: list[int], spelling: Spelling) -> int:
        for phone in spelling:
            links.extend((source, len(phones)) for source in sources)
            sources = [len(phones)]
            phones.append(phone)
        return sources[0]

    def with_silence(sources: list[int]) -> list[int]:
        silence = chain(sources, (SILENCE,))
        links.append((silence, silence))
        return [*sources, silence]

    ends = with_silence([OUTSIDE])
    for spellings in words:
        ends = with_silence([chain(ends, spelling) for spelling in spellings])
    return phones, links + [(end, OUTSIDE) for end in ends if end != OUTSIDE]


class Alignment(NamedTuple):
    """Visits to positions, latest first. Viterbi's has one for each frame."""

    log_likelihood: float
    times: np.ndarray
    positions: np.ndarray
    shares: np.ndarray  # the posterior of the visit
    stays: np.ndarray  # the part of it that takes the self-loop


def align(
    frames: np.ndarray,
    edges: np.ndarray,
    states: np.ndarray,
    mixtures: Mixtures,
    transitions: np.ndarray,
    viterbi: bool,
) -> Alignment | None:
    """None if the frames are too few for the graph.

    `frames` are moments, `states` holds each position's tied state, and `transitions` each tied
    state's log probabilities of staying and leaving.
    """
    first_edge = np.searchsorted(edges[:, 0], np.arange(len(states) // STATES + 1))
    graph = (first_edge, edges[:, 1].astype(np.int64), states, transitions[states])
    for beam in BEAMS:
        found = _align(frames, *graph, mixtures.table, mixtures.first, beam, viterbi)
        if found[0] > -np.inf:
            return Alignment(*found)
    return None


@numba.njit(cache=True, nogil=True)
def _combine(one: float, other: float, viterbi: bool) -> float:
    high, low = max(one, other), min(one, other)
    return high if viterbi or low <= high - NEGLIGIBLE else high + np.log1p(np.exp(low - high))


@numba.njit(cache=True, nogil=True)
def _align(
    frames: np.ndarray,
    first_edge: np.ndarray,
    targets: np.ndarray,
    states: np.ndarray,
    transitions: np.ndarray,
    table: np.ndarray,
    first: np.ndarray,
    beam: float,
    viterbi: bool,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count, end = len(frames), len(states)  # `end` is the position after the last frame
    # The moves from position p are moves[first_move[p]:first_move[p + 1]], the self-loop first.
    first_move = np.empty(end + 1, np.int64)
    moves, made = np.empty(2 * end + len(targets), np.int64), 0
    for position in range(end):
        first_move[position], moves[made] = made, position
        made += 1
        if position % STATES < STATES - 1:
            moves[made] = position + 1
            made += 1
            continue
        for edge in range(first_edge[position // STATES], first_edge[position // STATES + 1]):
            moves[made] = end if targets[edge] == OUTSIDE else targets[edge] * STATES
            made += 1
    first_move[end] = made

    # Forward. The trellis holds only cells within the beam, so few of its pages are touched.
    first_cell = np.empty(count + 1, np.int64)
    cells = np.empty(count * end, np.int32)
    forward = np.empty((count * end, 2))  # before and after the frame's emission
    arriving, reached = np.full(end + 1, -np.inf), np.empty(end + 1, np.int64)
    emissions, heard_at = np.empty(len(first)), np.full(len(first), -1)
    terms, waiting, used = np.empty(len(table), np.float32), first_edge[0], 0
    for edge in range(waiting):
        reached[edge] = targets[edge] * STATES
        arriving[reached[edge]] = 0.0
    for time in range(count):
        first_cell[time], best = used, -np.inf
        for index in range(waiting):
            if reached[index] != end:
                state = states[reached[index]]
                if heard_at[state] != time:
                    start, stop = first[state], first[state + 1]
                    emissions[state] = log_density(table, start, stop, frames, time, terms)
                    heard_at[state] = time
                best = max(best, arriving[reached[index]] + emissions[state])
        for index in range(waiting):
            position = reached[index]
            before, arriving[position] = arriving[position], -np.inf
            if position != end and before + emissions[states[position]] >= best - beam:
                cells[used], forward[used, 0] = position, before
                forward[used, 1] = before + emissions[states[position]]
                used += 1
        waiting = 0
        for cell in range(first_cell[time], used):
            position = cells[cell]
            for move in range(first_move[position], first_move[position + 1]):
                target = moves[move]
                score = forward[cell, 1] + transitions[position, int(target != position)]
                if arriving[target] == -np.inf:
                    reached[waiting], arriving[target] = target, score
                    waiting += 1
                else:
                    arriving[target] = _combine(arriving[target], score, viterbi)
    first_cell[count], total = used, arriving[end]

    # Backward: each visit hands its posterior to the cells before it, as they contributed.
    times, positions = np.empty(used, np.int64), np.empty(used, np.int64)
    shares, stays, later = np.empty(used), np.empty(used), np.zeros(end + 1)
    later[end], visits, befores = (1.0 if total > -np.inf else 0.0), 0, np.empty(used)
    for time in range(count - 1, -1, -1):
        earlier = visits
        for cell in range(first_cell[time], first_cell[time + 1]):
            position, share, stay = cells[cell], 0.0, 0.0
            for move in range(first_move[position], first_move[position + 1]):
                target = moves[move]
                if later[target]:
                    score = forward[cell, 1] + transitions[position, int(target != position)]
                    if not viterbi:
                        part = later[target] * np.exp(score - arriving[target])
                    else:
                        part = 1.0 if score == arriving[target] and visits == earlier else 0.0
                    share += part
                    stay += part if target == position else 0.0
            if share > LEAST_SHARE:
                times[visits], positions[visits], befores[visits] = time, position, forward[cell, 0]
                shares[visits], stays[visits] = share, stay
                visits += 1
        later[end], visit = 0.0, earlier - 1
        while visit >= 0 and times[visit] == time + 1:
            later[positions[visit]] = 0.0
            visit -= 1
        for visit in range(earlier, visits):
            later[positions[visit]], arriving[positions[visit]] = shares[visit], befores[visit]
    return total, times[:visits], positions[:visits], shares[:visits], stays[:visits]

"""Align two texts, and choose the readings of them that differ least, as sclite does."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby, islice, pairwise, zip_longest

lazy import jiwer

from silentbench.metrics.wording import Either, Reading, usual

GAP = ""
# The search is quadratic, so a longer text is cut where its usual readings agree.
SEARCHED_WHOLE, AGREEING = 100, 4
SILENT_IN_A_ROW = 4

Split = Callable[[str], list[str]]
Joins = Callable[[str, str], bool]  # whether two words may be written as one
Arc = tuple[str, int]  # a unit, and the node that it leads to
State = tuple[int, int]  # a node of the reference, and one of the hypothesis
Step = tuple[State, str, str]  # the other end, and the two units


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of units along the alignment that is scored, with `GAP` opposite an extra one."""
    (chunks,) = jiwer.process_words(" ".join(reference), " ".join(hypothesis)).alignments
    return [
        pair
        for chunk in chunks
        for pair in zip_longest(
            reference[chunk.ref_start_idx : chunk.ref_end_idx],
            hypothesis[chunk.hyp_start_idx : chunk.hyp_end_idx],
            fillvalue=GAP,
        )
    ]


def closest(
    reference: Sequence[str | Either],
    hypothesis: Sequence[str | Either],
    split: Split,
    joins: Joins | None = None,
) -> tuple[list[str], list[str]]:
    """The units of the two readings with the fewest edits between them. Two words that
    `joins` allows also match the one that they spell together: "to morrow" and "tomorrow"."""
    said: list[str] = []
    heard: list[str] = []
    for pair in _stretches(reference, hypothesis, split):
        usual_units = [split(usual(tuple(parts), " ")) for parts in pair]
        # Only a runaway answer, such as one digit a thousand times, leaves no place to cut.
        if usual_units[0] == usual_units[1] or max(map(len, usual_units)) > 2 * SEARCHED_WHOLE:
            said += usual_units[0]
            heard += usual_units[1]
            continue
        ours, theirs = (Lattice(_without_silent_runs(parts), split) for parts in pair)
        if joins:
            ours.join_words_of(theirs, joins)
            theirs.join_words_of(ours, joins)
        for unit, other in _cheapest_path(ours, theirs):
            said += [unit] * (unit != GAP)
            heard += [other] * (other != GAP)
    return said, heard


def _without_silent_runs(parts: Sequence[Reading]) -> list[Reading]:
    """Each sign of "+=+=+=" may be skipped, which would link every node to all after it."""
    runs = groupby(parts, lambda part: not usual(part, " "))
    return [
        part for silent, run in runs for part in islice(run, SILENT_IN_A_ROW if silent else None)
    ]


class Lattice:
    """Each path from node 0 to one of `ends` is a reading."""

    def __init__(self, parts: Sequence[Reading], split: Split) -> None:
        self.arcs: list[list[Arc]] = [[]]
        self.joined: dict[int, list[Arc]] = {}  # arcs that may only be matched
        self.ends = {self._add(tuple(parts), 0, split)}
        for node in reversed(range(len(self.arcs))):  # An empty arc gives way to those after it.
            if skips := [to for unit, to in self.arcs[node] if unit == GAP]:
                arcs = [arc for at in (node, *skips) for arc in self.arcs[at] if arc[0] != GAP]
                self.arcs[node] = list(dict.fromkeys(arcs))
                if self.ends.intersection(skips):
                    self.ends.add(node)

    def join_words_of(self, other: Lattice, joins: Joins) -> None:
        words = {unit for arcs in other.arcs for unit, _ in arcs}
        for node, arcs in enumerate(self.arcs):
            for first, middle in arcs:
                for second, end in self.arcs[middle]:
                    if first + second in words and joins(first, second):
                        self.joined.setdefault(node, []).append((first + second, end))

    def has_one_way(self, node: int) -> bool:
        return len(self.arcs[node]) == 1 and node not in self.ends and node not in self.joined

    def _add(self, reading: Reading, node: int, split: Split) -> int:
        """Returns the node at which it ends."""
        if isinstance(reading, str):
            for unit in split(reading):
                self.arcs[node].append((unit, len(self.arcs)))
                node = len(self.arcs)
                self.arcs.append([])
        elif isinstance(reading, Either):
            lasts = [self._add(option, node, split) for option in reading.options]
            node = len(self.arcs)
            self.arcs.append([])
            for last in lasts:
                self.arcs[last].append((GAP, node))
        else:
            for part in reading:
                node = self._add(part, node, split)
        return node


def _cheapest_path(ours: Lattice, theirs: Lattice) -> list[tuple[str, str]]:
    """Reaches all that no edit can, then all that one edit can, and so on."""
    came_from: dict[State, Step] = {}
    waiting: list[tuple[State, Step]] = [((0, 0), ((0, 0), GAP, GAP))]
    while True:
        one_edit_on = []
        while waiting:
            state, step = waiting.pop()
            if state in came_from:
                continue
            came_from[state] = step
            node, other_node = state
            if node in ours.ends and other_node in theirs.ends:
                return _traced(came_from, state)
            arcs, other_arcs = ours.arcs[node], theirs.arcs[other_node]
            matches = [
                ((to, other_to), (state, unit, unit))
                for unit, to in arcs + ours.joined.get(node, [])
                for other, other_to in other_arcs + theirs.joined.get(other_node, [])
                if unit == other
            ]
            waiting += matches
            # Where both must go on with the same unit, no edit can do better.
            if not (matches and ours.has_one_way(node) and theirs.has_one_way(other_node)):
                one_edit_on += [
                    ((to, other_to), (state, unit, other))
                    for unit, to in [*arcs, (GAP, node)]
                    for other, other_to in [*other_arcs, (GAP, other_node)]
                    if (to, other_to) not in came_from
                ]
        waiting = one_edit_on[::-1]


def _traced(came_from: dict[State, Step], state: State) -> list[tuple[str, str]]:
    pairs = []
    while state != (0, 0):
        state, unit, other = came_from[state]
        pairs.append((unit, other))
    return pairs[::-1]


def _stretches(
    reference: Sequence[str | Either], hypothesis: Sequence[str | Either], split: Split
) -> Iterator[tuple[Sequence[Reading], Sequence[Reading]]]:
    """Cut along the alignment of the usual readings, so that cutting cannot add to its edits."""
    usual_units = [split(usual(tuple(parts), " ")) for parts in (reference, hypothesis)]
    if max(map(len, usual_units)) <= SEARCHED_WHOLE:
        yield reference, hypothesis
        return
    (ours, our_starts), (theirs, their_starts) = (_slots(p, split) for p in (reference, hypothesis))
    pairs = align(*usual_units)
    cuts, said, heard, last = [(0, 0)], 0, 0, 0
    for place, (unit, other) in enumerate(pairs):
        if said in our_starts and heard in their_starts and place - last >= SEARCHED_WHOLE // 5:
            agree = all(a == b for a, b in pairs[place - AGREEING : place + AGREEING])
            if agree or place - last >= SEARCHED_WHOLE:
                cuts.append((our_starts[said], their_starts[heard]))
                last = place
        said, heard = said + (unit != GAP), heard + (other != GAP)
    for (first, other_first), (end, other_end) in pairwise([*cuts, (len(ours), len(theirs))]):
        yield ours[first:end], theirs[other_first:other_end]


def _slots(parts: Sequence[str | Either], split: Split) -> tuple[list[Reading], dict[int, int]]:
    """Single units and choices, and which of them starts after so many usual units."""
    slots: list[Reading] = []
    for part in parts:
        slots += split(part) if isinstance(part, str) else [part]
    starts = accumulate((len(split(usual(slot, " "))) for slot in slots), initial=0)
    return slots, {start: number for number, start in enumerate(starts)}

"""Find a playlist's sentences in a video.

Markers only suggest where a sentence lies. It counts as found where its own sound is heard.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import find_peaks, hilbert

from silentbench.media.audio import Seconds
from silentbench.recording.matching import (
    AGREES,
    MOST_UNFILMED,
    RATE,
    likeness,
    match,
    peak,
    unfilmed,
    whitened,
)
from silentbench.recording.playlist import BURST, Cue, Playlist, marker_places

BURST_SAMPLES = round(BURST * RATE)
MARKER_AGREES = 0.25  # each of its two bursts
AGREES_IN_PLACE = 0.12  # Where only one place is tried, less agrees by chance.
SEARCHED = round(0.06 * RATE)  # on either side of where a sentence should start
NEIGHBOURS = 2  # on either side of a marker or a take, which are then looked for
PROBE_SAMPLES, PROBE_PLACES = 2 * RATE, 3
JUMP_SECONDS, MOST_DRIFT = 0.005, 0.002  # Two markers that differ by more have a stop between them.
LEAST_SPREAD = 3  # seconds between markers, from which to tell the drift

Anchor = tuple[Seconds, Seconds]  # one moment: in the playlist, and in the video


@dataclass(frozen=True)
class Take:
    cue: Cue
    middle: Seconds  # in the video. A clock's drift moves this least.
    agreement: float
    is_whole: bool

    def times(self, drift: float) -> tuple[Seconds, Seconds]:
        half = (self.cue.end - self.cue.start) * (1 + drift) / 2
        return self.middle - half, self.middle + half


class Cutter:
    def __init__(self, playlist: Playlist) -> None:
        self.cues, self._sound = playlist.cues, playlist.sound()
        self._starts = np.array([cue.start for cue in self.cues])
        self._places = marker_places(self.cues)
        markers = self._sound.take(
            self._places[:, None] + np.arange(2 * BURST_SAMPLES), mode="clip"
        )
        self._here = markers[0, :BURST_SAMPLES]
        self._names = hilbert(markers[:, BURST_SAMPLES:]).conj().astype(np.complex64)

    def find(self, components: np.ndarray) -> tuple[list[Take], list[Anchor]]:
        """The takes in what `listen` gave, and its markers."""
        heard = whitened(components)
        markers = list(self._markers(heard))
        takes = self._follow(heard, markers, AGREES_IN_PLACE)
        takes = takes or self._follow(heard, self._guesses(heard), AGREES)
        # Speech may pass for a marker, but not for one that lies where a take's should.
        delays: dict[int, list[Seconds]] = {}
        for take in takes:
            for place in take.cue.markers:
                delays.setdefault(place, []).append(take.times(0)[0] - take.cue.start)
        return takes, [
            (played, filmed)
            for played, filmed in markers
            if any(
                abs(filmed - played - delay) < SEARCHED / RATE
                for delay in delays.get(round(played * RATE), [])
            )
        ]

    def _markers(self, heard: np.ndarray) -> Iterator[Anchor]:
        if heard.shape[1] <= 2 * BURST_SAMPLES:
            return
        sums = np.r_[0, np.square(heard).sum(0).cumsum(dtype=float)]
        energies = sums[BURST_SAMPLES:] - sums[:-BURST_SAMPLES] + 1e-9 * sums[-1] + 1e-30
        least = MARKER_AGREES**2 * energies * (self._here @ self._here)
        here = likeness(heard[:, :-BURST_SAMPLES], self._here)
        for place in find_peaks(here, least[: len(here)], distance=BURST_SAMPLES)[0]:
            name = heard[:, place + BURST_SAMPLES : place + 2 * BURST_SAMPLES]
            powers = (abs(self._names @ name.T) ** 2).sum(1)
            if powers.max() > least[place + BURST_SAMPLES]:
                yield float(self._places[powers.argmax()] / RATE), float(peak(here, place) / RATE)

    def _guesses(self, heard: np.ndarray) -> list[Anchor]:
        """Without a marker, the video's middle is sought in the whole playlist."""
        start = max(heard.shape[1] - PROBE_SAMPLES, 0) // 2
        probes = heard[:2, start : start + PROBE_SAMPLES]
        alike = np.sum([likeness(self._whitened, probe) for probe in probes], axis=0)
        places, found = find_peaks(alike, alike.max() / 2, distance=SEARCHED)
        best = places[np.argsort(-found["peak_heights"])[:PROBE_PLACES]]
        return [(place / RATE, start / RATE) for place in best.tolist()]

    @cached_property
    def _whitened(self) -> np.ndarray:
        return whitened(self._sound[None])

    def _follow(self, heard: np.ndarray, anchors: Sequence[Anchor], least: float) -> list[Take]:
        """Each take that is found leads on to its neighbours."""
        takes: list[Take] = []
        waiting, tried = list(anchors), dict[int, list[float]]()
        while waiting:
            played, filmed = waiting.pop()
            after = int(np.searchsorted(self._starts, played))
            for number in range(len(self.cues))[max(after - NEIGHBOURS, 0) : after + NEIGHBOURS]:
                cue, earlier = self.cues[number], tried.setdefault(number, [])
                start = (cue.start - played + filmed) * RATE
                if any(abs(start - other) < SEARCHED / 2 for other in earlier):
                    continue
                earlier.append(start)
                if take := self._take(heard, cue, round(start), least):
                    takes.append(take)
                    waiting.append(((cue.start + cue.end) / 2, take.middle))
        return takes

    def _take(self, heard: np.ndarray, cue: Cue, start: int, least: float) -> Take | None:
        sound = self._sound[round(cue.start * RATE) : round(cue.end * RATE) + 1]
        if not -len(sound) < start < heard.shape[1]:
            return None
        played = whitened(sound[None])[0]
        found = match(heard, played, start - SEARCHED, start + SEARCHED)
        if found.agreement < least:
            return None
        is_whole = unfilmed(sound, found.delay, heard.shape[1] / RATE) <= MOST_UNFILMED
        return Take(cue, found.delay + (cue.end - cue.start) / 2, found.agreement, is_whole)


def clock_drift(markers_by_video: Sequence[Sequence[Anchor]]) -> float | None:
    """How much longer a second of the playlist is in the videos, or None if too few markers say."""
    spread = slip = 0.0
    for markers in filter(None, markers_by_video):
        played, filmed = np.array(markers).T
        jumps = abs(np.diff(filmed - played)) > JUMP_SECONDS + MOST_DRIFT * np.diff(played)
        runs = np.split(np.array([played, filmed - played]), np.flatnonzero(jumps) + 1, axis=1)
        for times, delays in runs:
            spread += (times - times.mean()) @ times
            slip += (times - times.mean()) @ delays
    return float(slip / spread) if spread > LEAST_SPREAD**2 else None

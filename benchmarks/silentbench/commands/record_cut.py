"""`bench record cut`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from silentbench.datasets.folder import holds_frames, load_folder
from silentbench.datasets.manifest import view_cells
from silentbench.datasets.tables import write_table
from silentbench.errors import BenchError, checked_types, existing
from silentbench.media.audio import Seconds
from silentbench.media.readers import open_video, video_files
from silentbench.media.video import WHOLE, View
from silentbench.progress import notify, progress_bar
from silentbench.storage import write_over
lazy from silentbench.recording.cutting import Anchor, Cutter, Take, clock_drift
lazy from silentbench.recording.matching import RATE, listen
lazy from silentbench.recording.playlist import Playlist


@dataclass(frozen=True)
class Cut:
    manifest: Path
    takes: int
    missing: list[str]  # the ids that no video holds whole
    cut_short: list[str]  # those of them that a video holds in part
    repeated: list[str]  # filmed more than once: the take that agrees most is kept
    delays: dict[str, Seconds]  # by video: its time minus the playlist's, at its first take
    drift_ppm: float | None  # how much longer a second of the playlist is in the videos
    without_takes: list[Path]
    unreadable: list[str]


@dataclass(frozen=True)
class Footage:
    path: Path
    view: View
    seconds: Seconds
    takes: list[Take]
    markers: list[Anchor]

    def times(self, take: Take, drift: float) -> tuple[Seconds, Seconds]:
        """In the file."""
        start, end = take.times(drift)
        offset = self.view.start or 0
        return round(offset + max(start, 0), 5), round(offset + min(end, self.seconds), 5)


@checked_types
def record_cut(
    videos: str | Path | Sequence[str | Path],
    playlist: str | Path,
    out: str | Path,
    view: View | None = None,
) -> Cut:
    """Find the sentences of a playlist in videos of an object, and write their manifest.

    `videos` may name folders of videos. Their names and their order make no difference.
    """
    if (out := Path(out).expanduser()).suffix.lower() != ".csv":
        raise BenchError(f"The manifest is a CSV file. Name it {out}.csv.")
    named = [videos] if isinstance(videos, str | Path) else videos
    played = Playlist.read(existing(playlist))
    footage, unreadable = _search(_files(named, view or WHOLE), played)
    drift = clock_drift([each.markers for each in footage])

    whole: dict[str, list[tuple[Footage, Take]]] = {}
    for each in footage:
        for take in each.takes:
            whole.setdefault(take.cue.id, []).extend([(each, take)] * take.is_whole)
    best = [max(own, key=lambda p: p[1].agreement) for c in played.cues if (own := whole.get(c.id))]
    if not best:
        raise BenchError(
            f"Only parts of sentences were filmed, such as '{next(iter(whole))}'. Film for longer."
            if whole
            else f"No sentence of {playlist} is heard in the video. Check that this playlist was "
            "played, and --fps. `bench extract VIDEO --out FILE.wav` lets you listen."
        )
    with write_over(out) as scratch:
        write_table(scratch, [_row(*pair, drift or 0, played, out) for pair in best])
    return Cut(
        manifest=out,
        takes=len(best),
        missing=[cue.id for cue in played.cues if not whole.get(cue.id)],
        cut_short=[cue.id for cue in played.cues if whole.get(cue.id) == []],
        repeated=[cue.id for cue in played.cues if whole.get(cue.id, [])[1:]],
        delays={str(each.path): _delay(each, drift or 0) for each in footage if each.takes},
        drift_ppm=drift and round(1e6 * drift, 1),
        without_takes=[each.path for each in footage if not each.takes],
        unreadable=unreadable,
    )


def _files(named: Sequence[str | Path], view: View) -> list[tuple[Path, View]]:
    """Each recording once, though a pattern may name both of Photron's files."""
    found: dict[frozenset[Path], tuple[Path, View]] = {}
    for path in map(existing, named):
        videos = [(path, view)]
        if path.is_dir() and not holds_frames(path):
            items = load_folder(path).items
            whole = {"start": None, "end": None}
            videos = [
                (i.path, view.over(i.view.model_copy(update=whole))) for i in items if i.is_video
            ]
        for video in videos:
            found.setdefault(frozenset(file.resolve() for file in video_files(video[0])), video)
    if not found:
        raise BenchError("There is no video to cut. Name the files, or their folder.")
    return list(found.values())


def _search(files: list[tuple[Path, View]], played: Playlist) -> tuple[list[Footage], list[str]]:
    """One damaged file among hundreds costs only its own takes."""
    cutter, footage, unreadable = Cutter(played), [], []
    videos = []
    for path, view in files:
        try:
            videos.append((path, view, open_video(path, view)))
        except BenchError as error:
            unreadable.append(str(error))
    with progress_bar("Looking for takes", sum(video.count for *_, video in videos)) as advance:
        for path, view, video in videos:
            try:
                found = cutter.find(listen(video, RATE, advance))
                footage.append(Footage(path, view, video.seconds, *found))
            except BenchError as error:
                unreadable.append(str(error))
    if not footage:
        raise BenchError(unreadable[0])
    for cause in unreadable:
        notify(cause)
    return footage, unreadable


def _delay(footage: Footage, drift: float) -> Seconds:
    first = min(footage.takes, key=lambda take: take.middle)
    return round((footage.view.start or 0) + first.times(drift)[0] - first.cue.start, 4)


def _row(footage: Footage, take: Take, drift: float, played: Playlist, out: Path) -> dict[str, Any]:
    def relative(path: Path) -> str:
        place = path.parent.resolve() / path.name
        return place.relative_to(out.parent.resolve(), walk_up=True).as_posix()

    cue, (start, end) = take.cue, footage.times(take, drift)
    row = {"id": cue.id, "path": relative(footage.path), "start": start, "end": end}
    row |= {"text": cue.text or None, "audio": relative(played.sentence(cue))}
    return row | view_cells(footage.view) | played.columns[cue.id] | row

"""A result of speech: the scores, the judge's, a few items to listen to, and the floors."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentbench.errors import BenchError
from silentbench.media.audio import write_audio
from silentbench.progress import notify
from silentbench.results import floors
from silentbench.results.folder import RECORD, read_result
from silentbench.results.result import Exhibit, Result
from silentbench.results.scoring import make_result
from silentbench.results.writing import write_result
from silentbench.runner.judging import Listener
from silentbench.storage import cache_folder, digest, exclusive
from silentbench.tasks.catalogue import PROTOCOL_VERSION
from silentbench.tasks.inputs import Input
from silentbench.tasks.selection import Selection
lazy from silentbench.lips.sheet import strip, write_picture

# A floor has no condition of its own: it takes the board of the result that it stands beside.
BOARD = {"dataset", "split", "limited", "left_out", "origin", "synthetic", "simulation"}
EXHIBITED_MOUTHS = 10


def score_speech(
    test: Selection,
    sounds: Mapping[str, Path],
    failures: Mapping[str, str],
    details: Mapping[str, Any],
    listener: Listener | None,
) -> Result:
    heard = listener.hear(sounds) if listener else {}
    judged = {**details, "judge": listener and listener.judge}
    return make_result(test, heard, failures, judged, sounds)


def with_exhibits(result: Result, test: Selection, scratch: Path) -> Result:
    """Keep the reference of the worst, the middle and the best item."""
    ranking, items = test.task.metrics[0], {item.id: item for item in test.items}
    rows = [row for row in result.rows if ranking in row and not row["failure"]]
    rows.sort(key=lambda row: row[ranking])
    ids = {rows[place]["id"] for place in (0, len(rows) // 2, -1)} if rows else set()
    exhibits = []
    for number, id in enumerate(sorted(ids)):
        reference = scratch / f"exhibit-{number}.wav"
        write_audio(reference, test.reference(items[id])())
        picture = _draw_mouths(test.input(items[id]), scratch / f"exhibit-{number}.png")
        exhibits.append(Exhibit(id, reference, result.sounds[id], picture))
    return replace(result, exhibits=exhibits)


def _draw_mouths(item: Input, path: Path) -> Path | None:
    """None where there is no mouth, or no model to find it: the scores do not depend on it."""
    try:
        write_picture(path, strip(item.mouths(colour=True), EXHIBITED_MOUTHS))
    except BenchError:
        return None
    return path


def with_floors(result: Result, test: Selection, listener: Listener | None) -> Result:
    key = digest(PROTOCOL_VERSION, test.task.name, test.fingerprint, result.record.judge)
    cache = cache_folder("floors") / digest(key, [row["unit"] for row in result.rows])
    with exclusive(cache, wait=True):
        if not (cache / floors.CEILING / RECORD).exists():  # It is made last.
            notify("Scoring the floors and the ceiling, once for this test set.")
            _score_floors(test, listener, cache)
    board = result.record.model_dump(include=BOARD)
    found = [read_result(cache / name) for name in floors.DESCRIPTIONS if (cache / name).exists()]
    placed = [replace(f, record=f.record.model_copy(update=board), folder=None) for f in found]
    return replace(result, floors=placed)


def _score_floors(test: Selection, listener: Listener | None, cache: Path) -> None:
    with tempfile.TemporaryDirectory(dir=cache.parent) as scratch:
        for name, sounds in floors.floor_sounds(test, Path(scratch)).items():
            if not (cache / name / RECORD).exists():
                role = "ceiling" if name == floors.CEILING else "floor"
                card = {"description": floors.DESCRIPTIONS[name]}
                details = {"system": name, "role": role, "card": card}
                floor = score_speech(test, sounds, {}, details, listener)
                write_result(replace(floor, sounds={}), cache / name)

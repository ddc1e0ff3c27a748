"""`bench data simulate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.datasets.items import SPLITS, Item
from silentbench.datasets.manifest import SIMULATION_FORMAT, SIMULATION_RECORD, own_cells
from silentbench.errors import BenchError, checked_types
from silentbench.media.audio import write_audio
from silentbench.parallel import spread_past_errors
from silentbench.progress import notify
from silentbench.storage import digest, exclusive, read_record, read_text, safe_name, write_text
from silentbench.systems.overrides import configure
from silentbench.tasks.selection import Selection, select
from silentbench.tasks.task import PROTOCOL_VERSION, VIBRATION_AUDIO

MANIFEST = "manifest.jsonl"


@checked_types
def simulate_data(
    data: Any,
    out: str | Path,
    *,
    split: str = "test",
    limit: int | None = None,
    overrides: Sequence[str] = (),
) -> Path:
    """Film a split of a speech dataset (or "all") as lossless videos, and return their manifest.

    They are the frames that `run` streams. Another call with the same settings adds to the
    folder, and skips the videos that are there. `limit` counts in each split.
    """
    config, dataset, out = configure(None, overrides), as_data(data).load(), Path(out)
    if any(item.films_object for item in dataset.items):
        raise BenchError("This dataset already holds video. The simulator needs speech.")
    if config.condition.camera.views > 1:
        raise BenchError("This films one view. Drop camera.views, or give it to `bench run`.")
    task, splits = VIBRATION_AUDIO, SPLITS if split == "all" else [split]
    parts = [select(task, dataset, s, config.condition, config.seed, limit) for s in splits]
    jobs = [(number, item) for number, part in enumerate(parts) for item in part.items]
    if not jobs:
        raise BenchError(f"The dataset has no {split} items. Choose another --split.")
    record = {
        "format": SIMULATION_FORMAT,
        "protocol": PROTOCOL_VERSION,
        "synthetic": dataset.is_synthetic,
        "simulation": parts[jobs[0][0]].simulation,
    }
    with exclusive(out):
        rows = _earlier_rows(out, record)
        write_text(out / SIMULATION_RECORD, json.dumps(record, indent=2) + "\n")
        filmed = spread_past_errors(lambda job: _film(parts[job[0]], job[1], out), jobs, "Filming")
        for (_, item), row in zip(jobs, filmed, strict=True):
            if isinstance(row, BenchError):
                notify(f"{item.id} is left out: {row}")
            else:
                rows[item.id] = row
        if not rows:
            raise BenchError("No item can be read. Run `bench data check`.")
        lines = (json.dumps(rows[id], ensure_ascii=False) + "\n" for id in sorted(rows))
        write_text(out / MANIFEST, "".join(lines))
    return out / MANIFEST


def _earlier_rows(out: Path, record: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if not (out / SIMULATION_RECORD).exists():
        if any(out.glob("manifest.*")):
            raise BenchError(f"{out} already holds a manifest. Choose another --out.")
        return {}
    if read_record(out / SIMULATION_RECORD, SIMULATION_FORMAT) != record:
        raise BenchError(f"{out} holds videos of another condition. Choose another --out.")
    lines = read_text(out / MANIFEST).split("\n") if (out / MANIFEST).exists() else []
    return {row["id"]: row for row in map(json.loads, filter(None, lines))}


def _film(part: Selection, item: Item, out: Path) -> dict[str, Any]:
    source = part.sources(item)[0]
    speech = source.audio()
    # The suffix ties a file to its speech, so that a changed recording is filmed again.
    name = f"{safe_name(item.id)}-{digest(item.id, speech.tobytes().hex())[:6]}"
    video, audio = f"video/{name}.mkv", f"audio/{name}.wav"
    if not (out / video).exists():
        write_audio(out / audio, speech)
        source.save(out / video)
    row = {"id": item.id, "path": video, "text": item.text, "audio": audio, "split": item.split}
    return row | {"speaker": item.speaker, "fps": part.condition.camera.fps, **own_cells(item)}

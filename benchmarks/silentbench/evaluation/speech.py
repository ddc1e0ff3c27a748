"""Scoring speech: the audio metrics, the judge's, the floors, and a few items to listen to."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from silentbench.errors import BenchError
from silentbench.evaluation.floors import CEILING, FLOORS, floor_sounds
from silentbench.evaluation.judge import find_judge
from silentbench.evaluation.score import Evaluation, Exhibit, TextScorer, score_rows
from silentbench.media.audio import read_audio, write_audio
from silentbench.metrics.fitting import Pair
from silentbench.metrics.metric import Metric, Row
from silentbench.parallel import Crashed, Worker, in_workers
from silentbench.progress import notify
from silentbench.storage import cache_folder, content_hash, digest, exclusive, write_text
from silentbench.tasks.inputs import Input
from silentbench.tasks.outputs import Prediction
from silentbench.tasks.selection import Selection
from silentbench.tasks.task import PROTOCOL_VERSION
lazy from silentbench.media.contact_sheet import strip, write_picture
lazy from silentbench.metrics.statistics import ratio

EXHIBITED_MOUTHS = 10


class SpeechScorer(TextScorer):
    def __init__(self, test: Selection, judge: Any = None) -> None:
        is_judged = bool(test.task.text_metrics)
        super().__init__(test, None if is_judged else judge)
        self.judge = find_judge(test, judge) if is_judged else None

    def key(self) -> str | None:
        return self.judge.chain.key() if self.judge else None

    def score(
        self, predictions: Mapping[str, Prediction], failures: Mapping[str, str]
    ) -> Evaluation:
        heard = self.judge.hear(predictions) if self.judge else None
        measured = sound_scores(self.test, predictions)
        rows = [r | measured[r["id"]] for r in score_rows(self.test, predictions, failures, heard)]
        about = {"judge": self.judge and self.judge.about}
        return Evaluation(rows, heard or {}, dict(predictions), about)

    def with_floors(self, evaluation: Evaluation) -> Evaluation:
        task = self.test.task.name, list(self.test.task.by_name), evaluation.about
        key = digest(PROTOCOL_VERSION, task, self.test.fingerprint, self.test.units)
        with exclusive(kept := cache_folder("floors") / f"{key}.json", wait=True):
            if not kept.exists():
                notify("Scoring the floors and the ceiling, once for this test set.")
                write_text(kept, json.dumps(list(self._score_floors())))
        floors = [Evaluation(**each) for each in json.loads(kept.read_bytes())]
        return replace(evaluation, floors=floors)

    def with_exhibits(self, evaluation: Evaluation, scratch: Path) -> Evaluation:
        """Keep the reference of the worst, the middle and the best item."""
        test, ranking = self.test, self.test.task.ranking
        rows = [row for row in evaluation.rows if ranking.has(row) and not row["failure"]]
        order = ratio(*ranking.terms(rows)).argsort(kind="stable")
        ids = {rows[order[place]]["id"] for place in (0, len(rows) // 2, -1)} if rows else set()
        items, exhibits = {item.id: item for item in test.items}, []
        for number, item in enumerate(items[id] for id in sorted(ids)):
            reference = scratch / f"exhibit-{number}.wav"
            write_audio(reference, test.reference(item)())
            picture = _draw_mouths(test.input(item), reference.with_suffix(".png"))
            exhibits.append(Exhibit(item.id, reference, evaluation.sounds[item.id], picture))
        return replace(evaluation, exhibits=exhibits)

    def _score_floors(self) -> Iterator[dict[str, Any]]:
        with tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as scratch:
            for name, sounds in floor_sounds(self.test, Path(scratch)).items():
                floor, role = self.score(sounds, {}), "ceiling" if name == CEILING else "floor"
                about = {"system": name, "role": role, "card": {"description": FLOORS[name]}}
                yield {"rows": floor.rows, "texts": floor.texts, "about": floor.about | about}


SCORERS = {"text": TextScorer, "speech": SpeechScorer}


def sound_scores(test: Selection, sounds: Mapping[str, Path]) -> dict[str, Row]:
    """By id, on all cores: the scores, and the hashes that tie them to both files."""
    loads = {id: partial(read_audio, sound.absolute()) for id, sound in sounds.items()}
    pairs = [Pair(test.reference(i), loads.get(i.id), test.task.is_fitted) for i in test.items]
    handle, rows = partial(measure_past_crashes, test.task.sound_metrics), {}
    for item, row in zip(test.items, in_workers(handle, pairs, "Scoring"), strict=True):
        if notice := row.pop("notice", None):
            notify(f"{item.id} {'failed' if row.get('failure') else 'is left out'}: {notice}")
        row["reference"] = test.sound_hashes[item.id]
        if item.id in sounds:
            row["sha256"] = content_hash(sounds[item.id])
        rows[item.id] = row
    return rows


def measure_past_crashes(metrics: list[Metric], worker: Worker, pair: Pair) -> Row:
    """A metric in C, such as PESQ, can crash its process."""
    with suppress(Crashed):
        return worker.call(measure, metrics, pair)
    row: Row = {}
    for metric in _distinct(metrics):
        try:
            row |= worker.call(measure, [metric], pair)
        except Crashed:
            with suppress(Crashed):  # Then the reference does it, and does it to every system.
                mute = worker.call(measure, [metric], replace(pair, prediction=None))
                failure = f"{metric.label.partition('-')[0]} crashed"
                blame = {"failure": failure, "notice": f"{failure}, and scores it as silence."}
                row = mute | row | blame if metric.has(mute) else row
    return row


def _distinct(metrics: list[Metric]) -> list[Metric]:
    """One for each function, which several may share."""
    return list({id(metric.measure): metric for metric in metrics}.values())


def measure(metrics: list[Metric], pair: Pair) -> Row:
    """A metric that cannot use the reference is absent."""
    try:
        reference, prediction, notes = pair.sounds()
    except BenchError as error:
        return {"notice": str(error)}
    if not np.ptp(reference):
        return notes | {"notice": "its reference is silent."}
    rows = (metric.row(reference, prediction) for metric in _distinct(metrics))
    return {key: value for row in rows for key, value in row.items()} | notes


def _draw_mouths(item: Input, path: Path) -> Path | None:
    """None where there is no mouth, or no model to find it: the scores do not depend on it."""
    try:
        write_picture(path, strip(item.mouths(colour=True), EXHIBITED_MOUTHS))
    except BenchError:
        return None
    return path

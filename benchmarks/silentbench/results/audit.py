"""What is wrong with a result, told from its own files. Each fault is one clause."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from silentbench.datasets.catalogue import LOADERS
from silentbench.datasets.splits import sentence_key
from silentbench.errors import first_few
from silentbench.metrics.catalogue import LEAST_SI_SNR, METRICS
from silentbench.results import floors
from silentbench.results.official import official_faults
from silentbench.results.result import Result, Row
from silentbench.results.scoring import COUNTS, edit_counts, summarise
from silentbench.systems.cards import Card
from silentbench.tasks.catalogue import PROTOCOL_VERSION, TASKS
from silentbench.tasks.selection import fingerprint

SILENCE = {"stoi": 0, "estoi": 0, "pesq_nb": 1, "pesq_wb": 1, "snr": 0, "si_snr": LEAST_SI_SNR}


def audit(result: Result) -> list[str]:
    record = result.record
    if record.protocol != PROTOCOL_VERSION:
        return [f"it follows protocol {record.protocol}, and this is {PROTOCOL_VERSION}"]
    checks = _label_faults, _item_faults, official_faults, _silence_faults, _score_faults
    return [fault for check in checks for fault in check(result)]


def metadata_faults(result: Result, card: Card | None) -> Iterator[str]:
    record, task = result.record, TASKS[result.record.task]
    if record.role != "system":
        return
    if card and card.name != record.system:
        yield f"its card is of '{card.name}', and its scores of '{record.system}'"
    stated = Card.parse(record.card, "its card") if record.card else None
    if card and (
        not stated or any(getattr(card, k) != getattr(stated, k) for k in record.card or {})
    ):
        yield "its card.yaml is not the card in its result.json"
    if card and (task.sees not in card.accepts or task.returns != card.produces):
        yield f"its card's system cannot do {task.name}"
    if not (card and (card.licence or "").strip()):
        yield "its card states no licence"
    if not (card and "".join(card.training_data or "").strip()) and not record.training:
        yield "its card states no training_data"


def differences(ours: Mapping[str, Any], stored: Mapping[str, Any], tolerance: float) -> list[str]:
    """The keys of `ours` under which `stored` has another number, or none."""

    def is_close(key: str) -> bool:
        value = stored.get(key)
        return isinstance(value, int | float) and math.isclose(ours[key], value, abs_tol=tolerance)

    return [key for key in ours if not is_close(key)]


def _label_faults(result: Result) -> Iterator[str]:
    record = result.record
    if record.dataset not in {"demo", "references", *LOADERS}:
        yield f"its dataset '{record.dataset}' is unknown"
    if (record.simulation or record.origin == "simulated") and (
        record.origin != "simulated" or TASKS[record.task].sees != "vibration"
    ):
        yield "it is labelled simulated, and is not"
    role = dict.fromkeys(floors.DESCRIPTIONS, "floor") | {floors.CEILING: "ceiling"}
    if record.role != "system" and not (
        record.is_speech and role.get(record.system) == record.role
    ):
        yield f"'{record.system}' is no {record.role}"


def _silence_faults(result: Result) -> Iterator[str]:
    """An item of speech without a sound has failed, and has the scores of silence."""
    mute = [row for row in result.rows if result.record.is_speech and "sha256" not in row]
    if edited := [
        r["id"] for r in mute if not r["failure"] or differences(SILENCE, SILENCE | r, 0)
    ]:
        yield f"{first_few(edited)} had no sound, which counts as failed and scores as silence"


def _item_faults(result: Result) -> Iterator[str]:
    record, task = result.record, TASKS[result.record.task]
    if record.limited:
        yield "it was run with --limit, on part of the test set"
    if record.split not in (None, "test"):
        yield f"it was scored on the {record.split} split, not the test set"
    texts = {id: task.normalise(text) for id, text in result.references.items()}
    sounds = {row["id"]: row["reference"] for row in result.rows if record.is_speech}
    if not result.withheld and fingerprint(texts, sounds) != record.fingerprint:
        yield "its references are another test set than its fingerprint names"
    if len({row["unit"] for row in result.rows}) != record.resampled.count:
        yield "its rows have other resampling units than it states"


def _score_faults(result: Result) -> Iterator[str]:
    record, task = result.record, TASKS[result.record.task]
    rows, edited = [], []
    for row in result.rows:
        counts: Row = {}
        id, is_possible = row["id"], _is_in_range(row)
        if result.withheld:
            is_possible &= (record.is_speech and "length" not in row) or _could_be(result, row)
        elif not record.is_speech or (record.judge and result.references[id]):
            reference = task.normalise(result.references[id])
            counts = edit_counts(task, reference, result.predictions.get(id, ""))
        if differences(counts, row, 0) or not is_possible:
            edited.append(row["id"])
        rows.append(row | counts)
    if edited:
        yield f"the scores of {first_few(edited)} are not those of their predictions"
    again = summarise(task, rows)
    if list(again) != list(record.metrics):
        yield f"it states {', '.join(record.metrics)}, and its items give {', '.join(again)}"
        return
    for name, score in again.items():
        ours, stored = score.model_dump(), record.metrics[name].model_dump()
        for key in differences(ours, stored, 1e-9)[:1]:
            yield f"its {name} {key} is {stored.get(key)}, but scoring again gives {ours[key]:.6g}"


def _could_be(result: Result, row: Row) -> bool:
    """All that a reference's hash and length say about the counts of its prediction."""
    task, prediction = TASKS[result.record.task], result.predictions.get(row["id"], "")
    errors, length, swapped, lost, added = counts = [row[name] for name in COUNTS]
    # In English, two spellings of one word count as the same and have different hashes.
    may_be_right = task.language != "zh" or sentence_key(prediction) == result.withheld[row["id"]]
    return (
        all(type(count) is int and count >= 0 for count in counts)
        and errors == swapped + lost + added
        and swapped + lost <= length
        and len(task.units(prediction)) == length - lost + added
        and (errors > 0 or may_be_right)
    )


def _is_in_range(row: Row) -> bool:
    slack = 1e-6
    scored = [METRICS[name] for name in row if name in METRICS]
    return all(m.lowest - slack <= row[m.name] <= m.highest + slack for m in scored)

"""What is wrong with a result, told from its files and its test set. Each fault is one clause."""

import math
from collections.abc import Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from silentbench.datasets.corpus import Listing
from silentbench.datasets.data import Data
from silentbench.datasets.items import BARE
from silentbench.errors import first_few
from silentbench.evaluation.floors import CEILING, FLOORS
from silentbench.evaluation.score import summarise, text_scores
from silentbench.evaluation.speech import sound_scores
from silentbench.metrics.metric import Row
from silentbench.metrics.normalise import sentence_key
from silentbench.metrics.text import COUNTS, RESPELLED, ErrorRate
from silentbench.results.record import our_corpus
from silentbench.results.result import Result, describe_test
from silentbench.storage import content_hash
from silentbench.systems.card import Card
from silentbench.tasks.selection import Selection, references_key, select_test
from silentbench.tasks.task import PROTOCOL_VERSION, Task

SOUND_TOLERANCE = 2e-3  # Decoders and compilers round differently on other machines.


def audit(result: Result, card: Card | None, test: Selection | None = None) -> list[str]:
    """`test` is the test set as the corpus has it. Only with that is a plug-in's task at hand."""
    record = result.record
    if not 1 <= record.protocol <= PROTOCOL_VERSION:
        return [f"it follows protocol {record.protocol}, and this is {PROTOCOL_VERSION}"]
    if record.protocol < PROTOCOL_VERSION:  # Its rules are gone, but its sums must hold.
        checks = _item_faults(result, None), _score_faults(result, None), _card_faults(result, card)
        return [*_label_faults(result), *chain(*checks)]
    if test is None and record.dataset == "demo" and not record.task_definition:
        test = select_test(result.task, Data().load(result.task.demo))
    task = test.task if test else None if record.task_definition else result.task
    return [
        *_label_faults(result),
        *_item_faults(result, task),
        *_corpus_faults(result),
        *_silence_faults(result),
        *_score_faults(result, task),
        *_card_faults(result, card),
        *(_test_faults(result, test) if test and not record.limited else ()),
    ]


def listing(result: Result) -> Listing:
    hashes = result.reference_hashes
    return [(row["id"], hashes[row["id"]], row["unit"]) for row in result.rows]


def _card_faults(result: Result, card: Card | None) -> Iterator[str]:
    record, task = result.record, result.task
    if record.role != "system":
        return
    if card and card.name != record.system:
        yield f"its card is of '{card.name}', and its scores of '{record.system}'"
    stated = Card.parse(record.card, "its card") if record.card else None
    if card and (
        not stated or any(getattr(card, k) != getattr(stated, k) for k in record.card or {})
    ):
        yield "its card.yaml is not the card in its result.json"
    if card and (task.accepts not in card.accepts or task.produces != card.produces):
        yield f"its card's system cannot do {task.name}"
    if not (card and (card.licence or "").strip()):
        yield "its card states no licence"
    if not (card and "".join(card.training_data or "").strip()) and not record.training:
        yield "its card states no training_data"


def _differences(ours: Mapping[str, Any], stored: Mapping[str, Any], tolerance: float) -> list[str]:
    """The keys of `ours` under which `stored` has another number, or none."""

    def is_close(key: str) -> bool:
        value = stored.get(key)
        return isinstance(value, int | float) and math.isclose(ours[key], value, abs_tol=tolerance)

    return [key for key in ours if not is_close(key)]


def _label_faults(result: Result) -> Iterator[str]:
    record, task = result.record, result.task
    is_outside = record.dataset in (BARE, *record.packages) or "/" in record.dataset  # or the hub's
    if not (is_outside or record.dataset_licence or our_corpus(record)):
        yield f"its dataset '{record.dataset}' is unknown"
    if (record.simulation or record.origin == "simulated") and (
        record.origin != "simulated" or not task.input.can_simulate
    ):
        yield "it is labelled simulated, and is not"
    role = dict.fromkeys(FLOORS, "floor") | {CEILING: "ceiling"} if task.output.folders else {}
    if record.role not in ("system", role.get(record.system)):
        yield f"'{record.system}' is no {record.role}"


def _item_faults(result: Result, task: Task | None) -> Iterator[str]:
    record = result.record
    if record.invalidity:
        yield f"it {record.invalidity}"
    if record.limited:
        yield "it was run with --limit, on part of the test set"
    if record.split not in (None, "test"):
        yield f"it was scored on the {record.split} split, not the test set"
    if task and not result.withheld:
        texts = {id: task.normalise(text) for id, text in result.references.items()}
        sounds = {row["id"]: row["reference"] for row in result.rows if "reference" in row}
        if references_key(texts, sounds) != record.references_key:
            yield "its references are another test set than its fingerprint names"
    if len({row["unit"] for row in result.rows}) != record.resampled.count:
        yield "its rows have other resampling units than it states"


def _corpus_faults(result: Result) -> Iterator[str]:
    """Whether its items are the public test set that it names, told without the corpus."""
    record, name = result.record, result.record.dataset
    if not (corpus := our_corpus(record)):
        return
    is_partial = any(score.left_out for score in record.metrics.values())
    if corpus.is_all_usable and is_partial and not record.task_definition:
        yield f"it leaves items out, though every reference of {name} can be scored"
    origin = "simulated" if result.task.input.can_simulate else "recorded"
    if corpus.is_public and (record.origin != origin or record.synthetic):
        yield f"it is labelled {record.origin}, but {record.task} on {name} is real, {origin}"
    if (size := corpus.test_size) and record.items != size:
        yield f"it has {record.items:,} items, and the test set of {name} has {size:,}"
    elif corpus.is_test_set and not corpus.is_test_set(listing(result)):
        yield f"its items are another test set than that of {name}"


def _silence_faults(result: Result) -> Iterator[str]:
    """An item without a sound has failed, and has the scores of silence."""
    silence = {m.name: m.silence for m in result.task.sound_metrics if m.silence is not None}
    mute = [row for row in result.rows if silence and "sha256" not in row]
    if edited := [
        r["id"] for r in mute if not r["failure"] or _differences(silence, silence | r, 0)
    ]:
        yield f"{first_few(edited)} had no sound, which counts as failed and scores as silence"


def _score_faults(result: Result, task: Task | None) -> Iterator[str]:
    record, rows, edited = result.record, [], []
    for row in result.rows:
        again: Row = {}
        id, is_possible = row["id"], _is_in_range(result.task, row)
        # Speech has texts only where a judge heard it, and there is a transcript.
        is_text = "reference" not in row or (record.judge and result.references.get(id))
        if task and result.withheld:
            rates = [
                m for m in task.text_metrics if isinstance(m, ErrorRate) and (is_text or m.has(row))
            ]
            is_possible &= all(_could_be(result, task, rate, row) for rate in rates)
        elif task and is_text:
            again = text_scores(task, result.references[id], result.predictions.get(id, ""))
        if _differences(again, row, 1e-9) or not is_possible:
            edited.append(id)
        rows.append(row | again)
    if edited:
        yield f"the scores of {first_few(edited)} are not those of their predictions"
    scores = summarise(result.task, rows)
    if list(scores) != list(record.metrics):
        yield f"it states {', '.join(record.metrics)}, and its items give {', '.join(scores)}"
        return
    for name, score in scores.items():
        ours, stored = score.model_dump(), record.metrics[name].model_dump()
        for key in _differences(ours, stored, 1e-9)[:1]:
            yield f"its {name} {key} is {stored.get(key)}, but scoring again gives {ours[key]:.6g}"


def _could_be(result: Result, task: Task, rate: ErrorRate, row: Row) -> bool:
    """All that a reference's hash and length say about the counts of its prediction."""
    prediction = result.predictions.get(row["id"], "")
    errors, length, swapped, lost, added = counts = [row[rate.prefix + name] for name in COUNTS]
    # In English, two spellings of one word count as the same and have different hashes.
    is_hashed_alike = task.language == "zh" and not result.record.task_definition
    if not all(type(n) is int and n >= 0 for n in counts) or errors != swapped + lost + added:
        return False
    if row.get(rate.prefix + RESPELLED):  # Other readings have other lengths and hashes.
        return bool(prediction)
    return (
        swapped + lost <= length
        and rate.row("", task.normalise(prediction))[f"{rate.prefix}errors"]
        == length - lost + added
        and (
            errors > 0
            or not is_hashed_alike
            or sentence_key(prediction) == result.withheld[row["id"]]
        )
    )


def _is_in_range(task: Task, row: Row) -> bool:
    slack = 1e-6
    scored = [metric for name, metric in task.by_name.items() if name in row]
    return all(m.lowest - slack <= row[m.name] <= m.highest + slack for m in scored)


def _test_faults(result: Result, test: Selection) -> Iterator[str]:
    record, name = result.record, test.dataset.name
    if record.items != len(test.items):
        yield f"it has {record.items:,} items, and the test set of {name} has {len(test.items):,}"
    elif record.references_key != test.references_key:
        yield f"its items are another test set than that of {name}"
    elif not record.is_of(test.fingerprint):
        yield f"it was run on other recordings than those of {name}"
    elif record.dataset == name != BARE:
        if {row["id"]: row["unit"] for row in result.rows} != test.units[1]:
            yield f"its rows have other resampling units than {name} gives"
        described = describe_test(test)
        for key in ("origin", "synthetic"):
            if getattr(record, key) != described[key]:
                yield f"its {key} is {getattr(record, key)}, and that of {name} is {described[key]}"


def sound_faults(result: Result, test: Selection | None, sounds: Mapping[str, Path]) -> list[str]:
    """Whether these are the sounds that were scored and, with the `test` set, as they score."""
    hashes = {id: content_hash(sound) for id, sound in sounds.items()}
    if other := [row["id"] for row in result.rows if row.get("sha256") != hashes.get(row["id"])]:
        return [f"the sounds of {first_few(other)} are not those that were scored"]
    names = {metric.name for metric in result.task.sound_metrics}
    again, edited = sound_scores(test, sounds) if test else {}, []
    for row in result.rows if test else []:
        ours = {key: value for key, value in again[row["id"]].items() if key in names}
        is_hidden = again[row["id"]].get("failure") and not row["failure"]
        if (
            is_hidden
            or ours.keys() != row.keys() & names
            or _differences(ours, row, SOUND_TOLERANCE)
        ):
            edited.append(row["id"])
    return [f"the scores of {first_few(edited)} are not those of their sounds"] * bool(edited)

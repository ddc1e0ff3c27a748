"""`bench score`."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from silentbench.datasets.catalogue import Data
from silentbench.datasets.references import bare_references
from silentbench.datasets.sounds import find_sounds
from silentbench.datasets.transcripts import read_transcripts
from silentbench.errors import BenchError, existing, first_few
from silentbench.results.result import Result
from silentbench.results.scoring import describe_card, make_result
from silentbench.results.writing import check_vacant, write_result
from silentbench.runner.judging import find_listener
from silentbench.runner.speech_results import score_speech, with_exhibits, with_floors
from silentbench.systems.cards import find_card
from silentbench.tasks.catalogue import Task, find_task
from silentbench.tasks.script import check_encoding
from silentbench.tasks.selection import Selection, select_test
from silentbench.vibration.settings import Condition


def score(
    task: str,
    predictions: str | Path,
    data: Data | None = None,
    *,
    references: str | Path | None = None,
    split: str = "test",
    system: str | Path | None = None,
    out: str | Path | None = None,
    id_column: str = "id",
    text_column: str = "text",
    judge: str | Path | None = None,
    floors: bool | None = None,
) -> Result:
    """Score a file of texts, or a folder of sounds, against a dataset's split or `references`.

    Their ids are the dataset's, or all those of `export_data`. `system` is the card of whatever
    made them. The result is written only if `out` is given. `floors` adds speech's floors and
    ceiling; by default, a written result on a dataset has them.
    """
    chosen, path, columns = find_task(task), existing(predictions), (id_column, text_column)
    details: dict[str, Any] = {"system": path.resolve().name if path.is_dir() else path.stem}
    if system:
        card = find_card(system)
        card.check_fits(chosen)
        details = describe_card(card)
    test = find_test(chosen, data, references, split, columns)
    if references:
        details |= {"origin": None, "split": None}
    else:
        details["view"] = (data or Data()).view.model_dump(exclude_none=True)
    if out:
        check_vacant(Path(out), chosen.returns == "speech")
    found = find_sounds(path) if chosen.returns == "speech" else read_transcripts(path, *columns)
    if not (is_exported(found, test) or test.dataset.simulation):
        details["simulation"] = None  # Nothing says under which condition they were simulated.
    matched: dict[str, Any] = by_item(path, dict(found), test)
    listener = find_listener(test, judge)
    if chosen.returns == "text":
        check_encoding(chosen, matched.values(), path)
        result = make_result(test, matched, {}, details)
        return write_result(result, Path(out)) if out else result

    result = score_speech(test, matched, {}, details, listener)
    if floors or (floors is None and out and not references):
        result = with_floors(result, test, listener)
    if not out:
        return result
    with tempfile.TemporaryDirectory() as scratch:
        return write_result(with_exhibits(result, test, Path(scratch)), Path(out))


def find_test(
    task: Task,
    data: Data | None,
    references: str | Path | None,
    split: str = "test",
    columns: Sequence[str] = ("id", "text"),
) -> Selection:
    if not references:
        return select_test(task, (data or Data()).load(task.demo), split, Condition(), seed=0)
    if data not in (None, Data()):
        raise BenchError("Give either --references or a dataset, not both.")
    dataset = bare_references(existing(references), task.returns == "speech", columns)
    return select_test(task, dataset, "test", Condition(), seed=0)


def is_exported(found: dict[str, Any], test: Selection) -> bool:
    return bool(found) and found.keys() <= {test.opaque_id(item) for item in test.items}


def by_item[Prediction](
    path: Path, found: dict[str, Prediction], test: Selection
) -> dict[str, Prediction]:
    """Under the test items' own ids. An id that is not among them is an error."""
    if not found:
        raise BenchError(f"{path} holds no predictions. Check the path.")
    known = {item.id for item in test.dataset.split(test.split)}
    exported = {test.opaque_id(item): item.id for item in test.items}
    # A flat folder will do for ids such as s1/bbaf2n, as long as it names each item alone.
    uses = Counter(id.rpartition("/")[2] for id in known)
    flat = {name: id for id in known if uses[name := id.rpartition("/")[2]] == 1}
    for ids in ({id: id for id in known}, exported, flat):
        if found.keys() <= ids.keys():
            named = {ids[id]: prediction for id, prediction in found.items()}
            return {item.id: named[item.id] for item in test.items if item.id in named}
    unknown = [id for id in found if id not in known]
    unknown = [id for id in unknown if id not in exported and id not in flat] or unknown
    if re.fullmatch("[0-9a-f]{16}", unknown[0]):
        raise BenchError(
            f"{path} has ids like exported ones, such as '{unknown[0]}', but not of these "
            "items. Score with the split and the transcripts that were exported."
        )
    raise BenchError(
        f"{path} has ids that are not among the {len(test.items):,} items of "
        f"{test.dataset.name}: {first_few(map(repr, unknown))}. Ids look like "
        f"'{test.items[0].id}'; check them, and --references or --dataset."
    )

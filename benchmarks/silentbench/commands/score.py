"""`bench score`."""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentbench.datasets.columns import Columns, scored_against_itself
from silentbench.datasets.data import Data, as_data
from silentbench.datasets.folder import find_manifests
from silentbench.datasets.sidecars import without_media_suffix
from silentbench.datasets.transcripts import ById
from silentbench.errors import BenchError, checked_types, existing, wrong_type
from silentbench.evaluation.speech import SCORERS
from silentbench.results.folder import check_vacant, write_result
from silentbench.results.result import Result, make_result
from silentbench.storage import cache_folder
from silentbench.systems.card import find_card
from silentbench.tasks.outputs import Prediction
from silentbench.tasks.selection import Selection, select_references, select_test
from silentbench.tasks.task import Task, find_task

Given = str | Path | Mapping[str, Any]  # a file or a folder, or else each by its id


@checked_types
def score(
    task: str | Task,
    predictions: Given,
    data: Any = None,
    *,
    references: Given | None = None,
    split: str = "test",
    system: Any = None,
    out: str | Path | None = None,
    id_column: str | None = None,
    text_column: str | None = None,
    reference_column: str | None = None,
    judge: Any = None,
    floors: bool | None = None,
) -> Result:
    """Score texts or sounds against a dataset's split, or against `references`.

    Each is a file of texts, a folder of texts or sounds, or a dict from ids to what `predict`
    returns. The ids are the dataset's, or all those of `export_data`. In a table, `text_column`
    names the predictions and `reference_column` the references, where their names do not tell.
    `system` is whatever made them, or its card. The result is written only if `out` is given.
    `floors` adds speech's floors and ceiling; by default, a written result on a dataset has them.
    """
    task, data = find_task(task), as_data(data)
    columns = Columns(id_column, text_column, reference_column)
    if reference_column and not isinstance(references, str | os.PathLike):
        raise BenchError("--reference-column names a column of --references. Give that file too.")
    source = "The dict" if isinstance(predictions, Mapping) else existing(predictions)
    about: dict[str, Any] = {"system": "predictions"}
    if system is not None:
        card = find_card(system, task)
        card.check_fits(task)
        about = card.describe()
    elif isinstance(source, Path):
        about["system"] = source.resolve().name if source.is_dir() else source.stem
    with tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as temporary:
        scratch = Path(temporary)
        theirs = replace(columns, shares_file=_is_same_file(predictions, references))
        test = find_test(task, data, references, split, theirs, scratch / "references")
        if references is None:
            about["view"] = data.view.model_dump(exclude_none=True)
        else:
            about |= {"origin": None, "split": None}
        if out:
            check_vacant(Path(out), task)
        given = _read(task, predictions, columns, scratch / "predictions")
        found = _by_known_ids(given.found, test)
        is_exported = found and found.keys() <= set(map(test.opaque_id, test.items))
        if not (is_exported or test.dataset.simulation):
            about["simulation"] = None  # Nothing says under which condition they were simulated.
        matched = test.by_own_ids(found, source)
        if all(
            isinstance(p, str) and task.normalise(p) == test.texts[i] for i, p in matched.items()
        ):
            _check_is_no_copy(given, source, data, bool(text_column))
        task.output.check_script(matched.values(), task.language, source)
        scorer = SCORERS[task.produces](test, judge)
        evaluation = scorer.score(matched, {})
        if floors or (floors is None and out and references is None):
            evaluation = scorer.with_floors(evaluation)
        if out:
            return write_result(
                make_result(test, scorer.with_exhibits(evaluation, scratch), about), Path(out)
            )
        sounds = {id: file for id, file in evaluation.sounds.items() if scratch not in file.parents}
        return make_result(test, replace(evaluation, sounds=sounds), about)


def find_test(
    task: Task,
    data: Data,
    references: Given | None,
    split: str = "test",
    columns: Columns | None = None,
    scratch: Path = Path(),
) -> Selection:
    if references is None:
        return select_test(task, data.load(task.demo), split)
    if not data.is_default:
        raise BenchError("Give either --references or a dataset, not both.")
    source = "The dict" if isinstance(references, Mapping) else references
    theirs = replace(columns or Columns(), of_references=True)
    return select_references(task, _read(task, references, theirs, scratch).found, source)


def _is_same_file(one: object, other: object) -> bool:
    if isinstance(one, str | os.PathLike) and isinstance(other, str | os.PathLike):
        return existing(Path(one)).samefile(existing(Path(other)))
    return False


def _check_is_no_copy(given: ById, source: object, data: Data, is_named: bool) -> None:
    """For predictions that make no error at all, and so may be the references."""
    manifests = find_manifests(Path(data.path)) if isinstance(data.path, str | os.PathLike) else []
    if any(_is_same_file(source, manifest) for manifest in manifests):
        raise scored_against_itself(source, str(given.column))
    if _is_same_file(source, data.path):
        raise BenchError(
            f"{source} would be scored against itself: its .txt files are the dataset's "
            "transcripts. Keep the predictions in a folder of their own."
        )
    if given.other_texts and not is_named:
        raise BenchError(
            f"{source}: the column '{given.column}' repeats the references, so the predictions may "
            f"be in '{given.other_texts[0]}'. Name one of the two with --text-column."
        )


def _by_known_ids(found: dict[str, Prediction], test: Selection) -> dict[str, Prediction]:
    """Tools name a recording by its file or its path, and datasets by its stem."""
    ids = {item.id for item in test.dataset.items}
    if found.keys() <= ids:
        return found
    known = {_without_suffix(id): id for id in ids}
    if len(known) < len(ids):
        return found
    stems = Counter(name.rpartition("/")[2] for name in known)
    for name, id in list(known.items()):  # A reference may have a folder that the prediction lacks.
        if stems[stem := name.rpartition("/")[2]] == 1:
            known[stem] = id

    def known_id(id: str) -> str:
        parts = (name := _without_suffix(id)).split("/")
        tails = ("/".join(parts[n:]) for n in range(len(parts) if name != id else 1))
        return next((known[tail] for tail in tails if tail in known), id)

    renamed = {known_id(id): prediction for id, prediction in found.items()}
    return renamed if len(renamed) == len(found) and renamed.keys() <= ids else found


def _without_suffix(id: str) -> str:
    """Of a file's name, which a segment's offset may follow."""
    name = re.sub(r"-\d+$", "", id)
    return without_media_suffix(name.replace("\\", "/")) + id[len(name) :]


def _read(task: Task, given: Given, columns: Columns, scratch: Path) -> ById:
    if not isinstance(given, Mapping):
        return task.output.read(existing(given), columns)
    found = {}
    for number, (id, output) in enumerate(given.items()):
        if not isinstance(id, str):
            raise wrong_type("An id", "a str", id)
        try:
            found[id] = task.output.kept(task.output.checked(output), scratch / f"{number}.wav")
        except (TypeError, ValueError) as error:
            raise BenchError(
                f"The dict's entry '{id}' must be as an output of predict(): {error}."
            ) from None
    return ById(found)

"""`bench score`."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentbench.datasets.data import Data, as_data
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
    id_column: str = "id",
    text_column: str = "text",
    judge: Any = None,
    floors: bool | None = None,
) -> Result:
    """Score texts or sounds against a dataset's split, or against `references`.

    Each is a file of texts, a folder of sounds, or a dict from ids to what `predict` returns. The
    ids are the dataset's, or all those of `export_data`. `system` is whatever made them, or its
    card. The result is written only if `out` is given. `floors` adds speech's floors and ceiling;
    by default, a written result on a dataset has them.
    """
    task, data, columns = find_task(task), as_data(data), (id_column, text_column)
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
        test = find_test(task, data, references, split, columns, scratch / "references")
        if references is None:
            about["view"] = data.view.model_dump(exclude_none=True)
        else:
            about |= {"origin": None, "split": None}
        if out:
            check_vacant(Path(out), task)
        found = _read(task, predictions, columns, scratch / "predictions")
        is_exported = found and found.keys() <= set(map(test.opaque_id, test.items))
        if not (is_exported or test.dataset.simulation):
            about["simulation"] = None  # Nothing says under which condition they were simulated.
        matched = test.by_own_ids(found, source)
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
    columns: Sequence[str] = ("id", "text"),
    scratch: Path = Path(),
) -> Selection:
    if references is None:
        return select_test(task, data.load(task.demo), split)
    if not data.is_default:
        raise BenchError("Give either --references or a dataset, not both.")
    source = "The dict" if isinstance(references, Mapping) else references
    return select_references(task, _read(task, references, columns, scratch), source)


def _read(task: Task, given: Given, columns: Sequence[str], scratch: Path) -> dict[str, Prediction]:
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
    return found

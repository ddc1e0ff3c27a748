"""`bench run`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.errors import checked_types
from silentbench.evaluation.predict import check_can_time_out, predict_all
from silentbench.evaluation.speech import SCORERS
from silentbench.results.folder import check_vacant, write_result
from silentbench.results.result import Result, describe_test, make_result
from silentbench.storage import cache_folder, digest, exclusive, safe_name
from silentbench.systems.chain import find_chain
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import Task, find_task

RESULTS_FOLDER = Path("results")


@checked_types
def run(
    system: Any,
    task: str | Task,
    data: Any = None,
    *,
    split: str = "test",
    checkpoint: str | Path | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    overrides: Sequence[str] = (),
    judge: Any = None,
    reuse: bool = False,
) -> Result:
    """Run a system on a task, score it, and write the result to `out` or under `results/`.

    `system` is a name, a card's path, or an object with `predict`, which runs as it is. `data` is
    a `Data`, a path, a `datasets.Dataset` or a data frame. Weights come from `checkpoint` ("demo"
    for the shipped ones), else from those shipped or cached for these settings and this data; else
    the system trains first. Calling again finishes an interrupted run. With `reuse`, a finished
    run of the same code, settings and data that lies there is returned as it is.
    """
    task, data = find_task(task), as_data(data)
    chain, dataset = find_chain(system, task, checkpoint, overrides), data.load(task.demo)
    test = select_test(task, dataset, split, chain.config.condition, chain.config.seed, limit)
    test.check_readable()
    if out:
        check_vacant(Path(out), task)
    if chain.timeout:
        check_can_time_out()
    described, scorer = describe_test(test), SCORERS[task.produces](test, judge)
    chain = chain.with_weights(dataset)

    about = chain.describe() | {"view": data.view.model_dump(exclude_none=True)}
    # Without the recordings, so that after one is mended only that one is predicted again.
    asked = described | {"fingerprint": test.texts}
    work = cache_folder("runs") / digest(asked, about, chain.key())
    key = digest(work.name, test.key())
    name = "-".join(map(safe_name, [chain.card.name, task.name, dataset.name, key[:8]]))
    folder = Path(out) if out else RESULTS_FOLDER / name
    about["key"] = digest(key, scorer.key())
    if reuse and (done := check_vacant(folder, task)) and done.record.key == about["key"]:
        return done

    with exclusive(work, wait=True):
        outcome = predict_all(chain, test, work)
        about |= chain.describe_origin(test) | outcome.about
        about["real_time_factor"] = outcome.real_time_factor
        evaluation = scorer.with_floors(scorer.score(outcome.predictions, outcome.failures))
        seconds = {id: answer.seconds for id, answer in outcome.answers.items()}
        result = make_result(test, scorer.with_exhibits(evaluation, work), about, seconds)
        result = write_result(result, folder)
        if not outcome.failures:  # A repeat then tries only those.
            shutil.rmtree(work)
    return result

"""`bench data export`."""

from pathlib import Path
from typing import Any

from silentbench.datasets.data import as_data
from silentbench.errors import BenchError, checked_types
from silentbench.parallel import spread_past_errors
from silentbench.progress import notify
from silentbench.storage import claim, exclusive, write_text
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import Task, find_task

LISTING, KEY = "inputs.txt", ".export"


@checked_types
def export_data(task: str | Task, data: Any, out: str | Path, *, split: str = "test") -> Path:
    """Write a task's inputs under opaque ids and without answers; return their `id path` list.

    `score` takes predictions under those ids. Simulated videos are of the default condition.
    """
    task = find_task(task)
    test = select_test(task, as_data(data).load(task.demo), split)
    test.check_readable()
    out, lines = Path(out).absolute(), []
    with exclusive(out):
        claim(out / KEY, f"{task.name} {test.key()}")
        saved = spread_past_errors(lambda i: test.input(i).save(out), test.items, "Exporting")
        for item, path in zip(test.items, saved, strict=True):
            if isinstance(path, BenchError):
                notify(f"{item.id} is not exported, and will count as failed: {path}")
            else:
                lines.append(f"{test.opaque_id(item)} {path}\n")
        write_text(out / LISTING, "".join(sorted(lines)))
    return out / LISTING

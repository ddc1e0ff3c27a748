"""Whether a result's items are the public test set that it names, told without the corpus."""

from collections.abc import Iterator

from silentbench.datasets import grid
from silentbench.metrics.statistics import resampling_units
from silentbench.results.result import Result
from silentbench.storage import digest
from silentbench.tasks.catalogue import TASKS

# Each set's size, and `listing` of a result on all of it.
KNOWN = {
    "aishell1": (7176, "c7aeaadefe4305cc"),
    "grid-s1": (105, "119f29f4d468978d"),
    "librispeech-200": (200, "07ee21879cdb7df9"),
}
# Each release of Common Voice has another test split, and so another board.
REAL_SPEECH = {*KNOWN, *grid.BOARDS, "commonvoice", "commonvoice-zh-200", "librispeech"}
ALL_USABLE = ("demo", "grid-s1")  # by every metric


def listing(result: Result) -> str:
    """A hash of the ids, their sentences and their resampling units, whatever the task."""
    hashes = result.reference_hashes
    return digest([(row["id"], hashes[row["id"]], row["unit"]) for row in result.rows])


def official_faults(result: Result) -> Iterator[str]:
    record, name = result.record, result.record.dataset
    if name in ALL_USABLE and any(score.left_out for score in record.metrics.values()):
        yield f"it leaves items out, though every reference of {name} can be scored"
    if name not in REAL_SPEECH:
        return
    origin = "simulated" if TASKS[record.task].sees == "vibration" else "recorded"
    if record.origin != origin or record.synthetic:
        yield f"it is labelled {record.origin}, but {record.task} on {name} is real, {origin}"
    size, known = KNOWN.get(name, (None, None))
    if size and record.items != size:
        yield f"it has {record.items:,} items, and the test set of {name} has {size:,}"
    elif (known and listing(result) != known) or (name in grid.BOARDS and not _is_grid(result)):
        yield f"its items are another test set than that of {name}"


def _is_grid(result: Result) -> bool:
    """A GRID id gives its sentence, its speaker and its split."""
    name, ids = result.record.dataset, list(result.references)
    speakers = [id.partition("/")[0] for id in ids]
    tested = [n for n in grid.BOARDS[name] if name != "grid-unseen" or grid.UNSEEN[n] == "test"]
    return (
        set(speakers) == {f"s{number}" for number in tested}
        and all(grid.spelled(id) == result.references[id] for id in ids)
        and all(grid.split_of(name, id) == "test" for id in ids)
        and resampling_units(speakers, ids)[1] == [row["unit"] for row in result.rows]
    )

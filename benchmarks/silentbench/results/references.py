"""A submission keeps each reference's hash, since a corpus's text is not ours to publish."""

from functools import cache

from silentbench.datasets import grid
from silentbench.datasets.demo import load_demo
from silentbench.datasets.splits import sentence_key
from silentbench.results.record import Record
from silentbench.tasks.catalogue import TASKS


def known_references(record: Record, hashes: dict[str, str]) -> dict[str, str]:
    """The texts of these hashes where they need no corpus, and else none. The demo is in the
    package, a GRID id spells its sentence, and speech may have no transcripts at all."""
    if record.dataset == "demo":
        demo = _demo_texts(TASKS[record.task].demo)
        texts = {id: demo.get(id, "") for id in hashes}
    elif record.dataset in ("grid", *grid.BOARDS):
        texts = {id: grid.spelled(id) or "" for id in hashes}
    else:
        texts = dict.fromkeys(hashes, "")
    return texts if all(sentence_key(texts[id]) == hash for id, hash in hashes.items()) else {}


@cache
def _demo_texts(name: str) -> dict[str, str]:
    return {item.id: item.text or "" for item in load_demo(name).items}

"""`bench list`."""

import yaml

from silentbench.datasets.corpus import CORPORA
from silentbench.errors import checked_types, unknown_name
from silentbench.papers.published import published_files
from silentbench.storage import read_text
from silentbench.systems.card import installed_cards, read_card
from silentbench.tasks.task import TASKS

Rows = list[dict[str, str]]


@checked_types
def catalogue(kind: str | None = None) -> dict[str, Rows]:
    """The systems, tasks, datasets and published tables that are installed, or one kind of them."""
    makers = {"systems": _systems, "tasks": _tasks, "datasets": _datasets, "tables": _tables}
    if kind is not None and kind not in makers:
        raise unknown_name("list", kind, makers)
    return {name: make() for name, make in makers.items() if kind in (None, name)}


def _systems() -> Rows:
    return [
        {
            "name": card.name,
            "accepts": ", ".join(card.accepts),
            "produces": card.produces,
            "recipes": ", ".join(card.recipes),
            "description": card.description,
        }
        for card in map(read_card, installed_cards().values())
    ]


def _tasks() -> Rows:
    return [
        {"name": task.name, "metrics": " ".join(task.by_name), "description": task.description}
        for task in TASKS.all()
    ]


def _datasets() -> Rows:
    return [{"name": each.name, "description": each.description} for each in CORPORA.all()]


def _tables() -> Rows:
    """A table's title is its first line, which spares parsing the rest."""
    return [
        {"name": name, "description": yaml.safe_load(read_text(path).partition("\n")[0])["title"]}
        for name, path in published_files().items()
    ]

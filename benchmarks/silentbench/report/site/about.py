"""How a result came about, as the lists on its page."""

import re
from typing import Any

from silentbench.report.variants import plain
from silentbench.results.record import Record
from silentbench.settings import flattened

# A card's text becomes a link only as one of these, so never a script's address.
ADDRESSES = {
    r"\b(https?://[^\s<>\"']*[^\s<>\"'.,;)])": "{}",
    r"\b(10\.\d{4,9}/[\w./:-]*\w)": "https://doi.org/{}",
    r"\barxiv[: ] ?(\d{4}\.\d{4,5})": "https://arxiv.org/abs/{}",
}
SECTIONS = {
    "Run": ("date", "recipe", "seed", "timeout", "real_time_factor", "hardware", "view"),
    "Model": ("parameters", "models", "seen_in_training"),
    "Test set": ("dataset", "split", "items", "left_out", "fingerprint", "protocol", "judge"),
}


def paper_address(paper: object) -> str | None:
    for pattern, address in ADDRESSES.items():
        if match := re.search(pattern, str(paper), re.IGNORECASE):
            return address.format(match[1])
    return None


def sections(record: Record) -> dict[str, dict[str, str]]:
    """Under the keys of `result.json`, which are also those of the overrides."""
    values = record.model_dump(exclude_none=True)
    if record.real_time_factor:
        values["real_time_factor"] = f"{record.real_time_factor:.3g}"
    trees = {
        title: {key: values[key] for key in keys if key in values}
        for title, keys in SECTIONS.items()
    }
    card = {k: v for k, v in (record.card or {}).items() if k not in ("name", "description")}
    trees = (
        {"Card": card} | trees | {"Settings": record.settings, "Checkpoint": record.training or {}}
    )
    trees |= {"Simulation": record.simulation or {}, "Libraries": record.versions}
    lists = {title: {k: _text(v) for k, v in flattened(tree)} for title, tree in trees.items()}
    return {title: lines for title, lines in lists.items() if lines}


def _text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return ", ".join(value)
    return plain(value)

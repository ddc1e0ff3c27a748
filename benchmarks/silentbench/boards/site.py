"""The site: plain pages that open from disk, and ask nothing of the network."""

import io
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from jinja2 import Environment, FileSystemLoader, StrictUndefined
lazy from matplotlib import colormaps
lazy from PIL import Image

from silentbench.boards import tables
from silentbench.boards.board import KEY_DIGITS, Board, Entry, plain
from silentbench.boards.files import Files, content_name
from silentbench.boards.formats import TEMPLATES, Table, is_number
from silentbench.errors import decoding
from silentbench.media.audio import SAMPLE_RATE, read_audio
from silentbench.media.spectrogram import log_mel
from silentbench.progress import counted
from silentbench.results.compare import AlignedItem, Confusion, align_items, commonest
from silentbench.results.record import Record
from silentbench.results.result import Result
from silentbench.settings import flattened
from silentbench.storage import safe_name
lazy from silentbench.boards import plots

FOLDER, INDEX = "site", "index.html"
ASSETS = ("site.css", "site.js", "icon.svg")
WORST_SHOWN, CONFUSIONS_SHOWN, CAUSES_SHOWN = 10, 20, 5
MOST_ALIGNED = 500  # Aligning every item of hundreds of results would take minutes.
RANGE_DB, WIDEST_PICTURE = 70, 1200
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


@dataclass(frozen=True)
class Details:
    """What a result's page shows of its items."""

    wrong: int  # items with errors
    counted: int  # those of them in which the confusions were counted
    confusions: list[Confusion]
    worst: list[AlignedItem]
    causes: list[tuple[str, int]]  # of failures
    exhibits: list[dict[str, Any]]  # from best to worst
    media: Files  # their sounds and pictures


def site_files(boards: list[Board], details: dict[str, Details], quoted: dict[str, Table]) -> Files:
    """`details` are by an entry's key, and `quoted` are the published tables by name."""
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    templates.tests["startingwith"] = str.startswith
    templates.filters |= {"counted": counted, "thousands": "{:,}".format}
    templates.globals |= {
        "tables": tables,
        "plots": plots,
        "address": _address,
        "sections": _sections,
        "paper_address": paper_address,
        "is_number": is_number,
    }
    files: Files = {n: (TEMPLATES.with_name("assets") / n).read_text("utf-8") for n in ASSETS}

    def add(name: str, template: str, **values: Any) -> None:
        root = "../" * name.count("/")
        files[name] = templates.get_template(template).render(root=root, here=name, **values)

    add(INDEX, "index.html", boards=boards)
    add("published.html", "published.html", quoted=quoted)
    for board in boards:
        add(_address(board), "board.html", board=board)
        facts = tables.facts(board).to_dict("index")
        for entry in board.entries:
            found = details[entry.key]
            values = {"board": board, "entry": entry, "facts": facts[entry.key], "found": found}
            add(_address(board, entry), "result.html", **values)
            files |= found.media
    return files


def _address(board: Board, entry: Entry | None = None) -> str:
    page = f"/{safe_name(entry.record.system)[:40]}-{entry.key[:KEY_DIGITS]}" if entry else ""
    return f"{board.slug}{page}.html"


def paper_address(paper: object) -> str | None:
    for pattern, address in ADDRESSES.items():
        if match := re.search(pattern, str(paper), re.IGNORECASE):
            return address.format(match[1])
    return None


def _sections(record: Record) -> dict[str, dict[str, str]]:
    """How a result came about, under the keys of `result.json` and of the overrides."""

    def text(value: Any) -> str:
        is_words = isinstance(value, list) and all(isinstance(part, str) for part in value)
        return ", ".join(value) if is_words else plain(value)

    values = record.model_dump(exclude_none=True)
    if record.real_time_factor:
        values["real_time_factor"] = f"{record.real_time_factor:.3g}"
    trees = {
        "Card": {k: v for k, v in (record.card or {}).items() if k not in ("name", "description")},
        **{title: {k: values[k] for k in keys if k in values} for title, keys in SECTIONS.items()},
        "Settings": record.settings,
        "Checkpoint": record.training or {},
        "Simulation": record.simulation or {},
        "Libraries": record.versions | record.packages,
    }
    return {title: {k: text(v) for k, v in flattened(tree)} for title, tree in trees.items()}


def details_of(result: Result) -> Details:
    rate = result.task.error_rate
    rows = result.rows if rate and rate.name in result.metrics else []
    # A failed item is all deletions, which says nothing of how the system errs.
    wrong = [row for row in rows if row.get("errors") and not row["failure"]]
    size = min(len(wrong), MOST_ALIGNED)
    sample = [wrong[step * len(wrong) // size] for step in range(size)]
    worst = sorted(wrong, key=lambda row: -row["errors"])[:WORST_SHOWN]
    causes = Counter(str(row["failure"]) for row in result.rows if row["failure"])
    return Details(
        len(wrong),
        size,
        commonest(align_items(result, sample), CONFUSIONS_SHOWN),
        align_items(result, worst),
        causes.most_common(CAUSES_SHOWN),
        *(_exhibits(result) if result.exhibits else ([], {})),
    )


def _exhibits(result: Result) -> tuple[list[dict[str, Any]], Files]:
    shown, ranking = [], result.task.ranking
    media: Files = {}

    def kept(data: bytes, suffix: str = ".png") -> str:
        media[path := f"media/{content_name(data)}{suffix}"] = data
        return path

    def side(sound: Path, samples: np.ndarray, text: str | None) -> tuple[str, str, str | None]:
        return kept(sound.read_bytes(), sound.suffix.lower()), kept(_spectrogram(samples)), text

    exhibits = {exhibit.id: exhibit for exhibit in result.exhibits}
    scores = result.to_frame().set_index("id").loc[list(exhibits), list(result.metrics)]
    scores = scores.sort_values(ranking.name, ascending=not ranking.higher_is_better, kind="stable")
    for id, own in scores.iterrows():
        exhibit = exhibits[id]
        real, predicted = read_audio(exhibit.reference), read_audio(exhibit.prediction)
        # The two pictures share their time axis.
        predicted = np.pad(predicted, (0, max(len(real) - len(predicted), 0)))[: len(real)]
        sides = {
            "Reference": side(exhibit.reference, real, result.references.get(id)),
            "Prediction": side(exhibit.prediction, predicted, result.predictions.get(id)),
        }
        about = {"id": id, "seconds": len(real) / SAMPLE_RATE, "scores": own.dropna().to_dict()}
        mouths = exhibit.picture and kept(_checked_picture(exhibit.picture))
        shown.append(about | {"sides": sides, "mouths": mouths})
    return shown, media


def _spectrogram(samples: np.ndarray) -> bytes:
    """Each is scaled to its own peak, since a recovered sound's level is arbitrary."""
    levels = log_mel(samples)[::-1] * (20 / math.log(10))
    levels = levels[:, :: math.ceil(levels.shape[1] / WIDEST_PICTURE)]
    darkest = max(levels.max() - RANGE_DB, levels.min())
    image = Image.fromarray(((levels - darkest) * (255 / RANGE_DB)).clip(0, 255).astype("u1"))
    image.putpalette(colormaps["magma"](np.arange(256), bytes=True)[:, :3].tobytes())
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


def _checked_picture(path: Path) -> bytes:
    with decoding(path), Image.open(path, formats=["png"]) as image:
        image.verify()
    return path.read_bytes()

"""Measure the tables that hold no scores: an encoder's size, a dataset's, and a training's log."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
lazy import torch
lazy import transformers

from silentbench.errors import BenchError, decoding
from silentbench.progress import notify, track
from silentbench.report.lines import Facts, Figure, Line, distinct
from silentbench.report.measured import changed_conditions
from silentbench.report.published import Published, number
from silentbench.reproduction.plan import Request, Step, key_of
from silentbench.settings import without_paths
from silentbench.storage import read_record
from silentbench.systems.card import find_card
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.overrides import configure
from silentbench.systems.training import configure_from
from silentbench.tasks.selection import select
from silentbench.tasks.sources import Simulation, Source
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import PasSettings

HISTORY, HISTORY_FORMAT = "history.json", 1

Measure = Callable[[Request, Step, Sequence[str], Path | None], list[Line]]


def _for_each_repeat(measure: Measure) -> Callable[[Request, Step], Iterator[Line | BenchError]]:
    @functools.wraps(measure)
    def repeated(request: Request, step: Step) -> Iterator[Line | BenchError]:
        for own, checkpoint in product(request.sweep, step.checkpoints):
            try:
                yield from measure(request, step, request.overrides(step.run, own), checkpoint)
            except BenchError as error:
                yield error

    return repeated


@_for_each_repeat
def encoder_lines(
    request: Request, step: Step, overrides: Sequence[str], checkpoint: Path | None
) -> list[Line]:
    config = configure_from(find_card(step.run.system or ""), checkpoint, overrides)
    name = config.system["encoder"]["name"]
    facts = {"recipe": distinct([config.recipe or ""]), "encoder": [without_paths(name)]}
    return [_line(request.table, step.row, _encoder_sizes(name), facts)]


@_for_each_repeat
def data_lines(
    request: Request, step: Step, overrides: Sequence[str], checkpoint: Path | None
) -> list[Line]:
    run, config = step.run, configure(None, overrides)
    task = find_task(run.task or "")
    dataset = request.data_for(run).load(task.demo)
    chosen = select(task, dataset, run.split, config.condition, config.seed)
    sizes = []
    for item in track(chosen.items, f"Measuring the {run.split} split for {task.name}"):
        source = chosen.sources(item)[0]
        try:
            count = _signals(source) if task.accepts == "vibration" else 1
            sizes.append(
                (count, source.seconds(), task.ranking.row(chosen.texts[item.id], "")["length"])
            )
        except BenchError as error:
            notify(f"Left out: {error}")
    if not sizes:
        raise BenchError(f"The dataset has no {run.split} items that {task.name} can read.")
    counts, seconds, units = np.array(sizes).T
    values = {"items": f"{counts.sum():.0f}", "hours": _digits(counts @ seconds / 3600, 3)}
    for name, each in (("seconds", seconds), ("units", units)):
        spread = {"least": each.min(), "most": each.max(), "mean": counts @ each / counts.sum()}
        values |= {f"{which}_{name}": f"{value:.1f}" for which, value in spread.items()}
    facts = {"data": _data_facts(dataset.name, dataset.is_synthetic, chosen.simulation)}
    if unreadable := len(chosen.items) - len(sizes):
        facts["failed"] = [f"{unreadable:,} unreadable"]
    return [_line(request.table, step.row, values, facts)]


@_for_each_repeat
def history_lines(
    request: Request, step: Step, overrides: Sequence[str], checkpoint: Path | None
) -> list[Line]:
    """The epochs that the source shows, and the last one."""
    table, system = request.table, step.run.system or ""
    if checkpoint and overrides:
        raise BenchError(f"{checkpoint} is trained already, so '{overrides[0]}' cannot apply.")
    folder = checkpoint or request.weights(step.run, overrides)
    if not (folder and (folder / HISTORY).exists() and (training := Checkpoint.read(folder))):
        raise BenchError(f"{folder or system} holds no log of a training. Train '{system}' again.")
    facts = {
        "system": [system],
        "recipe": distinct([training.recipe or ""]),
        "data": _data_facts(training.dataset, training.dataset == "demo", training.simulation),
        "settings": [
            f"seed={training.seed}",
            *(o for o in overrides if key_of(o).startswith("system.")),
        ],
    }
    rows = {row.cells[0]: index for index, row in enumerate(table.rows)}
    wanted = [column.quantity for column in table.figure_columns if column.quantity]
    lines = []
    with decoding(folder / HISTORY):
        epochs = read_record(folder / HISTORY, HISTORY_FORMAT)["epochs"]
        for log in epochs:
            if (epoch := str(log["epoch"])) in rows or log is epochs[-1]:
                values = {key: _digits(log[key], 4) for key in wanted if log.get(key) is not None}
                labels = {table.columns[0].name: epoch}
                lines.append(
                    Line("measured", rows.get(epoch), labels, _figures(table, values), facts)
                )
    return lines


def _line(table: Published, row: int | None, values: Mapping[str, str], facts: Facts) -> Line:
    assert row is not None
    return Line("measured", row, table.names(row), _figures(table, values), facts)


def _figures(table: Published, values: Mapping[str, str]) -> dict[str, Figure]:
    shown = {c.name: text for c in table.columns if (text := values.get(c.quantity or ""))}
    return {
        name: Figure(text, None if (digits := number(text)) is None else float(digits))
        for name, text in shown.items()
    }


def _digits(value: float, significant: int) -> str:
    """Never with an exponent, and with every digit before the point."""
    size = math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{max(significant - 1 - size, 0)}f}"


def _data_facts(name: str, is_synthetic: bool, simulation: dict[str, Any] | None) -> list[str]:
    labels = ["simulated"] * bool(simulation) + ["synthetic speech"] * is_synthetic
    return [name, *labels, *changed_conditions(simulation)]


def _signals(source: Source) -> int:
    """One for each region of a frame. A simulated camera need not film to tell its size."""
    frame = source.condition.camera if isinstance(source, Simulation) else source.video()
    side = PasSettings().region
    return math.ceil(frame.height / side) * math.ceil(frame.width / side)


def _encoder_sizes(name: str) -> dict[str, str]:
    """Counted on the network itself, built without weights, so only its settings are fetched."""
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"The settings of the model '{name}' cannot be had. Download it, and name its folder "
            "with system.encoder.name=FOLDER."
        ) from error
    if config.model_type not in ("hubert", "wav2vec2", "whisper"):
        raise BenchError(
            f"'{name}' is a {config.model_type} model. Name a speech encoder of VSG's."
        )
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(config)
    encoder = model.encoder if config.is_encoder_decoder else model
    # A grouped convolution is HuBERT's encoding of position, which is no part of its front.
    front = [m for m in encoder.modules() if isinstance(m, torch.nn.Conv1d) and m.groups == 1]
    inner = config.encoder_ffn_dim if config.is_encoder_decoder else config.intermediate_size
    return {
        "strides": ", ".join(str(layer.stride[0]) for layer in front),
        "kernels": ", ".join(str(layer.kernel_size[0]) for layer in front),
        "channels": f"{front[-1].out_channels:,}",
        "blocks": f"{config.num_hidden_layers:,}",
        "width": f"{config.hidden_size:,}",
        "inner": f"{inner:,}",
        "heads": f"{config.num_attention_heads:,}",
        "millions": _digits(sum(values.numel() for values in encoder.parameters()) / 1e6, 3),
    }

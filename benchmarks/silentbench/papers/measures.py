"""Measure the tables that hold no scores: an encoder's size, a dataset's, and a training's log."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import torch
lazy import transformers

from silentbench.errors import BenchError, decoding
from silentbench.papers.plan import Step, key_of
from silentbench.papers.published import Facts, Line, Published, as_figure, distinct
from silentbench.papers.scores import changed_conditions
from silentbench.papers.trainings import weights_for
from silentbench.progress import notify, track
from silentbench.settings import flattened, without_paths
from silentbench.storage import read_record
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.overrides import configure
from silentbench.systems.training import configure_from
from silentbench.tasks.selection import select
from silentbench.tasks.sources import Simulation, Source
from silentbench.vibration.settings import PasSettings

HISTORY, HISTORY_FORMAT = "history.json", 1


def encoder_lines(step: Step) -> list[Line]:
    """Counted on the network itself, built without weights, so only its settings are fetched."""
    table, config = step.request.table, configure_from(step.card, step.checkpoint, step.overrides)
    name = dict(flattened(config.system))[table.encoder_setting]
    try:
        sizes = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"The settings of the model '{name}' cannot be had. Download it, and name its folder "
            f"with system.{table.encoder_setting}=FOLDER."
        ) from error
    if sizes.model_type not in table.encoder_types:
        types = ", ".join(table.encoder_types)
        raise BenchError(f"'{name}' is a {sizes.model_type} model. Name one of these: {types}.")
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(sizes)
    encoder = model.encoder if sizes.is_encoder_decoder else model
    # A grouped convolution encodes position, and is no part of the front end.
    front = [m for m in encoder.modules() if isinstance(m, torch.nn.Conv1d) and m.groups == 1]
    inner = sizes.encoder_ffn_dim if sizes.is_encoder_decoder else sizes.intermediate_size
    values = {
        "strides": ", ".join(str(layer.stride[0]) for layer in front),
        "kernels": ", ".join(str(layer.kernel_size[0]) for layer in front),
        "channels": f"{front[-1].out_channels:,}",
        "blocks": f"{sizes.num_hidden_layers:,}",
        "width": f"{sizes.hidden_size:,}",
        "inner": f"{inner:,}",
        "heads": f"{sizes.num_attention_heads:,}",
        "millions": _digits(encoder.num_parameters() / 1e6, 3),
    }
    facts = {"recipe": distinct([config.recipe]), "encoder": [without_paths(name)]}
    return [_line(table, step.row, values, facts)]


def data_lines(step: Step) -> list[Line]:
    table, task, split = step.request.table, step.task, step.run.split
    dataset, config = step.data.load(task.demo), configure(None, step.overrides)
    chosen, sizes = select(task, dataset, split, config.condition, config.seed), []
    for item in track(chosen.items, f"Measuring the {split} split for {task.name}"):
        source, counts = chosen.sources(item)[0], task.ranking.row(chosen.texts[item.id], "")
        try:
            signals = _signals(source) if task.input.needs_video else 1
            sizes.append((signals, source.seconds(), counts["length"]))
        except BenchError as error:
            notify(f"Left out: {error}")
    if not sizes:
        raise BenchError(f"The dataset has no {split} items that {task.name} can read.")
    many, seconds, units = np.array(sizes).T
    values = {"items": f"{many.sum():.0f}", "hours": _digits(many @ seconds / 3600, 3)}
    for name, each in (("seconds", seconds), ("units", units)):
        spread = {"least": each.min(), "most": each.max(), "mean": many @ each / many.sum()}
        values |= {f"{which}_{name}": f"{value:.1f}" for which, value in spread.items()}
    facts = {"data": _data_facts(table, dataset.name, dataset.is_synthetic, chosen.simulation)}
    if unreadable := len(chosen.items) - len(sizes):
        facts["failed"] = [f"{unreadable:,} unreadable"]
    return [_line(table, step.row, values, facts)]


def history_lines(step: Step) -> list[Line]:
    """The epochs that the source shows, and the last one."""
    table, system, overrides = step.request.table, step.card.name, step.overrides
    if step.checkpoint and overrides:
        raise BenchError(f"{step.checkpoint} is trained already, so '{overrides[0]}' cannot apply.")
    folder = step.checkpoint or weights_for(step)
    if not (folder and (folder / HISTORY).exists() and (made := Checkpoint.read(folder))):
        raise BenchError(f"{folder or system} holds no log of a training. Train '{system}' again.")
    settings = [override for override in overrides if key_of(override).startswith("system.")]
    facts = {
        "system": [system],
        "recipe": distinct([made.recipe]),
        "data": _data_facts(table, made.dataset, made.dataset == "demo", made.simulation),
        "settings": [f"seed={made.seed}", *settings],
    }
    rows, lines = {row.cells[0]: index for index, row in enumerate(table.rows)}, []
    wanted = distinct(column.quantity for column in table.columns)
    with decoding(folder / HISTORY):
        epochs = read_record(folder / HISTORY, HISTORY_FORMAT)["epochs"]
        for log in epochs:
            if (epoch := str(log["epoch"])) in rows or log is epochs[-1]:
                values = {key: _digits(log[key], 4) for key in wanted if log.get(key) is not None}
                lines.append(_line(table, rows.get(epoch), values, facts, epoch))
    return lines


def _line(
    table: Published, row: int | None, values: Mapping[str, str], facts: Facts, name: str = ""
) -> Line:
    """`values` are by quantity. `name` is for a line that has no published row."""
    labels = {table.columns[0].name: name} if row is None else table.names(row)
    figures = {c.name: as_figure(v) for c in table.columns if (v := values.get(c.quantity or ""))}
    return Line("measured", row, labels, figures, facts)


def _digits(value: float, significant: int) -> str:
    """Never with an exponent, and with every digit before the point."""
    size = math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{max(significant - 1 - size, 0)}f}"


def _data_facts(table: Published, name: str, is_synthetic: bool, simulation: Any) -> list[str]:
    labels = ["simulated"] * bool(simulation) + ["synthetic speech"] * is_synthetic
    return [name, *labels, *changed_conditions(simulation, table)]


def _signals(source: Source) -> int:
    """One for each region of a frame. A simulated camera need not film to tell its size."""
    frame = source.condition.camera if isinstance(source, Simulation) else source.video()
    side = PasSettings().region
    return math.ceil(frame.height / side) * math.ceil(frame.width / side)


MEASURES = {"encoder": encoder_lines, "data": data_lines, "history": history_lines}

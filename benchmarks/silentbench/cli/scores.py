"""Scores as the commands print them."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
lazy import pandas as pd

from silentbench.cli.output import show_table
from silentbench.metrics.statistics import SIGNIFICANCE
from silentbench.progress import counted
from silentbench.results.compare import Comparison, Side
from silentbench.results.record import DEMO_WARNING, Record
from silentbench.results.result import Result
from silentbench.tasks.task import Task
from silentbench.vibration.settings import condition_changes

GAP = "*"


def show_result(result: Result, overrides: Sequence[str] = ()) -> None:
    record = result.record
    made_with = ", ".join(filter(None, [record.recipe, *record.models, *overrides]))
    system = f"{record.system} ({made_with})" if made_with else record.system
    condition = condition_changes(record.simulation or {}).get("condition")
    words = [*record.labels, *([f"condition={condition}"] if condition else [])]
    labels = f" [{', '.join(words)}]" if words else ""
    print(f"{system} on {record.task}, {record.dataset}{labels}")
    for name in record.metrics:
        print(f"  {_line(record, name)}")
    facts = [counted(record.items, "item"), f"{record.failed:,} failed"]
    if record.left_out:
        facts.append(f"{record.left_out:,} left out for want of a reference")
    if record.seen_in_training is not None:
        facts.append(f"{counted(record.seen_in_training, 'sentence')} seen in training")
    print(f"  {', '.join(facts)}")
    if record.dataset == "demo":
        print(f"  {DEMO_WARNING}")
    if result.folder:
        print(f"  Saved in {result.folder}")
    if result.floors:
        print()
        floors = sorted(result.floors, key=lambda floor: next(iter(floor.metrics.values())).value)
        show_table([_floor_row(floor.record) for floor in floors])


def show_groups(result: Result, groups: pd.DataFrame) -> None:
    table = groups.iloc[:, :3].copy()
    for name in result.metrics:
        metric = result.task.by_name[name]
        shown = groups[[name, f"{name}_low", f"{name}_high"]].map(metric.show, na_action="ignore")
        value, low, high = (shown[column].astype("str") for column in shown)
        interval = (" (" + low + " to " + high + ")").fillna("")
        table[f"{metric.label} (95% interval)"] = value + interval
    show_table(table.fillna("").to_dict("records"))


def _line(record: Record, name: str) -> str:
    metric, score = record.as_task.by_name[name], record.metrics[name]
    spread = f"95% interval {metric.show(score.low)} to {metric.show(score.high)}"
    if record.resampled.count == 1:
        spread = "no interval from one recording"
    line = f"{metric.label} {metric.show(score.value)} ({spread})"
    if metric.counts:
        line += f": {counted(score.errors or 0, 'error')}"
        line += f" in {counted(score.length or 0, metric.counts)}"
        if judge := record.judge:
            on_real = metric.show(judge.on_references)
            line += f", by {judge.system}, which has {on_real} on real sound"
    return line + f", {score.left_out:,} left out" * bool(score.left_out)


def _floor_row(record: Record) -> dict[str, str]:
    metrics = record.as_task.by_name
    scores = {
        metrics[name].label: metrics[name].show(s.value) for name, s in record.metrics.items()
    }
    return {"to compare": f"{record.system} ({record.role})", **scores}


def show_comparison(comparison: Comparison, task: Task) -> None:
    first, second, resampled = comparison.first, comparison.second, comparison.resampled
    print(
        f"{first.system} against {second.system} on {comparison.task}: "
        f"{counted(comparison.items, 'item')}, paired over {resampled.count:,} {resampled.unit}"
    )
    for name, gap in comparison.metrics.items():
        metric, verdict = task.by_name[name], "The test cannot separate them."
        if gap.p < SIGNIFICANCE:
            winner = "first" if (gap.difference > 0) == metric.higher_is_better else "second"
            verdict = f"The {winner} {'makes fewer errors' if metric.counts else 'is better'}."
            verdict += " Only just: the interval includes 0." * (gap.low <= 0 <= gap.high)
        size, low, high = (
            f"{metric.scaled(value):+.{metric.decimals}f}"
            for value in (gap.difference, gap.low, gap.high)
        )
        print(
            f"  {metric.label} {size}{' points' if metric.counts else metric.unit} "
            f"(95% interval {low} to {high}), p = {gap.p:.2g}. {verdict}"
        )
    _show_side(first, task)
    _show_side(second, task)


def _show_side(side: Side, task: Task) -> None:
    print(f"\n{side.system}, {side.failed:,} failed")
    between = "" if task.error_rate and task.error_rate.counts == "character" else " "
    for name, score in side.metrics.items():
        metric, edits = task.by_name[name], ""
        if metric.counts:
            kinds = ("substitution", "deletion", "insertion")
            edits = ": " + ", ".join(counted(getattr(score, f"{k}s"), k) for k in kinds)
        print(f"  {metric.label} {metric.show(score.value)}{edits}")
    if side.confusions:
        pairs = (f"{c.reference or GAP}→{c.hypothesis or GAP} {c.count}" for c in side.confusions)
        print(f"  Commonest: {', '.join(pairs)}")
    for item in side.worst:
        print(f"  {item.id}: {counted(item.errors, 'error')}")
        columns = [(said or GAP, read or GAP, "^" * (said != read)) for said, read in item.pairs]
        for row, label in enumerate(("said", "read", "")):
            # A Chinese character fills two cells of the terminal.
            cells = (set_cell_size(column[row], max(map(cell_len, column))) for column in columns)
            print(f"    {label:4} {between.join(cells)}".rstrip())

"""What `bench run` and `bench score` print."""

from collections.abc import Sequence

from silentbench.cli.output import show_table
from silentbench.metrics.catalogue import METRICS
from silentbench.progress import counted
from silentbench.results.record import DEMO_WARNING, Record
from silentbench.results.result import Result
from silentbench.systems.config import condition_changes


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


def _line(record: Record, name: str) -> str:
    metric, score = METRICS[name], record.metrics[name]
    spread = f"95% interval {metric.show(score.low)} to {metric.show(score.high)}"
    if record.resampled.count == 1:
        spread = "no interval from one recording"
    line = f"{metric.label} {metric.show(score.value)} ({spread})"
    if metric.counts:
        errors, length = (
            counted(score.errors or 0, "error"),
            counted(score.length or 0, metric.counts),
        )
        line += f": {errors} in {length}"
        if judge := record.judge:
            line += (
                f", by {judge.system}, which has {metric.show(judge.on_references)} on real sound"
            )
    return line + f", {score.left_out:,} left out" * bool(score.left_out)


def _floor_row(record: Record) -> dict[str, str]:
    scores = {
        METRICS[name].label: METRICS[name].show(s.value) for name, s in record.metrics.items()
    }
    return {"to compare": f"{record.system} ({record.role})", **scores}

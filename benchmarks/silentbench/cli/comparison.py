"""What `bench compare` prints."""

from rich.cells import cell_len, set_cell_size

from silentbench.metrics.catalogue import METRICS
from silentbench.progress import counted
lazy from silentbench.metrics.statistics import SIGNIFICANCE
lazy from silentbench.runner.comparing import Comparison, Side

GAP = "*"


def show_comparison(comparison: Comparison) -> None:
    first, second, resampled = comparison.first, comparison.second, comparison.resampled
    print(
        f"{first.system} against {second.system} on {comparison.task}: "
        f"{counted(comparison.items, 'item')}, paired over {resampled.count:,} {resampled.unit}"
    )
    for name, gap in comparison.metrics.items():
        metric, verdict = METRICS[name], "The test cannot separate them."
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
    _show_side(first)
    _show_side(second)


def _show_side(side: Side) -> None:
    print(f"\n{side.system}, {side.failed:,} failed")
    between = ""
    for name, score in side.metrics.items():
        metric, edits = METRICS[name], ""
        if metric.counts:
            kinds = ("substitution", "deletion", "insertion")
            edits = ": " + ", ".join(counted(getattr(score, f"{k}s"), k) for k in kinds)
            between = " " * (metric.counts == "word")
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

"""What the commands print."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any

lazy from tabulate import tabulate

from silentbench.progress import counted
lazy from silentbench.recording.check import DataReport
lazy from silentbench.recording.takes import TakeReport


@contextmanager
def systems_speak_to_stderr() -> Iterator[None]:
    """What a system prints is not a result, nor is what its libraries and children print."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def show_json(value: Any) -> None:
    def plain(value: Any) -> Any:
        if isinstance(value, Path):
            return str(value)
        is_instance = is_dataclass(value) and not isinstance(value, type)
        return asdict(value) if is_instance else value.model_dump()

    print(json.dumps(value, ensure_ascii=False, indent=2, default=plain))


def show(as_json: bool, value: Any, *lines: object) -> None:
    """The value for a program, or the lines for a person."""
    if as_json:
        show_json(value)
    else:
        print(*filter(None, lines), sep="\n")


def show_table(rows: Sequence[dict[str, Any]]) -> None:
    print(tabulate(rows, headers="keys", disable_numparse=True))


def show_catalogue(lists: dict[str, list[dict[str, str]]]) -> None:
    for number, (kind, rows) in enumerate(lists.items()):
        print("\n" * bool(number), end="")
        show_table([{kind if key == "name" else key: row[key] for key in row} for row in rows])


def show_data_report(report: DataReport) -> None:
    if report.takes:
        show_table(list(map(_take_row, report.takes)))
        print()
    print(f"{report.dataset}: {counted(report.items, 'item')}, {report.hours:.3f} hours\n")
    show_table(
        [
            {"split": name, **asdict(split), "hours": f"{split.hours:.3f}"}
            for name, split in report.splits.items()
        ]
    )
    print()
    for description, count in report.video_formats.items():
        print(f"{counted(count, 'video')} of {description}")
    for title, lines in (("damaged", report.damaged), ("unmatched", report.unmatched)):
        print(f"{len(lines):,} {title}", *lines, sep="\n  ")
    print(f"{counted(report.test_sentences_in_training, 'test sentence')} also in training")
    for id, count in report.faceless_frames.items():
        print(f"{id}: {counted(count, 'frame')} with no face, taken from the nearest with one")
    if report.takes:
        flagged = sum(bool(take.faults) for take in report.takes)
        print(f"{flagged:,} of {counted(len(report.takes), 'take')} flagged")
    if report.contact_sheet:
        shown = "The worst takes" if report.takes else "The mouths' crops"
        print(f"{shown}: {report.contact_sheet}")


def _take_row(take: TakeReport) -> dict[str, str]:
    return {
        "take": take.id,
        "over noise": f"{take.snr:.0f} dB",
        "agreement": "" if take.agreement is None else f"{take.agreement:.2f}",
        "delay": "" if take.delay is None else f"{take.delay:z.3f} s",
        "at white": f"{take.saturated:.1%}",
        "light swing": f"{take.flicker:.1%}",
        "verdict": "; ".join(map(": ".join, take.faults.items())) or "good",
    }

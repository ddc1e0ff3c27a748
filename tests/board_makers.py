"""Results with known errors, for the tests of the leaderboard."""

import csv
from dataclasses import replace
from pathlib import Path

from makers import tones, write, write_wav
from PIL import Image

import silentbench
from silentbench.evaluation.score import Exhibit, summarise, text_scores
from silentbench.results.folder import write_result
from silentbench.results.record import Record
from silentbench.results.result import Result
from silentbench.tasks.task import TASKS

RESULTS = Path("leaderboard/results")
SENTENCE = "今天天气很好请开门吧"
ODD_NAMES = ["<b>x</b>", "=1+1", "a|b", "50%_x"]


def scored(system, errors, folder=None, **changes):
    """Item n has its first `errors[n]` characters of ten wrong, or fails if that is None."""
    said = "".join(f"u{number:02} {SENTENCE}\n" for number in range(len(errors)))
    heard = "".join(
        f"u{number:02} {'错' * count}{SENTENCE[count:]}\n"
        for number, count in enumerate(errors)
        if count is not None
    )
    result = silentbench.score("asr-cer", write("heard", heard), references=write("said", said))
    record = result.record.model_copy(update={"system": system, **changes})
    folder = folder or RESULTS / str(len(list(RESULTS.glob("*"))))
    return write_result(replace(result, record=record), Path(folder))


def spoken(system, stoi):
    """A judged result of lip-speech with one example: a low tone, predicted as a high one."""
    texts = {f"s1/u{number}": "bin blue" for number in range(8)}
    judge = {"system": "judge", "hash": "0", "on_references": 0.025}
    base = scored("text", [0] * len(texts), "scratch")

    def result(name, stoi, role):
        edits = text_scores(TASKS["lip-speech"], "bin blue", "bin red")
        rows = [{"id": id, "unit": id, "failure": None, **edits, "stoi": stoi} for id in texts]
        rows = [row | {"reference": "its hash"} for row in rows]
        del rows[-1]["stoi"]
        about = {"task": "lip-speech", "system": name, "role": role, "judge": judge}
        about["metrics"] = summarise(TASKS["lip-speech"], rows)
        record = Record(**base.record.model_dump() | about)
        return Result(record, rows, dict.fromkeys(texts, "bin red"), texts)

    low, high = write_wav("low.wav", tones("甲甲")), write_wav("high.flac", tones("丙丙丙"))
    Image.new("L", (120, 24)).save("mouths.png")
    held = {
        "sounds": {"s1/u0": high},
        "exhibits": [Exhibit("s1/u0", low, high, Path("mouths.png"))],
        "floors": [result("silence", 0.0, "floor"), result("vocoder", 0.95, "ceiling")],
    }
    return write_result(replace(result(system, stoi, "system"), **held), RESULTS / system)


def rows_of(board):
    with Path(board.csv).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

"""Time `bench leaderboard` on 500 made-up results of the size of AISHELL-1's test set.

Give a folder to keep the results in, and a second run skips making them.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from silentbench import Result, score, track
from silentbench.devices import hardware
from silentbench.metrics import statistics
from silentbench.results.folder import write_result

RESULTS, ITEMS, SPEAKERS = 500, 7_176, 20
ERROR_RATES = (0.02, 0.05, 0.2, 0.6)
CHARACTERS = 3_000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(sys.argv[1] if sys.argv[1:] else scratch) / "results"
        if not results.exists():
            make_results(results, Path(scratch))
        print(f"{RESULTS} results of {ITEMS:,} items, start-up included; {hardware()}")
        command = [str(Path(sys.executable).with_name("bench")), "leaderboard"]
        places = ["--results", str(results), "--out", f"{scratch}/board"]
        for name, options in (("build", []), ("--check", ["--check"])):
            began = time.perf_counter()
            subprocess.run([*command, *places, *options], check=True, stdout=subprocess.DEVNULL)
            print(f"{name}: {time.perf_counter() - began:.1f} s")


def make_results(folder: Path, scratch: Path) -> None:
    """Each takes every item from one of a few scored systems, which is quicker than scoring it."""
    rng = np.random.default_rng(0)
    sources = scored_systems(rng, scratch)
    for number in track(range(RESULTS), "Making results"):
        picks = rng.choice(len(sources), ITEMS, p=rng.dirichlet(np.full(len(sources), 0.4)))
        rows = [sources[pick].rows[item] for item, pick in enumerate(picks)]
        ids, units = ([row[key] for row in rows] for key in ("id", "unit"))
        texts = {id: sources[pick].predictions[id] for id, pick in zip(ids, picks, strict=True)}
        counts = {
            key: statistics.pool([row[key] for row in rows], units)
            for key in ("errors", "length", "substitutions")
        }
        low, high = statistics.interval(counts["errors"], counts["length"])
        totals = {key: int(values.sum()) for key, values in counts.items()}
        ends = {"value": totals["errors"] / totals["length"], "low": low, "high": high}
        changes = {
            "system": f"system-{number // 5}",
            "seed": number % 5,
            "real_time_factor": 10 ** rng.uniform(-2, 1),
            "metrics": {"cer": sources[0].metrics["cer"].model_copy(update=totals | ends)},
        }
        record = sources[0].record.model_copy(update=changes)
        result = replace(sources[0], record=record, rows=rows, predictions=texts)
        write_result(result, folder / str(number))


def scored_systems(rng: np.random.Generator, scratch: Path) -> list[Result]:
    def draw(count: int) -> np.ndarray:
        return ord("一") + rng.integers(CHARACTERS, size=count)

    def write(name: str, sentences: list[np.ndarray]) -> Path:
        lines = (
            f"BAC009S{number % SPEAKERS:04}W{number:04} {''.join(map(chr, sentence))}\n"
            for number, sentence in enumerate(sentences)
        )
        (scratch / name).write_text("".join(lines), encoding="utf-8")
        return scratch / name

    said = [draw(length) for length in rng.integers(6, 24, ITEMS)]
    references, systems = write("references.txt", said), []
    for rate in ERROR_RATES:
        heard = [np.where(rng.random(len(s)) < rate, draw(len(s)), s) for s in said]
        systems.append(score("asr-cer", write("heard.txt", heard), references=references))
    return systems


if __name__ == "__main__":
    main()

"""gmm-hmm beside Kaldi on GRID's speaker 1: the same WAV files and cores, features included.

    python benchmarks/speed/gmm_hmm.py KALDI_PREFIX GRID [--trim ALIGNMENTS] [--predictions FILE]

KALDI_PREFIX holds conda-forge's `kaldi` package. NUMBA_NUM_THREADS sets the cores of both.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
from kaldi import Kaldi
from tabulate import tabulate

from silentbench import SAMPLE_RATE, count_edits, track
from silentbench.datasets.grid import load_grid
from silentbench.devices import hardware
from silentbench.media.audio import read_audio, write_audio
from silentbench.metrics.statistics import paired_p
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines.gmm_hmm.system import GmmHmm

ALIGNMENT_RATE = 25_000  # the ticks in a second of GRID's word times
MARGIN = 0.1  # seconds that trimming leaves on each side
DECODINGS = 3  # of which the quickest counts


@dataclass(frozen=True)
class Clip:
    id: str
    path: Path
    text: str

    @property
    def normalised(self) -> str:
        return self.text

    def audio(self) -> np.ndarray:
        return read_audio(self.path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kaldi", type=Path)
    parser.add_argument("grid", type=Path)
    parser.add_argument("--trim", type=Path, help="a folder of .align files, to cut the silences")
    parser.add_argument("--predictions", type=Path, help="where to write Kaldi's `id text` lines")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        compare(options, Path(scratch))


def compare(options: argparse.Namespace, folder: Path) -> None:
    splits = write_clips(options.grid, options.trim, folder)
    train, dev, test = splits["train"], splits["dev"], splits["test"]
    cores = numba.config.NUMBA_NUM_THREADS
    kaldi = Kaldi(options.kaldi, folder, cores)

    def train_kaldi() -> None:
        kaldi.train_monophones([clip.path for clip in train])
        kaldi.train_triphones()

    def by_kaldi() -> list[str]:
        return list(kaldi.decode([clip.path for clip in test]).values())

    def by_ours() -> list[str]:
        ours = recogniser()
        ours.load(folder / "ours")  # It builds its network here, as Kaldi compiles its graph.
        return ours.predict(test)

    compiling = timed(lambda: recogniser().train(train[:20], dev[:2], folder / "small"))
    training = timed(train_kaldi), timed(lambda: recogniser().train(train, dev, folder / "ours"))
    turns = [[timed(by_kaldi), timed(by_ours)] for _ in range(DECODINGS)]
    seconds = np.hstack([training, np.min(turns, axis=0)])
    texts = by_kaldi(), by_ours()
    errors = np.array(
        [[count_errors(*pair) for pair in zip(test, each, strict=True)] for each in texts]
    )
    words = sum(len(clip.text.split()) for clip in test)
    rows = [
        [name, f"{wrong / words:.2%} ({wrong} of {words})", *(f"{s:.2f}" for s in spent)]
        for name, wrong, spent in zip(
            ("Kaldi", "gmm-hmm"), errors.sum(axis=1), seconds, strict=True
        )
    ]
    rows.append(["Kaldi / gmm-hmm", "", *(f"{ratio:.1f}" for ratio in seconds[0] / seconds[1])])
    headers = ["", "WER", "training, s", "its CPU s", "decoding, s", "its CPU s"]
    print(f"{len(train)} clips to train, {len(test)} to test; {cores} cores of {hardware()}")
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
    print(f"Paired permutation test of the errors: p = {paired_p(errors[0] - errors[1]):.3f}")
    print(f"Not counted: {compiling[0]:.1f} s on 20 clips, in which numba compiles or loads.")
    if options.predictions:
        lines = (f"{clip.id} {text}\n" for clip, text in zip(test, texts[0], strict=True))
        options.predictions.write_text("".join(lines), encoding="utf-8")


def recogniser(*overrides: str, language: str = "en") -> Any:
    return GmmHmm(language=language, **configure(find_card("gmm-hmm"), overrides).system)


def write_clips(grid: Path, alignments: Path | None, folder: Path) -> dict[str, list[Clip]]:
    splits: dict[str, list[Clip]] = {}
    for item in track(load_grid("grid-s1", grid).items, "Writing WAV files"):
        samples = read_audio(item.path)
        if alignments:
            lines = (alignments / f"{item.path.stem}.align").read_text().splitlines()
            spoken = [line.split() for line in lines if not line.endswith((" sil", " sp"))]
            start = max(int(spoken[0][0]) / ALIGNMENT_RATE - MARGIN, 0)
            end = int(spoken[-1][1]) / ALIGNMENT_RATE + MARGIN
            samples = samples[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        clip = Clip(item.id, folder / f"{item.path.stem}.wav", item.text or "")
        write_audio(clip.path, samples)
        splits.setdefault(str(item.split), []).append(clip)
    return splits


def timed(work: Callable[[], object]) -> np.ndarray:
    """Seconds on the clock, and of the processors, with those of child processes."""

    def now() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time() + sum(os.times()[2:4])])

    began = now()
    work()
    return now() - began


def count_errors(clip: Clip, text: str) -> int:
    return count_edits(clip.text.split(), text.split()).errors


if __name__ == "__main__":
    main()

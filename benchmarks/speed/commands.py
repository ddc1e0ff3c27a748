"""Time every command on a small input, and on one ten times as large.

Each is timed twice, from an empty cache: as a program, and in a process that has already imported
its libraries, which is what its Python function costs. The inputs are made here.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from hashlib import file_digest
from itertools import cycle, islice
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np
from tabulate import tabulate

from silentbench import SAMPLE_RATE, Data
from silentbench.cli.commands import app
from silentbench.devices import hardware
from silentbench.media.audio import read_audio, write_audio
from silentbench.vibration.settings import Condition
from silentbench.vibration.simulator.scene import Scene

SCALES = (1, 10)
TEXTS = "--task asr-cer --references ../references.txt"
CORPUS = "--data ../corpus.csv"
VIDEO = "../take.raw --raw 128x128:8 --fps 16000"
# Each command, with its small input. Later ones use what earlier ones wrote.
COMMANDS = {
    "--help": "",
    "list": "",
    "table vsg-4": "",
    "new-system mine": "",
    f"score {TEXTS} --predictions ../good.txt --out good": "7,000 texts",
    f"score {TEXTS} --predictions ../poor.txt --out poor": None,
    "compare good poor": "7,000 texts",
    "submit good --licence MIT --training-data none": "7,000 texts",
    "verify": "7,000 texts",
    "leaderboard": "7,000 texts",
    "score --task lip-speech --references ../clean --predictions ../noisy": "10 sounds",
    "data get grid-s1 --mirror {mirror} --checksums ../md5.txt": "40 MB on loopback",
    f"data check {CORPUS}": "150 sounds",
    f"data split {CORPUS} --out splits": "150 sounds",
    f"data export {CORPUS} --task asr-cer --out inputs": "50 sounds",
    f"reproduce vsg-3 {CORPUS}": "150 sounds",
    f"train --system gmm-hmm --task asr-cer {CORPUS} --out weights": "100 sounds",
    f"run --system gmm-hmm --task asr-cer {CORPUS} --checkpoint weights": "50 sounds",
    "transcribe ../long.wav --system gmm-hmm --checkpoint weights": "1 minute of sound",
    "run --system beamformer --task vibration-audio --limit {scale}": "1 simulated video",
    "data simulate --limit {scale} --out videos camera.width=32 camera.height=32": "1 video, 32×32",
    f"extract {VIDEO} --out take.npz": "0.5 s at 128×128, to PAS",
    f"extract {VIDEO} --out take.wav": "the same, to sound",
    "cache": "",
}


def main() -> None:
    cells: dict[str, dict[str, list[str]]] = {line: {} for line in COMMANDS}
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch)) as mirror:
            make_inputs(Path(scratch), scale)
            if scale == SCALES[0]:
                time_all(in_process, Path(scratch, "warm-up"), scale, mirror)
            for way in (as_program, in_process):
                timed = time_all(way, Path(scratch, way.__name__), scale, mirror)
                for (line, heading), figure in timed.items():
                    cells[line].setdefault(heading, []).append(figure)
    rows = [
        {"command": name_of(line), "small input": size}
        | {heading: " → ".join(figures) for heading, figures in cells[line].items()}
        for line, size in COMMANDS.items()
        if size is not None
    ]
    print(f"Small → ten times as large; {hardware()}")
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))


def time_all(
    way: Callable[[list[str]], dict[str, str]], folder: Path, scale: int, mirror: str
) -> dict[tuple[str, str], str]:
    """Each command's figures by heading, from a new folder and cache."""
    folder.mkdir()
    os.environ["SILENTBENCH_CACHE"] = str(folder / "cache")
    lines = [line for line, size in COMMANDS.items() if size != "" or scale == SCALES[0]]
    with contextlib.chdir(folder):
        return {
            (line, heading): figure
            for line in lines
            for heading, figure in way(line.format(scale=scale, mirror=mirror).split()).items()
        }


def name_of(line: str) -> str:
    first, *rest = line.split()
    kept = {"data": 1, "table": 1, "reproduce": 1, "train": 2, "run": 2}.get(first, 0)
    return f"`{' '.join([first, *rest[:kept]])}`"


def as_program(words: list[str]) -> dict[str, str]:
    """GNU time measures the memory, since a child's own count starts at its parent's size."""
    command = ["/usr/bin/time", "--format=%M", str(Path(sys.executable).with_name("bench")), *words]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(done.stderr)
    return {"program, s": f"{seconds:.2f}", "peak, MB": f"{int(done.stderr.split()[-1]) / 1e3:.0f}"}


def in_process(words: list[str]) -> dict[str, str]:
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app(words, standalone_mode=False)
    return {"in Python, s": f"{time.perf_counter() - began:.2f}"}


def make_inputs(folder: Path, scale: int) -> None:
    rng, demo = np.random.default_rng(scale), Data().load()
    said = [ord("一") + rng.integers(3000, size=n) for n in rng.integers(6, 24, 7000 * scale)]
    for name, wrong in (("references", 0), ("good", 0.05), ("poor", 0.3)):
        texts = ("".join(map(chr, s + (rng.random(len(s)) < wrong))) for s in said)
        lines = (f"BAC009S{n % 20:04}W{n // 20:04} {text}\n" for n, text in enumerate(texts))
        (folder / f"{name}.txt").write_text("".join(lines), encoding="utf-8")

    rows = ["path,text,split\n"]
    for split, count in (("train", 100), ("test", 50)):
        for number, item in enumerate(islice(cycle(demo.split(split)), count * scale)):
            write_audio(folder / f"{split}{number}.wav", read_audio(item.path))
            rows.append(f"{split}{number}.wav,{item.text},{split}\n")
    (folder / "corpus.csv").write_text("".join(rows), encoding="utf-8")

    sounds = [read_audio(item.path) / 2 for item in demo.split("train")[: 10 * scale]]
    for number, sound in enumerate(sounds):
        write_audio(folder / f"clean/{number}.wav", sound)
        write_audio(folder / f"noisy/{number}.wav", sound + rng.normal(0, 0.02, len(sound)))
    spoken = np.concatenate([np.pad(sound, SAMPLE_RATE // 2) for sound in sounds])
    write_audio(folder / "long.wav", np.resize(spoken, 60 * SAMPLE_RATE * scale))
    with (folder / "take.raw").open("wb") as file:
        speech = np.concatenate(sounds)[: SAMPLE_RATE * scale // 2]
        for block in Scene(speech, Condition(), scale).video().blocks():
            block.tofile(file)

    with zipfile.ZipFile(folder / "s1.zip", "w") as archive:
        for number in range(100 * scale):
            archive.writestr(f"s1/{number}.mpg", rng.bytes(400_000))
    with (folder / "s1.zip").open("rb") as packed:
        (folder / "md5.txt").write_text(f"{file_digest(packed, 'md5').hexdigest()}  s1.zip\n")


@contextlib.contextmanager
def serving(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-um", "http.server", "0", "--bind", "127.0.0.1"]
    with subprocess.Popen(command, cwd=folder, stdout=PIPE, stderr=DEVNULL, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().partition("(")[2].partition(")")[0]
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

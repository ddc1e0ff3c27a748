"""`bench score` on two folders beside a plain loop over pystoi and pesq, start-up included.

Usage: sound.py [FOLDER of speech]. By default the speech is the English demo's.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from silentbench import SAMPLE_RATE, Data, read_result
from silentbench.devices import hardware
from silentbench.media.audio import read_audio, write_audio

CLIPS, SECONDS, REPEATS = 200, 3, 3
NAMES = ("stoi", "estoi", "pesq_nb", "pesq_wb")
PLAIN_LOOP = """
import json, pathlib, soundfile
from pesq import pesq
from pystoi import stoi
rows = []
for file in sorted(pathlib.Path("references").iterdir()):
    (x, rate), (y, _) = soundfile.read(file), soundfile.read(f"predictions/{file.name}")
    rows.append([stoi(x, y, rate), stoi(x, y, rate, True)])
    rows[-1] += [pesq(rate, x, y, "nb"), pesq(rate, x, y, "wb")]
print(json.dumps(rows))
"""


def write_clips(folder: Path, data: Data) -> None:
    rng = np.random.default_rng(0)
    for number, item in enumerate(data.load("demo-english").items[:CLIPS]):
        speech = np.resize(read_audio(item.path), SECONDS * SAMPLE_RATE) / 2
        noise = rng.standard_normal(len(speech)) * speech.std() * rng.uniform(0.05, 1)
        write_audio(folder / "references" / f"{number:03}.wav", speech)
        write_audio(folder / "predictions" / f"{number:03}.wav", speech + noise)


def timed(command: list[str], folder: Path) -> tuple[float, bytes]:
    began = time.perf_counter()
    printed = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout
    return time.perf_counter() - began, printed


def main() -> None:
    bench = [str(Path(sys.executable).with_name("bench")), "score", "--task", "lip-speech"]
    bench += ["--references", "references", "--predictions", "predictions", "--out", "result"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_clips(folder, Data(path=sys.argv[1] if sys.argv[1:] else None))
        for _ in range(REPEATS):
            plain, printed = timed([sys.executable, "-c", PLAIN_LOOP], folder)
            ours = timed(bench, folder)[0]
            print(f"plain loop {plain:.1f} s, bench score {ours:.1f} s: {plain / ours:.2f} times")
        values = [[row[name] for name in NAMES] for row in read_result(folder / "result").rows]
    gap = abs(np.array(values) - json.loads(printed)).max()
    print(f"The largest difference in {len(values)} clips is {gap:.1e}. {hardware()}")


if __name__ == "__main__":
    main()

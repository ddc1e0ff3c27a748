"""How gmm-hmm's training grows with the audio, and how fast it decodes a large vocabulary.

    python benchmarks/speed/gmm_hmm_scale.py MANDARIN SPLITS [--text TEXT]

MANDARIN is a corpus as `--dataset folder` reads it, SPLITS its split lists, and TEXT more
sentences for the n-gram. Everything runs on one core.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
from pathlib import Path

from gmm_hmm import Clip, recogniser, timed
from tabulate import tabulate

from silentbench import SAMPLE_RATE, Data, normalise
from silentbench_baselines.gmm_hmm.system import Checkpoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("splits", type=Path)
    parser.add_argument("--text", type=Path)
    parser.add_argument("--clips", type=int, default=300, help="in the smaller training")
    options = parser.parse_args()
    dataset = Data(path=options.corpus, splits=options.splits).load()
    train, dev = (
        [Clip(item.id, item.path, normalise(item.text or "", "zh")) for item in dataset.split(name)]
        for name in ("train", "dev")
    )
    os.environ["NUMBA_NUM_THREADS"] = "1"
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        # The first training only compiles. A small corpus repeats to fill the last.
        for count in (10, options.clips, 10 * options.clips):
            clips, out = [train[n % len(train)] for n in range(count)], Path(scratch) / str(count)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                text = options.text if count > 10 else None
                rows.append([count, *pool.apply(measure, (clips, dev[:20], text, out))])
    headers = ["clips", "training, CPU s", "peak MB", "words", "decoding, times real time"]
    print(tabulate(rows[1:], headers, tablefmt="github", floatfmt=".0f"))
    print(
        f"Time grew {rows[2][1] / rows[1][1]:.1f}-fold, memory {rows[2][2] / rows[1][2]:.2f}-fold."
    )


def measure(train: list[Clip], dev: list[Clip], text: Path | None, out: Path) -> list[float]:
    system = recogniser(*[f"system.text='{text}'"] if text else [], language="zh")
    _, training = timed(lambda: system.train(train, dev[:1], out))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes.
    system.load(out)
    _, decoding = timed(lambda: system.predict(dev))
    seconds = sum(len(clip.audio()) for clip in dev) / SAMPLE_RATE
    return [training, peak, len(Checkpoint.read(out).lexicon), seconds / decoding]


if __name__ == "__main__":
    main()

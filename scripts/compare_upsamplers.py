"""Train each upsampler alone, and measure how nearly it restores held-out simulated signals.

python scripts/compare_upsamplers.py GRID_FOLDER [METHOD ...]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.signal import stft

from silentbench import Data
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.tasks.selection import select
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition
from silentbench_baselines.vsg.settings import VsgSettings
from silentbench_baselines.vsg.upsample.slow_video import Upsampling

VIDEOS, SIGNALS = 8, 4


def distances(truth: np.ndarray, restored: np.ndarray) -> tuple[float, float]:
    """Scale-invariant SNR, and the log-spectral distance at equal power, both in dB."""
    truth, restored = (each / each.std() for each in (truth, restored[: len(truth)]))
    shared = np.mean(truth * restored) ** 2
    one, other = (
        20 * np.log10(abs(stft(each, nperseg=512)[2]) + 1e-5) for each in (truth, restored)
    )
    return 10 * np.log10(shared / (1 - shared)), np.sqrt(np.mean((one - other) ** 2, 0)).mean()


def main(folder: str, *methods: str) -> None:
    task = find_task("vibration-wer")
    dataset = Data("grid-s1", Path(folder)).load(task.demo)
    videos = select(task, dataset, "train", Condition(), 0).examples()
    test = select(task, dataset, "test", Condition(), 0, VIDEOS)
    print("method factor SI-SNR LSD training-seconds")
    for method in methods or ("bsi", "dnn", "afilm", "phasenet"):
        config = configure(find_card("vsg-large"), [f"system.upsampler.method={method}"])
        settings, began = VsgSettings(**config.system).upsampler, time.process_time()
        upsampling = Upsampling(settings, 0, "cpu")
        with tempfile.TemporaryDirectory() as work:
            upsampling.train(videos, Path(work))
        seconds = time.process_time() - began
        for factor in settings.factors:
            scores = [
                distances(truth, restored)
                for item in map(test.input, test.items)
                for truth, restored in zip(
                    item.pas(SIGNALS), upsampling.pas(item, SIGNALS, factor), strict=True
                )
            ]
            print(method, factor, *np.mean(scores, axis=0).round(2), round(seconds), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`vsg-plus` beside `vsg-large`. They take turns on each video, so a busy moment falls on both.

Usage: vsg_plus.py PLUS_CHECKPOINT LARGE_CHECKPOINT DATASET PATH [SPLITS]
"""

import sys
import time
from pathlib import Path

from silentbench import Data, track
from silentbench.devices import hardware
from silentbench.systems.chain import find_chain
from silentbench.systems.checkpoint import Checkpoint
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition

VIDEOS = 25


def main() -> None:
    plus, large, dataset, path, *splits = sys.argv[1:]
    training = Checkpoint.read(Path(plus))
    assert training, f"{plus} is not a checkpoint."
    task, data = find_task(training.task), Data(dataset, path, splits[0] if splits else None)
    test = select_test(task, data.load(), "test", Condition(), 0, VIDEOS + 1)
    checkpoints = {"vsg-plus": plus, "vsg-large": large}
    systems = {name: find_chain(name, task, c, []) for name, c in checkpoints.items()}
    spent: dict[str, list[float]] = {name: [] for name in systems}
    for item in track(test.items, "Reading"):
        for name, system in systems.items():
            video, began = test.input(item), time.perf_counter()
            system.predict([video])
            spent[name].append(time.perf_counter() - began - video.seconds_loading)
    seconds = sum(test.input(item).seconds for item in test.items[1:])  # The first warms up.
    ours, theirs = (sum(each[1:]) / seconds for each in spent.values())
    print(f"Real-time factors {ours:.3f} and {theirs:.3f}: {theirs / ours:.1f} times. {hardware()}")


if __name__ == "__main__":
    main()

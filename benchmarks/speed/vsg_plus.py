"""`vsg-plus` beside stock Whisper on the beamformer. They take turns on each video, so a busy
moment falls on both.

Usage: vsg_plus.py TASK DATASET PATH
"""

import sys
import time

from silentbench import Data, track
from silentbench.devices import hardware
from silentbench.systems.chain import find_chain
from silentbench.tasks.selection import select_test
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition

SYSTEMS = ("vsg-plus", "beamformer+whisper-small")
VIDEOS = 10


def main(task_name: str, dataset: str, path: str) -> None:
    task = find_task(task_name)
    test = select_test(task, Data(dataset, path).load(), "test", Condition(), 0, VIDEOS + 1)
    systems = {name: find_chain(name, task).with_weights(None) for name in SYSTEMS}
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
    main(*sys.argv[1:])

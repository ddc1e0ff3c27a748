"""Time the demo beside another checkout, and two runs at once beside one after the other."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from silentbench.devices import hardware

DEMO = "run --system vsg-large --task vibration-cer"


def main() -> None:
    """The arguments are another checkout's `bench`, and any options for all runs."""
    ours, (theirs, *options) = str(Path(sys.executable).with_name("bench")), sys.argv[1:]
    for bench in (ours, theirs):  # numba compiles, and the model is read from the disk.
        seconds([bench], ["--limit", "1"])
    before, alone = seconds([theirs], options), seconds([ours], options)
    together = seconds([ours, ours], options)
    print(f"bench {DEMO} {' '.join(options)}; {hardware()}")
    print(f"The other checkout: {before:.0f} s. This one: {alone:.0f} s, or {alone / before:.2f}.")
    print(f"Two at once: {together:.0f} s, or {together / alone / 2:.2f} of one after the other.")


def seconds(programs: list[str], options: list[str]) -> float:
    """Until they all end. Each has an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        began, running = time.perf_counter(), []
        for number, program in enumerate(programs):
            line = [program, *DEMO.split(), *options, "--out", f"result{number}"]
            environment = os.environ | {"SILENTBENCH_CACHE": f"{folder}/cache{number}"}
            running.append(subprocess.Popen(line, cwd=folder, env=environment))
        statuses = [process.wait() for process in running]
        if any(statuses):
            sys.exit("A run failed.")
        return time.perf_counter() - began


if __name__ == "__main__":
    main()

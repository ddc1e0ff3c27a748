"""Train the lip systems' weights that ship: for GRID's speaker 1, or else lip-mel's for the demo.

python scripts/train_lips.py [GRID]
"""

import sys
from pathlib import Path

import silentbench
from silentbench.systems import curve
from silentbench.systems.checkpoint import Checkpoint
from silentbench_baselines.training.weights import shrink_weights

SHIPPED = Path(__file__).parents[1] / "systems" / "weights"


def ship(system: str, task: str, data: silentbench.Data | None, name: str) -> None:
    """In 8 bits and without its curve. Its record then gets the new file's hash."""
    shrink_weights(folder := silentbench.train(system, task, data, out=SHIPPED / name))
    for file in (curve.TABLE, curve.PICTURE):
        (folder / file).unlink(missing_ok=True)
    record = Checkpoint.read(folder)
    assert record
    record.write(folder)


if __name__ == "__main__":
    if sys.argv[1:]:
        for system, task in [("lip-mel", "lip-speech"), ("lip-text", "lip-wer")]:
            ship(system, task, silentbench.Data("grid-s1", sys.argv[1]), f"{system}-grid-s1")
    else:
        ship("lip-mel", "lip-speech", None, "lip-mel")

"""Train lip-mel on the demo's drawn mouths, and store the weights that ship."""

from pathlib import Path

import silentbench
from silentbench_baselines.training.weights import shrink_weights

SHIPPED = Path(__file__).parents[1] / "systems" / "weights" / "lip-mel"

if __name__ == "__main__":
    shrink_weights(silentbench.train("lip-mel", "lip-speech", out=SHIPPED))

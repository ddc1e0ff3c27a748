"""The paper's visual features: ResNet-50's 1,000 outputs for the mouth in every third frame."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt
from torch.nn import functional as F
lazy from transformers import AutoModelForImageClassification

from silentbench import CannotRun, Checked, Example, Input, cached
from silentbench_baselines.training.loop import fast_precision
lazy from silentbench_baselines.pretrained import fetching, load_weights

HEIGHT, WIDTH, STEP, FPS = 51, 126, 3, 25
SPAN = 0.7  # eye distances: the mouth from corner to corner
OUTPUTS, AT_ONCE = 1_000, 25
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FeatureSettings(Checked):
    model: str  # on the Hugging Face hub, or a folder
    side: PositiveInt | None  # of the square to which a crop is stretched; None: it stays as it is


class MouthFeatures:
    def __init__(self, settings: FeatureSettings) -> None:
        self._side = settings.side
        with fetching(settings.model, "system.features.model"):
            self._model: Any = load_weights(AutoModelForImageClassification, settings.model)
        if self._model.config.num_labels != OUTPUTS:
            raise CannotRun(f"'{settings.model}' must have ImageNet's {OUTPUTS:,} outputs.")
        self._model.eval().to(memory_format=torch.channels_last)
        self.parameter_count = sum(values.numel() for values in self._model.parameters())

    def __call__(self, item: Input, device: str) -> np.ndarray:
        """(frames, 1000). Cached for training alone, or a test's real-time factor would lie."""
        crops = item.mouths(HEIGHT, WIDTH, span=SPAN, fps=FPS, step=STEP, colour=True)
        if not isinstance(item, Example):
            return self._extract(crops, torch.device(device))
        key = hashlib.sha256(self._identity + crops.tobytes()).hexdigest()[:32]
        return cached(key, lambda: self._extract(crops, torch.device(device)))

    @cached_property
    def _identity(self) -> bytes:
        sums = [values.cpu().double().sum().item() for values in self._model.parameters()]
        return repr((self._side, np.array(sums, "f4").tolist())).encode()

    @torch.no_grad()
    def _extract(self, crops: np.ndarray, device: torch.device) -> np.ndarray:
        self._model.to(device)
        scaled = (crops / np.float32(255) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        outputs = []
        for some in torch.tensor(scaled, dtype=torch.float32).permute(0, 3, 1, 2).split(AT_ONCE):
            pictures = some.to(device)
            if self._side:
                pictures = F.interpolate(pictures, self._side, mode="bilinear", antialias=True)
            with fast_precision(device):
                outputs.append(self._model(pictures).logits.float().cpu())
        return torch.cat(outputs).numpy()

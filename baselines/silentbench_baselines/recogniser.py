"""Any speech recogniser that transformers can load, as it was published."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
import transformers
from pydantic import PositiveInt

from silentbench import SAMPLE_RATE, BenchError, Checked, Input
from silentbench_baselines.pretrained import (
    WHISPER_SECONDS,
    fetching,
    most_tokens,
    prefer_plain_attention,
    revision,
)

LOOP = re.compile(r"(.{4,200}?)\1\1")
LOOP_TOKENS = 4


class Settings(Checked):
    model: str | None
    beams: PositiveInt = 1
    precision: Literal["float32", "bfloat16"] = "float32"


class Recogniser:
    def __init__(self, language: str, device: str, **settings: Any) -> None:
        checked = Settings.parse(settings, "The recogniser's settings")
        if not (model := checked.model):
            raise BenchError("Name the recogniser with system.model=NAME, or its folder.")
        with fetching(model, "system.model"):
            self.pipeline = transformers.pipeline(
                "automatic-speech-recognition",
                model,
                device=device,
                dtype=checked.precision,
                trust_remote_code=False,
            )
        network = self.pipeline.model
        self.models, self.parameter_count = {model: revision(model)}, network.num_parameters()
        self.is_whisper = network.config.model_type == "whisper"
        prefer_plain_attention(network)
        self.options: dict[str, Any] = {}
        if network.can_generate():
            self.options["num_beams"] = checked.beams
        if self.is_whisper and getattr(network.generation_config, "is_multilingual", False):
            self.options |= {"language": language, "task": "transcribe"}

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        """One at a time, since padding changes what some models hear."""
        read = self._read_without_loops if self.is_whisper else self._read
        return [read(item.audio()).strip() for item in inputs]

    def _read(self, sound: np.ndarray) -> str:
        extras = {"generate_kwargs": self.options} if self.options else {}
        return str(self.pipeline({"raw": sound, "sampling_rate": SAMPLE_RATE}, **extras)["text"])

    @torch.inference_mode()
    def _read_without_loops(self, sound: np.ndarray) -> str:
        """Repeats are banned only after a loop, since real speech may repeat a phrase."""
        options = self.options | self._heard(sound)
        options["max_new_tokens"] = most_tokens(len(sound) / SAMPLE_RATE)

        def write(**limits: int) -> str:
            (tokens,) = self.pipeline.model.generate(**options, **limits)
            return str(self.pipeline.tokenizer.decode(tokens, skip_special_tokens=True))

        text = write()
        return write(no_repeat_ngram_size=LOOP_TOKENS) if LOOP.search(text) else text

    def _heard(self, sound: np.ndarray) -> dict[str, Any]:
        network, is_long = self.pipeline.model, len(sound) > WHISPER_SECONDS * SAMPLE_RATE
        mel = self.pipeline.feature_extractor(
            sound,
            sampling_rate=SAMPLE_RATE,
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_tensors="pt",
        ).input_features.to(network.device, network.dtype)
        if is_long:  # Only with timestamps does Whisper go on past its window.
            return {"input_features": mel, "return_timestamps": True}
        return {"encoder_outputs": network.get_encoder()(mel)}

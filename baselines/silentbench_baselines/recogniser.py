"""Any speech recogniser that transformers can load, as it was published."""

import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
import torch
import transformers
from pydantic import PositiveInt

from silentbench import SAMPLE_RATE, BenchError, Checked, Input
from silentbench_baselines.pretrained import (
    SPARE_TOKENS,
    TOKENS_PER_SECOND,
    WHISPER_SECONDS,
    fetching,
    load_weights,
    most_tokens,
    prefer_plain_attention,
    revision,
)

LOOP = re.compile(r"(.{4,200}?)\1\1")
LOOP_TOKENS = 4
REQUEST = "apply_transcription_request"
# MMS and SeamlessM4T name languages by ISO 639-3.
LONG_CODES = {"en": ("eng",), "zh": ("cmn-script_simplified", "cmn")}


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
            config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
            tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            network = load_weights(_kind(config, model), model, dtype=checked.precision)
            # MMS has letters and layers for each language, and starts with English ones.
            if getattr(tokenizer, "target_lang", None) and len(tokenizer.vocab) > 1:
                tokenizer.set_target_lang(code := _code(language, tokenizer.vocab, model))
                network.load_adapter(code)
            self.pipeline = transformers.pipeline(
                "automatic-speech-recognition",
                network,
                tokenizer=tokenizer,
                feature_extractor=transformers.AutoFeatureExtractor.from_pretrained(
                    model, trust_remote_code=False
                ),
                device=device,
                trust_remote_code=False,
            )
            self.prompter = _Prompter.of(config, model, language)
        self.models, self.parameter_count = {model: revision(model)}, network.num_parameters()
        self.is_whisper = config.model_type == "whisper"
        prefer_plain_attention(network)
        self.options = _language_options(network, tokenizer, language, model)
        if network.can_generate():
            self.options["num_beams"] = checked.beams

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        """One at a time, since padding changes what some models hear."""
        read = self._read_without_loops if self.is_whisper else self._read
        return [read(item.audio()).strip() for item in inputs]

    def _read(self, sound: np.ndarray) -> str:
        if self.prompter:
            return self.prompter.read(self.pipeline.model, sound, self.options)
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


def _kind(config: Any, name: str) -> Any:
    """The class that transformers' pipeline would choose."""
    kinds = (
        (transformers.MODEL_FOR_CTC_MAPPING, transformers.AutoModelForCTC),
        (transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING, transformers.AutoModelForSpeechSeq2Seq),
    )
    found = [kind for mapping, kind in kinds if type(config) in mapping]
    found += [getattr(transformers, each, None) for each in config.architectures or ()]
    if not any(found):
        raise BenchError(f"'{name}' is a {config.model_type} model, which recognises no speech.")
    return next(filter(None, found))


def _language_options(network: Any, tokenizer: Any, language: str, name: str) -> dict[str, Any]:
    """For the models that `generate` tells the language."""
    generation = getattr(network, "generation_config", None)
    if getattr(generation, "is_multilingual", False):  # Whisper
        return {"language": language, "task": "transcribe"}
    if known := getattr(generation, "text_decoder_lang_to_code_id", None):  # SeamlessM4T
        return {"tgt_lang": _code(language, known, name)}
    if known := getattr(tokenizer, "lang_code_to_id", None):  # Speech2Text
        return {"forced_bos_token_id": known[_code(language, known, name)]}
    return {}


def _code(language: str, known: Iterable[str], name: str) -> str:
    """What the model calls the language."""
    codes = (language, *LONG_CODES.get(language, ()))
    if found := [code for code in codes if code in known]:
        return found[0]
    raise BenchError(f"The model '{name}' has no language '{language}'. Name one that has.")


class _Prompter:
    """For models whose processor writes the language into a prompt, which the pipeline omits."""

    def __init__(self, processor: Any, request: Callable[..., Any], told: dict[str, Any]) -> None:
        self._processor, self._request, self._told = processor, request, told

    @classmethod
    def of(cls, config: Any, name: str, language: str) -> _Prompter | None:
        kind = transformers.PROCESSOR_MAPPING.get(type(config), None)
        method = REQUEST if hasattr(kind, REQUEST) else "__call__"
        request = kind and getattr(kind, method)
        if not (request and (told := _taken(request, language=language, source_language=language))):
            return None
        told |= _taken(request, sampling_rate=SAMPLE_RATE, model_id=name, format="WAV")
        processor = kind.from_pretrained(name)
        return cls(processor, getattr(processor, method), told)

    @torch.inference_mode()
    def read(self, network: Any, sound: np.ndarray, options: dict[str, Any]) -> str:
        inputs = self._request(audio=sound, return_tensors="pt", **self._told)
        inputs.pop("audio_chunk_index", None)  # A long sound's parts are a batch, in order.
        prompt = inputs.get("decoder_input_ids", inputs.get("input_ids"))
        if prompt is not None:  # A transducer has none, and stops when the sound does.
            most = round(TOKENS_PER_SECOND * len(sound) / SAMPLE_RATE) + SPARE_TOKENS
            options = options | {"max_new_tokens": most}
        written = network.generate(**inputs.to(network.device, network.dtype), **options)
        rows = getattr(written, "sequences", written)[:, 0 if prompt is None else prompt.shape[1] :]
        decode = self._processor.decode
        plain = _taken(decode, return_format="transcription_only", strip_prefix=True)
        return " ".join(decode(row, skip_special_tokens=True, **plain) for row in rows)


def _taken(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    """Those that `function` names among its parameters."""
    names = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in names}

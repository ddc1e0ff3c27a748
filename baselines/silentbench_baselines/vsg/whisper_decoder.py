"""Whisper's own decoder, as VSG and VSG+ read with it. It is frozen, but may have adapters."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from silentbench import SAMPLE_RATE, BenchError, Example
from silentbench_baselines.eight_bit import round_off
from silentbench_baselines.pretrained import (
    WHISPER_SECONDS,
    fetching,
    load_weights,
    most_tokens,
    prefer_plain_attention,
)
from silentbench_baselines.training.adapters import Adapter
from silentbench_baselines.training.loop import fast_precision
from silentbench_baselines.vsg.decoding import Cache, KeysValues, Source, split_heads, with_earlier
from silentbench_baselines.vsg.encoders import Whisper
from silentbench_baselines.vsg.reader import PADDING

WINDOW = WHISPER_SECONDS * SAMPLE_RATE
CHINESE = re.compile(r"[\u3400-\u9fff]")
ADAPTED = ("q_proj", "k_proj", "v_proj", "out_proj")
# The adapters start from nothing, and must move faster than the shrinkage.
ADAPTER_SCALE = 6


class WholeWhisper(Whisper):
    """All that is frozen, which the readers of both stages share."""

    def __init__(
        self, name: str, device: str, setting: str = "system.encoder.name", eight_bits: bool = False
    ) -> None:
        with fetching(name, setting):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type != "whisper":
                raise BenchError(
                    f"'{name}' is a {config.model_type} model, and this recipe needs "
                    "Whisper's decoder. Name a Whisper, or another recipe."
                )
            model = load_weights(transformers.WhisperForConditionalGeneration, name)
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        self.size: int = model.num_parameters()
        round_off(model, torch.device(device), eight_bits)
        prefer_plain_attention(model.to(device))
        super().__init__(model.model.encoder)
        self.decoder: Any = model.model.decoder.eval().requires_grad_(False)
        self.to_logits: Callable[[Tensor], Tensor] = model.proj_out.forward
        self.tokenizer, self.generation = tokenizer, model.generation_config

    def prompt(self, language: str) -> list[int]:
        names = ("startoftranscript", language, "transcribe", "notimestamps")
        return list(self.tokenizer.convert_tokens_to_ids([f"<|{name}|>" for name in names]))


class WhisperDecoder(nn.Module):
    """It runs Whisper's layers itself, since transformers' decoder cannot mask padded frames,
    and would keep the sound's keys and values once for each hypothesis."""

    longest_repeat: int | None = 6  # about three Chinese characters

    def __init__(self, whisper: WholeWhisper, rank: int, language: str) -> None:
        super().__init__()
        self._frozen = [whisper.decoder]  # A list keeps it out of this module's weights.
        self._tokenizer, self._prompt_of = whisper.tokenizer, whisper.prompt
        self._to_logits = whisper.to_logits
        self.heads = whisper.decoder.config.decoder_attention_heads
        self.prompt, self.end = whisper.prompt(language), whisper.generation.eos_token_id
        self.adapters: Any = nn.ModuleList(
            nn.ModuleDict({name: Adapter(whisper.width, rank, ADAPTER_SCALE) for name in ADAPTED})
            for _ in whisper.decoder.layers
            if rank
        )
        self._banned_at_first = whisper.generation.begin_suppress_tokens or []
        banned = torch.zeros(whisper.decoder.config.vocab_size)
        banned[whisper.generation.suppress_tokens or []] = -torch.inf
        banned[self.end + 1 :] = -torch.inf  # languages, tasks and times
        self.register_buffer("banned", banned, persistent=False)

    def listen(self, features: Tensor, is_real: Tensor) -> Cache:
        """As `Decoder.listen`."""
        heard: list[Source] = [
            (self._project(index, "k_proj", features), self._project(index, "v_proj", features))
            for index in range(len(self._frozen[0].layers))
        ]
        return Cache(heard, is_real, [None] * len(heard))

    def forward(self, tokens: Tensor, cache: Cache) -> Tensor:
        """As `Decoder.forward`, for the last of the new tokens."""
        logits = self.logits(self.states(tokens, cache)[:, -1:]) + self.get_buffer("banned")
        if cache.length == len(self.prompt):
            logits[..., self._banned_at_first] = -torch.inf
        return logits.log_softmax(2)

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        rows, longest = [], self._frozen[0].max_target_positions
        for text in texts:
            prompt = self._prompt_of("zh" if CHINESE.search(text) else "en")
            words = self._tokenizer.encode(text, add_special_tokens=False)
            rows.append(torch.tensor([*prompt, *words, self.end][:longest]))
        tokens = nn.utils.rnn.pad_sequence(rows, True, PADDING).to(features.device)
        states = self.states(tokens[:, :-1].clamp(min=0), self.listen(features, is_real))
        labels = tokens[:, len(prompt) :]
        is_label = labels != PADDING
        logits = self.logits(states[:, len(prompt) - 1 :][is_label])
        return functional.cross_entropy(logits, labels[is_label])

    def choose_language(self, features: Tensor, is_real: Tensor, among: Sequence[str]) -> None:
        """Write the one that Whisper finds likeliest for this one signal."""
        prompts = [self._prompt_of(language) for language in among]
        start = torch.tensor([prompts[0][:1]], device=features.device)
        logits = self.logits(self.states(start, self.listen(features, is_real)))[0, 0]
        self.prompt = max(prompts, key=lambda prompt: float(logits[prompt[1]]))

    def text(self, tokens: list[int]) -> str:
        """A token may hold part of a character, which then cannot be shown."""
        text: str = self._tokenizer.decode(tokens).replace("\ufffd", "")
        return text if CHINESE.search(text) else f" {text.strip()}"

    def states(self, tokens: Tensor, cache: Cache) -> Tensor:
        (frozen,), start = self._frozen, cache.length
        cache.length += tokens.shape[1]
        x = frozen.embed_tokens(tokens) + frozen.embed_positions.weight[start : cache.length]
        for index, layer in enumerate(frozen.layers):
            attended, cache.said[index] = self._to_text(layer, x, cache.said[index])
            x = x + attended
            x = x + self._to_sound(index, layer.encoder_attn_layer_norm(x), cache)
            x = x + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(x))))
        return frozen.layer_norm(x)

    def logits(self, states: Tensor) -> Tensor:
        # A gradient here is thousands of tiny probabilities, which 8 bits would round away.
        if states.requires_grad:
            return functional.linear(states, self._frozen[0].embed_tokens.weight).float()
        return self._to_logits(states).float()

    def _to_text(self, layer: Any, x: Tensor, said: KeysValues | None) -> tuple[Tensor, KeysValues]:
        own, x = layer.self_attn, layer.self_attn_layer_norm(x)
        projections = own.q_proj, own.k_proj, own.v_proj
        queries, keys, values = (split_heads(f(x), self.heads) for f in projections)
        said, earlier = with_earlier(said, (keys, values))
        mixed = functional.scaled_dot_product_attention(queries, *said, earlier)
        return own.out_proj(mixed.transpose(1, 2).flatten(2)), said

    def _to_sound(self, index: int, x: Tensor, cache: Cache) -> Tensor:
        by_signal = x.view(len(cache.is_real), -1, x.shape[2])
        queries = self._project(index, "q_proj", by_signal)
        keys, values = cache.heard[index]
        visible = cache.is_real[:, None, None]
        mixed = functional.scaled_dot_product_attention(queries, keys, values, visible)
        return self._adapted(index, "out_proj", mixed.transpose(1, 2).flatten(2)).view_as(x)

    def _project(self, index: int, name: str, x: Tensor) -> Tensor:
        return split_heads(self._adapted(index, name, x), self.heads)

    def _adapted(self, index: int, name: str, x: Tensor) -> Tensor:
        frozen = getattr(self._frozen[0].layers[index].encoder_attn, name)
        return frozen(x) + self.adapters[index][name](x) if self.adapters else frozen(x)


def target_text(example: Example) -> str:
    """Mandarin's normal form would run the words of an English sentence together."""
    return example.normalised if CHINESE.search(example.text) else example.text.lower()


@torch.inference_mode()
def read_windows(
    signals: np.ndarray, device: torch.device, read: Callable[[np.ndarray, int], list[str]]
) -> list[str]:
    """`read` takes at most 30 s of (signals, samples), and the most tokens that it may write."""
    windows = np.array_split(signals, -(-signals.shape[1] // WINDOW) or 1, axis=1)
    with fast_precision(device):
        texts = [read(each, most_tokens(each.shape[1] / SAMPLE_RATE)) for each in windows]
    joined = ["".join(parts) for parts in zip(*texts, strict=True)]
    return [text.strip() for text in joined]

"""Whisper's own decoder, frozen, with adapters of low rank where it attends to the sound."""

from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from silentbench import BenchError
from silentbench_baselines.pretrained import fetching, prefer_plain_attention
from silentbench_baselines.training.loop import has_bfloat16
from silentbench_baselines.vsg.decoder import Cache, KeysValues, Source
from silentbench_baselines.vsg.encoders import Whisper

ADAPTED = ("q_proj", "k_proj", "v_proj", "out_proj")
# The adapters start from nothing, and must move faster than the shrinkage after its head start.
ADAPTER_SCALE = 6


class WholeWhisper(Whisper):
    """All that is frozen, which the readers of both stages share."""

    def __init__(self, name: str, device: str) -> None:
        with fetching(name, "system.encoder.name"):
            config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
            if config.model_type != "whisper":
                raise BenchError(
                    f"'{name}' is a {config.model_type} model, and the recipe `pretrained` needs "
                    "Whisper's decoder. Name a Whisper, or another recipe."
                )
            model = transformers.WhisperForConditionalGeneration.from_pretrained(
                name, dtype=torch.float32
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if has_bfloat16(torch.device(device)):  # Autocast would convert them at every call.
            for module in model.modules():
                if isinstance(module, nn.Linear):
                    module.bfloat16()
        prefer_plain_attention(model.to(device))
        super().__init__(model.model.encoder)
        self.decoder: Any = model.model.decoder.eval().requires_grad_(False)
        self.most_positions: int = config.max_target_positions
        self.tokenizer, self.generation = tokenizer, model.generation_config

    def prompt(self, language: str) -> list[int]:
        names = ("startoftranscript", language, "transcribe", "notimestamps")
        return list(self.tokenizer.convert_tokens_to_ids([f"<|{name}|>" for name in names]))


class Adapter(nn.Module):
    """What is added to a frozen layer's output (Hu et al., 2021). It starts as nothing."""

    def __init__(self, width: int, rank: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(width, rank, bias=False), nn.Linear(rank, width)
        for values in self.up.parameters():
            nn.init.zeros_(values)

    def forward(self, x: Tensor) -> Tensor:
        return self.up(ADAPTER_SCALE * self.down(x))


class WhisperDecoder(nn.Module):
    """It runs Whisper's layers itself, since transformers' decoder cannot mask padded frames,
    and would keep the sound's keys and values once for each hypothesis."""

    longest_repeat: int | None = 6  # about three Chinese characters

    def __init__(self, whisper: WholeWhisper, rank: int, language: str) -> None:
        super().__init__()
        self._frozen = [whisper.decoder]  # A list keeps it out of this module's weights.
        self.heads = whisper.decoder.config.decoder_attention_heads
        self.prompt, self.end = whisper.prompt(language), whisper.generation.eos_token_id
        self.adapters: Any = nn.ModuleList(
            nn.ModuleDict({name: Adapter(whisper.width, rank) for name in ADAPTED})
            for _ in whisper.decoder.layers
        )
        self._banned_at_first = whisper.generation.begin_suppress_tokens or []
        banned = torch.zeros(whisper.decoder.config.vocab_size)
        banned[whisper.generation.suppress_tokens or []] = -torch.inf
        banned[self.end + 1 :] = -torch.inf  # languages, tasks and times
        self.register_buffer("banned", banned, persistent=False)

    def listen(self, features: Tensor, is_real: Tensor) -> Cache:
        """As `Decoder.listen`."""
        heard: list[Source] = [
            (
                self._split(self._adapted(index, "k_proj", features)),
                self._split(self._adapted(index, "v_proj", features)),
            )
            for index in range(len(self.adapters))
        ]
        return Cache(heard, is_real, [None] * len(heard))

    def forward(self, tokens: Tensor, cache: Cache) -> Tensor:
        """As `Decoder.forward`, for the last of the new tokens."""
        logits = self.logits(self.states(tokens, cache)[:, -1:]) + self.get_buffer("banned")
        if cache.length == len(self.prompt):
            logits[..., self._banned_at_first] = -torch.inf
        return logits.log_softmax(2)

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
        return functional.linear(states, self._frozen[0].embed_tokens.weight).float()

    def _to_text(self, layer: Any, x: Tensor, said: KeysValues | None) -> tuple[Tensor, KeysValues]:
        own, x = layer.self_attn, layer.self_attn_layer_norm(x)
        queries, keys, values = (self._split(f(x)) for f in (own.q_proj, own.k_proj, own.v_proj))
        if said:
            keys, values = torch.cat([said[0], keys], 2), torch.cat([said[1], values], 2)
        new, known = x.shape[1], keys.shape[2]
        earlier = torch.ones(new, known, dtype=torch.bool, device=x.device).tril(known - new)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, earlier)
        return own.out_proj(mixed.transpose(1, 2).flatten(2)), (keys, values)

    def _to_sound(self, index: int, x: Tensor, cache: Cache) -> Tensor:
        by_signal = x.view(len(cache.is_real), -1, x.shape[2])
        queries = self._split(self._adapted(index, "q_proj", by_signal))
        keys, values = cache.heard[index]
        visible = cache.is_real[:, None, None]
        mixed = functional.scaled_dot_product_attention(queries, keys, values, visible)
        return self._adapted(index, "out_proj", mixed.transpose(1, 2).flatten(2)).view_as(x)

    def _adapted(self, index: int, name: str, x: Tensor) -> Tensor:
        frozen = getattr(self._frozen[0].layers[index].encoder_attn, name)
        return frozen(x) + self.adapters[index][name](x)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)

"""VSG+: the pixels' signals are combined first, so the encoder hears each video once.

For Mandarin, a few convolutions then name the sound of each frame, trained with CTC. Each sees
under two seconds, so it cannot learn whole sentences by heart as a decoder does. A character's
sound is its syllable, and a prefix search under an n-gram chooses among homophones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch
from pypinyin import Style, pinyin
from pypinyin.contrib.tone_convert import to_finals, to_initials
from torch import Tensor, nn
from torch.nn import functional

from silentbench import Example, Input
from silentbench_baselines.beamformer import plain_sound
from silentbench_baselines.gmm_hmm.language_model import END_NUMBER, NO_STATE, follow, kneser_ney
from silentbench_baselines.vsg.encoders import Encoder
from silentbench_baselines.vsg.reader import EOS, Reader, StageWeights, Vocabulary
from silentbench_baselines.vsg.restored.system import PretrainedPlus
from silentbench_baselines.vsg.settings import LanguageSettings, PlusSettings
from silentbench_baselines.vsg.system import TwoStageSystem
from silentbench_baselines.vsg.transformer import AttentionReader

STRIDES = {"zh": 2, "en": 1}  # of the encoder's 50 frames a second: letters outrun syllables
TAPS = 9
BLANK = 0  # the sound of the token <eos>
STATES_KEPT = 4096
SURELY = 0.99


class VsgPlus(TwoStageSystem):
    settings: PlusSettings
    keeps_sentences = True
    extracts = "flow"

    def __new__(
        cls, *, language: str = "zh", seed: int = 0, device: str = "cpu", **settings: Any
    ) -> Any:
        """The recipes with a pretrained recogniser share only the beamformer with these."""
        if "recogniser" in settings:
            return PretrainedPlus(language, seed, device, settings)
        return super().__new__(cls)

    def __init__(
        self, *, language: str = "zh", seed: int = 0, device: str = "cpu", **settings: Any
    ) -> None:
        super().__init__(PlusSettings.parse(settings, "VSG+'s settings"), language, seed, device)
        self.encoder.shorten(self.settings.encoder.depth)

    def reader(self, stage: StageWeights) -> Reader:
        if getattr(self.settings.reader, self.language) == "attention":
            return AttentionReader(self.settings, self.encoder, stage.vocabulary, nn.Identity())
        return CtcReader(self.settings, self.encoder, stage, self.language)

    def extract(self, example: Example, is_dev: bool) -> np.ndarray:
        takes = self.settings.stage2.takes if example.is_simulated and not is_dev else 1
        return np.concatenate([self.signals(example, take=take) for take in range(takes)])

    def signals(self, item: Input, **take: Any) -> np.ndarray:
        """(1, samples) at 16 kHz."""
        return plain_sound(item, self.settings.grid, **take)[None]


class Block(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.along = nn.Conv1d(width, width, TAPS, padding="same", groups=width)
        self.across = nn.Sequential(
            nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width), nn.Dropout(dropout)
        )

    def forward(self, x: Tensor, is_real: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # Its bfloat16 kernel is slower.
            near = self.along((self.norm(x.float()) * is_real[..., None]).mT).mT
        return x + self.across(near)


class CtcReader(Reader):
    def __init__(
        self, settings: PlusSettings, encoder: Encoder, stage: StageWeights, language: str
    ) -> None:
        super().__init__(settings, encoder, stage.vocabulary)
        self.settings, self.sentences, shape = settings, stage.sentences, settings.head
        self.width, self.stride = shape.width, STRIDES[language]
        self.language = getattr(settings.search, language)
        self.shrinkage = nn.Identity()
        self.narrow = nn.Linear(self.stride * encoder.width, shape.width)
        self.blocks = nn.ModuleList(Block(shape.width, shape.dropout) for _ in range(shape.blocks))
        self.norm = nn.LayerNorm(shape.width)
        sounds, parts = spell(stage.vocabulary.characters)
        self.register_buffer("sounds", sounds, persistent=False)
        self.register_buffer("parts", parts, persistent=False)
        self.out = nn.Linear(shape.width, int(parts.max()) + 1)

    def forward(self, features: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities (signals, frames, sounds), and the real frames."""
        padded = functional.pad(
            features * is_real[..., None], (0, 0, 0, -features.shape[1] % self.stride)
        )
        x = self.narrow(padded.reshape(len(padded), -1, self.narrow.in_features))
        is_real = is_real[:, :: self.stride]
        for block in self.blocks:
            x = block(x, is_real)
        parts = self.get_buffer("parts")
        weight, bias = self.out.weight[parts].mean(1), self.out.bias[parts].mean(1)
        logits = functional.linear(self.norm(x), weight, bias)
        return logits.float().log_softmax(dim=2), is_real

    def loss(self, features: Tensor, is_real: Tensor, texts: Sequence[str]) -> Tensor:
        heard, is_real = self(self.blur(features, is_real, self.settings.head), is_real)
        tokens = [self.vocabulary.encode(text)[:-1] for text in texts]
        labels = self.get_buffer("sounds")[[token for row in tokens for token in row]]
        lengths = torch.tensor([len(row) for row in tokens])
        return functional.ctc_loss(
            heard.transpose(0, 1), labels, is_real.sum(1), lengths, BLANK, zero_infinity=True
        )

    @torch.inference_mode()
    def transcribe(self, signals: np.ndarray) -> list[str]:
        sounds, beam = self.get_buffer("sounds").cpu().numpy(), self.language.beam
        return [
            self.vocabulary.decode(prefix_search(heard, sounds, self._characters, beam))
            for heard in self(*self.encode([signals]))[0].cpu().numpy()
        ]

    @cached_property
    def _characters(self) -> CharacterModel:
        return CharacterModel(self.sentences, self.vocabulary, self.language)


def spell(characters: str) -> tuple[Tensor, Tensor]:
    """Each token's sound (tokens), and each sound's parts (sounds, 4).

    A syllable's weights are the mean of its parts', so a rare one learns from its relatives.
    Numbers go by first appearance, and so stay the same when the vocabulary grows.
    """
    sounds: dict[tuple[str, ...], int] = {}
    parts: dict[str, int] = {}
    spellings = [("<blank>",) * 4, ("<unknown>",) * 4, *map(_parts, characters)]
    of_tokens = [sounds.setdefault(spelling, len(sounds)) for spelling in spellings]
    of_sounds = [[parts.setdefault(part, len(parts)) for part in sound] for sound in sounds]
    return torch.tensor(of_tokens), torch.tensor(of_sounds)


def _parts(character: str) -> tuple[str, ...]:
    """Of its usual reading. Any other character is a sound of its own."""
    readings = pinyin(character, Style.TONE3, errors="ignore", neutral_tone_with_five=True)
    if not readings:
        return (character,) * 4
    syllable, tone = readings[0][0][:-1], readings[0][0][-1]
    initial, final = to_initials(syllable, strict=False), to_finals(syllable)
    return f"{initial}-", f"-{final}", f"tone {tone}", f"({syllable})"


class CharacterModel:
    """State 0 starts a sentence."""

    def __init__(
        self, sentences: Sequence[str], vocabulary: Vocabulary, settings: LanguageSettings
    ) -> None:
        words, self._automaton = kneser_ney(sentences, settings.order)
        self._settings = settings
        self._tokens = np.array([vocabulary.encode(word)[0] for word in words])
        self._tokens[END_NUMBER] = EOS
        self._words = {token: word for word, token in enumerate(self._tokens.tolist())}
        self._size = len(vocabulary)
        self.scores = lru_cache(STATES_KEPT)(self._scores)

    def after(self, state: int, token: int) -> int:
        return int(follow(self._automaton, state, self._words[token])[1])

    def _scores(self, state: int) -> np.ndarray:
        """What each token adds to a hypothesis in this state: (tokens)."""
        if state == NO_STATE:
            return np.full(self._size, -np.inf)
        first, words, weights, _, shorter, backoff = self._automaton
        settings, arcs = self._settings, slice(first[state], first[state + 1])
        scores = self.scores(shorter[state]) + settings.weight * backoff[state]
        scores[self._tokens[words[arcs]]] = settings.weight * weights[arcs] + settings.bonus
        return scores


@dataclass
class Prefix:
    state: int
    ended: float = -np.inf  # the score of its alignments that end in a blank
    sounding: float = -np.inf  # and of those that end in its last sound

    @property
    def score(self) -> float:
        return float(np.logaddexp(self.ended, self.sounding))


def prefix_search(
    heard: np.ndarray, sounds: np.ndarray, model: CharacterModel, beam: int
) -> tuple[int, ...]:
    """The best tokens for log-probabilities (frames, sounds). `sounds` gives each token's."""
    prefixes: dict[tuple[int, ...], Prefix] = {(): Prefix(0, ended=0.0)}
    # In a run of frames that are surely blank, the first already ends every prefix.
    is_blank = heard[:, BLANK] > np.log(SURELY)
    for frame in heard[~(is_blank & np.r_[False, is_blank[:-1]])]:
        texts, olds = list(prefixes), list(prefixes.values())
        lasts = sounds[[text[-1] if text else EOS for text in texts]]
        scores, ended = np.array([(old.score, old.ended) for old in olds]).T
        # The same sound twice needs a blank between.
        grown = np.array([model.scores(old.state) for old in olds])
        grown += frame[sounds]
        grown += np.where(sounds == lasts[:, None], ended[:, None], scores[:, None])
        grown[:, EOS] = -np.inf

        rows, new = {text: row for row, text in enumerate(texts)}, {}
        for text, old, last, score in zip(texts, olds, lasts, scores, strict=True):
            sounding = old.sounding + frame[last]
            if text and (parent := rows.get(text[:-1])) is not None:
                sounding = np.logaddexp(sounding, grown[parent, text[-1]])
                grown[parent, text[-1]] = -np.inf
            new[text] = Prefix(old.state, score + frame[BLANK], sounding)
        worst = min(prefix.score for prefix in new.values()) if len(new) == beam else -np.inf
        places = np.flatnonzero(grown > worst)
        for place in places[np.argsort(-grown.flat[places])[:beam]].tolist():
            row, token = divmod(place, len(sounds))
            state = model.after(olds[row].state, token)
            new[*texts[row], token] = Prefix(state, sounding=grown[row, token])
        prefixes = dict(sorted(new.items(), key=lambda pair: -pair[1].score)[:beam])
    return max(prefixes, key=lambda t: prefixes[t].score + model.scores(prefixes[t].state)[EOS])

"""`lip-text` as the harness sees it: lip-mel's network, which then learns to name words."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeFloat
from torch import nn

from silentbench import WORK, BenchError, Checked, Example, Input, score_dev
from silentbench_baselines.lip_mel.lessons import Lessons, LessonSettings
from silentbench_baselines.lip_mel.training import LossWeights, bordered_crops, both_ways
from silentbench_baselines.lip_text.search import Bigrams, best_words
from silentbench_baselines.training.loop import Schedule
from silentbench_baselines.training.weights import (
    NETWORK_FILE,
    load_network,
    opening,
    read_header,
    write_header,
    write_weights,
)

HEADER = "words.json"
MOST_WORDS = 2000  # The search weighs every pair of them in every frame.


class WordStage(Checked):
    loss: LossWeights
    schedule: Schedule


class LipTextSettings(LessonSettings):
    words: WordStage
    language_weight: NonNegativeFloat


class LipText:
    def __init__(self, *, seed: int = 0, device: str = "cpu", **settings: Any) -> None:
        self.settings = LipTextSettings.parse(settings, "lip-text's settings")
        self.lessons = Lessons(self.settings, seed, device)
        self.network = self.lessons.network
        self.words: list[str] = []

    def load(self, checkpoint: Path) -> None:
        header = read_header(checkpoint / HEADER)
        with opening(checkpoint):
            self._know(header["words"], header["sentences"])
        load_network(checkpoint / NETWORK_FILE, self.network)

    def predict(self, inputs: Sequence[Input]) -> list[str]:
        return [self._read(item) for item in inputs]

    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        """First it learns the speech, which says far more about each frame than six words do."""
        texts = {example.id: example.normalised.split() for example in train}
        new = sorted({word for text in texts.values() for word in text} - set(self.words))
        if len(words := self.words + new) > MOST_WORDS:
            raise BenchError(
                f"lip-text reads up to {MOST_WORDS:,} different words, and these transcripts have "
                f"{len(words):,}. Try lip-mel with a recogniser, as in lip-mel+gmm-hmm."
            )
        clips = self.lessons.read(train, "Cropping")
        held_out = self.lessons.read(dev, "Cropping dev")
        if not self.words:
            self.lessons.learn_speech(clips, held_out, out / WORK)
        self.lessons.measure_delays(clips)
        numbers = {word: number for number, word in enumerate(words, 1)}
        sentences = {id: [numbers[word] for word in text] for id, text in texts.items()}
        self._know(words, spoken := sorted(sentences.values()))
        clips = [replace(clip, symbols=torch.tensor(sentences[clip.id]).long()) for clip in clips]
        stage, known = self.settings.words, {clip.id for clip in held_out}
        readable = [example for example in dev if example.id in known]
        self.lessons.fit(
            clips,
            stage.schedule,
            stage.loss,
            out / WORK,
            "Words",
            lambda epoch: score_dev(self, readable, epoch),
        )
        write_header(out / HEADER, {"words": words, "sentences": spoken}, None)
        write_weights(out / NETWORK_FILE, self.network.state_dict(), half=True)

    def _know(self, words: list[str], sentences: list[list[int]]) -> None:
        """Words that it knew before keep their weights."""
        old = self.network.speller[1]
        torch.manual_seed(self.lessons.seed)
        self.network.speller[1] = new = nn.Linear(self.settings.network.width, len(words) + 1)
        if self.words:
            for name, values in old.state_dict().items():
                new.state_dict()[name][: len(values)] = values
        self.network.to(self.lessons.device)
        self.words, self._bigrams = words, Bigrams(sentences, len(words))
        self.parameter_count = sum(values.numel() for values in self.network.parameters())

    def _read(self, item: Input) -> str:
        crops = bordered_crops(item, self.settings.crop).to(self.lessons.device)
        emissions = self.network(both_ways(crops)).symbols.log_softmax(2).logsumexp(0).cpu().numpy()
        found = best_words(emissions, self.settings.language_weight * self._bigrams.scores)
        return " ".join(self.words[number - 1] for number in found)

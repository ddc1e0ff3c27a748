"""`gmm-hmm` as the harness sees it: its settings, its checkpoint, training and recognition."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from silentbench import WORK, BenchError, Example, Input, notify
from silentbench_baselines.gmm_hmm.acoustic import AcousticModel
from silentbench_baselines.gmm_hmm.corpus import write_shards
from silentbench_baselines.gmm_hmm.decoder import Balance, Decoder, SearchSettings, Word
from silentbench_baselines.gmm_hmm.features import features
from silentbench_baselines.gmm_hmm.grammar import read_grammar
from silentbench_baselines.gmm_hmm.language_model import (
    END,
    Automaton,
    LanguageModel,
    best_ngram,
    kneser_ney,
    read_arpa,
)
from silentbench_baselines.gmm_hmm.lexicon import (
    Lexicon,
    Phones,
    pronounce,
    read_sentences,
    words_of,
)
from silentbench_baselines.gmm_hmm.threads import in_order, one_blas_thread
from silentbench_baselines.gmm_hmm.training import TrainingSettings, one_pass, train_model
from silentbench_baselines.training.weights import (
    opening,
    read_header,
    read_weights,
    write_header,
    write_weights,
)

MOST_TUNING_ITEMS = 200
HELD_OUT_SHARE = 0.05  # of the training data, when there is no development split
PATHS = ("lexicon", "text", "arpa", "grammar")  # the settings that name files
HEADER, ARRAYS = "hmm.json", "hmm.safetensors"  # words and names, and numbers


class Settings(TrainingSettings):
    noisy_copies: Annotated[float, Field(ge=0, le=1)]  # the share of recordings that get one
    order: Annotated[int, Field(ge=1, le=6)]  # of the n-gram
    lexicon: str | None
    text: str | None
    arpa: str | None
    grammar: str | None
    search: SearchSettings


@dataclass(frozen=True)
class Checkpoint:
    language: str
    settings: dict[str, Any]
    model: AcousticModel
    language_model: LanguageModel
    lexicon: Lexicon
    balance: Balance

    def write(self, folder: Path) -> None:
        automaton = self.language_model.automaton._asdict()
        ngram = {f"ngram.{name}": values for name, values in automaton.items()}
        write_weights(folder / ARRAYS, self.model.arrays() | ngram)
        header = {
            "sha256": _sha256(folder / ARRAYS),
            "language": self.language,
            "settings": self.settings,
            **asdict(self.balance),
            "phones": self.model.phones.bases,
            "lexicon": {
                word: [" ".join(phones) for phones in self.lexicon[word]]
                for word in self.language_model.vocabulary[1:]
            },
        }
        write_header(folder / HEADER, header, indent=1)

    @classmethod
    def read(cls, folder: Path) -> Checkpoint:
        header = read_header(folder / HEADER)
        with opening(folder):
            # The compiled search does not check its indices.
            if _sha256(folder / ARRAYS) != header["sha256"]:
                raise ValueError(f"{ARRAYS} has changed")
            arrays = read_weights(folder / ARRAYS, "numpy")
            automaton = Automaton(*(arrays[f"ngram.{name}"] for name in Automaton._fields))
            lexicon = {w: [tuple(p.split()) for p in each] for w, each in header["lexicon"].items()}
            model = AcousticModel.from_arrays(arrays, Phones(header["phones"]))
            if len(lexicon) != automaton.words.max():
                raise ValueError(f"words of {HEADER} were added or removed")
            balance = Balance(*(float(header[field.name]) for field in fields(Balance)))
            language_model = LanguageModel([END, *lexicon], automaton)
            return cls(
                header["language"], header["settings"], model, language_model, lexicon, balance
            )


class GmmHmm:
    first_balance = Balance(lm_weight=15.0, insertion_penalty=0.0)
    has_network = False
    settings_class: type[Settings] = Settings

    def __init__(self, *, seed: int = 0, language: str = "en", **settings: Any) -> None:
        self.settings = self.settings_class.parse(settings, "The recogniser's settings")
        self.seed, self.language = seed, language
        self._features = partial(features, with_pitch=language == "zh")
        self.parameter_count: int | None = None
        self._trained: Checkpoint | None = None
        self._given_model = self._read_language_model()  # A fault shows before the training.

    @classmethod
    def from_checkpoint(cls, folder: str | Path, **settings: Any) -> Self:
        """For use outside the harness. `settings` replace those that it was trained with."""
        trained = Checkpoint.read(Path(folder))
        system = cls(language=trained.language, **trained.settings | settings)
        system.load(Path(folder))
        return system

    def load(self, checkpoint: Path) -> None:
        trained = Checkpoint.read(Path(checkpoint))
        if trained.language != self.language:
            raise BenchError(
                f"{checkpoint} was trained on the language '{trained.language}', and this task "
                f"is in '{self.language}'. Train on this task's data."
            )
        self._use(trained)

    @one_blas_thread()
    def predict(self, inputs: Sequence[Input]) -> list[str]:
        space = "" if self.language == "zh" else " "
        heard = in_order(self._recognise, (item.audio() for item in inputs))
        return [space.join(word.text for word in words) for words in heard]

    @one_blas_thread()
    def words(self, samples: np.ndarray) -> list[Word]:
        """The words in 16 kHz mono sound, each with its start and end in seconds."""
        return self._recognise(samples)

    @one_blas_thread()
    def train(self, train: Sequence[Example], dev: Sequence[Example], out: Path) -> None:
        settings, work = self.settings, out / WORK
        extra = read_sentences(Path(settings.text), self.language) if settings.text else []
        self.extra_texts = [" ".join(sentence) for sentence in extra]  # The harness counts them.
        sentences = [*map(self._words_of, train), *extra]
        spoken = {word for sentence in sentences[: len(train)] for word in sentence}
        if not spoken:
            raise BenchError("Every training transcript is empty. Check the dataset's text.")
        lexicon = pronounce(spoken.union(*extra), self.language, settings.lexicon, sentences)
        start = self._trained.model if self._trained else None
        phones = start.phones if start else Phones.of(p for word in spoken for p in lexicon[word])
        spellings = {word: phones.spell(lexicon[word]) for word in spoken}

        def shards_of(examples: Sequence[Example], name: str) -> list[Path]:
            pairs = [(e, [spellings[word] for word in self._words_of(e)]) for e in examples]
            return write_shards(
                pairs, self._features, settings.noisy_copies, self.seed, work / name
            )

        kept, held_out = (train, []) if dev else self._hold_out(train)
        if not (shards := shards_of(kept, "kept")):
            raise BenchError("No recording is left to train on. Check the dataset's sound.")
        model = train_model(settings, phones, shards, start, work / "state.safetensors")
        self._train_network(model, shards, out)

        tuning = list(self._tuning_set(model, dev or held_out))
        text, references = [*map(self._words_of, kept), *extra], [words for _, words in tuning]
        ngram, order, smoothing = best_ngram(text, references, settings.order)
        notify(f"The n-gram has order {order}, and {smoothing:g} times the usual discounts.")
        decoder = Decoder(model, ngram, lexicon, settings.search, self.has_network)
        balance = decoder.tune(tuning, self.first_balance)
        if held_out:
            shards += shards_of(held_out, "held-out")
            model = one_pass(shards, settings.last_stage, settings.frames_per_gaussian, 0, model)
            ngram = kneser_ney(sentences, order, smoothing)
        portable = settings.model_dump() | dict.fromkeys(PATHS)
        Checkpoint(self.language, portable, model, ngram, lexicon, balance).write(out)

    def _recognise(self, samples: np.ndarray) -> list[Word]:
        assert self._trained, "Call load() first."
        evidence = self._evidence(self._trained.model, self._features(samples))
        return self._decoder.decode(evidence, self._balance)

    def _evidence(self, model: AcousticModel, cepstra: np.ndarray) -> np.ndarray:
        """What the search scores, for each frame."""
        return model.observe(cepstra)

    def _train_network(self, model: AcousticModel, shards: Sequence[Path], out: Path) -> None:
        """Mixtures need none."""

    def _use(self, trained: Checkpoint) -> None:
        language_model, lexicon = self._given_model or trained.language_model, trained.lexicon
        if new := set(language_model.vocabulary[1:]) - lexicon.keys():
            lexicon = lexicon | pronounce(new, self.language, self.settings.lexicon)
        search = self.settings.search
        fixed = search.model_dump(include=set(vars(trained.balance)), exclude_none=True)
        self._trained, self._balance = trained, replace(trained.balance, **fixed)
        self._decoder = Decoder(trained.model, language_model, lexicon, search, self.has_network)
        mixtures = trained.model.mixtures
        self.parameter_count = mixtures.weights.size + 2 * mixtures.means.size

    def _read_language_model(self) -> LanguageModel | None:
        arpa, grammar = self.settings.arpa, self.settings.grammar
        if arpa and grammar:
            raise BenchError("system.arpa and system.grammar are both set. Choose one.")
        if grammar:
            return read_grammar(Path(grammar), self.language)
        return read_arpa(Path(arpa)) if arpa else None

    def _words_of(self, example: Example) -> list[str]:
        return words_of(example.normalised, self.language)

    def _hold_out(self, train: Sequence[Example]) -> tuple[list[Example], list[Example]]:
        count = min(int(HELD_OUT_SHARE * len(train)), MOST_TUNING_ITEMS)
        chosen = set(np.random.default_rng(self.seed).choice(len(train), count, replace=False))
        if chosen:
            notify(f"There is no dev split, so {count} training items tune the search.")
        kept = [example for number, example in enumerate(train) if number not in chosen]
        return kept, [train[number] for number in sorted(chosen)]

    def _tuning_set(
        self, model: AcousticModel, dev: Sequence[Example]
    ) -> Iterator[tuple[np.ndarray, list[str]]]:
        for example in dev[:: -(-len(dev) // MOST_TUNING_ITEMS) or 1]:
            with suppress(BenchError):  # An unreadable item would count alike in every trial.
                cepstra = self._features(example.audio())
                yield self._evidence(model, cepstra), self._words_of(example)


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()

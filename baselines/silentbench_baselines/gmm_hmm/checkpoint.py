"""The checkpoint: `hmm.json` for words and names, `hmm.safetensors` for numbers."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from silentbench import BenchError, atomic
from silentbench_baselines.gmm_hmm.acoustic import AcousticModel
from silentbench_baselines.gmm_hmm.automaton import END, Automaton, LanguageModel
from silentbench_baselines.gmm_hmm.decoder import Balance
from silentbench_baselines.gmm_hmm.mixtures import Mixtures
from silentbench_baselines.gmm_hmm.phones import Lexicon, Phones
from silentbench_baselines.gmm_hmm.tying import Tree

FORMAT = 1
HEADER, ARRAYS = "hmm.json", "hmm.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    language: str
    settings: dict[str, Any]
    model: AcousticModel
    language_model: LanguageModel
    lexicon: Lexicon
    balance: Balance

    def write(self, folder: Path) -> None:
        arrays = to_bytes(self.model, **_named("ngram", self.language_model.automaton._asdict()))
        header = {
            "format": FORMAT,
            "sha256": hashlib.sha256(arrays).hexdigest(),
            "language": self.language,
            "settings": self.settings,
            **asdict(self.balance),
            "phones": self.model.phones.bases,
            "lexicon": {
                word: [" ".join(phones) for phones in self.lexicon[word]]
                for word in self.language_model.vocabulary[1:]
            },
        }
        text = json.dumps(header, ensure_ascii=False, indent=1) + "\n"
        for name, content in ((ARRAYS, arrays), (HEADER, text.encode())):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(content)

    @classmethod
    def read(cls, folder: Path) -> Checkpoint:
        with reading(folder):
            header = json.loads((folder / HEADER).read_text("utf-8"))
            if header["format"] > FORMAT:
                raise BenchError(f"{folder} comes from a newer silentbench. Upgrade to read it.")
            content = (folder / ARRAYS).read_bytes()
            # The compiled search does not check its indices.
            if hashlib.sha256(content).hexdigest() != header["sha256"]:
                raise ValueError(f"{ARRAYS} has changed")
            arrays = load(content)
            automaton = Automaton(*(arrays[f"ngram.{name}"] for name in Automaton._fields))
            lexicon = {w: [tuple(p.split()) for p in each] for w, each in header["lexicon"].items()}
            model = to_model(arrays, Phones(header["phones"]))
            if len(lexicon) != automaton.words.max():
                raise ValueError(f"words of {HEADER} were added or removed")
            balance = Balance(*(float(header[field.name]) for field in fields(Balance)))
            language_model = LanguageModel([END, *lexicon], automaton)
            return cls(
                header["language"], header["settings"], model, language_model, lexicon, balance
            )


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise BenchError(
            f"{folder} is not a whole checkpoint of this system ({error}). Give the folder that "
            "`bench train` wrote."
        ) from error


def to_bytes(model: AcousticModel, **more: np.ndarray) -> bytes:
    parts = _named("tree", asdict(model.tree)) | _named("mixtures", asdict(model.mixtures))
    arrays = parts | more | {"transform": model.transform, "stay": model.stay}
    return save({name: np.ascontiguousarray(values) for name, values in arrays.items()})


def to_model(arrays: dict[str, np.ndarray], phones: Phones) -> AcousticModel:
    tree = Tree(*(arrays[f"tree.{field.name}"] for field in fields(Tree)))
    mixtures = Mixtures(*(arrays[f"mixtures.{field.name}"] for field in fields(Mixtures)))
    return AcousticModel(phones, arrays["transform"], tree, mixtures, arrays["stay"])


def _named(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": values for name, values in arrays.items()}

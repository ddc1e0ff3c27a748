"""Training features and graphs, in shards on disk, so that memory does not grow with the corpus."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from silentbench import SAMPLE_RATE, BenchError, Example, first_few, notify, progress_bar
from silentbench_baselines.gmm_hmm.acoustic import AcousticModel
from silentbench_baselines.gmm_hmm.alignment import Alignment, align, transcript_graph
from silentbench_baselines.gmm_hmm.features import HOP
from silentbench_baselines.gmm_hmm.lexicon import STATES, Spelling
from silentbench_baselines.gmm_hmm.threads import in_order
from silentbench_baselines.training.weights import read_weights, write_weights

SHARD_SIZE = 64  # recordings
LONGEST_SECONDS = 120  # A trellis grows with the square of the length.
NOISE_DECIBELS = (5, 30)  # below the recording's power

Features = Callable[[np.ndarray], np.ndarray]
Spelled = tuple[Example, list[list[Spelling]]]  # with the spellings of each of its words


@dataclass(frozen=True)
class Shard:
    triphones: np.ndarray  # (distinct, 3)
    frames: list[np.ndarray]  # for each utterance, as are the next two
    nodes: list[np.ndarray]  # of its graph, as rows of `triphones`
    edges: list[np.ndarray]

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays = read_weights(path, "numpy")
        cuts = arrays["sizes"].cumsum(axis=0)[:-1].T
        parts = zip(("frames", "nodes", "edges"), cuts, strict=True)
        return cls(arrays["triphones"], *(np.split(arrays[name], at) for name, at in parts))

    def alignments(
        self, model: AcousticModel, viterbi: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, Alignment]]:
        """For each utterance: its moments, the triphone state of each visit, and the visits."""
        tied, transitions = model.tree.states(self.triphones).ravel(), model.transitions
        for frames, nodes, edges in zip(self.frames, self.nodes, self.edges, strict=True):
            rows = model.observe(frames)
            untied = (nodes[:, None] * STATES + np.arange(STATES)).ravel()
            found = align(rows, edges, tied[untied], model.mixtures, transitions, viterbi)
            assert found, "A shard holds no utterance that is too short for its graph."
            yield rows, untied[found.positions], found

    def best_states(self, model: AcousticModel) -> list[np.ndarray]:
        """For each utterance, the tied state of each frame."""
        tied = model.tree.states(self.triphones).ravel()
        return [tied[untied[::-1]] for _, untied, _ in self.alignments(model, viterbi=True)]


def write_shards(
    examples: Sequence[Spelled], features: Features, noisy_share: float, seed: int, folder: Path
) -> list[Path]:
    """Each shard samples the whole corpus. Those of an interrupted training are kept."""
    count = -(-len(examples) // SHARD_SIZE)
    paths = [folder / f"{number}.safetensors" for number in range(count)]

    def write(number: int) -> list[tuple[str, str]]:
        rng = np.random.default_rng([seed, zlib.crc32(folder.name.encode()), number])
        if paths[number].exists():
            return []
        return _write(paths[number], examples[number::count], features, noisy_share, rng)

    left_out = defaultdict(list)
    with progress_bar("Features", count) as advance:
        for faults in in_order(write, range(count)):
            for cause, name in faults:
                left_out[cause].append(name)
            advance(1)
    for cause, names in left_out.items():
        notify(f"Left out of training, {cause}: {first_few(names)}")
    return [path for path in paths if path.exists()]


def _write(
    path: Path,
    examples: Sequence[Spelled],
    features: Features,
    noisy_share: float,
    rng: np.random.Generator,
) -> list[tuple[str, str]]:
    """Returns the cause and the name of each recording that is left out."""
    utterances, faults = [], []
    for example, words in examples:
        name = f"“{example.text[:40]}”"
        if not all(words):
            faults.append(("with a phone that the starting weights lack", name))
            continue
        try:
            samples = example.audio()
        except BenchError as error:
            faults.append(("unreadable", str(error)))
            continue
        if len(samples) > LONGEST_SECONDS * SAMPLE_RATE:
            faults.append((f"over {LONGEST_SECONDS} s (cut them with start and end)", name))
            continue
        frames = features(samples)
        if len(frames) < STATES * max(sum(min(map(len, word)) for word in words), 1):
            faults.append(("silent, or too short for their text", name))
            continue
        graph = transcript_graph(words)
        utterances.append((frames, *graph))
        if rng.random() < noisy_share:
            # A delay makes the frames fall elsewhere.
            delayed = np.pad(samples, (int(rng.integers(HOP)), 0), "edge")
            utterances.append((features(_with_noise(delayed, rng)), *graph))
    if utterances:
        frames, nodes, edges = map(np.concatenate, zip(*utterances, strict=True))
        triphones, nodes = np.unique(nodes, axis=0, return_inverse=True)
        arrays = {"triphones": triphones, "nodes": nodes.ravel(), "edges": edges}
        arrays["frames"] = frames.astype(np.float16)
        arrays["sizes"] = np.array([list(map(len, parts)) for parts in utterances])
        write_weights(path, arrays)
    return faults


def _with_noise(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Noise between white and brown, at a random level."""
    size = 1 << (len(samples) - 1).bit_length()
    spectrum = rng.standard_normal(size + 2, np.float32).view(np.complex64)
    hertz = np.linspace(100, SAMPLE_RATE / 2, len(spectrum), dtype=np.float32)
    noise = np.fft.irfft(spectrum * hertz ** -rng.random())[: len(samples)]
    return samples + noise * (
        samples.std() / noise.std() / 10 ** (rng.uniform(*NOISE_DECIBELS) / 20)
    )

"""Kaldi's monophone and triphone recipe on GRID, with its default settings and GRID's grammar.

The steps are those of its train_mono.sh and train_deltas.sh, called directly, since conda-forge's
`kaldi` package holds the programs without the scripts.
"""

import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from silentbench.datasets.grid import GRAMMAR, spelled
from silentbench_baselines.gmm_hmm.lexicon import pronounce_english as pronounce

SILENCE = 1
FEATURES = (
    "compute-mfcc-feats --use-energy=false scp:{0}JOB.scp ark:{0}JOB.mfcc; "
    "compute-cmvn-stats ark:{0}JOB.mfcc ark:{0}JOB.cmvn; "
    "apply-cmvn ark:{0}JOB.cmvn ark:{0}JOB.mfcc ark:- | add-deltas ark:- ark:{0}JOB.ark"
)
GRAPHS = "compile-train-graphs tree model L.fst ark:textJOB ark:graphsJOB"
MONOPHONE_ALIGNMENTS = {*range(2, 11), 12, 14, 16, 18, 20, 23, 26, 29, 32, 35, 38}


class Kaldi:
    """Clips are WAV files named by their sentence. Each of `jobs` processes takes a share."""

    def __init__(self, prefix: Path, folder: Path, jobs: int) -> None:
        self.folder, self.jobs = folder, range(jobs)
        threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        path = f"{prefix.absolute() / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | threads | {"PATH": path}
        words = sorted({word for place in GRAMMAR for word in place.values()})
        self.words = {word: number for number, word in enumerate(words, 1)}
        lexicon = {word: found[0] for word, found in pronounce(words).items()}
        names = sorted({phone for phones in lexicon.values() for phone in phones})
        self.phones = {name: number for number, name in enumerate(names, SILENCE + 1)}
        self._write_language(lexicon)

    def train_monophones(self, clips: list[Path]) -> None:
        self._extract("train", clips)
        for job in self.jobs:
            stems = [clip.stem for clip in clips[job :: len(self.jobs)]]
            self._write(f"text{job}", (f"{stem} {self._numbered(stem)}" for stem in stems))
        self._run(
            "gmm-init-mono --train-feats='ark:subset-feats --n=10 ark:train0.ark ark:-|' "
            "topology 39 model tree"
        )
        self._each(f"{GRAPHS}; align-equal-compiled ark:graphsJOB ark:trainJOB.ark ark:aliJOB")
        self._estimate(40, MONOPHONE_ALIGNMENTS, 3 * (len(self.phones) + 1), 1000, 30)

    def train_triphones(self) -> None:
        self._each("acc-tree-stats --ci-phones=1 model ark:trainJOB.ark ark:aliJOB JOB.treeacc")
        self._run(
            "sum-tree-stats stats *.treeacc; cluster-phones stats sets questions; "
            "compile-questions topology questions compiled; "
            "build-tree --max-leaves=500 stats roots compiled topology tree; "
            "mv model monophones; gmm-init-model tree stats topology model"
        )
        self._each(
            f"convert-ali monophones model tree ark:aliJOB ark:newJOB; mv newJOB aliJOB; {GRAPHS}"
        )
        self._estimate(35, {10, 20, 30}, 500, 4000, 25)

    def decode(self, clips: list[Path]) -> dict[str, str]:
        """Each clip's text, by its stem."""
        self._run("compile-graph tree model L.fst G.fst HCLG.fst")
        self._extract("test", clips)
        self._each(
            "gmm-decode-faster --acoustic-scale=0.0833 --beam=30 model HCLG.fst ark:testJOB.ark "
            "ark,t:heardJOB"
        )
        names = {str(number): word for word, number in self.words.items()}
        texts = dict.fromkeys((clip.stem for clip in clips), "")
        for job in self.jobs:
            for line in (self.folder / f"heard{job}").read_text().splitlines():
                stem, *numbers = line.split()
                texts[stem] = " ".join(names[number] for number in numbers)
        return texts

    def _estimate(
        self, passes: int, aligning: Collection[int], start: int, total: int, growing: int
    ) -> None:
        for number in range(1, passes):
            if number in aligning:
                self._each(
                    "gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 "
                    "--self-loop-scale=0.1 --beam=10 --retry-beam=40 "
                    "'gmm-boost-silence --boost=1.25 1 model -|' ark:graphsJOB ark:trainJOB.ark "
                    "ark:aliJOB"
                )
            self._each("gmm-acc-stats-ali model ark:trainJOB.ark ark:aliJOB JOB.acc")
            gaussians = start + (total - start) // growing * min(number - 1, growing)
            self._run(
                f"gmm-est --mix-up={gaussians} --power=0.25 model 'gmm-sum-accs - *.acc|' next; "
                "mv next model"
            )

    def _extract(self, name: str, clips: list[Path]) -> None:
        for job in self.jobs:
            share = clips[job :: len(self.jobs)]
            self._write(f"{name}{job}.scp", (f"{clip.stem} {clip.absolute()}" for clip in share))
        self._each(FEATURES.format(name))

    def _write_language(self, lexicon: dict[str, tuple[str, ...]]) -> None:
        # State 1 starts a word, and state 2 a silence; either has probability one half.
        arcs, free = ["0 1 0 0 0.69", "0 2 0 0 0.69", f"2 1 {SILENCE} 0"], 3
        for word, phones in lexicon.items():
            source, label = 1, self.words[word]
            for phone in phones[:-1]:
                arcs.append(f"{source} {free} {self.phones[phone]} {label}")
                source, label, free = free, 0, free + 1
            arcs += [f"{source} {end} {self.phones[phones[-1]]} {label} 0.69" for end in (1, 2)]
        self._write("L.txt", [*arcs, "1"])
        choices = [(n, self.words[word]) for n, at in enumerate(GRAMMAR) for word in at.values()]
        self._write("G.txt", [*(f"{n} {n + 1} {word} {word}" for n, word in choices), len(GRAMMAR)])
        chain = [{state: 0.75, state + 1: 0.25} for state in range(5)]
        fan = [dict.fromkeys(range(first, first + 4), 0.25) for first in (0, 1, 1, 1)]
        entries = _entry(self.phones.values(), chain[:3]), _entry([SILENCE], [*fan, chain[4]])
        self._write("topology", ["<Topology>", *entries, "</Topology>"])
        every = [SILENCE, *self.phones.values()]
        self._write("sets", every)
        self._write("roots", (f"shared split {phone}" for phone in every))
        self._run(
            "fstcompile L.txt | fstarcsort --sort_type=olabel > L.fst; "
            "fstcompile G.txt | fstarcsort > G.fst"
        )

    def _numbered(self, stem: str) -> str:
        return " ".join(str(self.words[word]) for word in (spelled(stem) or "").split())

    def _write(self, name: str, lines: Iterable[object]) -> None:
        (self.folder / name).write_text("".join(f"{line}\n" for line in lines))

    def _each(self, command: str) -> None:
        self._run(*(command.replace("JOB", str(job)) for job in self.jobs))

    def _run(self, *commands: str) -> None:
        with (self.folder / "log").open("a") as log:
            shells = [["bash", "-eo", "pipefail", "-c", command] for command in commands]
            running = [
                subprocess.Popen(shell, cwd=self.folder, env=self.environment, stderr=log)
                for shell in shells
            ]
            statuses = [process.wait() for process in running]
        if any(statuses):
            raise SystemExit(f"Kaldi failed:\n{(self.folder / 'log').read_text()[-1500:]}")


def _entry(phones: Iterable[int], moves: list[dict[int, float]]) -> str:
    states = [
        f"<State> {state} <PdfClass> {state} "
        + " ".join(f"<Transition> {target} {share}" for target, share in onward.items())
        + " </State>"
        for state, onward in enumerate(moves)
    ]
    return (
        f"<TopologyEntry> <ForPhones> {' '.join(map(str, phones))} </ForPhones> "
        f"{' '.join(states)} <State> {len(moves)} </State> </TopologyEntry>"
    )

"""LibriSpeech (Panayotov, Chen, Povey and Khudanpur; OpenSLR 12; CC BY 4.0)."""

import tarfile
from pathlib import Path

from silentbench import limits
from silentbench.datasets.corpus import Corpus, Download, listed_as, sampled
from silentbench.datasets.items import Dataset, Item
from silentbench.datasets.transcripts import read_kaldi
from silentbench.errors import BenchError
from silentbench.progress import notify

TRANSCRIPTS = "*/*/*.trans.txt"  # below a subset: speaker, chapter
SUBSETS = (
    *("train-clean-100", "train-clean-360", "train-other-500"),
    *("dev-clean", "dev-other", "test-clean", "test-other"),
)
CHECKSUMS = {
    "test-clean.tar.gz": "32fa31d27d2e1cad72775fee3f4849a9",
    "dev-clean.tar.gz": "42e2234ba48799c1f50f24a7926300a1",
    "train-clean-100.tar.gz": "2a93770f6d5c6c964bc36631d331a522",
}


def load_librispeech(path: Path) -> Dataset:
    subsets = _subsets(path.absolute())
    if not subsets:
        raise BenchError(
            f"{path} is not LibriSpeech: it holds no test-clean or sibling of it. Get the corpus "
            "with `bench data get librispeech`, or use --dataset folder."
        )
    # Every paper scores the clean and the other speech apart.
    for split in ("dev", "test"):
        if f"{split}-clean" in subsets and (other := subsets.pop(f"{split}-other", None)):
            notify(f"The {split} split is {split}-clean. For {other.name}, give --data {other}")
    items, unmatched = [], []
    for name, subset in subsets.items():
        split = name.partition("-")[0]
        texts: dict[str, str] = {}
        for transcript in sorted(subset.glob(TRANSCRIPTS)):
            if not transcript.name.startswith("."):
                texts |= read_kaldi(transcript)
        files = {f.stem: f for f in sorted(subset.glob("*/*/[!.]*.flac"))}
        items += [Item(id, f, texts.get(id), split, f.parts[-3]) for id, f in files.items()]
        unmatched += [f"{subset}: '{id}' has no recording." for id in texts if id not in files]
    return Dataset("librispeech", items, unmatched)


def load_librispeech_200(path: Path) -> Dataset:
    whole = load_librispeech(path)
    if "test-clean" not in _subsets(path.absolute()):
        raise BenchError(
            f"librispeech-200 is drawn from test-clean, which {path} lacks. Get it with "
            "`bench data get librispeech-200`."
        )
    return sampled("librispeech-200", whole.items, whole.unmatched)


def is_librispeech(path: Path) -> bool:
    return any(any(subset.glob(TRANSCRIPTS)) for subset in _subsets(path).values())


def extract_subset(archive: Path, target: Path) -> None:
    """Each archive holds LibriSpeech/<subset>, and the same few notes beside it."""
    total = 0
    with tarfile.open(archive, "r|*") as packed:
        for member in packed:
            if member.isfile() and (inner := Path(member.name).parts[2:]):
                total += member.size
                limits.UNPACKED.check(total, archive)
                packed.extract(member.replace(name="/".join(inner)), target, filter="data")


def _subsets(path: Path) -> dict[str, Path]:
    folders = [path, *sorted(path.glob("*/")), *sorted(path.glob("LibriSpeech/*/"))]
    return {folder.name.lower(): folder for folder in folders if folder.name.lower() in SUBSETS}


def _download(*archives: str) -> Download:
    terms = "LibriSpeech is by Panayotov, Chen, Povey and Khudanpur, under CC BY 4.0."
    urls = {name: f"https://www.openslr.org/resources/12/{name}" for name in archives}
    return Download(terms, urls, lambda: CHECKSUMS, extract_subset)


LIBRISPEECH = Corpus(
    "librispeech",
    load_librispeech,
    "Read English (OpenSLR 12): whichever subsets are there.",
    recognises=is_librispeech,
    download=_download(*CHECKSUMS),
    is_public=True,
)
CLEAN_200 = Corpus(
    "librispeech-200",
    load_librispeech_200,
    "LibriSpeech, tested on 200 fixed clips of test-clean.",
    download=_download("test-clean.tar.gz"),
    is_public=True,
    test_size=200,
    is_test_set=listed_as("07ee21879cdb7df9"),
)

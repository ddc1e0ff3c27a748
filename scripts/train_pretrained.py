"""Train the weights for real speech that ship with vsg-base, vsg-large, vsg-plus and restorer.

Usage: train_pretrained.py SYSTEM COMMON_VOICE LIBRISPEECH OUT [CHECKPOINT] [key=value ...]
"""

import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import soundfile

import silentbench
from silentbench.datasets.items import Dataset, Item
from silentbench.metrics.normalise import sentence_key
from silentbench.storage import digest, read_text
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.systems.training import Training
from silentbench.tasks.task import TASKS

HELD_OUT_SPEAKERS = 6  # of Common Voice's dev split, on whom the settings were chosen
HELD_OUT_READERS = 4  # and of LibriSpeech's
LONGEST_SECONDS = 9
MOST_CLIPS = 170  # of one speaker


def mandarin(folder: Path) -> list[Item]:
    """Its train split has nine speakers, so most of the dev split joins it."""
    corpus = silentbench.Data("commonvoice", folder).load()
    speakers = sorted({item.speaker for item in corpus.split("dev")}, key=digest)
    held_out = [i for i in corpus.split("dev") if i.speaker in speakers[:HELD_OUT_SPEAKERS]]
    secret = {sentence_key(item.text or "") for item in [*held_out, *corpus.split("test")]}
    train = [item for item in corpus.items if sentence_key(item.text or "") not in secret]
    return [replace(item, split="train") for item in train] + held_out


def women(folder: Path) -> list[Item]:
    """Of LibriSpeech's dev-clean, since the Mandarin speakers are nearly all men."""
    listing = read_text(next(folder.glob("**/SPEAKERS.TXT")))
    speakers = set(re.findall(r"^(\d+) *\| F \| dev-clean", listing, re.MULTILINE))
    items = silentbench.Data("librispeech", folder).load().split("dev")
    return [replace(item, split="train") for item in items if item.speaker in speakers]


def english(folder: Path) -> list[Item]:
    """LibriSpeech's dev-clean, of which a few speakers stay for development."""
    items = silentbench.Data("librispeech", folder).load().split("dev")
    held_out = sorted({item.speaker for item in items}, key=digest)[:HELD_OUT_READERS]
    return [item if item.speaker in held_out else replace(item, split="train") for item in items]


def balanced(items: list[Item]) -> list[Item]:
    """So that no one voice fills the training."""
    counts: Counter[str | None] = Counter()
    kept = []
    for item in sorted(items, key=lambda item: digest(item.id)):
        counts[item.speaker] += 1
        if counts[item.speaker] <= MOST_CLIPS:
            kept.append(item)
    return kept


def main(system: str, common_voice: str, librispeech: str, out: str, *more: str) -> None:
    overrides = [word for word in more if "=" in word]
    start = next((Path(word) for word in more if word not in overrides), None)
    card, items = find_card(system), mandarin(Path(common_voice))
    if system in ("vsg-base", "vsg-large"):
        items += women(Path(librispeech))
        items = [item for item in items if soundfile.info(item.path).duration <= LONGEST_SECONDS]
        overrides = ["recipe=pretrained", "condition=strong", *overrides]
    else:
        items = balanced(items + english(Path(librispeech)))
    task = TASKS["vibration-audio" if card.produces == "speech" else "vibration-cer"]
    dataset = Dataset("commonvoice+librispeech", items)
    Training(card, configure(card, overrides), task, dataset, start=start).train_into(Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])

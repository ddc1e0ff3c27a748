"""The recogniser that listens to predicted speech, so that text metrics can score it."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from silentbench.datasets.items import Item
from silentbench.evaluation.predict import predict_all
from silentbench.evaluation.score import score_rows
from silentbench.media.video import WHOLE
from silentbench.metrics.normalise import is_mandarin
from silentbench.progress import notify
from silentbench.settings import without_paths
from silentbench.storage import cache_folder, digest, read_text, write_text
from silentbench.systems.card import find_card, installed_cards
from silentbench.systems.chain import Chain, find_chain
from silentbench.tasks.selection import Selection


@dataclass(frozen=True)
class Judge:
    chain: Chain
    test: Selection  # as a task of speech to text

    def hear(self, sounds: Mapping[str, Path]) -> dict[str, str]:
        heard = [item for item in self.test.items if item.id in sounds]
        return self._read([replace(i, path=sounds[i.id], audio=None, view=WHOLE) for i in heard])

    @cached_property
    def about(self) -> dict[str, Any]:
        """For the result's record. Its hash is the same on every machine."""
        hashes = [system.weights_hash for system in self.chain.systems]
        described = self.chain.describe(), self.chain.describe_models()["models"]
        hash = digest(without_paths(described), hashes)
        kept = cache_folder("judged") / f"{digest(hash, self.chain.key(), self.test.key())}.json"
        if not kept.exists():
            write_text(kept, json.dumps(self._read(self.test.items), indent=0))
        heard = json.loads(read_text(kept))
        real = self.test.task.ranking.score(score_rows(self.test, heard, {}, heard))
        return {"system": self.chain.card.name, "hash": hash, "on_references": real and real.value}

    def _read(self, items: list[Item]) -> dict[str, str]:
        with tempfile.TemporaryDirectory(dir=cache_folder("jobs")) as work:
            return predict_all(
                self.chain, replace(self.test, items=items), Path(work), "Judging"
            ).predictions


def find_judge(test: Selection, judge: Any) -> Judge | None:
    """By default, the installed system whose card `judges` the language, as trained on the
    dataset's real training speech with seed 0."""
    task, written = test.task, [item.text for item in test.items if item.text]
    if task.language != "zh" and is_mandarin(written):
        written = []
    if judge is None and any(item.text for item in test.dataset.split("train")):
        judge = next((n for n in installed_cards() if task.language in find_card(n).judges), None)
    if not written or judge is None:
        lack = (
            "no --judge, and no training speech for one"
            if written
            else "no transcripts in its language"
        )
        notify(f"{task.text_metrics[0].name} is left out: there are {lack}.")
        return None
    listening = task.step("speech", "text")
    chain = find_chain(judge, listening).with_weights(test.dataset)
    items = [item for item in test.items if item.text is not None]
    scoring = replace(task, accepts="speech", produces="text", metrics=task.text_metrics)
    return Judge(chain, replace(test, task=scoring, items=items))

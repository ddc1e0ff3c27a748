import re
import shutil
import subprocess

import numpy as np
import pytest
from makers import write

from silentbench import score

pytestmark = pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")


def sclite_edits(result):
    """Each item's substitutions, deletions and insertions."""

    def units(text):
        return result.task.ranking.split(result.task.normalise(text))

    for name, texts in (("r.trn", result.references), ("h.trn", result.predictions)):
        write(name, "".join(f"{' '.join(units(text))} (a-{id})\n" for id, text in texts.items()))
    command = "sctk sclite -r r.trn trn -h h.trn trn -i rm -e utf-8 -s -o pra stdout"
    report = subprocess.run(command.split(), capture_output=True, check=True).stdout.decode()
    found = re.findall(r"id: \(a-(.*)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    return {id.casefold(): tuple(map(int, counts)) for id, *counts in found}


def differing_items(result):
    """sclite weighs a substitution 4 and the others 3, so it may prefer more errors."""
    theirs, differing = sclite_edits(result), 0
    for row in result.rows:
        ours = row["substitutions"], row["deletions"], row["insertions"]
        its = theirs[row["id"].casefold()]
        assert sum(ours) <= sum(its)
        assert np.dot(its, [4, 3, 3]) <= np.dot(ours, [4, 3, 3])
        differing += sum(ours) != sum(its)
    return differing


@pytest.mark.parametrize("name", ["attention", "ctc-greedy"])
def test_sclite_counts_the_same_errors_in_wenets_decodings(real_data, name):
    folder = real_data / "aishell1/scoring"
    result = score(
        "asr-cer", folder / f"wenet-{name}.txt", references=folder / "test-reference.txt"
    )
    assert differing_items(result) == 0


def test_sclite_differs_on_random_words_only_by_its_costs():
    rng = np.random.default_rng(0)
    for name in "rp":
        lines = (" ".join([f"u{n}", *rng.choice(list("abcdef"), 8)]) for n in range(300))
        write(name, "\n".join(lines))
    assert differing_items(score("asr-wer", "p", references="r")) < 30

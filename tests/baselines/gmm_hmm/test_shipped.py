"""The weights that judge recovered speech on `grid-s1`."""

import numpy as np

from silentbench import count_edits, griffin_lim, log_mel
from silentbench.datasets.grid import spelled
from silentbench.media.audio import read_audio
from silentbench.systems.card import find_card
from silentbench.systems.checkpoint import Checkpoint
from silentbench.systems.overrides import configure
from silentbench_baselines.gmm_hmm.system import GmmHmm

CARD = find_card("gmm-hmm")
FOLDER = CARD.folder / CARD.weights[0]


def test_they_were_trained_with_the_cards_settings():
    assert Checkpoint.read(FOLDER).settings == configure(CARD, []).training_settings(CARD)


def test_they_read_real_clips_as_they_are_vocoded_and_between_digital_silences(real_data):
    judge, errors = GmmHmm.from_checkpoint(FOLDER), []
    for path in sorted((real_data / "grid").rglob("*.mpg"))[:5]:
        sound, reference = read_audio(path), spelled(path.stem).split()
        for heard in (sound, 0.01 * griffin_lim(log_mel(sound)), np.pad(sound, 16_000)):
            errors.append(count_edits(reference, [w.text for w in judge.words(heard)]).errors)
    assert len(errors) == 15 and sum(errors) <= 2

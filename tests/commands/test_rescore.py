import json
import shutil
from pathlib import Path

import pytest
from makers import babble_corpus, card, tone_corpus, write

from silentbench import BenchError, leaderboard, read_result, rescore, run, score, submit, verify

RELEASED = Path(__file__).parents[1] / "results"


def aged(result, **changes):
    """As an older protocol might have scored it: with every rate at a half."""
    record = json.loads((result.folder / "result.json").read_text("utf-8"))
    record |= {"protocol": 1, "fingerprint": result.record.references_key} | changes
    record["metrics"] = {name: old | {"value": 0.5} for name, old in record["metrics"].items()}
    write(result.folder / "result.json", json.dumps(record))
    return result.folder


def test_a_released_result_is_scored_again_and_stays(bench):
    old = read_result(shutil.copytree(RELEASED / "format-1", "r"))
    with pytest.raises(BenchError, match="bench rescore"):
        submit("r", licence="MIT", training_data="none")
    assert bench("rescore r --json").json["protocol"] == 2
    new, kept = read_result("r"), read_result("r/earlier/1")
    assert (new.predictions, new.metrics) == (old.predictions, old.metrics)
    assert kept.record == old.record and new.record.date == old.record.date


def test_a_released_submission_gets_a_new_one_on_a_board_of_its_own():
    old = shutil.copytree(RELEASED / "submission-format-1", "leaderboard/results/task/data/old")
    (verdict,) = verify()
    assert not (verdict.faults or verdict.scored_again) and "protocol 1" in verdict.unchecked[0]
    new = rescore(old)
    assert new.record.protocol == 2 and verify(new.folder)[0].faults == []
    assert ["protocol 1" in board.title for board in leaderboard().boards] == [False, True]


def test_with_its_data_it_is_the_result_that_a_run_gives_today():
    data = tone_corpus("d", test=["甲", "甲乙", "乙丙"])
    fails = "class System:\n    def predict(self, inputs):\n"
    fails += "        return ['甲' * int(1 / (item.seconds > 0.3)) for item in inputs]"
    today = run(card("s", fails), "asr-cer", data, out="r")
    assert today.record.failed == 1
    without = rescore(aged(today), out="without")
    assert without.rows == today.rows and without.record.board_key != today.record.board_key
    new = rescore("r", data)
    assert new.rows == today.rows
    assert new.record == today.record.model_copy(update={"key": None})
    shutil.copytree("d", "noisy")
    shutil.copy("d/test1.wav", "noisy/test2.wav")
    with pytest.raises(BenchError, match="other recordings"):
        rescore("r", "noisy")
    with pytest.raises(BenchError, match="saw 3 test sentences"):
        rescore(aged(new, seen_in_training=3))
    assert rescore("r", data).record.leaked == 3
    with pytest.raises(BenchError, match="other items"):
        rescore("r", tone_corpus("e", test=["甲"]))


@pytest.mark.slow
def test_speech_needs_its_sounds_and_its_references():
    data = babble_corpus("d", 2)
    today = score("vibration-audio", data, data, out="r")
    folder = aged(today)
    with pytest.raises(BenchError, match="Give --data"):
        rescore(folder)
    shutil.move(folder / "predictions", "sounds")
    with pytest.raises(BenchError, match="Give --predictions"):
        rescore(folder, data)
    assert rescore(folder, data, predictions="sounds").metrics == today.metrics

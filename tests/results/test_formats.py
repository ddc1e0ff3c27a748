import shutil
from pathlib import Path

from silentbench import read_result, rescore, score, verify

FORMAT_1 = Path(__file__).parent / "format-1"


def test_a_result_of_format_1_opens_whole_and_scores_the_same_again():
    stored = read_result(FORMAT_1)
    assert (stored.record.failed, stored.metrics["cer"].errors, len(stored.rows)) == (1, 4, 3)
    again = score(
        "asr-cer", FORMAT_1 / "predictions.jsonl", references=FORMAT_1 / "references.jsonl"
    )
    assert (again.metrics, again.rows) == (stored.metrics, stored.rows)
    assert again.record.fingerprint == stored.record.fingerprint


def test_a_submission_of_format_1_opens_whole_and_can_be_submitted_without_its_text():
    folder = shutil.copytree(FORMAT_1.with_name("submission-format-1"), "old")
    stored = read_result(folder)
    assert stored.references == read_result(FORMAT_1).references
    assert not stored.was_scored_again  # Its verified.json may be anybody's.
    assert verify(folder)[0].faults == []
    again = rescore(folder, out="new")
    assert (again.record.format, again.references, again.rows) == (2, {}, stored.rows)
    assert verify(again.folder, references=FORMAT_1 / "references.jsonl")[0].scored_again

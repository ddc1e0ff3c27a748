import pytest
from makers import tone_corpus, write

from silentbench import BenchError, Data, score


@pytest.mark.parametrize(("name", "errors"), [("attention", 5103), ("ctc-greedy", 5137)])
def test_wenets_decodings_have_the_known_errors(real_data, name, errors):
    folder = real_data / "aishell1/scoring"
    result = score(
        "asr-cer", folder / f"wenet-{name}.txt", references=folder / "test-reference.txt"
    )
    cer = result.metrics["cer"]
    assert (cer.errors, cer.length, result.record.items) == (errors, 104_765, 7176)
    assert (result.record.resampled.unit, result.record.resampled.count) == ("speakers", 20)
    assert cer.low < cer.value < cer.high


def test_rates_are_pooled_and_a_missing_item_is_empty_text():
    references = write("r", "a 一\nb 一二三四五六七八九\nc 你好\nd\ne 好")
    result = score(
        "asr-cer", write("p", "a 二\nb 一二三四五六七八九\nd 多\ne"), references=references
    )
    cer = result.metrics["cer"]
    assert (cer.substitutions, cer.deletions, cer.insertions, cer.length) == (1, 3, 1, 13)
    assert (cer.value, result.record.failed) == (5 / 13, 1)


def test_predictions_are_kept_raw_and_score_the_same_again():
    first = score(
        "asr-cer", write("p", "a 這是 1,000。"), references=write("r", "a 这是一千"), out="o"
    )
    again = score("asr-cer", "o/predictions.jsonl", references="o/references.jsonl")
    assert (again.predictions, again.metrics["cer"].errors) == ({"a": "這是 1,000。"}, 0)
    assert again.record.fingerprint == first.record.fingerprint


def test_an_unknown_id_is_an_error():
    with pytest.raises(BenchError, match="not among the 1 items of references: '1'"):
        score("asr-cer", write("p", "1 一"), references=write("r", "001 一"))


def test_a_datasets_split_is_the_reference():
    data = Data(path=tone_corpus("d", train=["丙"], test=["甲乙"]))
    assert score("asr-cer", write("p", "test0 甲"), data).metrics["cer"].value == 0.5


def test_views_and_regions_of_one_take_are_resampled_together():
    write("m.csv", "id,path,text,group\na,a.mp4,一,g\nb,b.mp4,一,g\nc,c.mp4,二,\nd,c.mp4,二,")
    assert (
        score("vibration-cer", write("p", "g 一"), Data(path="m.csv")).record.resampled.count == 2
    )


def test_a_null_transcript_is_no_reference_and_only_empty_ones_are_no_test():
    write("m.jsonl", '{"path": "a.wav", "text": "一"}\n{"path": "b.wav", "text": null}')
    record = score("asr-cer", write("p", "a 一\nb 二"), Data(path="m.jsonl")).record
    assert (record.metrics["cer"].errors, record.left_out) == (0, 1)
    with pytest.raises(BenchError, match="Every reference is empty"):
        score("asr-cer", "p", references=write("r", "a\nb 。"))


def test_bare_predictions_claim_no_simulated_condition():
    record = score("vibration-cer", write("p", "test-000 一")).record
    assert (record.origin, record.simulation) == ("simulated", None)


def test_texts_in_another_script_than_the_tasks_are_refused():
    with pytest.raises(BenchError, match="Use asr-cer"):
        score("asr-wer", write("p", "a 你好"), references="p")
    write("g", "").write_bytes("a 系统".encode("gbk"))  # which is also valid UTF-8
    for predictions, references in ("gp", "pg"):
        with pytest.raises(BenchError, match="GBK"):
            score("asr-cer", predictions, references=references)

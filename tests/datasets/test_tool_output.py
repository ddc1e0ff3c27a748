"""What recognisers write is scored as they mean it, or refused with its name."""

import json
from pathlib import Path

import pandas as pd
import pytest
from makers import tones, write, write_wav

from silentbench import BenchError, score

SAID = {"r1": "lamps glow red", "r2": "owls sleep"}
HEARD = {"r1": "lambs glow red", "r2": "owls sleep late"}
SRT = "1\n00:00:00,000 --> 00:00:01,000\n{}\n\n2\n00:00:01,000 --> 00:00:02,000\n{}\n"


def counts(predictions, references=SAID, **options):
    rate = score("asr-wer", predictions, references=references, **options).metrics["wer"]
    return rate.errors, rate.length


def lines(form):
    return "".join(
        form.format(id=id, said=SAID[id], heard=HEARD[id], n=n) + "\n" for n, id in enumerate(SAID)
    )


def rows(id="id", **columns):
    return [{id: key} | {name: texts[key] for name, texts in columns.items()} for key in SAID]


def jsonl(records, name="both.jsonl"):
    return write(name, "\n".join(map(json.dumps, records)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hypo.word", lines("{heard} ({id})")),
        ("sphinx.hyp", lines("{heard} ({id} -4120)")),
        ("espnet", lines("{heard}\t({id})")),
        ("wenet", "r1 ▁LAMBS▁GLOW▁RED\nr2 ▁OW LS ▁SLEEP ▁LATE"),
        ("pasted.csv", "```csv\nFile Name,Text,Pred Text\n" + lines("{id},{said},{heard}") + "```"),
        ("sheet.tsv", 'id\ttext\nr1\t"lambs\tglow red"\nr2\t"owls\nsleep\nlate"'),
        ("headed.txt", "id text\n" + lines("{id} {heard}")),
        ("paths.txt", lines("/data/clips/{id}.flac {heard}")),
        ("funasr.json", json.dumps(rows("key", text=HEARD), indent=1)),
        ("by-id.json", json.dumps(HEARD)),
        ("a.csv", "file_name,prediction,sentence\n" + lines("x/{id}.wav,{heard},{said}")),
        (
            "a.ctm",
            "r1 1 0.9 0.1 red 1\nr1 1 0 0.2 lambs 1\nr1 1 0.4 0.2 glow 1\n"
            "r2 A 0.1 0.1 owls\nr2 A 0.2 0.1 sleep\nr2 A 0.3 0.1 late\n",
        ),
        ("a.stm", ";; labels\n" + lines("{id} 1 anna 0.00 1.50 <o,f0,female> {heard}")),
        ("timed", lines("{id} A anna 0.00 1.50 {heard}")),
    ],
)
def test_predictions_in_each_layout(name, text):
    assert counts(write(name, text)) == (2, 5)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{id}:\tref={SAID[id].split()}\n{id}:\thyp={HEARD[id].split()}\n" for id in SAID),
        lines("{id} ref  {said} ***\n{id} hyp  {heard}\n{id} op   C\n{id} #csid 1 0 0 0"),
        "| loaded\n" + lines("T-{n}\t{said}\nH-{n}\t-0.2\tx\nD-{n}\t-0.2\t{heard}\nP-{n}\t-0.1"),
        "\n".join(map(json.dumps, rows("audio_filepath", text=SAID, pred_text=HEARD))),
        "id\tref\ttext\n" + lines("{id}\t{said}\t{heard}"),
    ],
    ids=["icefall", "kaldi", "fairseq", "nemo", "table"],
)
def test_one_file_may_hold_both_sides(text):
    assert counts(write("both", text), "both") == counts("both", write("copy", text)) == (2, 5)


def test_a_parquet_file_may_hold_both_sides():
    pd.DataFrame(rows(text=SAID, prediction=HEARD)).to_parquet("both.parquet")
    assert counts("both.parquet", "both.parquet") == (2, 5)


def test_the_options_name_each_sides_column(bench):
    jsonl(rows(a=SAID, b=HEARD))
    line = "score --task asr-wer --predictions both.jsonl --references both.jsonl --json"
    rate = bench(f"{line} --text-column b --reference-column a").json["metrics"]["wer"]
    assert (rate["errors"], rate["length"]) == (2, 5)
    assert counts("both.jsonl", jsonl(rows(b=SAID), "r.jsonl"), text_column="b") == (2, 5)
    assert counts("both.jsonl", jsonl(rows(text=SAID), "r.jsonl"), text_column="b") == (2, 5)
    with pytest.raises(BenchError, match="'b' and 'text'"):
        counts("both.jsonl", jsonl(rows(text=SAID, b=HEARD), "r.jsonl"), text_column="b")


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"text": SAID, "mine": HEARD}, {}),
        ({"text": SAID, "pred_text": HEARD}, {"text_column": "text"}),
        ({"a": SAID}, {"text_column": "a", "reference_column": "A"}),
    ],
)
def test_a_column_is_never_scored_against_itself(columns, options):
    with pytest.raises(BenchError, match="against itself"):
        counts(jsonl(rows(**columns)), Path("both.jsonl").absolute(), **options)


def test_nor_against_its_copy_or_its_own_manifest():
    with pytest.raises(BenchError, match=r"'text' repeats the references.*'mine'"):
        counts(jsonl(rows(text={id: f"{text}." for id, text in SAID.items()}, mine=HEARD)))
    assert counts("both.jsonl", text_column="text") == (0, 5)
    write("d/list.csv", "path,text\n" + lines("{id}.wav,{said}"))
    for data in ("d", "d/list.csv"):
        with pytest.raises(BenchError, match="against itself"):
            score("asr-wer", "d/list.csv", data)
    write_wav("e/r1.wav", tones("甲"))
    with pytest.raises(BenchError, match="against itself"):
        score("asr-wer", write("e/r1.txt", "go").parent, "e")


def test_nemos_segments_are_scored_against_the_manifest_that_they_came_from():
    write_wav("call.wav", tones("甲乙"))
    records = [
        {"audio_filepath": "call.wav", "offset": n / 5, "duration": 0.2} | row
        for n, row in enumerate(rows("note", text=SAID, pred_text=HEARD))
    ]
    for options in ({}, {"id_column": "audio_filepath"}):
        result = score("asr-wer", jsonl(records), "both.jsonl", **options)
        assert {row["id"]: row["errors"] for row in result.rows} == {"call-0": 1, "call-200": 1}


@pytest.mark.parametrize(
    "suffixes", ["txt", "json", "jsonl", "srt", "vtt", "tsv", "wav.txt", "txt json srt vtt tsv"]
)
def test_whispers_folder(suffixes):
    for id, text in HEARD.items():
        first, rest = text.split(" ", 1)
        segments = [{"id": 0, "text": first}, {"id": 1, "text": rest}]
        forms = {
            "txt": f"{first}\n{rest}\n",
            "json": json.dumps({"text": text, "segments": segments * 4000}),
            "jsonl": "\n".join(map(json.dumps, segments)),
            "srt": SRT.format(first, rest),
            "vtt": f"WEBVTT\n\n00:00.000 --> 00:01.000 line:0\n<v A>{first}\n{rest}\n\nNOTE x\n",
            "tsv": f"start\tend\ttext\n0\t900\t{first}\n900\t2000\t{rest}\n",
        }
        for suffix in suffixes.split():
            file = write(f"out/{id}.{suffix}", forms[suffix.removeprefix("wav.")])
    assert counts("out") == (2, 5)
    if file.suffix not in (".txt", ".jsonl"):
        assert counts(file, {"r2": SAID["r2"]}) == (1, 2)


def test_highlighted_words_count_once_and_formats_must_agree():
    write("out/r2.srt", SRT.format("<u>owls</u> sleep", "owls <u>sleep</u>"))
    assert counts("out", {"r2": SAID["r2"]}) == (0, 2)
    write("out/r2.txt", "owls weep")
    with pytest.raises(BenchError, match=r"r2\.txt and .*r2\.srt hold different"):
        counts("out")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a", "u1 go (v1)\nu2 on (v2)", "Kaldi's.*'u1'.*sclite's.*'v1'"),
        ("a", "go on (r1)\nand on (r2)\ncut sho", r"line 3, does not end in \(id\)"),
        ("a", "the lamps glow\nowls sleep", "without ids"),
        ("a", lines("{id},{heard}"), "table with other fields"),
        ("a", lines("{id}\tanna\t{heard}"), "table with other fields"),
        ("a", lines("{id} 0.00 1.25 {heard}"), "table with other fields"),
        ("a", "utt: r1\nWER: 0.00 % N=1\nlab: a\nrec: a", "WeNet's report"),
        ("a.stm", "r1 1 a 0.0 1.0 ignore_time_segment_in_scoring", "scoring by time"),
        ("a.csv", "id,hyp,prediction\nr1,a,b", "'prediction' and 'hyp'"),
        ("a.csv", "id,reference\nr1,a", "no predictions"),
        ("a.xlsx", "PK\0", "a spreadsheet"),
        ("a.jsonl.gz", "\0", "compressed"),
    ],
)
def test_what_is_ambiguous_or_not_read_is_named(name, text, cause):
    with pytest.raises(BenchError, match=cause):
        counts(write(name, text))

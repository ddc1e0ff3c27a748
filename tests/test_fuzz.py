"""Whatever a parser of ours is given, it answers or raises a BenchError."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from makers import tones, write_wav

from silentbench import BenchError, Data, View, open_video
from silentbench.datasets.sidecars import read_sidecar
from silentbench.datasets.transcripts import read_transcripts
from silentbench.evaluation.score import text_scores
from silentbench.media.audio import read_audio
from silentbench.systems.card import find_card, read_card
from silentbench.systems.overrides import configure
from silentbench.tasks.task import ASR_CER, ASR_WER
from silentbench_baselines.gmm_hmm.grammar import read_grammar
from silentbench_baselines.gmm_hmm.language_model import read_arpa
from silentbench_baselines.gmm_hmm.lexicon import pronounce

ARPA = "ngram 1=3\nngram 2=1\n\\1-grams:\n-1 <s> -1\n-1 a -1\n-1 </s>\n\\2-grams:\n-1 <s> a\n"
MANIFEST = 'path,text,split,fps,roi,start,end,raw\na.wav,"x, y",test,100,"0,0,8,8",0,1,8x8:8\n'
NEMO = "".join(
    f'{{"audio_filepath": "a.wav", "offset": {n}, "duration": 0.5, "text": "x"}}\n' for n in (0, 1)
)
CARD = "name: x\naccepts: [speech]\nproduces: text\nbatch: 2\nsettings: {a: &b [1e-3], c: *b}\n"
PARSERS = {
    "a.txt": (read_transcripts, "a one two\nb three\n"),
    "a.trn": (read_transcripts, "one two (a)\nthree (b)\n"),
    "a.csv": (read_transcripts, 'id;text\na;"one; two"\nb;three\n'),
    "a.jsonl": (read_transcripts, '{"id": 1, "text": ["one", null]}\n'),
    "b.txt": (read_transcripts, "one two (a-1)\nthree (a-2)\n"),
    "a.tsv": (read_transcripts, 'id\thyp\tref\na\t"one\ntwo"\tone\n'),
    "a.json": (read_transcripts, '[{"key": "a", "text": "one"}, {"key": "b", "text": ""}]'),
    "b.json": (read_transcripts, '{"segments": [{"text": "one"}]}'),
    "c.json": (read_transcripts, NEMO),
    "a.ctm": (read_transcripts, ";; x\na 1 0.5 0.1 one 0.9\na 1 0.1 0.1 two\n"),
    "a.stm": (read_transcripts, "a 1 s 0.5 1.0 <o,f0> one two\n"),
    "recogs": (read_transcripts, "a:\tref=['one']\na:\thyp=['one', \"it's\"]\n"),
    "per_utt": (read_transcripts, "a ref one\na hyp ***\na op D\n"),
    "generate": (read_transcripts, "T-0\tone\nH-0\t-0.1\tone\nD-0\t-0.1\tone\n"),
    "a.srt": (read_transcripts, "1\n00:00:00,000 --> 00:00:01,000\n<u>one</u> two\n\n"),
    "sidecar.txt": (read_sidecar, "0 16000 one two\n16000 32000 three\n"),
    "nemo.json": (lambda path: Data(path=path).load(), NEMO),
    "manifest.csv": (lambda path: Data(path=path).load(), MANIFEST),
    "manifest.jsonl": (lambda path: Data(path=path).load(), '{"path": "a.wav", "fps": 1, "id": 2}'),
    "card.yaml": (read_card, CARD),
    "a.arpa": (read_arpa, ARPA),
    "a.gram": (lambda path: read_grammar(path, "en"), "public <s> = (a | <t>)+ [c];\n<t> = b*;"),
    "a.dict": (lambda path: pronounce({"bin"}, "en", str(path)), "bin B IH N\nbin(2) B IY N\n"),
}
PIECES = [*"\n\t\r ,;:|\"'{}[]()<>*&!#=-+\\./0179e甲²\0", "", "!!int ", "nan", "1e999", "9" * 5000]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), st.sampled_from(PIECES)), max_size=5)
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def edited(text, edits):
    for share, removed, piece in edits:
        place = round(share * len(text))
        text = text[:place] + piece + text[place + removed :]
    return text


@pytest.mark.parametrize("name", PARSERS)
@in_one_folder
@given(edits=EDITS)
def test_an_edited_text_file(name, edits):
    parse, text = PARSERS[name]
    Path("a.wav").touch()
    Path(name).write_text(edited(text, edits), "utf-8")
    with suppress(*[BenchError] * bool(edits)):
        assert parse(Path(name)) is not None


@pytest.mark.parametrize("override", ["camera.fps=2000", "+system.a.b={c:[1,'d']}", "~seed"])
@in_one_folder
@given(edits=EDITS)
def test_an_edited_override(override, edits):
    with suppress(BenchError):
        assert configure(find_card("visual-mic"), [edited(override, edits)]).seed >= 0


@pytest.mark.parametrize("task", [ASR_CER, ASR_WER], ids=["zh", "en"])
@given(edits=EDITS)
def test_an_edited_sentence(task, edits):
    said = "<|x|> May 1st, 2020-01-02 9:05 pm $1,200.50 1/2 3%-5% -4°C 1.5万 5km IV { a / @ } ▁b"
    row = text_scores(task, said, edited(said, edits))
    assert row["length"] == len(task.ranking.split(task.normalise(said)))


WORD = st.text("ab'甲,;\"()=#0", min_size=1, max_size=4)


@in_one_folder
@given(st.lists(st.lists(WORD, max_size=3).map(" ".join), min_size=1, max_size=4))
def test_every_format_gives_back_the_texts_that_were_written(texts):
    rows = {f"{number:03}": text for number, text in enumerate(texts)}
    for name, delimiter in (("a.csv", ","), ("b.csv", ";"), ("a.tsv", "\t")):
        with Path(name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *rows.items()])
    lines = {
        "a.txt": [f"{id} {text}" for id, text in rows.items()],
        "a.trn": [f"{text} ({id})" for id, text in rows.items()],
        "a.jsonl": [json.dumps({"id": id, "text": text}) for id, text in rows.items()],
    }
    for name, own in lines.items():
        Path(name).write_text("\n".join(own), "utf-8")
    for name in ("a.csv", "b.csv", "a.tsv", *lines):
        assert read_transcripts(Path(name)) == rows, name


def damaged_copies(whole, reach):
    rng = np.random.default_rng(0)
    for _ in range(150):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(reach, size=3)] = rng.choice([0, 1, 127, 255], 3)
        yield data[: None if rng.random() < 0.8 else rng.integers(len(data))].tobytes()


def test_a_damaged_wav():
    for data in damaged_copies(write_wav("a.wav", tones("甲")).read_bytes(), 44):
        Path("a.wav").write_bytes(data)
        with suppress(BenchError):
            assert np.isfinite(read_audio(Path("a.wav"))).all()


@pytest.mark.parametrize(("name", "reach"), [("cine_legacy.cine", 84), ("beam.cihx", 9000)])
def test_a_damaged_camera_header(real_data, name, reach):
    Path("beam.mraw").symlink_to(real_data / "camera/beam.mraw")
    for data in damaged_copies((real_data / "camera" / name).read_bytes(), reach):
        Path(name).write_bytes(data)
        with suppress(BenchError):
            video = open_video(name, View(fps=1000))
            assert next(video.blocks()).shape[1:] == (video.height, video.width)

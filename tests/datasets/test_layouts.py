"""Other people's manifests and folders give their true texts, times and splits."""

import json
from pathlib import Path

import pandas as pd
import pytest
from makers import tones, write, write_wav

from silentbench import BenchError, Data, View, check_data


def touch(*names):
    for name in names:
        write(name, "")


def splits(path):
    return {item.id: item.split for item in Data(path=path).load().items}


def test_nemos_offsets_and_durations_cut_the_recording():
    write_wav("talk.wav", tones("甲乙丙", 1))
    times = [{"offset": 0, "duration": 0.5}, {"offset": 1.25, "duration": 1}, {"offset": 2.5}]
    rows = [{"audio_filepath": "talk.wav", "text": "x"} | each for each in times]
    data = Data(path=write("m.json", "\n".join(map(json.dumps, rows))))
    assert {item.id: item.view for item in data.load().items} == {
        "talk-0": View(end=0.5),
        "talk-1250": View(start=1.25, end=2.25),
        "talk-2500": View(start=2.5),
    }
    assert check_data(data).hours == pytest.approx(2 / 3600)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "file_name,transcription,speaker_id\na.wav,go on,7"),
        ("metadata.jsonl", '{"file_name": "a.wav", "sentence": "go on", "spk": 7}'),
        ("manifest.txt", "path\ttext\tspeaker\na.wav\tgo on\t7"),
        ("data.list", '{"key": "a", "wav": "a.wav", "txt": "go on", "speaker": 7}'),
        ("manifest.json", '{"a": {"wav": "a.wav", "wrd": "go on", "spk_id": 7}}'),
    ],
)
def test_other_tools_names_for_the_columns(name, text):
    touch("d/a.wav")
    (item,) = Data(path=write(f"d/{name}", text).parent).load().items
    assert (item.id, item.path.exists(), item.text, item.speaker) == ("a", True, "go on", "7")


@pytest.mark.parametrize(
    ("name", "text", "transcript"),
    [
        ("S1.TXT", "0 41370 Owls sleep by day.\n", "Owls sleep by day."),
        ("S1.txt", "0.0\t0.4\towls\n0.4\t0.6\tsil\n0.6\t1.0\tsleep\n", "owls sleep"),
        ("S1.txt", "Text:  OWLS SLEEP\nConf:  4\n\nWORD\tSTART\nOWLS\t0.1\n", "OWLS SLEEP"),
        ("S1.txt", "S1 owls sleep", "owls sleep"),
        ("S1.txt", "1999 2000 were dry years", "1999 2000 were dry years"),
        ("S1.lab", "owls sleep", "owls sleep"),
        ("S1.normalized.txt", "owls sleep", "owls sleep"),
        ("9-2.trans.txt", "S0 no\nS1 OWLS SLEEP", "OWLS SLEEP"),
    ],
)
def test_a_transcripts_other_fields_are_no_words(name, text, transcript):
    touch("d/S1.WAV")
    (item,) = Data(path=write(f"d/{name}", text).parent).load().items
    assert item.text == transcript


@pytest.mark.parametrize("has_manifest", [False, True])
@pytest.mark.parametrize(
    "folders",
    [
        {"train_sp": "train", "TrainSet2": "train", "dev-other": "dev", "my_test": "test"},
        {"pretrain": "train", "trainval": "train", "test/train_noise": "test"},
        {"训练集": "train", "验证集": "dev", "测试集": "test"},
        {"train": "train", "eval": "test"},
        {"train": "train", "eval": None, "more": None, "test": "test"},
        {"device": "test", "latest": "test", "strain": "test"},
    ],
)
def test_folders_name_their_splits(folders, has_manifest):
    files = [f"{folder}/{number}.wav" for number, folder in enumerate(folders)]
    touch(*(f"d/{file}" for file in files))
    if has_manifest:
        write("d/manifest.csv", "\n".join(["path", *files]))
    assert splits("d") == {str(number): split for number, split in enumerate(folders.values())}


def test_a_training_set_that_is_given_alone_is_no_test_data():
    touch("a/train-100/x.wav", "b/TRAIN/DR1/x.wav")
    write("c/train_sp/wav.scp", "x x.wav")
    write("d/an4_train.csv", "path\nx.wav")
    Path("e/train").mkdir(parents=True)
    pd.DataFrame({"path": ["x.wav"]}).to_parquet("e/train/0000.parquet")
    for path in ("a/train-100", "b/TRAIN/DR1", "c", "c/train_sp", "d", "d/an4_train.csv", "e"):
        assert splits(path) == {"x": "train"}, path


def test_each_split_may_have_its_own_table():
    for split in ("train", "test"):
        write(f"a/{split}/metadata.csv", "file_name,text\n1.wav,x")
        write(f"b/{split}_manifest.json", f'{{"audio_filepath": "{split}1.wav"}}')
    assert splits("a") == {"train/1": "train", "test/1": "test"}
    assert splits("b") == {"train1": "train", "test1": "test"}


def test_lists_of_ids_beside_the_recordings_are_their_splits():
    touch("d/a.wav", "d/b.wav")
    write("d/train.txt", "a")
    write("d/test.txt", "b")
    assert splits("d") == {"a": "train", "b": "test"}


def test_one_table_of_common_voice_finds_its_clips():
    touch("cv/clips/a.mp3")
    for name in ("dev", "validated"):
        write(f"cv/{name}.tsv", "client_id\tpath\tsentence\nk\ta.mp3\tgo")
    (item,) = Data(path="cv/dev.tsv").load().items
    assert (item.path.exists(), item.split) == (True, "dev")
    with pytest.raises(BenchError, match="may hold training clips"):
        splits("cv/validated.tsv")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("manifest.csv", "path,subset\na.wav,train\nb.wav,holdout", "column 'subset'"),
        ("manifest.csv", "path,part\na.wav,train-clean-100\nb.wav,test-clean", "column 'part'"),
        ("manifest.csv", "path,用途\na.wav,训练\nb.wav,测试", "column '用途'"),
        ("manifest.csv", "path,is_train\na.wav,1\nb.wav,0", "column 'is_train'"),
        ("manifest.csv", "path,split\na.wav,eval\nb.wav,test", "both test and eval"),
        ("manifest.csv", "path,sentence,transcript\na.wav,x,y", "'sentence' and 'transcript'"),
        ("manifest.csv", "path,start,offset\na.wav,1,2", "start and its offset differ"),
        ("manifest.csv", "path,duration\na.wav,0:03", "not a number of seconds"),
        ("manifest.txt", "a.wav train", "no header row"),
        ("metadata.csv", "a|go on", "no header row"),
        ("manifest.xlsx", "PK", "a spreadsheet"),
        ("takes.ods", "PK", "a spreadsheet"),
        ("validation_list.txt", "a.wav", "seems to give splits"),
        ("about.csv", "id,split\na,train", "seems to give splits"),
    ],
)
def test_a_table_that_may_say_otherwise_is_not_passed_over(name, text, cause):
    touch("d/a.wav", "d/b.wav")
    with pytest.raises(BenchError, match=cause):
        splits(write(f"d/{name}", text).parent)


def test_notes_and_predictions_beside_the_recordings_are_no_manifest():
    touch("d/a.wav", "d/notes.xlsx")
    write("d/log.csv", "file,comment\na.wav,too quiet")
    write("d/heard.jsonl", '{"audio_filepath": "a.wav", "pred_text": "no"}')
    (item,) = Data(path=write("d/a.txt", "go").parent).load().items
    assert item.text == "go"


def test_a_word_that_names_a_split_by_chance_is_no_split():
    rows = "a.wav,train,train\nb.wav,test,car\nc.wav,x,babble"
    assert set(splits(write("m.csv", f"path,text,noise\n{rows}")).values()) == {"test"}

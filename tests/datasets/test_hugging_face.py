from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pytest
from makers import encode, moving_texture, tones, write_wav

from silentbench import BenchError, Data, open_video
from silentbench.media.audio import read_audio
from silentbench.media.video import View

TEXTS = ["甲乙", "丙"]


def table(column="audio", feature=None, names=("a.wav", "b.wav"), **more):
    """With its recordings inside, as on the hub. `datasets` would need torchcodec to encode."""
    files = [write_wav(f"{n}.wav", tones(text)).read_bytes() for n, text in enumerate(TEXTS)]
    cells = [{"bytes": data, "path": name} for data, name in zip(files, names, strict=True)]
    plain = datasets.Dataset(pa.table({column: cells, "sentence": TEXTS} | more))
    return plain.cast_column(column, feature or datasets.Audio())


def check(dataset, split="test"):
    items = dataset.split(split)
    assert [item.text for item in items] == TEXTS
    for item in items:
        np.testing.assert_allclose(read_audio(item.path), tones(item.text), atol=1e-4)
    return items


def test_an_audio_column_needs_no_decoder():
    rooms = table(speaker_id=[7, 8], room=[1, 0])
    rooms = rooms.cast_column("room", datasets.ClassLabel(names=["hall", "lab"]))
    first, _ = check(Data(path=rooms).load())
    assert (first.id, first.speaker, first.columns) == ("a", "7", {"room": "lab"})
    assert [item.text for item in Data(path=rooms.select([1])).load().items] == ["丙"]
    assert [item.id for item in check(Data(path=table(names=(None, None))).load())] == [
        "test-0",
        "test-1",
    ]


def test_recordings_of_one_name_are_numbered():
    items = check(Data(path=table(names=("audio.wav", "audio.wav"))).load())
    assert [item.id for item in items] == ["test-0", "test-1"]


def test_samples_and_paths_are_read_too():
    cells = [{"array": tones(text), "sampling_rate": 16_000} for text in TEXTS]
    loaded = Data(path=datasets.Dataset.from_dict({"audio": cells, "text": TEXTS})).load()
    check(loaded)
    check(Data(path=loaded.to_dataset()).load())


def test_a_video_column_gets_the_audio_column_as_its_sound():
    frames = moving_texture(np.zeros((3, 2)), (16, 16)).astype("u1")
    film = {"bytes": encode("v.mkv", frames).read_bytes(), "path": None}
    both = table(video=[film, film], id=["x", "y"]).cast_column("video", datasets.Video())
    item = Data(path=both).load().items[0]
    assert np.array_equal(list(open_video(item.path, View(fps=2000)).frames()), frames)
    assert len(read_audio(item.audio)) == 6400


@pytest.mark.parametrize("way", ["memory", "saved", "parquet", "hub"])
def test_splits_are_kept(way, monkeypatch):
    names = {
        "train": ("c.wav", "d.wav"),
        "validation": ("e.wav", "f.wav"),
        "test": ("a.wav", "b.wav"),
    }
    parts = datasets.DatasetDict({split: table(names=each) for split, each in names.items()})
    data = Data(path=parts if way == "memory" else "corpus")
    if way == "saved":
        parts.save_to_disk("corpus")
    if way in ("parquet", "hub"):
        Path("corpus/data").mkdir(parents=True)
        for split, part in parts.items():
            part.to_parquet(f"corpus/data/{split}-00000-of-00001.parquet")
    if way == "hub":
        local, data = datasets.load_dataset("corpus", cache_dir="cache"), Data("lab/tones:zh")
        monkeypatch.setattr(
            datasets, "load_dataset", lambda *name: {("lab/tones", "zh"): local}[name]
        )
    ids = [check(data.load(), split)[0].id for split in ("train", "dev", "test")]
    assert ids == ["c", "e", "a"]


def test_one_parquet_file_is_test_data_unless_it_says_otherwise():
    for name in ("mine.parquet", "train-00000-of-00001.parquet"):
        table().to_parquet(name)
    check(Data(path="mine.parquet").load())
    check(Data(path="train-00000-of-00001.parquet").load(), "train")
    table(split=["dev", "dev"]).to_parquet("mine.parquet")
    check(Data(path="mine.parquet").load(), "dev")
    Path("mine.parquet").write_bytes(b"PAR1")
    with pytest.raises(BenchError, match="damaged"):
        Data(path="mine.parquet").load()


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (
            lambda: datasets.DatasetDict({"test.clean": table(), "test.other": table()}),
            "several test",
        ),
        (lambda: table(subset=["train", "test"]), "splits in the column 'subset'"),
        (lambda: table().remove_columns("audio"), "has no recording"),
    ],
)
def test_what_is_ambiguous_is_refused(make, told):
    with pytest.raises(BenchError, match=told):
        Data(path=make()).load()

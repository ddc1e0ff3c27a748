import shutil
from collections import Counter
from itertools import islice, product

import pytest
from makers import truncate, write

from silentbench import BenchError, Data
from silentbench.datasets.demo import ARCHIVES
from silentbench.datasets.grid import GRAMMAR, split_of
from silentbench.media.audio import read_audio
from silentbench.tasks.selection import select
from silentbench.tasks.task import TASKS
from silentbench.vibration.settings import Condition


def test_names_give_the_text_of_the_corpuss_own_alignments(real_data):
    items = Data("grid", real_data / "grid").load().items
    assert len(items) == 16
    for item in items:
        words = (real_data / f"grid/alignments/{item.id}.align").read_text().split()[2::3]
        assert item.text.split() == [word for word in words if word not in ("sil", "sp")]
    assert len(read_audio(items[0].path)) / 16_000 == pytest.approx(2.978, abs=0.001)


def test_zenodos_archives_and_any_tree_give_the_same_items():
    for name in ("s1/bbaf2n.mpg", "s1/swwzzp.mpg", "s1/Thumbs.db", "__MACOSX/s1/._bbaf2n.mpg"):
        write(f"loose/{name}", "")
    shutil.make_archive("zenodo/s1", "zip", "loose")
    shutil.make_archive("zenodo/audio_25k", "zip", "loose")
    write("deep/语料/S1_processed/video/BBAF2N.MPG", "")
    write("deep/语料/S1_processed/video/swwzzp.mpg", "")
    write("deep/语料/s2/notes.mpg", "")
    expected = {"s1/bbaf2n": "bin blue at f two now", "s1/swwzzp": "set white with z zero please"}
    for path in ("loose", "loose/s1", "zenodo", "zenodo/s1.zip", "deep"):
        assert {item.id: item.text for item in Data("grid", path).load().items} == expected
    assert "notes.mpg is not named" in Data("grid", "deep").load().unmatched[0]
    truncate("zenodo/s1.zip")
    with pytest.raises(BenchError, match="damaged"):
        Data("grid", "zenodo").load()


def test_each_board_takes_its_speakers_and_says_who_is_absent(capsys):
    for speaker in (1, 2, 3, 9, 21):
        write(f"g/s{speaker}/bbaf2n.mpg", "")
    assert [i.speaker for i in Data("grid-s1", "g").load().items] == ["s1"]
    assert [i.speaker for i in Data("grid-4", "g").load().items] == ["s1", "s2"]
    assert "lacks s4, s29" in capsys.readouterr().err
    splits = {i.speaker: i.split for i in Data("grid-unseen", "g").load().items}
    assert splits == {"s1": "train", "s2": "test", "s3": "train", "s9": "dev"}
    with pytest.raises(BenchError, match="no clips of grid-s1"):
        Data("grid-s1", "g/s2").load()


def test_the_hash_splits_85_5_10():
    codes = islice(product(*GRAMMAR), 10_000)
    shares = Counter(split_of("grid-s1", f"s1/{''.join(code)}") for code in codes)
    assert shares == pytest.approx({"train": 8500, "dev": 500, "test": 1000}, abs=100)


def test_a_vibration_task_simulates_from_a_clips_sound_and_hides_its_name():
    write("g/s2/bbaf2n.mpg", "")
    test = select(TASKS["vibration-wer"], Data("grid-unseen", "g").load(), "test", Condition(), 0)
    assert test.simulation
    assert "bbaf2n" not in repr(vars(test.input(test.items[0])))


def test_the_english_demo_is_small_in_grids_grammar_and_leaks_no_sentence():
    items = Data().load("demo-english").items
    assert (ARCHIVES / "english.zip").stat().st_size < 2_000_000
    assert len({item.text for item in items}) == len(items)
    for place, words in enumerate(GRAMMAR):
        trained = {item.text.split()[place] for item in items if item.split == "train"}
        assert trained == set(words.values())

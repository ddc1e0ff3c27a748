"""Common Voice, LibriSpeech, and the boards of 200 clips that are drawn from them."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from makers import card, librispeech_tree, write, write_wav

from silentbench import BenchError, Data, check_data, score, train
from silentbench.datasets import corpus

HEADER = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale\n"


def common_voice(locale="zh-CN", **splits):
    """Each split is a list of (speaker, seconds)."""
    for split, clips in splits.items():
        lines = [f'{s}\t{split}{n}.mp3\tx\t"甲{n}\t2\t{locale}\n' for n, (s, _) in enumerate(clips)]
        write(f"cv/{split}.tsv", HEADER + "".join(lines))
        for number, (_, seconds) in enumerate(clips):
            write_wav(f"cv/clips/{split}{number}.mp3", np.zeros(round(8000 * seconds)), 8000)
    write("cv/validated.tsv", HEADER + "a\ttrain0.mp3\tx\t甲\t2\t\n")
    return "cv"


def ids(dataset, split):
    return sorted(item.id for item in dataset.split(split))


@pytest.mark.parametrize("name", ["commonvoice", None])
def test_common_voice_keeps_its_own_splits_speakers_and_lone_quotes(name):
    folder = common_voice(train=[("a", 0.2)], dev=[("b", 0.2)], test=[("c", 0.2), ("d", 0.2)])
    found = [(i.id, i.split, i.speaker, i.text) for i in Data(name, folder).load().items]
    assert found == [
        ("train0", "train", "a", '"甲0'),
        ("dev0", "dev", "b", '"甲0'),
        ("test0", "test", "c", '"甲0'),
        ("test1", "test", "d", '"甲1'),
    ]
    assert not check_data(Data(name, folder)).damaged


def test_the_folder_above_a_language_and_another_language_are_named():
    common_voice(locale="de", test=[("a", 0.2)])
    with pytest.raises(BenchError, match=r"such as .*cv\."):
        Data("commonvoice", ".").load()
    with pytest.raises(BenchError, match="in 'de'"):
        Data("commonvoice-zh-200", "cv").load()


def test_a_board_spreads_short_clips_over_the_speakers_and_hides_the_rest(monkeypatch):
    monkeypatch.setattr(corpus, "BOARD_CLIPS", 6)
    test = [("talker", 0.2)] * 12 + [("b", 0.2), ("b", 0.2), ("c", 0.2), ("slow", 10.5)]
    data = Data("commonvoice-zh-200", common_voice(train=[("a", 11)], test=test))
    board = data.load()
    assert Counter(i.speaker for i in board.split("test")) == {"talker": 3, "b": 2, "c": 1}
    assert (ids(board, "train"), len(board.items)) == (["train0"], 7)

    header, *lines = Path("cv/test.tsv").read_text("utf-8").splitlines()
    write("cv/test.tsv", "\n".join([header, *lines[::-1]]))
    board.split("test")[0].path.unlink()
    assert ids(data.load(), "test") == ids(board, "test")


@pytest.mark.parametrize("path", ["ls", "ls/LibriSpeech"])
def test_librispeechs_subsets_are_its_splits_and_test_other_stays_apart(path, capsys):
    librispeech_tree("ls", "train-clean-100", "train-other-500", "dev-clean")
    librispeech_tree("ls", "test-clean", "test-other", first=4)
    corpus = Data("librispeech", path).load()
    assert [ids(corpus, split) for split in ("train", "dev", "test")] == [
        ["1-7-0000", "2-7-0000"],
        ["3-7-0000"],
        ["4-7-0000"],
    ]
    assert "For test-other, give --data" in capsys.readouterr().err
    (other,) = Data(path="ls/LibriSpeech/test-other").load().items
    assert (other.split, other.speaker, other.text) == ("test", "5", "THE KETTLE NUMBER 5")
    result = score("asr-wer", write("p", "4-7-0000 the kettle number four"), Data(path=path))
    assert (result.metrics["wer"].errors, result.metrics["wer"].length) == (0, 4)


def test_librispeechs_board_needs_test_clean_and_nothing_trains_on_it():
    librispeech_tree("other", "test-other")
    with pytest.raises(BenchError, match="drawn from test-clean"):
        Data("librispeech-200", "other").load()
    librispeech_tree("ls", "test-clean")
    code = "class System:\n def predict(self, inputs): ...\n def train(self, *_): ..."
    with pytest.raises(BenchError, match="nothing to train on"):
        train(card("s", code), "asr-wer", speech="ls")

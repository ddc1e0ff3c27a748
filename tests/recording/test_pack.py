import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from makers import TONE_READER, card, filmed, tones, write, write_wav

from silentbench import BenchError, Data, check_data, open_video, pack_data, run
from silentbench.media.audio import read_audio

TEXTS = ["甲乙", "丙甲", "乙丙", "甲丙"]


@pytest.fixture
def takes():
    """Four takes in one video of 12 bits, each with its own sound."""
    frames = filmed(tones("".join(TEXTS)), 4000, camera_bits=12, room_reverberation=0)
    Path("lab").mkdir()
    frames.tofile("lab/long.raw")
    rows = ["id,path,text,audio,start,end,split,fps,raw,roi,distance"]
    for n, text in enumerate(TEXTS):
        write_wav(f"lab/{n}.wav", tones(text))
        times, split = f"{0.4 * n:.1f},{0.4 * n + 0.4:.1f}", "test" if n else "train"
        rows.append(f"s/{n},long.raw,{text},{n}.wav,{times},{split},4000,16x16:12,2 0 12 16,{n}")
    return write("lab/manifest.csv", "\n".join(rows))


@pytest.mark.parametrize("crop", [False, True])
def test_a_packed_dataset_holds_the_same_and_needs_nothing_else(takes, crop):
    def contents(data):
        for item in Data(path=data).load().items:
            video = open_video(item.path, item.view)
            about = item.id, item.text, item.split, item.columns, video.fps, video.bits
            yield about, list(video.frames()), read_audio(*item.sound)

    before = list(contents(takes))
    pack_data(takes, "bag-1", "CC-BY-4.0", "out", crop=crop)
    shutil.rmtree("lab")
    np.testing.assert_equal(list(contents(Path("out").rename("moved"))), before)
    assert len(list(Path("moved/video").rglob("*.*"))) == (4 if crop else 1)
    if shutil.which("sha256sum"):
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd="moved", check=True)


def test_its_results_and_its_board_carry_its_name(takes, bench):
    assert bench("data pack lab --name bag-1.0 --licence CC0-1.0 --out bag").status == 0
    system = card("system", TONE_READER, "vibration")
    result = run(system, "vibration-cer", Data("bag-1.0", "bag"))
    assert (result.record.dataset, result.record.items) == ("bag-1.0", 3)
    assert bench("submit --licence MIT --training-data none", result.folder).status == 0
    assert bench("verify --data bag").out.startswith("ok")
    assert bench("leaderboard").status == 0
    assert "vibration-cer on bag-1.0" in Path("leaderboard/README.md").read_text("utf-8")


def test_the_check_names_a_changed_file(takes):
    pack_data(takes, "bag", "MIT", "bag")
    assert not check_data("bag").damaged
    with Path("bag/video/4/long.raw").open("r+b") as file:
        file.write(b"\1\0\1\0")
    assert check_data("bag").damaged == [
        f"{Path('bag/video/4/long.raw').absolute()} does not have its checksum. Copy it again."
    ]


def test_shares_make_a_new_split_and_the_authors_card_survives_a_repeat(takes):
    pack_data(takes, "bag", "*Ask* <us>: first", "bag", dev=0.25, test=0.25)
    splits = sorted(item.split for item in Data(path="bag").load().items)
    assert splits == ["dev", "test", "train", "train"]
    _, header, text = Path("bag/README.md").read_text("utf-8").split("---\n", 2)
    assert yaml.safe_load(header)["pretty_name"] == "bag"
    assert r"\*Ask\* \<us\>" in text
    write("bag/README.md", "mine")
    pack_data(takes, "bag", "MIT", "bag", dev=0.25, test=0.25)
    assert Path("bag/README.md").read_text() == "mine"
    with pytest.raises(BenchError, match="other settings"):
        pack_data(takes, "bag", "MIT", "bag")


@pytest.mark.parametrize("name", ["grid-s1", "Demo", "references", "../up", "a b", ""])
def test_a_name_that_is_taken_or_unsafe_is_refused(takes, name):
    with pytest.raises(BenchError, match="name"):
        pack_data(takes, name, "MIT", "bag")
    assert not Path("bag").exists()


def test_a_damaged_item_stops_it_before_there_is_a_dataset(takes):
    Path("lab/2.wav").unlink()
    with pytest.raises(BenchError, match=r"1 items cannot be packed.*2\.wav"):
        pack_data(takes, "bag", "MIT", "bag")
    assert not Path("bag/manifest.csv").exists()

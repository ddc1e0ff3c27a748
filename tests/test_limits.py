"""Each input is small or sparse on disk, and would take gigabytes if it were read."""

import struct
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from makers import aishell_tree, tar_bytes, tones, write, write_wav

from silentbench import BenchError, Data, View, extract_pas, limits, open_video, score
from silentbench.media.audio import read_audio
from silentbench.systems.card import read_card
from silentbench.systems.overrides import configure
from silentbench.tasks import sources

HEAD = "name: x\naccepts: speech\nproduces: text\nsettings:\n"


def sparse(name, size, start=b""):
    with Path(name).open("wb") as file:
        file.write(start)
        file.truncate(size)
    return Path(name)


def long_sound():
    size = 2 * 16_000 * 3 * 3600
    layout = struct.pack("<IHHIIHH", 16, 1, 1, 16_000, 32_000, 2, 16)
    header = struct.pack("<4sI8s20s4sI", b"RIFF", size + 36, b"WAVEfmt ", layout, b"data", size)
    read_audio(sparse("long.wav", size + 44, header))


def many_frames():
    extract_pas(open_video(sparse("a.raw", 64 * 20_000_000), View(raw="8x8:8", fps=1000)))


def many_signals():
    extract_pas(open_video(sparse("a.raw", 128**2 * 8_000_000), View(raw="128x128:8", fps=1000)))


def huge_frame():
    open_video(sparse("a.raw", 20_000**2), View(raw="20000x20000:8", fps=1000, roi="0,0,8,8"))


def huge_picture():
    chunk = b"IHDR" + struct.pack(">IIBBBBB", 50_000, 50_000, 8, 0, 0, 0, 0)
    Path("frames").mkdir()
    start = b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + struct.pack(">I", zlib.crc32(chunk))
    open_video(sparse("frames/1.png", 100, start).parent, View(fps=1000))


def huge_text():
    score("asr-wer", write("p.txt", "a b"), references=sparse("r.txt", 3 << 30))


def long_line():
    score("asr-wer", write("p.txt", "a " + "b " * 60_000), references=write("r.txt", "a b"))


def deep_card():
    read_card(write("c.yaml", f"{HEAD} a: {'[' * 5000}{']' * 5000}"))


def card_that_is_deep_by_aliases():
    lines = (f" a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))
    read_card(write("c.yaml", f"{HEAD} a0: &a0 [1]\n{''.join(lines)}"))


def card_that_holds_itself():
    read_card(write("c.yaml", f"{HEAD} a: &a [*a]"))


def card_that_multiplies():
    lines = (f" a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    read_card(write("c.yaml", f"{HEAD} a0: &a0 [1]\n{''.join(lines)}"))


def deep_override():
    configure(None, [f"seed={'[' * 3000}{']' * 3000}"])


def huge_archive():
    member = tarfile.TarInfo("data_aishell/a.wav")
    member.size = 1 << 40
    Data("aishell1", sparse("data_aishell.tgz", 1 << 20, member.tobuf())).load()


@pytest.mark.parametrize(
    "bring",
    [
        *(long_sound, many_frames, many_signals, huge_frame, huge_picture, huge_text, long_line),
        *(deep_card, card_that_is_deep_by_aliases, card_that_holds_itself, card_that_multiplies),
        *(deep_override, huge_archive),
    ],
)
def test_input_past_a_limit_is_refused_before_it_is_read(bring):
    tracemalloc.start()
    try:
        with pytest.raises(BenchError, match="passes the limit"):
            bring()
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "line",
    [
        "extract a.raw --raw 8x8:8 --out a.wav",
        "extract a.raw --raw 128x128:8 --out a.npz",
        "transcribe a.raw --raw 4096x4096:8 --system vsg-base",
    ],
)
@pytest.mark.slow
def test_a_video_past_a_limit_is_refused_without_waiting_for_torch(line):
    sparse("a.raw", 1 << 37)
    command = [sys.executable, "-X", "importtime", "-m", "silentbench", *line.split(), "--fps=1000"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "passes the limit" in done.stderr
    assert " torch\n" not in done.stderr


def test_unpacking_counts_every_file_of_every_inner_archive(monkeypatch):
    root = aishell_tree("tree", packed=True, train=["甲"], dev=["乙"], test=["丙"])
    files = {str(f.relative_to("tree")): f.read_bytes() for f in root.rglob("*") if f.is_file()}
    Path("data_aishell.tgz").write_bytes(tar_bytes(files))
    with zipfile.ZipFile("s1.zip", "w") as archive:
        archive.writestr("s1/bbaf2n.mpg", bytes(30_000))
    monkeypatch.setattr(limits, "UNPACKED", limits.UNPACKED._replace(most=20_000))
    for data in (Data("aishell1", "data_aishell.tgz"), Data("grid", "s1.zip")):
        with pytest.raises(BenchError, match="unpacked"):
            data.load()


def test_a_card_may_use_aliases():
    card = read_card(write("c.yaml", f"{HEAD} a: &a {{x: 1}}\n b: {{<<: *a, y: *a}}"))
    assert card.settings["b"] == {"x": 1, "y": {"x": 1}}


@pytest.mark.parametrize("seconds", [20, 20.3, 20.7, 27])
def test_speech_is_sought_in_a_sound_that_is_too_long_for_one_item(seconds, monkeypatch):
    sound = write_wav("a.wav", np.resize(tones("甲乙丙"), round(16_000 * seconds)))
    whole = sources.SoundFile(sound, View()).powers()[0]
    monkeypatch.setattr(limits, "SOUND", limits.SOUND._replace(most=12))
    monkeypatch.setattr(sources, "READ_SECONDS", 10)
    np.testing.assert_allclose(sources.SoundFile(sound, View()).powers()[0], whole)


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[1] / "docs/commands.md").read_text("utf-8")
    known = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit for limit in known if f"| {limit.most:,} | {limit.unit}" not in page] == []

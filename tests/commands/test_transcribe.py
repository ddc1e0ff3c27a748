from pathlib import Path

import av
import numpy as np
import pytest
from makers import RATE, babble, card, write, write_wav

from silentbench import BenchError, CannotRun, View, transcribe
from silentbench.media.activity import band_powers, find_speech, with_pauses
from silentbench.media.subtitles import Cue, render
from silentbench.vibration.settings import Camera, Condition, Object
from silentbench.vibration.simulator.scene import Scene
from silentbench.vibration.take_plot import signal_quality

LENGTHS = """
class System:
    def predict(self, inputs):
        return [f"{item.kind}\\n{item.seconds:.0f}" for item in inputs]
"""
SMALL = Camera(width=32, height=32, fps=2000)
STARTS = [1.1, 9.6]  # `babble` is silent for its first 0.1 s.


def talk():
    return np.r_[np.zeros(RATE), babble(0), np.zeros(15 * RATE // 2), babble(1, 2), np.zeros(RATE)]


def film(path, **thing):
    video = Scene(talk(), Condition(camera=SMALL, object=Object(**thing)), 0).video()
    Path(path).write_bytes(b"".join(block.tobytes() for block in video.blocks()))
    return Path(path)


def spans(sound):
    return find_speech(*band_powers(np.array_split(sound[None], 7, axis=1), RATE))


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_a_videos_subtitles_start_with_the_speech_and_open_in_ffmpeg(bench, suffix):
    system = card("s", LENGTHS, "[vibration, speech]")
    line = f"transcribe {film('a.raw', motion=0.03)} --raw 32x32:8 --fps 2000 --system {system}"
    cues = bench(f"{line} --out a{suffix} --json").json["cues"]
    assert [cue["text"] for cue in cues] == ["vibration 4", "vibration 5"]  # with their pauses
    with av.open(f"a{suffix}") as file:
        starts = [float(p.pts * p.time_base) for p in file.demux() if p.size]
    assert starts == pytest.approx(STARTS, abs=0.3)


def test_a_still_object_has_no_subtitles():
    view = View(raw=(32, 32, 8), fps=2000)
    assert not transcribe(film("a.raw", motion=0), card("s", LENGTHS, "vibration"), view).cues


def test_times_count_from_the_files_start_and_an_edited_file_is_kept():
    write("a.txt", "my transcript")
    done = transcribe(write_wav("a.wav", talk()), card("s", LENGTHS), View(start=5), out="a.txt")
    assert [cue.start for cue in done.cues] == pytest.approx(STARTS[1:], abs=0.3)
    assert Path("a.txt.earlier-1").read_text() == "my transcript"


@pytest.mark.parametrize("seed", range(3))
def test_speech_is_found_in_noise_and_nothing_in_noise_or_silence(seed):
    noise = 0.02 * np.random.default_rng(seed).standard_normal(len(talk()))
    hum = 0.1 * np.sin(np.arange(len(noise)) * 2 * np.pi * 100 / RATE)
    assert [start for start, _ in spans(talk() + noise + hum)] == pytest.approx(STARTS, abs=0.3)
    assert spans(noise + hum) == spans(0 * noise) == spans(noise[:100]) == []


def test_no_two_stretches_are_read_with_the_same_pause():
    widened = with_pauses([(0.25, 1), (2, 3), (3, 4), (9, 10)], 10.5)
    assert widened == [(0, 1.5), (1.5, 3), (3, 5.5), (7.5, 10.5)]


def test_long_speech_is_cut_without_a_gap():
    found = spans(np.r_[np.zeros(5 * RATE), babble(0, 33)])
    assert max(end - start for start, end in found) <= 10
    assert sum(end - start for start, end in found) == pytest.approx(33, abs=0.5)


def test_a_systems_words_stay_words():
    cues = [Cue(3599.9996, 3601.5, r"<b>x</b> {\an8} a --> b")]
    assert "01:00:00,000 --> 01:00:01,500" in render(cues, ".srt")
    for suffix in (".srt", ".vtt"):
        with av.open(str(write(f"a{suffix}", render(cues, suffix)))) as file:
            (shown,) = file.streams[0].decode(next(file.demux()))
        assert "<b>x</b>" in shown.dialogue.decode().replace("\u2060", "")


def test_a_system_that_cannot_give_text_here_is_refused():
    sound = write_wav("a.wav", talk())
    with pytest.raises(BenchError, match="needs text from"):
        transcribe(sound, "visual-mic")
    with pytest.raises(BenchError, match=r"--checkpoint DIR from `bench train`\.$"):
        transcribe(sound, "vsg-base", language="en")


@pytest.mark.parametrize("decibels", [-5, 0, 10])
def test_a_signals_quality_is_its_ratio_to_white_noise(decibels):
    speech = babble(0, 3)
    noise = np.random.default_rng(0).normal(0, speech.std() / 10 ** (decibels / 20), len(speech))
    assert signal_quality(speech + noise, RATE) == pytest.approx(decibels, abs=2)


def test_a_take_is_drawn_beside_its_sound_or_where_it_is_asked(bench):
    line = f"extract {film('a.raw')} --raw 32x32:8 --fps 2000 --end 2 --json"
    assert bench(f"{line} --out a.wav --plot").json["plot"] == "a.png"
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert bench(f"{line} --out a.npz --plot b.svg pas.region=16").json["signals"] == 4
    assert "4 chosen pixels" in Path("b.svg").read_text("utf-8")


def test_a_face_is_read_where_its_mouth_moves(real_data):
    pytest.importorskip("dlib")
    try:
        cues = transcribe(real_data / "grid/s1/bbaf2n.mpg", card("s", LENGTHS, "lips")).cues
    except CannotRun as error:
        pytest.skip(str(error))
    # The corpus's alignment has the words from 0.95 s to 2.12 s.
    assert any(cue.start < 1.1 and cue.end > 2 and cue.text.startswith("lips") for cue in cues)

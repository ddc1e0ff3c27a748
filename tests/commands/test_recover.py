"""`recover`, and how it and `transcribe` choose a system for one file."""

from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from makers import RATE, babble, card, filmed, write, write_wav

from silentbench import BenchError, CannotRun, Video, View, recover, transcribe
from silentbench.evaluation import one_file
from silentbench.lips.landmarks import detect
from silentbench.media.face_video import write_face_video
from silentbench.metrics.intelligibility import stoi_and_estoi
from silentbench.systems import card as cards
from silentbench.vibration.settings import Camera, Condition, Object
from silentbench.vibration.simulator.scene import Scene

RAW = "--raw 32x32:8 --fps 2000"
VIEW = View(raw=(32, 32, 8), fps=2000)
HUMS = """
import av
import numpy as np

class System:
    def predict(self, inputs):
        return [(np.full(round(8000 * item.seconds), 0.5), 8000) for item in inputs]
"""
TELLS = """
class System:
    def __init__(self, language):
        self.language = language

    def load(self, checkpoint):
        pass

    def predict(self, inputs):
        return [f"{item.kind} {self.language}" for item in inputs]
"""


def film(speech, motion=0.05):
    camera = Camera(width=32, height=32, fps=2000)
    video = Scene(speech, Condition(camera=camera, object=Object(motion=motion)), 0).video()
    Path("a.raw").write_bytes(b"".join(block.tobytes() for block in video.blocks()))
    return "a.raw"


def talk(pause=1):
    return np.r_[np.zeros(RATE), babble(0, 2), np.zeros(pause * RATE), babble(1, 2)]


@pytest.fixture
def defaults(monkeypatch):
    """Two toys stand for the installed systems."""
    write("tells/w/none", "")
    reads = "default_for: [vibration, speech]\ngeneral_weights: {any: w}"
    hums = "default_for: [vibration]\nlowest_fps: 1500"
    installed = {
        "broken": write("broken.yaml", "name: broken"),
        "hums": card("hums", HUMS, "vibration", hums, "speech", "hums"),
        "tells": card("tells", TELLS, "[vibration, speech]", reads, name="tells"),
    }
    for module in (cards, one_file):
        monkeypatch.setattr(module, "installed_cards", lambda: installed)


def test_a_long_videos_sound_keeps_its_time(bench):
    speech = talk(pause=17)
    done = bench(f"recover {film(speech)} {RAW} --system beamformer --out b.wav --json").json
    sound, rate = soundfile.read("b.wav")
    assert (len(sound), rate, done["failed"]) == (len(speech), RATE, 0)
    assert [start for start, _ in done["speech"]] == pytest.approx([1.1, 20.1], abs=0.3)
    for part in slice(RATE, 3 * RATE), slice(20 * RATE, None):
        assert stoi_and_estoi(speech[part], sound[part])[0] > 0.5


def test_the_default_system_gets_only_the_parts_where_somebody_speaks(defaults):
    assert recover(film(talk(pause=30)), "b.wav", VIEW).system == "hums"
    sound = soundfile.read("b.wav")[0]
    assert sound[[2 * RATE, 18 * RATE, 34 * RATE]] == pytest.approx([0.5, 0, 0.5], abs=0.01)


def test_a_still_object_gives_silence_and_no_text_and_both_say_so(bench, defaults):
    sound = bench(f"recover {film(talk(), motion=0)} {RAW} --out b.wav")
    text = bench(f"transcribe a.raw {RAW}")
    assert "No speech was found" in sound.err and not soundfile.read("b.wav")[0].any()
    assert "No speech was found" in text.err and text.out == ""


def test_speech_is_found_where_a_single_pixel_holds_only_noise(defaults):
    assert len(transcribe(film(talk(), motion=0.015), view=VIEW).cues) == 2


def test_the_reader_follows_the_file_and_is_told_a_language_only_if_one_is_given(defaults):
    assert transcribe(film(talk()), view=VIEW).cues[0].text == "vibration any"
    assert transcribe(write_wav("s.wav", talk()), language="zh").cues[0].text == "speech zh"
    with pytest.raises(BenchError, match="is a sound, and no system is the default"):
        recover("s.wav", "b.wav")


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--fps 25 --system hums", "nothing above 12.5 Hz"), ("--fps 600", "would invent speech")],
)
def test_a_rate_too_low_for_speech_is_refused(bench, defaults, options, cause):
    done = bench(f"recover {film(talk())} --raw 32x32:8 {options} --out b.wav")
    assert done.status == 2 and cause in done.err and not Path("b.wav").exists()


@pytest.mark.parametrize(("is_mouth", "cause"), [(True, "shows a face"), (False, "too low")])
def test_an_ordinary_video_is_never_taken_for_vibration(defaults, is_mouth, cause):
    frames = np.random.default_rng(0).integers(0, 255, (9, 32, 32, 3), np.uint8)
    video = Video.from_array(frames[..., 0], 25)
    coloured = {"read_colour": lambda *_: iter([frames]), "is_mouth": is_mouth}
    write_face_video(Path("a.mkv"), Video(**vars(video) | coloured))
    for command in lambda: recover("a.mkv", "b.wav"), lambda: transcribe("a.mkv"):
        with pytest.raises(BenchError, match=cause):
            command()


def test_a_real_face_is_known_whatever_rate_is_claimed(defaults, real_data):
    try:
        detect(np.zeros((8, 8), np.uint8))
    except CannotRun as error:
        pytest.skip(str(error))
    with pytest.raises(BenchError, match="shows a face"):
        recover(real_data / "grid/s1/bbaf2n.mpg", "b.wav", View(fps=16_000))


def test_a_file_that_holds_only_sound_is_not_called_damaged(defaults):
    with av.open("a.mkv", "w") as file:
        stream = file.add_stream("pcm_s16le", RATE)
        sound = av.AudioFrame.from_ndarray(babble(0)[None], "flt", "mono")
        sound.sample_rate, sound.pts = RATE, 0
        file.mux([*stream.encode(sound), *stream.encode()])
    with pytest.raises(BenchError, match="holds no video"):
        transcribe("a.mkv")


def test_a_videos_reference_sound_is_not_written_over(defaults):
    write_wav("a.wav", talk())
    with pytest.raises(BenchError, match="reference sound"):
        recover(film(talk()), "a.wav", VIEW)


def test_a_large_video_is_read_once_and_its_parts_keep_their_time(monkeypatch):
    sound = np.r_[np.zeros(RATE), babble(0, 3), np.zeros(5 * RATE), babble(1, 3)]
    np.save("a.npy", filmed(sound, 2000, side=64))
    read, blocks = [], Video.blocks
    monkeypatch.setattr(Video, "blocks", lambda video: read.append(video.count) or blocks(video))
    done = recover("a.npy", "a.wav", View(fps=2000, start=0.5), system="beamformer")
    assert read == [23_000]
    np.testing.assert_allclose(done.speech, [(1, 4), (9, 12)], atol=0.3)
    heard = soundfile.read("a.wav")[0]
    for start, stop in [(RATE, 4 * RATE), (9 * RATE, 12 * RATE)]:
        assert stoi_and_estoi(sound[start:stop], heard[start - 8000 : stop - 8000])[0] > 0.3

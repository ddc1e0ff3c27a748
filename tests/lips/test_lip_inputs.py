from pathlib import Path

import av
import numpy as np
import pytest
from makers import babble, card, write
from PIL import Image

from silentbench import BenchError, Data, crop_mouths, open_footage
from silentbench.lips import landmarks
from silentbench.lips.drawing import draw_mouth
from silentbench.tasks import inputs
from silentbench.tasks.selection import select
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition

LOOKER = """
import numpy as np

class System:
    def predict(self, inputs):
        return [(np.resize(item.mouths(8, 8) / 255 - 0.5, 16_000), 16_000) for item in inputs]
"""


def first_input(data):
    test = select(find_task("lip-speech"), data.load("demo-lips"), "test", Condition(), 0)
    return test.input(test.items[0])


@pytest.fixture
def faces(portrait, film, tmp_path):
    frames = [np.zeros_like(portrait), *[portrait] * 4]
    film(tmp_path / "faces" / "secret.mkv", frames, rate=5, sound=babble(0))
    return tmp_path / "faces"


def test_an_input_gives_pictures_and_nothing_else(faces, portrait, tmp_path):
    item = first_input(Data(path=faces))
    assert (item.fps, item.seconds) == (5, 1)
    assert np.array_equal(list(item.frames())[1], portrait)
    with pytest.raises(BenchError, match="no audio"):
        item.audio()
    saved = item.save(tmp_path)
    with av.open(saved) as container:
        assert not container.streams.audio
    assert b"secret" not in saved.read_bytes() + saved.name.encode()
    assert np.array_equal(crop_mouths(open_footage(saved)).crops, item.mouths())


def test_crops_are_cached_for_each_setting(faces, monkeypatch):
    crops = first_input(Data(path=faces)).mouths(20, 30)
    assert first_input(Data(path=faces)).mouths(20, 30, step=2).shape == (3, 20, 30)
    monkeypatch.setattr(inputs, "crop_mouths", None)
    assert np.array_equal(first_input(Data(path=faces)).mouths(20, 30), crops)
    with pytest.raises(BenchError, match="Did you mean 'colour'"):
        first_input(Data(path=faces)).mouths(color=True)


def test_a_clip_with_no_face_fails_alone_and_no_model_ends_the_run(
    faces, film, bench, tmp_path, monkeypatch
):
    film(faces / "wall.mkv", np.zeros((2, 64, 64, 3), np.uint8), sound=babble(1))
    system = card(tmp_path, LOOKER, accepts="lips", produces="speech")
    line = f"run --task lip-speech --data {faces} --system {system} --json"
    with monkeypatch.context() as patch:
        patch.setenv(landmarks.MODEL_VARIABLE, "absent.dat")
        stopped = bench(line)
    assert stopped.status == 2 and "libdlib-data" in stopped.err
    result = bench(line, "--out", "out").json
    assert (result["items"], result["failed"]) == (2, 1)
    (picture,) = Path("out").rglob("*.png")
    assert np.array(Image.open(picture)).shape == (64, 960, 3)


def test_the_check_draws_a_contact_sheet_and_names_what_is_wrong(faces, film, portrait, bench):
    film(faces / "wall.mkv", np.zeros((2, 64, 64, 3), np.uint8), sound=babble(1))
    film(faces / "mute.mkv", [portrait] * 2)
    for _ in range(2):
        report = bench(f"data check --data {faces} --out sheet.png --json").json
    assert report["faceless_frames"] == {"secret": 1}
    assert report["video_formats"] == {"a face, 256×300, 5 fps": 1}
    mute, wall = report["damaged"]
    assert "mute.mkv has no sound" in mute and "wall.mkv shows no face" in wall
    assert np.array(Image.open(report["contact_sheet"])).std() > 20


def test_the_check_keeps_a_users_picture(bench, faces):
    write("mine.png", "mine")
    for _ in range(2):
        assert bench(f"data check --data {faces} --out mine.png").status == 0
    assert [file.read_text() for file in Path().glob("mine.png.*")] == ["mine"]


def test_the_demo_needs_no_model_even_once_saved(monkeypatch, tmp_path):
    monkeypatch.setenv(landmarks.MODEL_VARIABLE, "absent.dat")
    item = first_input(Data())
    assert len(item.mouths()) == round(item.seconds * 25)
    saved = crop_mouths(open_footage(item.save(tmp_path))).crops
    assert abs(saved.astype(int) - item.mouths()).max() <= 1


def test_a_drawn_mouth_is_open_while_there_is_sound():
    tone = np.sin(2 * np.pi * 500 * np.arange(6400) / 16_000)
    frames = np.array(list(draw_mouth(np.pad(tone, 6400), "a").frames(colour=False)))
    is_open = (frames < 40).sum(axis=(1, 2)) > 100
    assert is_open[10:20].all() and not is_open[:9].any() and not is_open[21:].any()

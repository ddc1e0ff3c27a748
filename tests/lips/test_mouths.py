import json
import re
import sys
from functools import partial

import numpy as np
import pytest
from makers import write
from PIL import Image, ImageDraw

from silentbench import BenchError, CannotRun, MouthSettings, View, crop_mouths, open_footage
from silentbench.lips import landmarks, mouths, tracking
from silentbench.lips.tracking import window
from silentbench.media.video import Video

MOUTH = np.array([133, 140])  # in the portrait, read off the picture


def footage(frames, fps=25):
    def read(mode, start, stop, size):
        return (np.array(Image.fromarray(f).convert(mode))[None] for f in frames[start:stop])

    shape = len(frames), *frames[0].shape[:2]
    return Video(*shape, 8, fps, partial(read, "L"), "the clip", partial(read, "RGB"))


def placed(portrait, x, y, size=(480, 360)):
    move = (1, 0, -x, 0, 1, -y)
    picture = Image.fromarray(portrait)
    return np.array(picture.transform(size, Image.Transform.AFFINE, move, Image.Resampling.BICUBIC))


def test_a_drifting_face_is_followed_steadily_after_one_detection(portrait, monkeypatch):
    calls = []
    monkeypatch.setattr(tracking, "detect", lambda *a: calls.append(1) or landmarks.detect(*a))
    turn = np.linspace(0, 2 * np.pi, 60)
    path = np.column_stack([110 + 90 * np.sin(turn), 20 + 15 * np.cos(turn)])
    found = crop_mouths(footage([placed(portrait, *place) for place in path]))
    on_the_face = found.track[:, :2] - path
    assert abs(on_the_face - MOUTH).max() < 4
    assert abs(np.diff(on_the_face, axis=0)).max() < 0.5
    assert len(calls) == 1


def test_a_face_that_comes_closer_is_followed(portrait):
    zooms = np.linspace(1, 1.6, 50)
    larger = (Image.fromarray(portrait).resize((round(256 * z), round(300 * z))) for z in zooms)
    track = crop_mouths(footage([np.array(p.crop((0, 0, 400, 300))) for p in larger])).track
    assert abs(track[:, :2] / zooms[:, None] - MOUTH).max() < 4


def test_a_face_is_found_again_after_a_cut(portrait):
    frames = [placed(portrait, 0, 0)] * 5 + [placed(portrait, 200, 40)] * 5
    track = crop_mouths(footage(frames)).track
    assert abs(track[:, :2] - MOUTH - np.repeat([(0, 0), (200, 40)], 5, axis=0)).max() < 4


def test_a_long_clip_stays_with_its_speaker_when_a_larger_face_comes(portrait):
    alone = placed(portrait, 0, 0, (600, 360))
    joined = alone.copy()
    joined[:, 290:597] = Image.fromarray(portrait).resize((307, 360))
    track = crop_mouths(footage([alone] + [joined] * 24, fps=4)).track
    assert abs(track[:, :2] - MOUTH).max() < 4


def company(portrait, *people, count=12):
    """Frames of people side by side, each a size and whether the mouth opens and shuts."""
    frames = []
    for number in range(count):
        frame = Image.new("RGB", (300 * len(people), 300))
        for place, (scale, speaks) in enumerate(people):
            person = Image.fromarray(portrait)
            if speaks and number % 2:
                ImageDraw.Draw(person).ellipse((120, 135, 146, 147), (40, 10, 10))
            frame.paste(person.resize((int(256 * scale), int(300 * scale))), (300 * place, 0))
        frames.append(np.array(frame))
    return frames


@pytest.mark.parametrize("scale", [0.9, 0.55])  # The smaller takes a finer search.
@pytest.mark.parametrize("place", [0, 1])
def test_of_two_faces_the_one_that_speaks_is_cropped(portrait, scale, place):
    people = [(1.15, False)]
    people.insert(place, (scale, True))
    track = crop_mouths(footage(company(portrait, *people), fps=6)).track
    assert abs(track[:, :2] - scale * MOUTH - (300 * place, 0)).max() < 6


@pytest.mark.slow
def test_two_speakers_are_refused_with_a_region_for_each(portrait, film, tmp_path):
    path = film(tmp_path / "a.mkv", company(portrait, (1, True), (1, True)), rate=6)
    with pytest.raises(BenchError, match="2 faces whose mouths move") as refusal:
        crop_mouths(open_footage(path))
    regions = re.findall(r"\d+,\d+,\d+,\d+", str(refusal.value))
    for left, view in zip((0, 300), (View(roi=each) for each in regions), strict=True):
        track = crop_mouths(open_footage(path, view)).track
        assert abs(track[:, :2] + view.roi[:2] - MOUTH - (left, 0)).max() < 6


def test_a_video_of_a_mouth_alone_is_usable_as_the_refusal_advises(portrait, film, tmp_path, bench):
    mouth = portrait[124:156, 109:157]
    path = film(tmp_path / "data/a.mkv", [mouth] * 5, sound=np.zeros(3200))
    (fault,) = json.loads(bench("data check --data data --json").out)["damaged"]
    assert "--mouth-only" in fault
    assert bench("data check --data data --mouth-only --json").json["damaged"] == []
    write("data/manifest.csv", "path,text,mouth_only\na.mkv,hello,yes")
    assert bench("data check --data data --json").json["damaged"] == []
    whole = MouthSettings(height=32, width=48, colour=True)
    crops = crop_mouths(open_footage(path, View(mouth_only=True)), whole).crops
    assert np.array_equal(crops[0], mouth)


def test_frames_without_a_face_borrow_the_nearest_crop(portrait):
    blank, dark = np.full_like(portrait, 128), portrait // 2
    found = crop_mouths(footage([blank, portrait, blank, blank, dark, blank]))
    assert found.faceless == 4
    assert [np.array_equal(crop, found.crops[1]) for crop in found.crops] == [1, 1, 1, 0, 0, 0]
    assert np.array_equal(found.crops[3], found.crops[4])


def test_a_clip_with_no_face_is_refused(portrait):
    with pytest.raises(BenchError, match="the clip shows no face"):
        crop_mouths(footage([portrait[200:]] * 2))


@pytest.mark.parametrize("scale", [0.4, 3])
def test_the_crop_does_not_depend_on_the_resolution(portrait, scale):
    other = np.array(Image.fromarray(portrait).resize((int(256 * scale), int(300 * scale))))
    one, two = (
        crop_mouths(footage([f] * 2), MouthSettings(height=12, width=18)) for f in (portrait, other)
    )
    assert abs(two.track[0, :2] / scale - MOUTH).max() < 4
    assert np.corrcoef(one.crops.ravel(), two.crops.ravel())[0, 1] > 0.8


def test_size_colour_rate_and_step_are_as_asked(portrait, monkeypatch):
    clip = footage([(portrait * (1 - n / 24)).astype(np.uint8) for n in range(12)], fps=75)
    every = crop_mouths(clip, MouthSettings(height=20, width=30, colour=True)).crops
    assert every.shape == (12, 20, 30, 3)
    some = crop_mouths(clip, MouthSettings(height=20, width=30, colour=True, fps=25, step=2))
    assert np.array_equal(some.crops, every[[1, 7]])
    held = crop_mouths(clip).crops
    monkeypatch.setattr(mouths, "HELD_PIXELS", 0)
    assert np.array_equal(crop_mouths(clip).crops, held)


def test_a_window_lands_between_pixels_and_is_black_beyond_the_frame():
    ramp = np.tile(np.arange(0, 200, 4, dtype=np.uint8), (50, 1))
    assert window(ramp, 20.25, 25, 4, (2, 4))[0].tolist() == [73, 77, 81, 85]
    assert window(ramp, 50, 25, 4, (2, 4))[0].tolist() == [192, 196, 0, 0]


def test_a_missing_model_or_extra_says_how_to_get_it(portrait, monkeypatch, tmp_path):
    monkeypatch.setenv(landmarks.MODEL_VARIABLE, str(tmp_path / "absent.dat"))
    with pytest.raises(CannotRun, match=r"absent\.dat is missing.*libdlib-data"):
        crop_mouths(footage([portrait]))
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(CannotRun, match=r"\.\[lips\]"):
        crop_mouths(footage([portrait]))


@pytest.mark.usefixtures("portrait")
@pytest.mark.parametrize(
    ("name", "frames", "faceless"), [("lrae3s", 74, 0), ("bbizzn", 75, 12), ("sgib8n", 75, 0)]
)
def test_grids_odd_clips_agree_with_dlib_on_single_frames(real_data, name, frames, faceless):
    clip = open_footage(next(real_data.rglob(f"{name}.mpg")))
    found = crop_mouths(clip)
    assert (len(found.crops), found.faceless) == (frames, faceless)
    detector, predictor = landmarks._models()
    for frame, place in list(zip(clip.frames(colour=False), found.track, strict=True))[13::7]:
        points = predictor(frame, detector(frame)[0]).parts()[48:]
        assert np.hypot(*np.mean([(p.x, p.y) for p in points], axis=0) - place[:2]) < 3

from fractions import Fraction

import numpy as np
import pytest
from makers import babble, truncate, write_wav

from silentbench import BenchError, View, open_footage
from silentbench.media.face_video import write_face_video


def numbered(count):
    return [np.full((32, 48, 3), 10 + 4 * number, np.uint8) for number in range(count)]


def numbers(footage):
    return [round((frame.mean() - 10) / 4) for frame in footage.frames()]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mkv", "ffv1"),
        ("a.mp4", "libx264"),
        ("a.avi", "libx264"),
        ("a.mts", "libx264"),
        ("a.mpg", "mpeg1video"),
        ("a.webm", "libvpx"),
    ],
)
def test_a_time_range_holds_the_right_frames(film, tmp_path, name, codec):
    path = film(tmp_path / name, numbered(50), codec)
    whole = open_footage(path)
    assert (whole.count, whole.fps, whole.height, whole.width) == (50, 25, 32, 48)
    assert np.allclose(numbers(whole), range(50), atol=1)
    assert numbers(open_footage(path, View(start=1.2, end=1.6))) == numbers(whole)[30:40]


def test_frames_of_a_variable_rate_keep_their_times(film, tmp_path):
    path = film(tmp_path / "a.mkv", numbered(6), times=[0, 40, 80, 200, 240, 280])
    assert numbers(open_footage(path)) == [0, 1, 2, 2, 2, 3, 4, 5]
    assert numbers(open_footage(path, View(fps=10))) == [0, 1, 2, 2, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_a_change_of_rate_leaves_each_frame_at_its_time(film, tmp_path, name):
    times = [*range(0, 1000, 40), *range(1000, 2600, 67)]
    clip = open_footage(film(tmp_path / name, numbered(len(times)), "libx264", times=times))
    due = np.interp(1000 * np.arange(clip.count) / clip.fps, times, range(len(times)))
    assert clip.seconds == pytest.approx(2.6, abs=0.06)
    assert np.allclose(numbers(clip), due, atol=1.5)


def test_two_frames_with_one_time_close_no_gap(film, tmp_path):
    times = [0, 40, 80, 80, 120, 160, 200, 400, 440]
    assert open_footage(film(tmp_path / "a.mkv", numbered(9), times=times)).seconds == 0.48


def test_a_stated_rate_that_the_frames_belie_is_not_believed(film, tmp_path):
    path = film(tmp_path / "a.mkv", numbered(6), rate=1000, times=list(range(0, 300, 50)))
    assert open_footage(path).fps == pytest.approx(20)


def test_a_sideways_video_is_set_upright(film, tmp_path):
    frame = np.zeros((32, 48, 3), np.uint8)
    frame[:, :8] = 255  # Phones ask for a quarter turn clockwise, which brings this to the top.
    path = film(
        tmp_path / "a.mp4", [frame] * 3, "libx264", prepare=lambda s: s.set_display_rotation(-90)
    )
    upright = next(open_footage(path).frames(colour=False))
    assert upright.shape == (48, 32)
    assert upright[:6].min() > 200 > 50 > upright[10:].max()


def test_pixels_are_made_square(film, tmp_path):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    path = film(tmp_path / "a.mp4", numbered(3), "libx264", prepare=stretch)
    assert next(open_footage(path).frames()).shape == (32, 64, 3)


def test_a_written_copy_has_the_same_frames_and_rate(film, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (5, 31, 47, 3), np.uint8)
    path = film(tmp_path / "a.mkv", frames, rate=Fraction(30_000, 1001))
    write_face_video(tmp_path / "b.mkv", open_footage(path, View(roi=(2, 3, 21, 11))))
    copy = open_footage(tmp_path / "b.mkv")
    assert copy.fps == pytest.approx(29.97, abs=0.001)
    assert np.array_equal(list(copy.frames()), frames[:, 3:14, 2:23])


def test_bad_files_are_named(film, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (30, 32, 48, 3), np.uint8)
    truncate(film(tmp_path / "cut.mkv", frames))
    write_wav(tmp_path / "speech.wav", babble(0))
    (tmp_path / "empty.mp4").touch()
    for name, cause in {"cut.mkv": "cut", "speech.wav": "no video", "empty.mp4": "damaged"}.items():
        with pytest.raises(BenchError, match=f"{name} .*{cause}"):
            open_footage(tmp_path / name)

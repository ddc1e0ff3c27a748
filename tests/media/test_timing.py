"""Each frame is at the time that its file gives it, or the file is refused."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentbench import BenchError, View, open_video
from silentbench.media.timing import find_timing

CODECS = {"mkv": "ffv1", "avi": "ffv1", "nut": "ffv1", "mp4": "libx264", "mts": "libx264"}


def film(suffix, rate, slots, clock=1):
    """Frames at `slots` of 1 / (rate × clock) seconds, each as bright as its number."""
    with av.open(f"a.{suffix}", "w") as container:
        options = {"qp": "0"} if CODECS[suffix] == "libx264" else {}
        stream = container.add_stream(CODECS[suffix], rate=rate, options=options)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = 16, 16, "yuv420p"
        codec.time_base = Fraction(1, rate * clock)
        for number, slot in enumerate(slots):
            frame = av.VideoFrame.from_ndarray(np.full((24, 16), number % 256, "u1"), "yuv420p")
            frame.pts = int(slot)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return f"a.{suffix}"


def numbers(video):
    return np.array([frame[0, 0] for frame in video.frames()])


DROPS = {
    "a gap": np.r_[0:80, 130:250],
    "one frame": np.r_[0:80, 81:250],
    "every fifth": np.flatnonzero(np.arange(250) % 5 != 2),
}


@pytest.mark.parametrize("drops", DROPS)
@pytest.mark.parametrize(
    ("suffix", "rate"), [("mp4", 2000), ("nut", 2200), ("mts", 4000), ("avi", 30), ("mkv", 30)]
)
def test_dropped_frames_leave_the_others_in_place(suffix, rate, drops):
    slots, given = DROPS[drops], {} if rate > 1000 else {"fps": 2000}
    path = film(suffix, rate, slots)
    video = open_video(path, View(**given))
    assert (video.count, video.fps) == (250, pytest.approx(given.get("fps", rate), rel=3e-4))
    assert numbers(video)[slots].tolist() == list(range(len(slots)))
    for first, last in [(70, 100), (100, 110), (100, 140)]:
        part = open_video(path, View(**given, start=first / video.fps, end=last / video.fps))
        assert numbers(part).tolist() == numbers(video)[first:last].tolist()


@pytest.mark.parametrize("drops", ["a gap", "every fifth"])
@pytest.mark.parametrize("rate", [700, 2200, 4000])
def test_matroskas_milliseconds_place_frames_to_a_millisecond(rate, drops):
    slots = DROPS[drops]
    video = open_video(film("mkv", rate, slots), View(fps=rate if rate < 1000 else None))
    assert video.fps == rate
    places = np.searchsorted(numbers(video), np.arange(len(slots)))
    assert abs(places - slots).max() <= np.ceil(rate / 1000)


@pytest.mark.parametrize("fps", [None, 2000])
@pytest.mark.parametrize("suffix", ["mp4", "nut", "mkv"])
def test_a_change_of_rate_is_refused_whatever_rate_is_given(suffix, fps):
    path = film(suffix, 2000, np.r_[0:1000:10, 1000:2000:7], clock=10)
    with pytest.raises(BenchError, match="changes its frame rate"):
        open_video(path, View(fps=fps))


def test_frames_stamped_on_arrival_are_read_at_the_rate_that_is_given():
    path = film("mp4", 2000, np.cumsum(np.resize([10, 10, 19, 1, 10], 200)), clock=10)
    with pytest.raises(BenchError, match="--fps"):
        open_video(path)
    assert numbers(open_video(path, View(fps=2000))).tolist() == list(range(200))


@given(
    st.floats(10, 29_000),
    st.sampled_from([1e-3, 1 / 600, 1 / 90_000, 1e-6]),
    st.integers(2, 20_000),
    st.floats(0, 1),
)
def test_an_even_video_is_left_as_it_is_on_any_clock(rate, tick, count, phase):
    ticks = np.floor(np.arange(count) / rate / tick + phase)
    timing = find_timing(ticks, tick, [rate], Path("a"))
    assert timing.fps == rate
    assert timing.shown is None

"""Whatever is wrong with a recording, its reader answers or raises a BenchError."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from makers import cine, encode

from silentbench import BenchError, View, open_video
from silentbench.media.packing import PACKINGS
from silentbench.media.timing import find_timing

FRAMES = np.random.default_rng(0).integers(256, size=(6, 4, 8), dtype="u1")


def dng():
    Path("frames").mkdir()
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (50712, "H", 256, [*range(256)]), (274, "H", 1, 6)]
    tifffile.imwrite("frames/0.dng", FRAMES[0], extratags=tags)
    return Path("frames/0.dng")


def tiff(kind):
    tifffile.imwrite("a.tif", FRAMES, metadata={"axes": "TYX"}, **{kind: True})
    return Path("a.tif")


MAKERS = {
    "cine": lambda: cine([frame.tobytes() for frame in FRAMES], 8, times=np.arange(6) / 20_000),
    "dng": dng,
    "ome": lambda: tiff("ome"),
    "imagej": lambda: tiff("imagej"),
    "mov": lambda: encode("a.mov", FRAMES, "png", 2000),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_damaged_recording(kind):
    path, rng = MAKERS[kind](), np.random.default_rng(0)
    whole, opened = np.fromfile(path, np.uint8), 0
    for _ in range(150):
        data = whole.copy()
        data[rng.integers(len(data), size=4)] = rng.choice([0, 1, 127, 255], 4)
        data.tofile(path)
        with suppress(BenchError):
            video = open_video(path.parent if kind == "dng" else path, View(fps=1000, end=1))
            assert np.concatenate([*video.blocks()]).shape == (
                video.count,
                video.height,
                video.width,
            )
            opened += 1
    assert opened


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(
    st.binary(min_size=1, max_size=120),
    st.tuples(st.integers(1, 4), st.integers(1, 4), st.integers(8, 16)),
    st.none() | st.sampled_from([packing.name for packing in PACKINGS]),
)
def test_any_bytes_as_raw_frames(data, raw, packing):
    Path("a.raw").write_bytes(data)
    with suppress(BenchError):
        video = open_video("a.raw", View(fps=1000, raw=raw, packing=packing))
        assert next(video.blocks()).max() < 2 ** raw[2]


@settings(max_examples=300)
@given(st.lists(st.integers(-3, 50), max_size=30), st.lists(st.floats(0, 5000), max_size=2))
def test_any_times_keep_every_frame_in_order(gaps, rates):
    ticks = np.cumsum([0, *gaps], dtype=float)
    with suppress(BenchError):
        if timing := find_timing(ticks, 1e-3, rates, Path("a")):
            shown = np.arange(len(ticks)) if timing.shown is None else timing.shown
            assert 0 <= timing.fps < np.inf
            assert sorted(shown) == shown.tolist()
            assert set(shown) == set(range(len(ticks)))

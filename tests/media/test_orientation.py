"""Pictures are turned and mirrored as players show them."""

from pathlib import Path

import av
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from silentbench import BenchError, View, open_footage, open_video

PICTURE = np.random.default_rng(0).integers(256, size=(16, 24), dtype="u1")


def film(name, degrees, is_mirrored):
    with av.open(name, "w") as container:
        stream = container.add_stream("png" if name.endswith("mov") else "ffv1", rate=30)
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *PICTURE.shape, "gray"
        stream.set_display_rotation(degrees, hflip=is_mirrored)
        for _ in range(3):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE, "gray")))
        container.mux(stream.encode())
    return name


@pytest.mark.parametrize("open_file", [open_video, open_footage])
@pytest.mark.parametrize("name", ["a.mov", "a.mkv"])
@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_video_and_its_region_are_as_ffmpeg_shows_them(degrees, is_mirrored, name, open_file):
    # FFmpeg's manual: -display_rotation counts anticlockwise, and -display_hflip comes after it.
    shown = np.rot90(PICTURE, degrees // 90)[:, :: -1 if is_mirrored else 1]
    whole = open_file(film(name, degrees, is_mirrored), View(fps=30))
    assert (whole.height, whole.width) == shown.shape
    np.testing.assert_array_equal(whole.first_frame(), shown)
    part = open_file(name, View(fps=30, roi="1,2,12,8"))
    np.testing.assert_array_equal(part.first_frame(), shown[2:10, 1:13])


def test_a_slanted_video_is_refused():
    with pytest.raises(BenchError, match="quarter turns"):
        open_footage(film("a.mov", 30, False))


@pytest.mark.parametrize("tag", range(1, 9))
def test_a_tiff_is_as_pillow_shows_it(tag):
    Path("frames").mkdir()
    tifffile.imwrite("frames/0.tif", PICTURE, extratags=[(274, "H", 1, tag)])
    stored = Image.fromarray(PICTURE)
    stored.getexif()[274] = tag
    for path in ("frames", "frames/0.tif"):
        frame = open_video(path, View(fps=30)).first_frame()
        np.testing.assert_array_equal(frame, ImageOps.exif_transpose(stored))

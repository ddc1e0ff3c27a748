from dataclasses import replace
from pathlib import Path

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from makers import encode, truncate

from silentbench import BenchError, Video, View, open_video
from silentbench.media.container import write_lossless

COUNT, HEIGHT, WIDTH = 40, 18, 22


def noise(bits, *channels):
    shape = (COUNT, HEIGHT, WIDTH, *channels)
    return (
        np.random.default_rng(0).integers(2**bits, size=shape).astype("u1" if bits == 8 else "u2")
    )


def read(path, **view):
    return np.array(list(open_video(path, View(**view)).frames()))


def save(kind, frames):
    path = Path(f"视频.{kind}")
    if kind == "npy":
        np.save(path, frames)
    elif kind == "raw":
        frames.tofile(path)
    elif kind == "tif":
        tifffile.imwrite(path, frames, photometric="rgb" if frames.ndim == 4 else "minisblack")
    elif kind in ("mkv", "avi"):
        formats = {(3, 1): ["gray"], (3, 2): ["gray16le"], (4, 1): ["rgb24", "bgr0"]}
        encode(path, frames, "ffv1", 30, *formats.get((frames.ndim, frames.itemsize), DEEP_COLOUR))
    else:
        path.mkdir()
        for number, frame in enumerate(frames):  # not padded, so 10 sorts before 2 as text
            imagecodecs.imwrite(path / f"frame{number}.{kind[:3]}", frame)
    return path


DEEP_COLOUR = ["rgb48le", "gbrp16le"]
KINDS = ["npy", "raw", "tif", "mkv", "avi", "pngs", "tifs"]


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("kind", KINDS)
def test_every_format_gives_back_its_frames_and_any_part_of_them(kind, bits):
    frames = noise(bits)
    path, view = save(kind, frames), {"fps": 2000, "raw": f"{WIDTH}x{HEIGHT}:{bits}"}
    video = open_video(path, View(**view))
    assert (video.count, video.bits, video.fps) == (COUNT, bits, 2000)
    np.testing.assert_array_equal(read(path, **view), frames)
    part = read(path, **view, roi="3,2,10,8", start=0.0075, end=0.015)
    np.testing.assert_array_equal(part, frames[15:30, 2:10, 3:13])


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("kind", ["npy", "tif", "mkv", "pngs"])
def test_colour_becomes_luma_at_full_depth(kind, bits):
    frames = noise(bits, 3)
    luma = frames @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(read(save(kind, frames), fps=2000), luma, atol=0.02)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_our_lossless_videos_keep_depth_and_capture_rate(bits):
    frames = noise(bits)
    write_lossless(Path("a.mkv"), replace(Video.from_array(frames, 35_087.5), bits=bits))
    video = open_video("a.mkv")
    assert (video.bits, video.fps) == (bits, 35_087.5)
    np.testing.assert_array_equal(read("a.mkv"), frames)


def test_frames_that_are_not_whole_numbers_are_written_at_16_bits():
    frames = noise(8, 3) @ np.array([0.299, 0.587, 0.114], "f4")
    write_lossless(Path("a.mkv"), replace(Video.from_array(frames, 2000), bits=8))
    np.testing.assert_allclose(read("a.mkv") * (frames.max() / 65_535), frames, atol=0.002)


def test_a_time_range_of_reordered_frames_equals_that_part_of_the_whole():
    frames = np.repeat(noise(8)[:5], 8, axis=0) // 2 + np.arange(COUNT, dtype="u1")[:, None, None]
    path = encode("a.mp4", frames, "libx264", 2000, stored="yuv420p")
    np.testing.assert_array_equal(read(path, start=0.01), read(path)[20:])


def test_a_fast_containers_rate_is_believed_and_a_playback_rate_is_not():
    assert open_video(encode("fast.mkv", noise(8), rate=2200)).fps == 2200
    with pytest.raises(BenchError, match=r"30 fps.*playback.*--fps"):
        open_video(encode("slow.mkv", noise(8), rate=30))
    with pytest.raises(BenchError, match="--fps"):  # FFmpeg would report 30,000
        open_video(encode("faster.mkv", noise(8), rate=35_087))


@pytest.mark.parametrize("kind", ["npy", "raw", "tif", "mkv", "avi"])
def test_a_truncated_file_is_refused(kind):
    with pytest.raises(BenchError, match="cut short"):
        read(truncate(save(kind, noise(8))), fps=2000, raw=f"{WIDTH}x{HEIGHT}:8")


def test_a_truncated_mp4_with_its_index_in_front_is_refused():
    path = encode("a.mp4", noise(8), "libx264", stored="yuv420p", movflags="faststart")
    with pytest.raises(BenchError, match="cut short"):
        read(truncate(path), fps=2000)


@pytest.mark.parametrize("suffix", ["mp4", "cine", "npy", "tif", "cihx"])
@pytest.mark.parametrize("content", [b"", b"something else entirely" * 9])
def test_a_file_that_is_no_video_is_named(suffix, content):
    Path(f"a.{suffix}").write_bytes(content)
    with pytest.raises(BenchError, match=rf"a\.{suffix}"):
        read(f"a.{suffix}", fps=2000)


def test_another_vendors_format_says_what_to_export():
    Path("a.hsv").write_bytes(b"0" * 100)
    with pytest.raises(BenchError, match=r"i-SPEED.*TIFF frames"):
        open_video("a.hsv")


@pytest.mark.parametrize(
    ("view", "cause"), [({"roi": "20,0,8,8"}, "leaves the 22×18"), ({"start": 1}, "no frame")]
)
def test_a_view_outside_the_video_is_refused(view, cause):
    with pytest.raises(BenchError, match=cause):
        read(save("npy", noise(8)), fps=2000, **view)


def test_an_imagej_stack_with_one_header_is_read_whole():
    tifffile.imwrite("a.tif", noise(16), imagej=True, truncate=True, byteorder=">")
    np.testing.assert_array_equal(read("a.tif", fps=2000), noise(16))


@pytest.mark.parametrize(
    ("kind", "axes"), [("imagej", "TCYX"), ("ome", "TCYX"), ("ome", "TZYX"), ("shaped", "TCYX")]
)
def test_channels_and_slices_are_not_taken_for_frames(kind, axes):
    options = {kind: True, "photometric": "minisblack"}
    stack = noise(16).reshape(-1, 2, HEIGHT, WIDTH)
    tifffile.imwrite("a.tif", stack, metadata={"axes": axes}, **options)
    with pytest.raises(BenchError, match=r"20 \w+ × 2 \w+, not one sequence"):
        read("a.tif", fps=2000)
    tifffile.imwrite("a.tif", stack[:, :1], metadata={"axes": axes}, **options)
    np.testing.assert_array_equal(read("a.tif", fps=2000), stack[:, 0])


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_colour_in_each_page_is_no_axis_of_its_own(kind):
    tifffile.imwrite("a.tif", noise(8, 3), metadata={"axes": "TYXS"}, **{kind: True})
    assert read("a.tif", fps=2000).shape == (COUNT, HEIGHT, WIDTH)


@pytest.mark.parametrize("has_preview", [False, True])
def test_dng_frames_give_the_sensors_linear_picture(has_preview):
    Path("frames").mkdir()
    version, light = (50706, "B", 4, (1, 4, 0, 0)), np.arange(256, dtype="u2") ** 2
    for number, frame in enumerate(noise(8)):
        with tifffile.TiffWriter(f"frames/{number}.DNG") as file:
            if has_preview:
                file.write(np.zeros((4, 4, 3), "u1"), subfiletype=1, subifds=1, extratags=[version])
            file.write(frame, photometric="cfa", extratags=[version, (50712, "H", 256, light)])
    np.testing.assert_array_equal(read("frames", fps=2000), light[noise(8)])


def test_16_bit_grey_that_ffmpeg_takes_for_colour_is_refused():
    with pytest.raises(BenchError, match="decodes to 5 bits"):
        read(encode("a.avi", noise(8), "rawvideo", stored="rgb555le"), fps=2000)


def test_a_palette_is_applied():
    palette = np.random.default_rng(0).permutation(256).astype("u2")
    tifffile.imwrite("a.tif", noise(8), photometric="palette", colormap=[palette * 257] * 3)
    np.testing.assert_allclose(read("a.tif", fps=2000), palette[noise(8)], atol=1e-3)


def frame_folder(names):
    Path("frames").mkdir()
    for level, name in enumerate(names.split()):
        imagecodecs.imwrite(f"frames/{name}.png", np.full((4, 4), level, "u1"))
    return "frames"


@pytest.mark.parametrize("names", ["i-02 i-01 i00 i01", "c1-8 c1-9 c1-10 c1-11", "0 5 10 15"])
def test_frames_follow_their_numbers(names):
    assert read(frame_folder(names), fps=2000)[:, 0, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("1 2 3 6", r"missing after 3\.png"),
        ("c1_1 c1_2 c2_1", "more than a frame"),
        ("1 dark", "more than"),
    ],
)
def test_a_gap_or_a_stranger_among_frames_is_refused(names, cause):
    with pytest.raises(BenchError, match=cause):
        read(frame_folder(names), fps=2000)


def test_raw_values_beyond_the_stated_depth_are_refused():
    with pytest.raises(BenchError, match="beyond 12 bits"):
        read(save("raw", noise(16)), fps=2000, raw=f"{WIDTH}x{HEIGHT}:12")


@pytest.mark.parametrize("layout", ["bgr24", "grey palette", "colour palette"])
def test_uncompressed_avi_gives_the_luma_of_ffmpegs_own_colours(layout):
    palette = np.c_[np.full(256, 255), noise(8, 3).reshape(-1, 3)[:256]].astype("u1")
    if layout == "grey palette":
        palette[:, 1:] = np.arange(256)[:, None]
    with av.open("a.avi", "w") as container:
        stream = container.add_stream("rawvideo", rate=30)
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        stream.codec_context.pix_fmt = kind = "pal8" if "palette" in layout else layout
        for frame in noise(8, 3):
            source = (frame[..., 0].copy(), palette) if kind == "pal8" else frame
            container.mux(stream.encode(av.VideoFrame.from_ndarray(source, kind)))
    with av.open("a.avi") as container:
        colours = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode()])
    assert colours.std() > 50
    np.testing.assert_allclose(read("a.avi", fps=100), colours @ [0.299, 0.587, 0.114], atol=1e-3)

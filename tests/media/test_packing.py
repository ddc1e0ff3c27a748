"""Headerless files, packed as each maker describes it."""

import re
from pathlib import Path

import numpy as np
import pytest
from makers import moving_texture, truncate

from silentbench import BenchError, View, open_video

BYTES = {  # of a group of pixels
    ("msb", 12): lambda a, b: [a >> 4, a << 4 | b >> 8, b],
    ("lsb", 12): lambda a, b: [a, a >> 8 | b << 4, b >> 4],
    ("chronos", 12): lambda a, b: [a, a >> 8 << 4 | b & 15, b >> 4],
    ("gige", 12): lambda a, b: [a >> 4, a & 15 | b << 4, b >> 4],
    ("mipi", 12): lambda a, b: [a >> 4, b >> 4, a & 15 | b << 4],
    ("msb", 10): lambda a, b, c, d: [a >> 2, a << 6 | b >> 4, b << 4 | c >> 6, c << 2 | d >> 8, d],
    ("lsb", 10): lambda a, b, c, d: [a, a >> 8 | b << 2, b >> 6 | c << 4, c >> 4 | d << 6, d >> 2],
    ("gige", 10): lambda a, b: [a >> 2, a & 3 | (b & 3) << 4, b >> 2],
    ("mipi", 10): lambda a, b, c, d: [
        *(pixel >> 2 for pixel in (a, b, c, d)),
        a & 3 | (b & 3) << 2 | (c & 3) << 4 | d << 6,
    ],
    ("big-endian", 16): lambda a: [a >> 8, a],
    ("none", 16): lambda a: [a, a >> 8],
    ("none", 8): lambda a: [a],
}


def scene(bits, count=60):
    """A texture that trembles by a twentieth of a pixel, with a sensor's noise."""
    shifts = np.outer(np.sin(0.7 * np.arange(count)), [0.05, 0.05])
    light = moving_texture(shifts, (24, 32)) + np.random.default_rng(0).normal(
        0, 1, (count, 24, 32)
    )
    return (light.clip(0, 255) * 2 ** (bits - 8)).astype("u2")


def save(frames, name, bits):
    pack = BYTES[name, bits]
    groups = frames.reshape(-1, pack.__code__.co_argcount).T
    np.array(pack(*groups)).T.astype("u1").tofile("a.raw")


def read(raw, packing=None):
    return np.array(list(open_video("a.raw", View(fps=4000, raw=raw, packing=packing)).frames()))


@pytest.mark.parametrize("count", [60, 7])  # Some sizes are also whole frames of two bytes a pixel.
@pytest.mark.parametrize(("name", "bits"), BYTES)
def test_a_packing_is_found_or_may_be_named(name, bits, count):
    save(frames := scene(bits, count), name, bits)
    np.testing.assert_array_equal(read(f"32x24:{bits}", name), frames)
    np.testing.assert_array_equal(read(f"32x24:{bits}"), frames)


@pytest.mark.parametrize(("name", "bits"), BYTES)
def test_a_wrong_depth_is_refused_with_advice_that_gives_the_picture(name, bits):
    save(frames := scene(bits), name, bits)
    # These still make a picture: GigE's other depth, and each second pixel as a top byte.
    alike = {10, 12} if name == "gige" else {16} if bits == 8 else set()
    for wrong in {8, 10, 12, 16} - {bits} - alike:
        with pytest.raises(BenchError) as refusal:
            read(f"32x24:{wrong}")
        if advice := re.search(r"--raw (\S+) --packing (\S+)\.", str(refusal.value)):
            np.testing.assert_array_equal(read(*advice.groups()), frames)


def test_a_file_that_shows_no_packing_needs_it_named():
    save(noise := np.random.default_rng(0).integers(4096, size=(8, 24, 32)), "lsb", 12)
    with pytest.raises(BenchError, match="--packing"):
        read("32x24:12")
    np.testing.assert_array_equal(read("32x24:12", "lsb"), noise)
    with pytest.raises(BenchError, match="10 bits have no --packing chronos"):
        read("32x24:10", "chronos")


def test_a_packed_file_that_is_cut_short_is_refused():
    save(scene(12), "chronos", 12)
    truncate(Path("a.raw"))
    with pytest.raises(BenchError, match="cut short"):
        read("32x24:12")


@pytest.mark.parametrize("name", ["cine_legacy.cine", "data_small_cine.cine"])
def test_the_packing_of_real_pictures_is_found(real_data, name):
    video = open_video(real_data / "camera" / name)
    frames = next(video.blocks())[:4].astype("u2") >> max(video.bits - 12, 0)
    for packing, bits in BYTES:
        pictures = frames >> 12 - bits if bits < 12 else frames << bits - 12
        save(pictures, packing, bits)
        np.testing.assert_array_equal(read(f"{video.width}x{video.height}:{bits}"), pictures)

from pathlib import Path

import numpy as np
import pims
import pyMRAW
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import cine, truncate, write

from silentbench import BenchError, View, open_video
from silentbench.media.raw import unpack


def frames_of(path):
    return np.array(list(open_video(path).frames()))


def pack(samples, bits):
    digits = "".join(f"{sample:0{bits}b}" for sample in samples.ravel())
    return int(digits, 2).to_bytes(len(digits) // 8, "big")


SAMPLES = np.random.default_rng(0).integers(4096, size=(6, 4, 8)).astype("<u2")


@pytest.mark.parametrize(
    ("name", "view", "expected"),
    [
        ("cine_legacy.cine", {}, (97, 128, 128, 14, 35_087)),
        ("data_small_cine.cine", {}, (235, 32, 256, 10, 100)),
        ("beam.cihx", {}, (4, 80, 1024, 12, 50_000 / 2_500)),
        ("beam.mraw", {}, (4, 80, 1024, 12, 50_000 / 2_500)),
        ("guitar.mp4", {"fps": 600}, (300, 192, 432, 8, 600)),
    ],
)
def test_real_camera_files_open(real_data, name, view, expected):
    video = open_video(real_data / "camera" / name, View(**view))
    assert (video.count, video.height, video.width, video.bits, video.fps) == expected
    assert sum(map(len, video.blocks())) == video.count


def test_a_real_cine_equals_pims(real_data):
    path = real_data / "camera/cine_legacy.cine"
    np.testing.assert_array_equal(frames_of(path), np.array(list(pims.Cine(str(path)))))


def test_a_real_packed_cine_is_pims_codes_made_linear(real_data):
    path = real_data / "camera/data_small_cine.cine"
    codes, light = np.array(list(pims.Cine(str(path)))).ravel(), frames_of(path).ravel()
    assert (np.diff(light[codes.argsort()]) >= 0).all()
    np.testing.assert_allclose(light[codes == 64], 64)


def test_a_real_mraw_equals_pymraw(real_data):
    path = real_data / "camera/beam.cihx"
    np.testing.assert_array_equal(frames_of(path), pyMRAW.load_video(str(path))[0])


def test_cine_bitmaps_are_bottom_up_and_packed_frames_are_not():
    plain = cine([frame[::-1].tobytes() for frame in SAMPLES], 16)
    np.testing.assert_array_equal(frames_of(plain), SAMPLES)
    assert (open_video(plain).fps, open_video(plain).bits) == (20_000, 12)
    packed = cine([pack(frame, 12) for frame in SAMPLES], 16, packing=1024)
    np.testing.assert_array_equal(frames_of(packed), SAMPLES)


def test_packed_10_bit_codes_follow_the_vendors_table():
    codes = np.resize([10, 64, 128, 1014], (4, 8))
    light = frames_of(cine([pack(codes, 10)], 16, packing=256))
    np.testing.assert_allclose(light[0, 0, :4], [14, 64, 124, 4064], atol=1)


def test_a_colour_cine_is_blue_green_red():
    blue = np.resize(np.array([200, 0, 0], "u1"), (4, 8, 3))
    np.testing.assert_allclose(frames_of(cine([blue.tobytes()], 24)), 0.114 * 200, rtol=1e-6)


BITMAPS = [frame[::-1].tobytes() for frame in SAMPLES]


def test_a_decimated_cine_has_the_rate_of_its_stored_frames():
    assert open_video(cine(BITMAPS, 16, fields={10_388: ("<f", 4)})).fps == 5000
    exact = {10_388: ("<f", 2), 10_400: ("<d", 20_000.5)}
    assert open_video(cine(BITMAPS, 16, fields=exact)).fps == 10_000.25
    too_short = {10_388: ("<f", 4), 142: ("<H", 10_388)}
    assert open_video(cine(BITMAPS, 16, fields=too_short)).fps == 20_000


def test_a_cines_own_times_overrule_its_header_and_keep_its_gaps():
    assert open_video(cine(BITMAPS, 16, times=np.arange(6) / 4000)).fps == pytest.approx(4000)
    gapped = cine(BITMAPS, 16, times=np.array([0, 1, 2, 5, 6, 7]) / 20_000)
    np.testing.assert_array_equal(frames_of(gapped), SAMPLES[[0, 1, 2, 2, 2, 3, 4, 5]])


@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
@pytest.mark.parametrize("flips", [(), (1,), (2,), (1, 2)])
def test_a_cine_is_flipped_and_turned_as_its_header_says(flips, degrees):
    fields = {756: ("<I", 2 in flips), 760: ("<I", 1 in flips), 884: ("<i", degrees)}
    expected = np.rot90(np.flip(SAMPLES, flips), degrees // 90, (1, 2))
    np.testing.assert_array_equal(frames_of(cine(BITMAPS, 16, fields=fields)), expected)


def test_a_truncated_cine_is_refused():
    with pytest.raises(BenchError, match="of its 6 frames"):
        open_video(truncate(cine([frame.tobytes() for frame in SAMPLES], 16), 0.9))


def photron(data, pixel_bits, side="Lower", step=1):
    fields = {"Record Rate(fps)": 8000, "Total Frame": 6, "Image Width": 8, "Image Height": 4}
    fields |= {"Color Bit": pixel_bits, "EffectiveBit Depth": 12, "EffectiveBit Side": side}
    fields["Save Step"] = step
    Path("a.mraw").write_bytes(data)
    lines = [f"{key} : {value}\r\n" for key, value in (fields | {"File Format": "MRaw"}).items()]
    return write("a.cih", "#Camera Information Header\r\n" + "".join(lines))


def test_a_photron_file_with_one_frame_in_four_has_a_quarter_of_the_rate():
    assert open_video(photron(SAMPLES.tobytes(), 16, step=4)).fps == 2000
    assert open_video("a.mraw", View(fps=500)).fps == 500
    write(
        "a.cihx",
        "<cih><recordInfo><recordRate>9000</recordRate></recordInfo><frameInfo><totalFrame>6"
        "</totalFrame><skipFrame>3</skipFrame></frameInfo><imageDataInfo><resolution><width>8"
        "</width><height>4</height></resolution><colorInfo><bit>16</bit></colorInfo>"
        "<effectiveBit><depth>12</depth></effectiveBit></imageDataInfo></cih>",
    )
    assert open_video("a.cihx").fps == 3000


def test_packed_mraw_equals_pymraw():
    path = photron(pack(SAMPLES, 12), 12)
    np.testing.assert_array_equal(frames_of(path), SAMPLES)
    np.testing.assert_array_equal(pyMRAW.load_video(str(path))[0], SAMPLES)


def test_mraw_bits_on_the_high_side_are_shifted_down():
    np.testing.assert_array_equal(
        frames_of(photron((SAMPLES << 4).tobytes(), 16, "Higher")), SAMPLES
    )


def test_a_truncated_or_lone_mraw_is_refused():
    header = photron(SAMPLES[:4].tobytes(), 16)
    with pytest.raises(BenchError, match="4 of its 6 frames"):
        open_video(header)
    header.unlink()
    with pytest.raises(BenchError, match="beside it"):
        open_video("a.mraw")


@given(st.sampled_from([10, 12]), st.binary(min_size=15, max_size=300))
def test_packed_samples_are_their_bits_in_order(bits, data):
    data = np.frombuffer(data[: len(data) // 15 * 15], np.uint8).copy()
    expected = np.unpackbits(data).reshape(-1, bits) @ 2 ** np.arange(bits)[::-1]
    assert unpack(data, bits).tolist() == expected.tolist()

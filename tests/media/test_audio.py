from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from makers import tones, truncate, write_wav

from silentbench import BenchError
from silentbench.media.audio import read_audio, write_audio


@pytest.mark.parametrize("rate", [8_000, 16_000, 44_100])
def test_any_rate_and_stereo_become_16_khz_mono(rate):
    wave = np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    samples = read_audio(write_wav("a.flac", np.c_[0.6 * wave, 0.2 * wave], rate))
    expected = 0.4 * np.sin(2 * np.pi * 440 * np.arange(16_000) / 16_000)
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples[500:-500], expected[500:-500], atol=1e-3)


def test_a_time_range_is_cut_out():
    samples = read_audio(write_wav("a.wav", tones("甲乙丙")), 0.2, 0.4)
    np.testing.assert_allclose(samples, tones("乙"), atol=1e-4)


def test_a_truncated_wav_does_not_pass_for_a_short_one():
    with pytest.raises(BenchError, match="cut short"):
        read_audio(truncate(write_wav("a.wav", tones("甲乙"))))


@pytest.mark.parametrize("content", [b"", b"not sound at all"])
def test_a_file_that_is_not_sound_is_named(content):
    Path("a.wav").write_bytes(content)
    with pytest.raises(BenchError, match=r"a\.wav"):
        read_audio(Path("a.wav"))


def test_a_videos_sound_track_is_read(real_data):
    seconds = len(read_audio(real_data / "grid/s1/bbaf2n.mpg")) / 16_000
    assert seconds == pytest.approx(2.978, abs=0.001)


def track(name, codec, starts):
    """A second of tone from each of `starts`, which are in seconds."""
    with av.open(name, "w") as container:
        stream = container.add_stream(codec, rate=48_000, layout="mono")
        tone = np.sin(2 * np.pi * 400 * np.arange(48_000, dtype="f4") / 48_000) / 2
        packets = []
        for start in starts:
            for first in range(0, 48_000, 960):
                frame = av.AudioFrame.from_ndarray(tone[None, first : first + 960], "flt", "mono")
                frame.sample_rate, frame.time_base = 48_000, Fraction(1, 48_000)
                frame.pts = round(start * 48_000) + first
                packets += stream.encode(frame)
        container.mux(packets + stream.encode())
    return Path(name)


def is_loud(sound):
    """For each tenth of a second."""
    return (sound[: len(sound) // 1600 * 1600].reshape(-1, 1600).std(axis=1) > 0.25).tolist()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "pcm_s16le"), ("a.m4a", "aac"), ("a.webm", "libopus"), ("a.opus", "libopus")],
)
def test_a_gap_in_a_track_is_silence(name, codec):
    path, expected = track(name, codec, [0, 1, 2.5, 3.5]), [True] * 20 + [False] * 5 + [True] * 20
    assert is_loud(read_audio(path))[:44] == expected[:44]
    for start, end in [(1.5, 3), (2.2, 3), (0, 2.3), (3, 4)]:
        assert is_loud(read_audio(path, start, end)) == expected[int(start * 10) : int(end * 10)]


def test_a_track_that_overlaps_itself_keeps_its_length():
    seconds = len(read_audio(track("a.mkv", "pcm_s16le", [0, 0.985, 1.97]))) / 16_000
    assert seconds == pytest.approx(2.97, abs=0.002)


def test_an_offset_does_not_ring_at_the_ends():
    sound = read_audio(write_wav("a.wav", np.full(2200, 0.5), 2200))
    np.testing.assert_allclose(sound, 0.5, atol=1e-4)


def test_loud_floats_are_turned_down_to_fit_16_bits():
    write_audio(Path("a.wav"), 8 * tones("甲"))
    np.testing.assert_allclose(read_audio(Path("a.wav")), 2 * tones("甲"), atol=2e-3)


def test_a_late_part_of_a_track_is_that_part_of_the_whole():
    with av.open("a.m4a", "w") as container:
        stream = container.add_stream("alac", rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tones("甲乙丙", 2)[None], "flt", "mono")
        frame.sample_rate = 16_000
        container.mux([*stream.encode(frame), *stream.encode()])
    part = read_audio(Path("a.m4a"), 3.5, 4.5)
    np.testing.assert_allclose(part, tones("甲乙丙", 2)[56_000:72_000], atol=1e-4)


@pytest.mark.parametrize("start", [1.05, 1.3, 1.77, 2.2])
def test_a_part_of_an_mpeg_track_is_that_part_of_the_whole(real_data, start):
    for clip in sorted((real_data / "grid/s1").iterdir())[:6]:
        whole = read_audio(clip)[round(start * 16_000) :][:6400]
        assert np.corrcoef(whole, read_audio(clip, start, start + 0.4)[:6400])[0, 1] > 0.9

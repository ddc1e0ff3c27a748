import numpy as np
import pytest
from makers import RATE, babble, filmed, moving_texture, write, write_wav
from PIL import Image

from silentbench import Data, Video, check_data, run
from silentbench.media.audio import read_audio, resample
from silentbench.recording.takes import judge_take


def sentences(count):
    return [read_audio(item.path) for item in Data().load().split("dev")[:count]]


@pytest.mark.slow
@pytest.mark.parametrize("fps", [2200, 16_000])
def test_each_bad_take_is_flagged_with_its_cause_and_no_good_one_is(bench, fps):
    causes = ["wrong sentence", "no sound", "cut short", "saturated", "wrong fps", "reference late"]
    causes += ["flicker", "reference early"]
    changes = {"no sound": {"room_level": 0}, "saturated": {"camera_light": 0.95}}
    changes["flicker"] = {"room_flicker": 0.2}
    sounds, rows, pause = sentences(17), ["id,path,audio,fps"], np.zeros(3 * RATE)
    for number, cause in enumerate([*causes, *[""] * 8]):
        sound = sounds[number]
        played = np.r_[pause, sound] if cause == "reference early" else sound
        frames = filmed(played, fps, number, **changes.get(cause, {}))
        np.save(f"{number}.npy", frames[: len(frames) // 3] if cause == "cut short" else frames)
        references = {"wrong sentence": sounds[-1], "reference late": np.r_[pause, sound]}
        write_wav(f"{number}.wav", references.get(cause, sound))
        rows.append(f"{number},{number}.npy,{number}.wav,{fps * (1.25 if 'fps' in cause else 1)}")
    write("m.csv", "\n".join(rows))
    report = bench("data check --data m.csv --out takes.png --json").json
    found = {int(take["id"]): list(take["faults"]) for take in report["takes"]}
    assert found == {n: causes[n : n + 1] for n in range(16)}
    assert set(list(found)[:8]) == set(range(8))
    assert np.array(Image.open("takes.png")).std() > 20
    printed = bench("data check --data m.csv").out
    assert f"wrong fps: the sound says {fps:,}," in printed
    assert "8 of 16 takes flagged" in printed


@pytest.mark.parametrize("factor", [0.1375, 0.5, 0.99, 2, 7.27])
def test_the_sound_tells_the_true_rate(factor):
    (sound,) = sentences(1)
    report, _ = judge_take("a", Video.from_array(filmed(sound), 2200 * factor), sound)
    assert report.faults["wrong fps"].startswith("the sound says 2,200,")


def test_without_a_reference_the_rest_is_still_judged():
    loud, off = (filmed(*sentences(1), room_level=level) for level in (80, 0))
    assert not judge_take("a", Video.from_array(loud, 2200), None)[0].faults
    assert list(judge_take("a", Video.from_array(off, 2200), None)[0].faults) == ["no sound"]


@pytest.mark.parametrize("shape", [(1, 4, 4), (3, 1, 9), (500, 8, 8)])
@pytest.mark.parametrize("sound", [None, np.zeros(1, "f4"), np.zeros(900, "f4"), babble(0)])
def test_a_black_or_tiny_video_is_flagged(shape, sound):
    assert judge_take("a", Video.from_array(np.zeros(shape, "u1"), 16_000), sound)[0].faults


@pytest.mark.parametrize("name", ["", "-20000fps"])
def test_real_recoveries_agree_with_what_was_played(real_data, name):
    played, heard = (
        read_audio(real_data / f"visual-microphone/{kind}{name}.wav")
        for kind in ("played", "recovered")
    )
    shifts = resample(heard, RATE, 2200)[:, None] * [0.1, 0.1]
    video = Video.from_array(moving_texture(shifts, (8, 8)), 2200)
    assert not judge_take("a", video, played)[0].faults


@pytest.mark.parametrize("start", [0.1, 1, 2.5, 40])
@pytest.mark.parametrize("margin", [0, 0.3])
def test_a_stretch_of_video_takes_its_own_short_sound_whole(start, margin):
    np.save("a.npy", np.zeros((4500, 2, 2), "u1"))
    write_wav("a.wav", babble(0, 2))
    write("m.csv", f"path,audio,fps,start,end\na.npy,a.wav,100,{start},{start + 2 + margin}")
    (item,) = Data(path="m.csv").load().items
    assert len(read_audio(*item.sound)) == 2 * RATE


@pytest.mark.parametrize(
    ("start", "end", "seconds"), [(1, 2, 1), (1, "", 3), (1, 99, 3), (3, 4, 1)]
)
def test_a_sound_as_long_as_the_video_is_cut_with_it(start, end, seconds):
    np.save("a.npy", np.zeros((400, 2, 2), "u1"))
    write_wav("a.wav", babble(0, 4))
    write("m.csv", f"path,audio,fps,start,end\na.npy,a.wav,100,{start},{end}")
    (item,) = Data(path="m.csv").load().items
    np.testing.assert_array_equal(
        read_audio(*item.sound), read_audio(item.audio, start, start + seconds)
    )


@pytest.mark.slow
def test_such_a_row_scores_as_the_take_does_by_itself():
    (sound,) = sentences(1)
    frames = filmed(sound)
    np.save("alone.npy", frames)
    np.save("long.npy", np.concatenate([frames[:1].repeat(11_000, 0), frames, frames]))
    write_wav("a.wav", sound)
    rows = f"alone.npy,a.wav,2200,,\nlong.npy,a.wav,2200,5,{5 + len(frames) / 2200}"
    write("m.csv", f"path,audio,fps,start,end\n{rows}")
    assert not any(take.faults for take in check_data("m.csv").takes)
    alone, inside = run("beamformer", "vibration-audio", "m.csv").rows
    assert inside["stoi"] == pytest.approx(alone["stoi"])
    assert inside["stoi"] > 0.3

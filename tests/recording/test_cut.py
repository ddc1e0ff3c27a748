import csv
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from makers import RATE, babble, filmed, write, write_wav

from silentbench import BenchError, Data, View, record_cut, record_playlist
from silentbench.media.audio import read_audio

LATE, FAST = 2.345, 1 + 200e-6


def recording(cues, silent=(), fps=2200, **changes):
    """Late, on a fast clock, and without some sentences. Also each cue's true times."""
    sound = soundfile.read("play/playlist.wav")[0]
    for number in silent:
        sound[round(cues[number]["start"] * RATE) : round(cues[number]["end"] * RATE)] = 0
    sound = np.r_[np.zeros(round(LATE * RATE)), soxr.resample(sound, RATE, RATE * FAST)]
    times = {cue["id"]: LATE + FAST * np.array([cue["start"], cue["end"]]) for cue in cues}
    return filmed(sound, fps, **changes), times


def errors(manifest, times, origins=None):
    """Of each start and end, in seconds."""
    with Path(manifest).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    found = np.array([[row["start"], row["end"]] for row in rows], float)
    found += [[(origins or {}).get(row["path"], 0)] for row in rows]
    return abs(found - [times[row["id"]] for row in rows])


def as_files(frames, stretches, fps):
    """Shuffled, under meaningless names. It gives the time at which each starts."""
    Path("takes").mkdir()
    origins = {}
    for name, stretch in zip(np.random.default_rng(0).permutation(999), stretches, strict=False):
        first, last = (round(time * fps) for time in stretch)
        np.save(path := f"takes/{name}.npy", frames[first:last])
        origins[path] = first / fps
    return origins


@pytest.mark.slow
@pytest.mark.parametrize(("fps", "side"), [(2200, 16), (16_000, 8)])
def test_a_hundred_sentences_are_cut_from_one_video_and_from_a_hundred(play, bench, fps, side):
    cues, silent = play(100), [0, 41, 42]
    frames, times = recording(cues, silent, fps, side=side)
    np.save("long.npy", frames)
    origins = as_files(frames, [each + np.array([-1.2, 1.2]) for each in times.values()], fps)
    for videos in (["long.npy"], origins):
        cut = bench(f"record cut --playlist play --out m.csv --fps {fps} --json", *videos).json
        assert cut["missing"] == [cues[number]["id"] for number in silent]
        assert errors("m.csv", times, origins).max() < 0.005
        assert cut["takes"] == 97
        assert cut["drift_ppm"] == pytest.approx(200, abs=15)


@pytest.mark.parametrize("name", ["chip-bag", "foam-cup", "plant", "tissue-box"])
def test_the_delay_is_measured_on_any_object(play, bench, name):
    cues = play(4)
    frames, times = recording(cues, [2], object_name=name)
    np.save("a.npy", frames)
    done = bench("record cut a.npy --playlist play --out m.csv --fps 2200 --start 1")
    assert "3 of 4 takes" in done.out
    assert "starts at 2.34" in done.out
    assert f"Missing (1): {cues[2]['id']}" in done.out
    assert errors("m.csv", times).max() < 0.005


def test_a_stretch_without_a_marker_is_known_by_its_speech(play):
    cues = play(6)
    frames, times = recording(cues)
    stretches = [each + np.array([-0.1, 0.1]) for each in times.values()]
    stretches[1][1] -= 1.2
    origins = as_files(frames, [*stretches, stretches[4] - 0.05, (0, 1)], 2200)
    write("takes/broken.npy", "no array")
    cut = record_cut("takes", "play", "m.csv", View(fps=2200))
    assert cut.missing == cut.cut_short == [cues[1]["id"]]
    assert cut.repeated == [cues[4]["id"]]
    assert (len(cut.without_takes), len(cut.unreadable), cut.drift_ppm) == (1, 1, None)
    assert errors("m.csv", times, origins).max() < 0.005


def test_a_camera_that_stopped_does_not_mislabel_the_next_take(play):
    """One sentence's marker is then followed by the next one's speech."""
    cues = play(6)
    frames, times = recording(cues)
    first, last = (round(times[cues[number]["id"]][0] * 2200) for number in (2, 3))
    np.save("a.npy", np.delete(frames, slice(first, last), axis=0))
    for cue in cues[3:]:
        times[cue["id"]] -= (last - first) / 2200
    cut = record_cut("a.npy", "play", "m.csv", View(fps=2200))
    assert cut.missing == [cues[2]["id"]]
    assert errors("m.csv", times).max() < 0.005
    assert cut.drift_ppm == pytest.approx(200, abs=30)


@pytest.mark.parametrize("fps", [2200, 2000])
def test_another_playlist_or_a_wrong_rate_writes_nothing(play, fps):
    np.save("a.npy", recording(play(3))[0])
    record_playlist("demo-english", "other", limit=3)
    with pytest.raises(BenchError, match=r"No sentence.*--fps"):
        record_cut("a.npy", "other" if fps == 2200 else "play", "m.csv", View(fps=fps))
    assert not Path("m.csv").exists()


def test_a_cue_starts_at_its_recordings_first_sample_and_all_are_as_loud():
    sounds = {"-a": babble(0, 1.013), "b/1": 0.02 * babble(1, 0.7), "mute": np.zeros(99)}
    rows = [f"{id},{write_wav(f'{n}.wav', x)},=1+{n}" for n, (id, x) in enumerate(sounds.items())]
    done = record_playlist(write("m.csv", "\n".join(["id,path,text", *rows])), "play")
    header, *lines = done.cues.read_text().splitlines()
    assert header == "id,start,end,text"
    assert not any(cell[0] in "-=" for line in lines for cell in line.split(","))
    levels = []
    for id, start, end, _ in csv.reader(lines, skipinitialspace=True):
        played = read_audio(done.playlist, float(start), float(end))
        assert np.corrcoef(played, sounds[id])[0, 1] > 0.999
        levels.append(played.std())
    assert len(levels) == 2
    assert levels[0] == pytest.approx(levels[1], rel=0.2)


def test_the_manifest_keeps_the_corpuss_columns_and_opens_from_anywhere():
    write_wav("long.wav", np.concatenate([babble(0, 2), babble(1, 2)]))
    rows = ["-a,long.wav,=one,dev,s1,0,2,tall", "b,long.wav,two,train,s2,2,2,short"]
    write("corpus.csv", "\n".join(["id,path,text,split,speaker,offset,duration,kind", *rows]))
    record_playlist("corpus.csv", "play")
    filmed(soundfile.read("play/playlist.wav")[0]).tofile("a.raw")
    view = View(fps=2200, raw="16x16:8", roi="0,2,16,12")
    first, second = Data(path=record_cut("a.raw", "play", "x/y/m.csv", view).manifest).load().items
    assert (first.id, first.text, first.split, first.speaker) == ("-a", "=one", "dev", "s1")
    assert first.view == first.view.over(view) == view.over(first.view)
    assert second.columns == {"kind": "short"}
    assert np.corrcoef(read_audio(*second.sound), babble(1, 2))[0, 1] > 0.999


def test_an_edited_cue_sheet_is_followed_or_refused_by_its_line(play):
    cues = play(3)
    np.save("a.npy", recording(cues)[0])
    header, *lines = Path("play/cues.csv").read_text("utf-8").splitlines()
    saved = [line.replace(",", ";").replace(".", ",") for line in (header.upper(), *lines[:0:-1])]
    write("play/cues.csv", "\r\n".join(["My cues", *saved, ";;;"]))
    assert record_cut("a.npy", "play", "m.csv", View(fps=2200)).takes == 2
    write("play/cues.csv", f"{header}\n{cues[0]['id']},1000,3000,a")
    with pytest.raises(BenchError, match="line 2: its times"):
        record_cut("a.npy", "play", "m.csv", View(fps=2200))


def test_simulated_video_of_synthetic_speech_keeps_its_labels(play, bench):
    play(2)
    write("all.csv", "path\nplay/playlist.wav")
    small = "camera.fps=2200 camera.width=16 camera.height=16 object.motion=0.05"
    assert bench(f"data simulate --data all.csv --out videos {small}").status == 0
    dataset = Data(path=record_cut("videos", "play", "m.csv").manifest).load()
    assert dataset.is_synthetic
    assert dataset.simulation["camera"]["fps"] == 2200

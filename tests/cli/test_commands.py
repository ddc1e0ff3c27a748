import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from makers import TONE_READER, card, encode, moving_texture, tone_corpus, truncate, write


def test_json_is_the_result_file_and_nothing_else(bench):
    tone_corpus("d", test=["甲乙", "丙"])
    card("s", TONE_READER + "\nprint('loading')")
    done = bench("run --system s/card.yaml --task asr-cer --dataset folder --data d --out r --json")
    assert done.json == json.loads(Path("r/result.json").read_text("utf-8"))
    head = {"format": 2, "task": "asr-cer", "dataset": "folder", "system": "mine"}
    assert done.json.items() >= (head | {"items": 2, "failed": 0}).items()
    expected = {"value": 0, "low": 0, "high": 0, "errors": 0, "length": 3}
    assert done.json["metrics"]["cer"].items() >= expected.items()
    assert "loading" in done.err


def test_the_demo_is_labelled_on_screen(bench):
    card("s", "class System:\n def predict(self, inputs): return [''] * len(inputs)", "vibration")
    out = bench("run --system s/card.yaml --task vibration-cer --limit 2").out
    assert "[simulated, synthetic speech, limited]" in out
    assert "CER 100.00% (95% interval 100.00% to 100.00%)" in out


def test_a_sweep_writes_one_result_for_each_value(bench):
    tone_corpus("d", test=["甲"])
    card("s", TONE_READER, "vibration")
    line = "run --system s/card.yaml --task vibration-cer --data d --out r --json"
    results = bench(line, "-m", "camera.fps=2000,4000", "camera.width=8").json
    assert [result["simulation"]["camera"]["fps"] for result in results] == [2000, 4000]
    assert len(list(Path("r").glob("*/result.json"))) == 2


def test_split_simulate_and_check_work_together(bench):
    tone_corpus("d", test=["甲", "乙", "丙", "甲乙"])
    assert bench("data split --data d --out s --json").json == {"train": 2, "dev": 1, "test": 1}
    small = "camera.width=8 camera.height=8 camera.fps=2000 camera.bits=12"
    assert bench(f"data simulate --data d --splits s --split all --out v {small}").status == 0
    out = bench("data check --data v").out
    assert "4 videos of 8×8, 12 bits, 2000 fps\n0 damaged\n0 unmatched" in out


def test_extract_writes_signals_and_sound(bench):
    wave = np.sin(2 * np.pi * 220 * np.arange(500) / 2000)
    np.save("v.npy", moving_texture(0.01 * np.c_[wave, wave]))
    bench("extract v.npy --out a.npz --fps 2000 --roi 0,0,32,16 --end 0.1 pas.scales=2")
    saved = np.load("a.npz")
    assert (saved["pas"].shape, saved["pixels"].shape) == ((8, 200), (8, 2))
    assert (saved["fps"], saved["scales"], saved["orientations"]) == (2000, 2, 2)
    assert [bench("extract v.npy --out v.wav --fps 2000").status for _ in range(2)] == [0, 0]
    sound, rate = soundfile.read("v.wav")
    soundfile.write("v.wav", sound[::-1], rate)
    assert "reference sound" in bench("extract v.npy --out v.wav --fps 2000").err
    assert np.abs(np.fft.rfft(sound)).argmax() * rate / len(sound) == 220


def test_the_guitars_strings_are_heard(bench, real_data):
    guitar = real_data / "camera/guitar.mp4"
    refused = bench("extract --out a.wav", guitar)
    assert (refused.status, "29.97 fps" in refused.err, "--fps" in refused.err) == (2, True, True)
    bench("extract --out a.wav --fps 600", guitar)
    sound, rate = soundfile.read("a.wav")
    spectrum = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), rate))
    assert spectrum.argmax() == pytest.approx(80, abs=2)
    assert 90 + spectrum[90:].argmax() == pytest.approx(108, abs=2)


RUN = "run --system vsg-base --task vibration-cer"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("extract nowhere.mp4 --out a.wav", "nowhere.mp4 does not exist"),
        ("extract empty.mp4 --out a.wav", "empty.mp4 is empty"),
        ("extract cut.mkv --fps 2000 --out a.wav", "cut.mkv is damaged or cut short"),
        ("extract whole.mkv --fps 2000 --out a.mp3", ".npz"),
        ("extract whole.mkv --fps 0 --out a.wav", "fps"),
        ("extract whole.mkv --fps 2000 --roi 1,2 --out a.wav", "X,Y,W,H"),
        ("extract whole.mkv --fps 2000 --out empty.mp4/a.wav", "empty.mp4"),
        ("run --system vsg-larg --task asr-cer", "Did you mean 'vsg-large'?"),
        ("run --system vsg-base --task vibraton-cer", "Did you mean 'vibration-cer'?"),
        ("run --system s/card.yaml --task vibration-cer", "turns speech into text"),
        ("list sytems", "Did you mean 'systems'?"),
        (f"{RUN} --dataset aishel --data .", "Did you mean 'aishell1'?"),
        (f"{RUN} --dataset aishell1", "needs --data"),
        (f"{RUN} --dataset aishell1 --data s", "is not AISHELL-1"),
        (f"{RUN} --data nowhere", "nowhere does not exist"),
        (f"{RUN} --data slow.csv --checkpoint s", "--fps"),
        (f"{RUN} --checkpoint nowhere", "nowhere does not exist"),
        (f"{RUN} --fps 2000", "camera.fps"),
        (f"{RUN} --limit 0", "at least 1"),
        (f"{RUN} camera.fsp=2000", "Did you mean 'camera.fps'?"),
        (f"{RUN} camera.fps=fast", "camera.fps"),
        (f"{RUN} camera.fps=1000,2000", "Add -m"),
        (f"{RUN} camera", "not an override"),
        (f"{RUN} recipe=papr", "Did you mean 'paper'?"),
        (f"{RUN} system.decoder.blocks=0", "decoder.blocks"),
        (f"{RUN} system.decoder=3", "decoder"),
        (f"{RUN} device=abacus", "not available"),
        ("run --system vsg-base --task asr-cer camera.fps=2000", "simulator"),
        ("score --task asr-cer --predictions nowhere", "nowhere does not exist"),
        ("score --task asr-cer --predictions s", "is a folder"),
    ],
)
def test_bad_input_ends_in_status_2_and_one_message(bench, line, cause):
    frames = np.random.default_rng(0).integers(255, size=(30, 16, 16), dtype="u1")
    encode("whole.mkv", frames)
    truncate(encode("cut.mkv", frames))
    write("empty.mp4", "")
    write("slow.csv", "path,text\nwhole.mkv,一")
    card("s", TONE_READER)
    done = bench(line)
    assert (done.status, done.out) == (2, "")
    assert done.err.count("\n") == 1
    assert cause in done.err


@pytest.mark.parametrize(
    "line", ["--help", "list", "score --task asr-cer --predictions a --references a"]
)
@pytest.mark.slow
def test_light_commands_do_not_import_torch(line):
    write("a", "id 一")
    program = "import silentbench.cli as c; c.main()"
    command = [sys.executable, "-X", "importtime", "-c", program, *line.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {row.split("|")[-1].strip() for row in imports.splitlines()}
    assert "typer" in names
    assert "torch" not in names


def test_json_is_utf_8_in_any_locale(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    write("模型.txt", "id 一")
    line = "score --task asr-cer --predictions 模型.txt --references 模型.txt --json"
    command = [sys.executable, "-c", "import silentbench.cli as c; c.main()", *line.split()]
    assert json.loads(subprocess.check_output(command))["system"] == "模型"

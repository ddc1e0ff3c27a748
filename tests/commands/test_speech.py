import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import (
    RATE,
    TONE_READER,
    babble,
    babble_corpus,
    card,
    tone_corpus,
    truncate,
    write,
    write_wav,
)

from silentbench import BenchError, Data, compare, read_result, run, score
from silentbench.datasets.recordings import sound_name
from silentbench.evaluation.speech import measure_past_crashes
from silentbench.media.audio import write_audio
from silentbench.metrics.fitting import Pair
from silentbench.parallel import Worker
from silentbench.results.folder import find_results
from silentbench.tasks.outputs import OUTPUTS
from silentbench.tasks.task import LIP_SPEECH

SMALL = ["camera.width=32", "camera.height=32", "camera.fps=4000", "object.motion=0.05"]
FIRST_SIGNAL = """
class System:
    def __init__(self, gain=1):
        self.gain = gain

    def predict(self, inputs):
        return [(self.gain * item.pas(1, rate=None)[0], item.fps) for item in inputs]
"""


def test_two_folders_are_scored_and_nothing_is_dropped(bench):
    babble_corpus("参考", 5)
    write_wav("参考/short.wav", babble(9)[4000:7000])
    write_wav("p/0.FLAC", np.c_[babble(0), babble(0)])
    write_wav("p/1.wav", np.repeat(-0.1 * np.r_[np.zeros(900), babble(1)], 3), 3 * RATE)
    write_wav("p/2.wav", np.zeros(10))
    truncate(write_wav("p/3.wav", babble(3)))
    write("p/._0.wav", "left by macOS")
    line = "score --task vibration-audio --references 参考 --predictions p --out o"
    record = bench(line, "--json").json
    rows = read_result("o").rows
    assert [row.get("stoi", -1) > 0.99 for row in rows] == [True] * 2 + [False] * 4
    assert [row["failure"] for row in rows] == [None] * 3 + ["unreadable"] + ["missing"] * 2
    stoi = record["metrics"]["stoi"]
    assert (record["failed"], stoi["left_out"], record["metrics"]["snr"]["left_out"]) == (3, 1, 0)
    assert stoi["value"] == pytest.approx(2 / 5, abs=0.01)
    assert Path("o/predictions/0.flac").read_bytes() == Path("p/0.FLAC").read_bytes()

    again = score("vibration-audio", "o/predictions", references="参考", out="o")
    assert (again.rows, len(again.sounds)) == (rows, 4)
    assert Path("o/earlier/1/predictions/1.wav").exists()


def test_bad_folders_are_refused():
    babble_corpus("r", 1)
    write_wav("p/7.wav", babble(0))
    with pytest.raises(BenchError, match="not among the 1 items"):
        score("lip-speech", "p", references="r")
    write_wav("p/7.flac", babble(0))
    with pytest.raises(BenchError, match="repeat the id '7'"):
        score("lip-speech", "p", references="r")
    with pytest.raises(BenchError, match="is a file"):
        score("lip-speech", "r/0.txt", references="r")
    shutil.copytree("r", "mine/predictions")
    with pytest.raises(BenchError, match="would be overwritten"):
        score("lip-speech", "mine/predictions", references="r", out="mine")


@pytest.mark.parametrize(("culprit", "expected"), [(0.2, (1, "PESQ crashed")), (0.4, (None, None))])
@pytest.mark.slow
def test_a_crash_in_pesq_costs_its_item_alone(culprit, expected):
    def crash_in_pesq():
        """In a worker, PESQ ends the process when it gets a prediction of that peak."""
        import pesq

        real = pesq.pesq
        pesq.pesq = lambda rate, x, y, *more: (
            os._exit(139) if np.isclose(abs(y).max(), culprit) else real(rate, x, y, *more)
        )

    class Fragile(Worker):
        def call(self, *arguments):
            super().call(crash_in_pesq)
            return super().call(*arguments)

    x, worker = babble(0), Fragile()
    row = measure_past_crashes(
        LIP_SPEECH.sound_metrics, worker, Pair(lambda: x, lambda: x * culprit / 0.4, False)
    )
    assert (row.get("pesq_nb"), row.get("failure")) == expected
    assert row["stoi"] > 0.99
    assert (
        measure_past_crashes(
            LIP_SPEECH.sound_metrics, worker, Pair(lambda: x / 4, lambda: x / 4, False)
        )["pesq_nb"]
        > 4.5
    )
    worker.close()


@pytest.mark.slow
def test_a_reference_of_too_many_utterances_is_left_out_of_pesq():
    burst = np.r_[babble(0)[4000:8800], np.zeros(4800)]
    for folder in "rp":
        write_wav(f"{folder}/long.wav", np.tile(burst, 90))
        write_wav(f"{folder}/plain.wav", babble(0))
    result = score("lip-speech", "p", references="r")
    assert (result.metrics["pesq_nb"].left_out, result.metrics["stoi"].left_out) == (1, 0)
    assert result.record.failed == 0


def test_a_run_keeps_its_sounds_floors_and_exhibits_and_compares(capsys):
    data = Data(path=babble_corpus("d"))
    system = card("s", FIRST_SIGNAL, "vibration", "settings: {gain: 1}", "speech")
    good = run(system, "vibration-audio", data, overrides=SMALL)
    mute = run(system, "vibration-audio", data, overrides=[*SMALL, "system.gain=0"])
    assert capsys.readouterr().err.count("Scoring the floors") == 1
    floors = {floor.record.system: floor.metrics["stoi"].value for floor in good.floors}
    assert floors["silence"] == 0 == mute.metrics["stoi"].value
    assert max(floors["noise"], floors["another-clip"]) < good.metrics["stoi"].value
    assert good.metrics["stoi"].value < floors["true-spectrogram"]
    assert {floor.record.board_key for floor in good.floors} == {good.record.board_key}
    assert len(good.sounds) == len(good.exhibits) == 3
    gaps = compare(good, mute).metrics
    assert list(gaps) == list(good.metrics)
    assert gaps["stoi"].difference == pytest.approx(good.metrics["stoi"].value)


def test_a_program_writes_sounds_and_a_crash_costs_one_item():
    write(
        "s/program.py",
        "import shutil, sys\n"
        "for id, path in map(str.split, open(sys.argv[1])):\n"
        "    shutil.copy(path, f'{sys.argv[2]}/{id}.wav')\n"
        "    assert len(open(path, 'rb').read()) < 15000\n",
    )
    command = json.dumps([sys.executable, "program.py", "{inputs}", "{outputs}"])
    write("s/copy.yaml", f"name: copy\naccepts: speech\nproduces: speech\ncommand: {command}")
    data = Data(path=tone_corpus("d", test=["甲", "甲乙", "甲乙丙", "丙"]))
    result = run(f"s/copy.yaml+{card('r', TONE_READER)}", "asr-cer", data)
    assert result.predictions == {"test0": "甲", "test1": "甲乙", "test3": "丙"}


def test_a_chain_reads_the_speech_that_its_first_system_returns():
    data = Data(path=tone_corpus("d", test=["甲乙", "丙甲"]))
    reader = card("r", TONE_READER, name="reader")
    result = run(
        f"visual-mic+{reader}", "vibration-cer", data, overrides=[*SMALL, "system.scales=2"]
    )
    assert (result.record.system, result.metrics["cer"].errors) == ("visual-mic+reader", 0)
    assert result.record.settings["visual-mic"]["scales"] == 2
    with pytest.raises(BenchError, match="speech passes between"):
        run(f"{reader}+visual-mic", "vibration-cer", data)
    with pytest.raises(BenchError, match=r"as in system\.reader\.x=1"):
        run(f"visual-mic+{reader}", "vibration-cer", data, overrides=["system.x=1"])


def test_a_judge_scores_what_it_hears_beside_what_it_makes_of_real_sound():
    code = """
        class System:
            def predict(self, inputs):
                return ["clip number 0" if abs(i.audio()).max() > 0.3 else "clip" for i in inputs]
    """
    babble_corpus("r", 2)
    write_wav("p/0.wav", babble(0) / 10)
    result = score("lip-speech", "p", references="r", judge=card("j", code))
    assert (result.metrics["wer"].errors, result.metrics["wer"].length) == (2 + 3, 6)
    assert result.record.judge.on_references == 1 / 6
    assert "wer" not in score("lip-speech", "p", references="r").metrics


@given(st.text("a/.%2F\\:\n中", min_size=1))
def test_any_id_names_a_file_inside_its_folder(id):
    name = Path(sound_name(id))
    assert not name.is_absolute()
    assert not any(part.startswith(".") for part in name.parts)
    assert unquote(name.with_suffix("").as_posix()) == id


def test_a_result_among_the_recordings_adds_no_item_and_a_repeat_loses_no_file():
    data = Data(path=babble_corpus("d", 2))
    first = score("vibration-audio", "d", data, out="d/results/r", floors=False)
    write("d/results/r/predictions/NOTES.txt", "mine")
    assert score("vibration-audio", "d", data, out="d/results/r", floors=False).rows == first.rows
    assert Path("d/results/r/earlier/1/predictions/NOTES.txt").exists()
    score("vibration-audio", "d", data, out="d/results", floors=False)
    assert find_results(Path("d")) == [Path("d/results"), Path("d/results/r")]


def test_sixteen_bit_values_are_scaled_as_integers_and_fail_as_floats():
    assert OUTPUTS["speech"].checked(([16384, -32768], RATE))[0].tolist() == [0.5, -1]
    write_wav("r/take%201.wav", babble(0))
    write_audio(Path("p/take%201.wav"), babble(0) * 32768, exact=True)
    (row,) = score("lip-speech", "p", references="r").rows
    assert (row["id"], row["failure"], row["stoi"]) == ("take%201", "out of range", 0)
    assert score("vibration-audio", "p", references="r").metrics["stoi"].value > 0.99


@pytest.mark.slow
def test_workers_import_nothing_from_the_working_folder():
    babble_corpus("r", 1)
    for name in ("loky", "tokenize"):
        write(f"{name}.py", "open('ran', 'w')")
    code = "import silentbench; silentbench.score('lip-speech', 'r', references='r')"
    subprocess.run([sys.executable, "-P", "-c", code], check=True)
    assert not Path("ran").exists()

import json
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from makers import TONE_READER, card, tone_corpus, tones, truncate, write

from silentbench import BenchError, Data, export_data, open_video, run, score
from silentbench.systems.card import find_card
from silentbench.systems.code_version import code_version

PROGRAM = """
import sys, time, wave
texts = {3200: "甲", 6400: "甲乙", 9600: "甲乙丙"}
with open(sys.argv[2], "w", encoding="utf-8") as out:
    for line in open(sys.argv[1]):
        id, path = line.split()
        text = texts[wave.open(path).getnframes()]
        print(text, file=open("calls", "a", encoding="utf-8"))
        if text == "甲乙":
            FAULT
        print(id, text, file=out, flush=True)
"""


@pytest.fixture
def data():
    return Data(path=tone_corpus("d", test=["甲", "甲乙", "甲乙丙"]))


def command_card(code, *more, accepts="speech"):
    write("s/program.py", textwrap.dedent(code))
    command = json.dumps([sys.executable, "program.py", "{inputs}", "{outputs}", *more])
    return write("s/card.yaml", f"name: c\naccepts: {accepts}\nproduces: text\ncommand: {command}")


def test_a_program_reads_wav_files_and_writes_texts(data):
    result = run(command_card(PROGRAM.replace("FAULT", "pass")), "asr-cer", data)
    assert (result.record.failed, result.metrics["cer"].errors) == (0, 0)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("out.write(id + ' torn'); sys.exit(3)", "ChildProcessError"),
        ("continue", "ChildProcessError"),
        ("time.sleep(600)", "TimedOut"),
    ],
)
def test_a_programs_fault_costs_one_item_and_finished_ones_are_kept(data, fault, reason):
    overrides = ["timeout=2"] * (reason == "TimedOut")
    result = run(
        command_card(PROGRAM.replace("FAULT", fault)), "asr-cer", data, overrides=overrides
    )
    assert result.predictions == {"test0": "甲", "test2": "甲乙丙"}
    assert [row["failure"] for row in result.rows] == [None, reason, None]
    calls = Path("s/calls").read_text("utf-8").split()
    assert (calls.count("甲"), calls.count("甲乙丙")) == (1, 1)


def test_a_program_gets_silent_video_under_an_opaque_name_and_its_checkpoint(data):
    code = """
        import av, sys
        with open(sys.argv[2], "w") as out:
            for id, path in map(str.split, open(sys.argv[1])):
                video = av.open(path)
                frames = sum(1 for _ in video.decode(video=0))
                weights = open(sys.argv[3]).read()
                print(id, frames, len(video.streams), "test" in path, weights, file=out)
    """
    system = command_card(code, "{checkpoint}/weights", accepts="vibration")
    write("w/weights", "loaded")
    small = ["camera.width=8", "camera.height=8", "camera.fps=2000"]
    result = run(system, "vibration-cer", data, checkpoint="w", overrides=small)
    assert result.predictions["test1"] == "800 1 False loaded"
    with pytest.raises(BenchError, match="--checkpoint"):
        run(system, "vibration-cer", data)


def test_a_missing_program_is_refused_before_any_item(data):
    text = "name: c\naccepts: speech\nproduces: text\ncommand: [./absent, '{inputs}', '{outputs}']"
    with pytest.raises(BenchError, match=r"\./absent is no program"):
        run(write("card.yaml", text), "asr-cer", data)


def test_a_python_system_that_hangs_costs_one_item(data):
    hang = """
def read(item, read=read):
    text = read(item)
    while text == "甲":
        pass
    return text
"""
    result = run(card("s", TONE_READER + hang, extra="timeout: 0.5"), "asr-cer", data)
    assert [row["failure"] for row in result.rows] == ["TimedOut", None, None]


def test_the_harnesss_own_slowness_does_not_time_a_system_out(data, monkeypatch):
    def slow(*_):
        time.sleep(0.6)
        return tones("甲")

    monkeypatch.setattr("silentbench.tasks.sources.read_audio", slow)
    assert (
        run(card("s", TONE_READER, extra="timeout: 0.3"), "asr-cer", data, limit=1).record.failed
        == 0
    )


def test_exported_inputs_hold_no_answer_and_their_ids_score(data):
    truncate("d/test0.wav")
    listing = export_data("asr-cer", data, "e")
    assert not any("test" in path.name for path in Path("e").iterdir())
    lines = []
    for id, path in (line.split(maxsplit=1) for line in listing.read_text().splitlines()):
        lines.append(f"{id} {'甲乙丙'[: soundfile.info(path).frames // 3200]}")
    result = score("asr-cer", write("p", "\n".join(lines)), data)
    assert (result.predictions, result.record.failed) == ({"test1": "甲乙", "test2": "甲乙丙"}, 1)
    with pytest.raises(BenchError, match="holds other files"):
        export_data("asr-cer", data, "d")


@pytest.mark.slow
def test_exported_videos_are_the_default_conditions():
    data = Data(path=tone_corpus("d", test=["甲"]))
    id, path = export_data("vibration-cer", data, "e").read_text().split()
    total = sum(int(block.sum(dtype=np.int64)) for block in open_video(path).blocks())
    code = """
        class System:
            def predict(self, inputs):
                return [str(sum(int(frame.sum()) for frame in inputs[0].frames()))]
    """
    streamed = run(card("s", code, "vibration"), "vibration-cer", data)
    scored = score("vibration-cer", write("p", f"{id} {total}"), data)
    assert scored.predictions == streamed.predictions
    assert scored.record.simulation == streamed.record.simulation


def test_a_new_system_runs_at_once_and_is_never_overwritten(bench):
    assert bench("new-system my-net").status == 0
    result = bench("run --system my-net.yaml --task asr-cer --limit 2 --json").json
    assert (result["system"], result["failed"]) == ("my-net", 0)
    assert "already exists" in bench("new-system my-net").err


def test_an_installed_package_adds_cards_by_name(bench, monkeypatch):
    write("site/lab-1.dist-info/METADATA", "Name: lab\nVersion: 1\n")
    write("site/lab-1.dist-info/entry_points.txt", "[silentbench.cards]\nlab = lab_cards\n")
    write("site/lab_cards/__init__.py", "raise SystemExit('listing must not import it')")
    write("site/lab_cards/theirs.yaml", "name: theirs\naccepts: speech\nproduces: text")
    monkeypatch.syspath_prepend(Path("site").absolute())
    assert "theirs" in [row["name"] for row in bench("list --json").json["systems"]]


def test_a_script_that_cannot_start_ends_the_run(data):
    write("run.sh", "echo no interpreter").chmod(0o755)
    text = "name: c\naccepts: speech\nproduces: text\ncommand: [./run.sh, '{inputs}', '{outputs}']"
    with pytest.raises(BenchError, match="#! line"):
        run(write("card.yaml", text), "asr-cer", data)


def test_a_commands_paths_stay_out_of_the_result(data):
    system = command_card(PROGRAM.replace("FAULT", "pass"), "--model=/home/someone/m.bin")
    assert run(system, "asr-cer", data).record.card["command"][-1] == "--model=.../m.bin"


def test_editing_what_a_script_imports_changes_its_version():
    system, versions = find_card(command_card("import helper")), set()
    for value in "12":
        write("s/helper.py", f"X = {value}")
        versions.add(code_version(system, {}))
    assert len(versions) == 2

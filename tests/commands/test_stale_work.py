"""Work is reused exactly when the code, the weights and the data have the same content."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from makers import card, tone_corpus, write

import silentbench
from silentbench import BenchError, Data, View, identity, read_result, run, train
from silentbench.systems.card import find_card
from silentbench.systems.code_version import code_version

LEARNS = """
from pathlib import Path
class System:
    def __init__(self, **settings):
        self.settings = settings
    def train(self, train, dev, out):
        with open("trainings", "a") as file:
            file.write(".")
        (out / "w").write_text({answer}, "utf-8")
    def load(self, checkpoint):
        self.answer = (checkpoint / "w").read_text("utf-8")
    def predict(self, inputs):
        return [self.answer] * len(inputs)
"""


@pytest.fixture
def data():
    return tone_corpus("d", train=["丙"], test=["甲", "甲乙", "乙"]).parent


def said(result):
    return "".join(sorted(set(result.predictions.values())))


def trainings():
    return len(Path("trainings").read_text())


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("model.py", "import model"),
        ("nets/model.py", "from nets import model"),
        ("nets/model.py", "import importlib\nmodel = importlib.import_module('nets.' + 'model')"),
        ("model.py", "import sys, model\nsys.modules['old_name'] = model"),
        ("src/model.py", "import sys\nsys.path.insert(0, __file__[:-9] + 'src')\nimport model"),
    ],
)
def test_two_systems_each_run_their_own_module_of_one_name(data, file, code):
    for name, answer in (("a", "甲"), ("b", "乙")):
        card(name, code + LEARNS.format(answer="model.ANSWER"), name=name)
        write(f"{name}/{file}", f"ANSWER = '{answer}'")
    assert [said(run(f"{name}/card.yaml", "asr-cer", data)) for name in "aba"] == list("甲乙甲")
    assert trainings() == 2
    write(f"a/{file}", "ANSWER = '丙'")  # within the second, and of the same size
    assert said(run("a/card.yaml", "asr-cer", data)) == "丙"
    write(f"a/{file}", "ANSWER = '丙'  # A comment costs no training.")
    assert said(run("a/card.yaml", "asr-cer", data)) == "丙" and trainings() == 3
    assert "model" not in sys.modules


def test_cards_in_a_subfolder_run_the_modules_of_their_own_repositories(data):
    code = "import os, sys\nsys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))\n"
    for name, answer in (("a", "甲"), ("b", "乙")):
        card(f"{name}/bench", code + "import net" + LEARNS.format(answer="net.ANSWER"))
        write(f"{name}/net.py", f"ANSWER = '{answer}'")
        assert said(run(f"{name}/bench/card.yaml", "asr-cer", data)) == answer


@pytest.mark.parametrize("command", ["[python, -m, pkg.decode", "[sh, run.sh"])
def test_a_programs_version_covers_the_code_that_it_runs(command):
    write("s/run.sh", 'python "$(dirname $0)"/pkg/decode.py "$@"')
    write("s/pkg/decode.py", "from pkg import model")
    head = "name: s\naccepts: speech\nproduces: text\n"
    path, versions = (
        write("s/c.yaml", f"{head}command: {command}, '{{inputs}}', '{{outputs}}']"),
        set(),
    )
    for number in (1, 2, 2):
        write("s/pkg/model.py", f"SIZE = {number}")
        versions.add(code_version(find_card(path), {}))
    assert len(versions) == 2


def test_the_systems_of_a_chain_keep_their_modules_apart_even_when_they_import_late(data):
    late = "class System:\n    def predict(self, inputs):\n        import model\n        return "
    card("a", late + "[(i.audio() * model.GAIN, 16000) for i in inputs]", produces="speech")
    card("b", late + "[model.ANSWER] * len(inputs)", name="b", extra="batch: 1")
    write("a/model.py", "GAIN = 1")
    write("b/model.py", "ANSWER = '甲'")
    assert said(run("a/card.yaml+b/card.yaml", "asr-cer", data)) == "甲"


@pytest.mark.parametrize(
    ("setting", "file", "answer"),
    [
        ("hparams.txt", "s/hparams.txt", "Path('s/hparams.txt').read_text('utf-8')"),
        ("base", "base/deep/w", "Path('base/deep/w').read_text('utf-8')"),
        ("net:Net", "s/net.py", "Path('s/net.py').read_text('utf-8')"),
    ],
)
def test_editing_what_a_setting_names_trains_afresh(data, setting, file, answer):
    system = card("s", LEARNS.format(answer=answer), extra=f"settings: {{of: '{setting}'}}")
    for text in "甲乙":
        write(file, text)
        assert said(run(system, "asr-cer", data)) == text


def test_a_folder_that_the_system_writes_to_costs_no_training(data):
    settings = "settings: {exp_dir: logs, root: ., empty: ''}"
    system = card("s", LEARNS.format(answer="'甲'"), extra=settings)
    for number in range(2):
        write(f"logs/{number}", "a line")
        run(system, "asr-cer", data)
    assert trainings() == 1


@pytest.mark.parametrize("word", ["model/w", "model", "--model=model/w"])
def test_editing_what_a_command_names_drops_the_old_answers(data, word):
    """The program fails once, so that the run's other answers are kept."""
    write("s/run.sh", 'mkdir ../once && exit 1\nread id _ < "$1"\necho $id $(cat model/w) > "$2"')
    command = f"command: [sh, run.sh, '{{inputs}}', '{{outputs}}', '{word}']"
    system = write("s/card.yaml", f"name: s\naccepts: speech\nproduces: text\nbatch: 1\n{command}")
    for text in "甲乙":
        write("s/model/w", text)
        assert said(run(system, "asr-cer", data)) == text


def test_a_copy_of_the_data_goes_on_with_a_training_and_an_edit_does_not(data):
    stops = LEARNS.format(answer="'甲' if Path('go').exists() else 1 / 0")
    system = card("s", stops.replace("with open", "(out / 's').touch()\n        with open"))
    with pytest.raises(ZeroDivisionError):
        train(system, "asr-cer", data, out="w")
    Path("go").touch()
    shutil.copytree(data, "edited")
    shutil.copy("d/test0.wav", "edited/train0.wav")
    with pytest.raises(BenchError, match="other settings, code or data"):
        train(system, "asr-cer", "edited", out="w")
    shutil.copytree(data, "copy", copy_function=shutil.copyfile)
    assert (train(system, "asr-cer", "copy", out="w") / "checkpoint.json").exists()


def test_clearing_the_cache_keeps_its_weights_in_use_and_no_pictures():
    system = card("s", LEARNS.format(answer="'甲'"))
    sheet = write(Path(os.environ["SILENTBENCH_CACHE"], "sheets/a.png"), "mouths")
    for _ in range(2):
        run(system, "asr-cer", limit=1)
        silentbench.clear_cache()
    assert trainings() == 1 and not sheet.exists()


def test_takes_that_swap_their_names_do_not_swap_their_signals():
    across = np.arange(32) + np.zeros((32, 1))
    for name, size in (("a", 0), ("b", 0.3)):
        shifts = size * np.sin(np.arange(100) / 2)[:, None, None]
        np.save(write(f"v/{name}.npy", ""), (99 + 90 * np.sin(across + shifts)).astype("u1"))
        os.utime(f"v/{name}.npy", (1e9, 1e9))
        write(f"v/{name}.txt", name)
    code = "class System:\n    def predict(self, i): return ['ab'[bool(e.flow().any())] for e in i]"
    system, data = card("s", code, "vibration"), Data(path="v", view=View(fps=2000))
    assert run(system, "vibration-wer", data).predictions == {"a": "a", "b": "b"}
    for old, new in ("ax", "ba", "xb"):
        Path(f"v/{old}.npy").rename(f"v/{new}.npy")
    assert run(system, "vibration-wer", data).predictions == {"a": "b", "b": "a"}


def test_a_large_file_is_read_in_part_and_a_known_one_not_at_all(monkeypatch):
    monkeypatch.setattr(identity, "SETTLED_NANOSECONDS", 0)
    with (huge := Path("huge.raw")).open("wb") as file:
        file.truncate(10**11)  # sparse: reading it whole would take minutes
    before = identity.recording_hashes([huge]), identity.recording_version(huge)
    for place, is_sampled in ((10**6, False), (10**11 - 1, True)):
        time.sleep(0.02)
        with huge.open("r+b") as file:
            file.seek(place)
            file.write(b"x")
        assert (identity.recording_hashes([huge]) != before[0]) == is_sampled
        assert identity.recording_version(huge) != before[1]
    known = identity.recording_hashes([huge])
    monkeypatch.setattr(Path, "open", None)
    assert identity.recording_hashes([huge]) == known


def test_a_result_names_its_weights_and_code_and_no_training_that_did_not_make_them(data):
    system = card("s", LEARNS.format(answer="'甲'"))
    weights = train(system, "asr-cer", data, out="w")
    first = run(system, "asr-cer", data, checkpoint=weights).record
    assert first.training and set(first.code) == {"silentbench", "mine"}
    shutil.copytree("w", "copy")
    write("copy/train.log", "one more line")
    assert run(system, "asr-cer", data, checkpoint="copy").record.weights == first.weights
    write("w/w", "乙")
    card("s", LEARNS.format(answer="'丙'"))
    second = run(system, "asr-cer", data, checkpoint=weights).record
    assert second.weights != first.weights and second.code["mine"] != first.code["mine"]
    assert second.training is second.seen_in_training is None


def test_a_folder_named_demo_wins_or_is_refused(data):
    system = card("s", LEARNS.format(answer="'甲'"), extra="demo_weights: shipped")
    write("s/shipped/w", "乙")
    assert said(run(system, "asr-cer", data, checkpoint="demo")) == "乙"
    Path("demo").mkdir()
    with pytest.raises(BenchError, match=r"Write \./demo for the first"):
        run(system, "asr-cer", data, checkpoint="demo")
    train(system, "asr-cer", data, out="demo")
    assert said(run(system, "asr-cer", data, checkpoint="demo")) == "甲"


def test_runs_that_finish_into_one_folder_are_all_kept(data):
    gate = threading.Barrier(3)

    class Waiting:
        def __init__(self, name):
            self.name = name

        def predict(self, inputs):
            gate.wait(20)
            return [self.name] * len(inputs)

    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda name: run(Waiting(name), "asr-cer", data, out="r"), "甲乙丙")
        assert list(map(said, results)) == list("甲乙丙")
    kept = [read_result(file) for file in Path("r").rglob("result.json")]
    assert sorted(map(said, kept)) == sorted("甲乙丙")
    assert all(result.record.system == said(result) for result in kept)


def test_a_second_submission_with_another_card_moves_the_first_aside(data, capsys):
    result = run(card("s", LEARNS.format(answer="'甲'")), "asr-cer", data)
    folder, _ = (silentbench.submit(result, licence=licence) for licence in ("MIT", "CC0"))
    assert "MIT" in (folder / "earlier/1/card.yaml").read_text("utf-8")
    assert "earlier" in capsys.readouterr().err


def test_a_repeat_predicts_only_the_item_that_failed(data):
    code = """
    class System:
        def predict(self, inputs):
            sounds = [item.audio() for item in inputs]
            with open("calls", "a") as file:
                file.write("." * len(sounds))
            return ["甲"] * len(sounds)
    """
    sound = Path("d/test1.wav").read_bytes()
    write("d/test1.wav", "damaged")
    assert run(card("s", code), "asr-cer", data).record.failed == 1
    Path("d/test1.wav").write_bytes(sound)
    assert run("s/card.yaml", "asr-cer", data).record.failed == 0
    assert Path("calls").read_text() == "..."


@pytest.mark.slow
def test_a_commands_program_ends_when_the_harness_is_killed(data):
    os.mkfifo("alive")
    write("s/run.sh", "exec 3> ../alive\n(sleep 40; echo survived >&3) &\necho started >&3\nwait")
    command = "command: [sh, run.sh, '{inputs}', '{outputs}']"
    write("s/card.yaml", f"name: s\naccepts: speech\nproduces: text\n{command}")
    line = "-m silentbench run --system s/card.yaml --task asr-cer --data d"
    with subprocess.Popen([sys.executable, *line.split()]) as harness, Path("alive").open() as pipe:
        assert pipe.readline() == "started\n"
        time.sleep(0.5)
        harness.kill()
        assert pipe.read() == ""  # It ends once no process holds the pipe.

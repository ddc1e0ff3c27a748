import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from makers import TONE_READER, card, tone_corpus

from silentbench import Data, parallel, read_result, run, train
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.systems.training import Training
from silentbench.tasks.task import find_task

TEXTS = ["甲乙", "乙丙", "丙甲", "甲丙"]
LEARNER = """
import time
from pathlib import Path
from silentbench import WORK, atomic

class System(System):
    def train(self, train, dev, out):
        for step in range(2):
            if not (done := out / WORK / str(step)).exists():
                time.sleep(float(Path("pause").read_text()))
                with atomic(done) as scratch:
                    scratch.touch()
                with open("steps", "a") as log:
                    log.write(str(step))
        with atomic(out / "weights") as scratch:
            scratch.write_text("whole")

    def load(self, checkpoint):
        assert (checkpoint / "weights").read_text() == "whole"
"""
# Forks a run for each change to a folder's entries, and kills it just before that change.
KILLER = """
import itertools, os, signal, sys
import silentbench.commands.run
from silentbench import Data, run

def until_killed(number):
    changes = itertools.count()
    def hook(event, _):
        if event in ("os.rename", "os.remove", "os.rmdir") and next(changes) == number:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)
    run("card.yaml", "asr-cer", Data(path="d"), out=f"out{number}")
    os._exit(0)

for number in itertools.count():
    os.environ["SILENTBENCH_CACHE"] = f"cache{number}"
    if not os.fork():
        until_killed(number)
    if os.wait()[1] != signal.SIGKILL:
        break
    with open("steps", "a") as log:
        log.write(" ")
print(number)
"""


@pytest.fixture
def system(tmp_path):
    tone_corpus("d", train=["甲"], test=TEXTS)
    Path("pause").write_text("0")
    return card(tmp_path, TONE_READER + LEARNER)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs Unix")
def test_a_kill_at_any_change_on_disk_loses_nothing_and_changes_no_score(system, monkeypatch):
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", KILLER], env=one_thread, capture_output=True)
    *killed, _ = Path("steps").read_text().split(" ")
    assert int(done.stdout) == len(killed) >= 20, done.stderr
    undisturbed = read_result(f"out{len(killed)}")
    for number, before in enumerate(killed):
        monkeypatch.setenv("SILENTBENCH_CACHE", f"cache{number}")
        Path("steps").write_text(before)
        result = run(system, "asr-cer", Data(path="d"), out=f"out{number}")
        assert result.metrics == undisturbed.metrics and result.rows == undisturbed.rows
        assert Path("steps").read_text() in ("01", "0", "1")  # A step may die before it is logged.
        kept = {file.name for file in Path(f"cache{number}/checkpoints").glob("*/*")}
        assert {name for name in kept if not name.endswith(("sentences.txt", "hashes.txt"))} == {
            "weights",
            "checkpoint.json",
        }


def test_a_run_takes_the_weights_that_train_has_cached(system):
    train(system, "asr-cer", Data(path="d"))
    run(system, "asr-cer", Data(path="d"))
    assert Path("steps").read_text() == "01"


@pytest.mark.slow
def test_a_worker_that_crashes_after_an_idle_time_is_noticed(monkeypatch):
    monkeypatch.setattr(parallel, "IDLE_SECONDS", 0.2)
    worker = parallel.Worker()
    first = worker.call(os.getpid)
    while Path(f"/proc/{first}").exists():
        time.sleep(0.1)
    with pytest.raises(parallel.Crashed):
        worker.call(os._exit, 1)


@pytest.mark.slow
def test_two_runs_that_share_a_cache_train_once(system):
    Path("pause").write_text("0.7")
    line = "-m silentbench run --system card.yaml --task asr-cer --data d --out"
    runs = [subprocess.Popen([sys.executable, *line.split(), name]) for name in "ab"]
    assert [each.wait() for each in runs] == [0, 0]
    assert Path("steps").read_text() == "01"
    assert read_result("a").predictions == read_result("b").predictions


def test_a_full_disk_stops_a_run_and_fails_no_item(tmp_path, bench, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tone_corpus("d", test=TEXTS)
    saver = "class System(System):\n    def predict(self, inputs):\n"
    saver += "        return [item.save(Path()) and read(item) for item in inputs]"
    system = card(tmp_path, f"from pathlib import Path\n{TONE_READER}\n{saver}")
    line = f"run --system {system} --task asr-cer --data d --json"
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        stopped = bench(line)
    assert stopped.status == 2 and "No space left" in stopped.err
    assert bench(line).json["metrics"]["cer"]["value"] == 0


def test_weights_for_one_kind_of_input_are_not_taken_for_another(tmp_path):
    either = find_card(card(tmp_path, TONE_READER, "[speech, vibration]", produces="speech"))
    dataset, task = Data(path=tone_corpus("d", train=["甲"])).load(), find_task("vibration-cer")
    first, second = (
        Training(either, configure(either, []), task.step(sees, "speech"), dataset)
        for sees in ("speech", "vibration")
    )
    assert first.key != second.key

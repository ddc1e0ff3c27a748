import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from makers import TONE_READER, babble_corpus, card, tone_corpus, write
from safetensors.numpy import load_file

import silentbench
from silentbench import CannotRun, Data, read_result, spread

distributed = pytest.importorskip("distributed")

TEXTS = ["甲乙", "乙丙", "丙甲", "甲甲乙", "乙乙丙", "丙丙甲", "甲丙", "乙甲"]
SMALL = "camera.width=32 camera.height=32 object.motion=0.05"
WITNESS = """
import os, time
from pathlib import Path

class System(System):
    def predict(self, inputs):
        Path(f"seen-{os.getppid()}").touch()
        time.sleep(0.2)
        return [read(item) for item in inputs]
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two worker processes on loopback. They start in another folder than any test's."""
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=tmp_path_factory.mktemp("dask"),
    ) as started:
        yield started


def on(cluster):
    return f"--scheduler {cluster.scheduler_address}"


def test_jobs_run_elsewhere_and_come_back_in_order(cluster):
    with silentbench.cluster(cluster.scheduler_address):
        done = list(
            spread(lambda job: (job, os.getpid(), Path.cwd()), [(abs, -n) for n in range(99)])
        )
    jobs, processes, folders = zip(*done, strict=True)
    assert jobs == tuple((abs, -n) for n in range(99))
    assert os.getpid() not in processes and set(folders) == {Path.cwd()}
    assert list(spread(lambda _: os.getpid(), [0])) == [os.getpid()]


def test_a_worker_that_is_killed_half_way_changes_nothing(cluster, bench, tmp_path):
    tone_corpus("d", test=TEXTS * 2)
    Path("d/test3.wav").write_bytes(b"damaged")
    system = card(tmp_path, TONE_READER + WITNESS, extra="batch: 2")
    line = f"run --system {system} --task asr-cer --data d --json --out"
    victim = next(iter(cluster.workers.values())).pid

    def kill_at_work():
        while not (tmp_path / f"seen-{victim}").exists():
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill_at_work, daemon=True)
    killer.start()
    there, here = bench(f"{line} there {on(cluster)}"), bench(f"{line} here")
    assert not killer.is_alive()
    assert there.json["metrics"] == here.json["metrics"] and there.json["failed"] == 1
    assert read_result("there").predictions == read_result("here").predictions
    assert "test3 failed" in there.err


def test_simulating_exporting_and_extracting_write_the_same_files(cluster, bench):
    tone_corpus("d", test=TEXTS[:2])
    for name, option in {"here": "", "there": on(cluster)}.items():
        assert not bench(f"data simulate --data d --out {name} {SMALL} {option}").status
        video = min(Path(name).rglob("*.mkv"))
        assert not bench(f"extract {video} --out {name}.npz {option}").status
        assert not bench(f"data export --task asr-cer --data d --out {name}-in {option}").status
    assert Path("here/manifest.jsonl").read_bytes() == Path("there/manifest.jsonl").read_bytes()
    np.testing.assert_allclose(np.load("here.npz")["pas"], np.load("there.npz")["pas"], atol=1e-4)
    here, there = (
        [f.read_bytes() for f in sorted(Path(n).glob("*.wav"))] for n in ("here-in", "there-in")
    )
    assert here == there and len(here) == 2


def test_speech_gets_the_same_scores(cluster, bench):
    babble_corpus("references")
    line = "score --task lip-speech --references references --predictions references --json"
    assert bench(f"{line} {on(cluster)}").json["metrics"] == bench(line).json["metrics"]


def test_gmm_hmm_trains_to_the_same_weights(cluster):
    data = Data(path=tone_corpus("d", train=TEXTS * 9, dev=TEXTS[:2]))
    overrides = ["system.monophone.passes=4", "system.triphone.passes=2"]
    here = silentbench.train("gmm-hmm", "asr-cer", data, out="here", overrides=overrides)
    with silentbench.cluster(cluster.scheduler_address):
        there = silentbench.train("gmm-hmm", "asr-cer", data, out="there", overrides=overrides)
    ours, theirs = (load_file(folder / "hmm.safetensors") for folder in (here, there))
    for name, values in ours.items():  # Processes may have compiled a kernel differently.
        np.testing.assert_allclose(theirs[name], values, rtol=1e-3, atol=1e-4, err_msg=name)


def test_a_users_training_spreads_its_own_methods(cluster, bench, tmp_path):
    tone_corpus("d", train=TEXTS[:3])
    write("own/beside.py", "def double(text):\n    return 2 * text")
    learner = """
    import beside, silentbench

    class System:
        predict = print

        def prepare(self, example):
            return beside.double(example.text)

        def train(self, train, dev, out):
            prepared = sorted(silentbench.spread(self.prepare, train))
            (out / "seen").write_text(" ".join(prepared), "utf-8")
    """
    system = card(tmp_path / "own", learner)
    assert not bench(
        f"train --system {system} --task asr-cer --data d --out w {on(cluster)}"
    ).status
    assert Path("w/seen").read_text("utf-8").split() == sorted(2 * text for text in TEXTS[:3])


def test_a_program_imports_its_neighbours_and_is_timed_out(cluster, bench):
    tone_corpus("d", test=TEXTS[:1])
    write("neighbour.py", "TEXT = '甲乙'")
    answer = "open(sys.argv[2], 'w').write(open(sys.argv[1]).read()[:17] + neighbour.TEXT)"
    write("program.py", f"import sys, time, neighbour\ntime.sleep(0.3)\n{answer}")
    command = 'command: [python3, program.py, "{inputs}", "{outputs}"]'
    write("card.yaml", f"name: mine\naccepts: speech\nproduces: text\n{command}")
    line = f"run --system card.yaml --task asr-cer --data d --json {on(cluster)}"
    assert bench(line).json["metrics"]["cer"]["value"] == 0
    assert "no answer within 0.1 s" in bench(line, "timeout=0.1").err


def test_a_worker_that_cannot_see_the_files_says_so(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "cwd", lambda: tmp_path / "unshared")
    with silentbench.cluster(cluster.scheduler_address), pytest.raises(CannotRun, match="unshared"):
        list(spread(abs, [1]))


def test_an_address_that_is_none_is_refused(bench):
    done = bench("run --system gmm-hmm --task asr-wer --scheduler nonsense://127.0.0.1:1")
    assert done.status == 2 and "No Dask scheduler" in done.err

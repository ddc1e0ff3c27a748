import json
import subprocess
import sys
from pathlib import Path

import pytest
from makers import card, tone_corpus

from silentbench import Data, train

LEARNER = """
import json, os, torch
from silentbench_baselines.training.loop import Schedule, fit

class System:
    def predict(self, inputs):
        return [""] * len(inputs)

    def train(self, train, dev, out):
        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Tanh(), torch.nn.Linear(8, 1))
        x, y, losses, seen = torch.randn(9, 8), torch.randn(9, 1), [], []

        def loss(batch):
            seen.extend(batch)
            if len(losses) == 3 and os.path.exists("stop"):
                raise KeyboardInterrupt
            return (model(x[batch]) - y[batch]).square().mean()

        schedule = Schedule(epochs=6, batch=4, warmup=2, rate=0.2, clip=1, average=2)
        fit(model, loss, [1] * 9, schedule, width=8, seed=0, state_file=out / "state.pt",
            title="Learning", after_epoch=lambda _, mean: losses.append(mean))
        learnt = {"losses": losses, "outputs": model(x).flatten().tolist(), "seen": len(seen)}
        (out / "learnt.json").write_text(json.dumps(learnt))
"""


def test_two_processes_go_on_from_one_and_end_with_its_weights(tmp_path):
    """The last batch of each epoch has one sample, so a process is left without any."""
    system, data = card(tmp_path, LEARNER), Data(path=tone_corpus("d", train=["甲"]))
    train(system, "asr-cer", data, out="one")
    Path("stop").touch()
    with pytest.raises(KeyboardInterrupt):
        train(system, "asr-cer", data, out="two")
    Path("stop").unlink()
    launch = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d"
    launch += " --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1 -m silentbench"
    line = f"{launch} train --system card.yaml --task asr-cer --data {data.path} --out two"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True)
    assert done.stdout == "two\n", done.stderr
    one, two = (json.loads(Path(name, "learnt.json").read_text()) for name in ("one", "two"))
    assert two["losses"] == pytest.approx(one["losses"][3:], rel=1e-4)
    assert two["outputs"] == pytest.approx(one["outputs"], abs=1e-4)
    assert (one["seen"], two["seen"]) == (6 * 9, 3 * 5)


def test_a_launched_run_refuses_to_train_instead_of_hanging(tmp_path, bench, monkeypatch):
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("RANK", "1")
    data = tone_corpus("d", train=["甲"], test=["乙"])
    done = bench(f"run --system {card(tmp_path, LEARNER)} --task asr-cer --data {data}")
    assert done.status == 2 and "Only `train`" in done.err

"""On a pretend machine with two GPUs, and with tensors that only claim to be elsewhere."""

import io
import pickle
import subprocess
import sys

import pytest
import torch

from silentbench import BenchError, devices, parallel

PRETEND = """
import torch
current = [0]
def set_device(name):
    assert torch.device(name).index < 2
    current[0] = torch.device(name).index
pretended = dict(
    is_available=lambda: True,
    is_initialized=lambda: True,
    device_count=lambda: 2,
    current_device=lambda: current[0],
    set_device=set_device,
    get_device_name=lambda name=None: f"GPU {torch.device(name).index if name else current[0]}",
)
"""


@pytest.fixture
def two_gpus(monkeypatch):
    exec(PRETEND, names := {})
    for name, function in names["pretended"].items():
        monkeypatch.setattr(torch.cuda, name, function)


@pytest.mark.parametrize("asked", ["auto", "cuda"])
def test_a_launchers_process_takes_its_own_gpu_and_the_result_names_it(
    two_gpus, monkeypatch, asked
):
    assert devices.resolve_device(asked) == "cuda:0"
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert devices.resolve_device(asked) == "cuda:1"
    assert devices.hardware()["gpu"] == "GPU 1" and "gpu" not in devices.hardware("cpu")
    assert not torch.backends.cudnn.allow_tf32


def test_a_named_gpu_is_taken_or_refused(two_gpus):
    assert devices.resolve_device("cuda:1") == "cuda:1" and torch.cuda.current_device() == 1
    with pytest.raises(BenchError, match="cuda:2 is not available"):
        devices.resolve_device("cuda:2")


@pytest.mark.slow
def test_a_clusters_workers_on_one_machine_take_different_gpus(monkeypatch):
    monkeypatch.setenv(devices.ON_CLUSTER, "1")
    code = f"""{PRETEND}
vars(torch.cuda).update(pretended)
import silentbench
print(silentbench.resolve_device(), flush=True)
input()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    workers = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(2)]
    taken = sorted(worker.stdout.readline() for worker in workers)
    for worker in workers:
        worker.communicate("\n")
    assert taken == ["cuda:0\n", "cuda:1\n"]


class OnGpu(torch.Tensor):
    device = torch.device("cuda:0")

    def cpu(self):
        return self.as_subclass(torch.Tensor)

    def __reduce_ex__(self, protocol):
        raise RuntimeError("A worker without a GPU could not open this.")


def test_work_for_a_cluster_leaves_its_gpu_behind():
    network = torch.nn.Linear(2, 1)
    network.register_buffer("scale", torch.tensor([3.0]).as_subclass(OnGpu))
    parallel.dump_for_workers(lambda x: network(x) * network.scale, file := io.BytesIO())
    work = pickle.loads(file.getvalue())
    assert work(torch.ones(2)) == network(torch.ones(2)) * 3

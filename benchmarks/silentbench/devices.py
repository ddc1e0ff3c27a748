"""Which processor a system gets, when several processes share a machine's GPUs."""

import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

lazy import torch
lazy from filelock import FileLock, Timeout

from silentbench.errors import BenchError
from silentbench.storage import cache_folder, digest

ON_CLUSTER = "SILENTBENCH_ON_CLUSTER"  # set in a process that works for a Dask worker
_held: list[Any] = []


def resolve_device(name: str = "auto") -> str:
    """A device for torch. "auto" and "cuda" give each process of a machine a GPU of its own."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return "cpu"
    try:
        if name in ("auto", "cuda"):
            name = f"cuda:{_place() % torch.cuda.device_count()}"
        if torch.device(name).type == "cuda":
            torch.cuda.set_device(name)  # It is then also what a plain "cuda" means.
            _keep_float32()
        else:
            torch.empty(0, device=name)
    except Exception:  # Each backend has an exception of its own.
        raise BenchError(f"device={name} is not available here. Try device=cpu.") from None
    return name


def _place() -> int:
    """This process's number among those of its machine."""
    if "LOCAL_RANK" in os.environ:  # from a launcher
        return int(os.environ["LOCAL_RANK"])
    return _free_place() if ON_CLUSTER in os.environ else int(torch.cuda.current_device())


@cache
def _free_place() -> int:
    """Workers do not know of each other, so each holds a numbered lock for as long as it lives."""
    machine = digest(platform.node(), os.environ.get("CUDA_VISIBLE_DEVICES"))
    for place in count():
        lock = FileLock(cache_folder("locks") / f"gpu-{machine}-{place}", thread_local=False)
        with suppress(Timeout):
            lock.acquire(blocking=False)
            _held.append(lock)
            break
    return place


@cache
def _keep_float32() -> None:
    """cuDNN would round convolutions to 10 bits. Only once, so a system may turn that on again."""
    torch.backends.cudnn.allow_tf32 = False


def hardware(device: str = "auto") -> dict[str, Any]:
    """For a result's record. `device` is the run's setting."""
    found = {"os": platform.system(), "processor": _processor(), "cores": os.cpu_count()}
    if device.startswith("mps"):
        found["gpu"] = "Apple MPS"
    elif device != "cpu" and (loaded := sys.modules.get("torch")) and loaded.cuda.is_initialized():
        found["gpu"] = loaded.cuda.get_device_name(None if device == "auto" else device)
    return found


@cache
def _processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()

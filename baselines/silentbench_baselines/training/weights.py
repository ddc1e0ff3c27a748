"""Weights on disk: arrays in safetensors files, and their format's version.

The version is in a JSON header beside the arrays. A checkpoint that is a single file has it in
that file's metadata.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
lazy import torch

from silentbench import BenchError, atomic

FORMAT = 1  # of every system's checkpoints and training states. Earlier ones must still open.
NETWORK_FILE = "weights.safetensors"  # of a checkpoint that is one network
SCALE = ".scale"  # ends the name of an 8-bit matrix's scales


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise BenchError(f"{path} comes from a newer silentbench. Upgrade to read it.")


@contextmanager
def opening(folder: Path) -> Iterator[None]:
    """In this block, a missing file or key, or a damaged one, is the checkpoint's fault."""
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise BenchError(
            f"{folder} is not a whole checkpoint of this system ({error}). Give the folder that "
            "`bench train` wrote."
        ) from error


def write_header(path: Path, fields: dict[str, Any], indent: int | None = 2) -> None:
    text = json.dumps({"format": FORMAT} | fields, ensure_ascii=False, indent=indent) + "\n"
    with atomic(path) as scratch:
        scratch.write_bytes(text.encode())


def read_header(path: Path) -> dict[str, Any]:
    with opening(path.parent):
        header: dict[str, Any] = json.loads(path.read_text("utf-8"))
        check_format(header["format"], path.parent)
    return header


def write_weights(path: Path, weights: Mapping[str, Any], half: bool = False) -> None:
    """The values are NumPy's arrays or torch's tensors."""
    arrays = {
        name: np.asarray(
            values if isinstance(values, np.ndarray) else values.cpu().numpy(),
            np.float16 if half else None,
            order="C",
        )
        for name, values in weights.items()
    }
    metadata = {"format": str(FORMAT)} if path.name == NETWORK_FILE else None
    with atomic(path) as scratch:
        scratch.write_bytes(save(arrays, metadata))


def read_weights(path: Path, framework: Literal["numpy", "torch"]) -> dict[str, Any]:
    with opening(path.parent), safe_open(path, framework) as file:
        check_format(int((file.metadata() or {}).get("format", FORMAT)), path.parent)
        stored = {name: file.get_tensor(name) for name in file.offset_keys()}
    for name in [name for name in stored if name + SCALE in stored]:
        stored[name] = stored[name] * stored.pop(name + SCALE)
    return stored


def load_network(path: Path, network: torch.nn.Module, but: tuple[str, ...] = ()) -> None:
    """Weights whose names start with one of `but` are left out."""
    weights = read_weights(path, "torch")
    try:
        network.load_state_dict({k: v for k, v in weights.items() if not k.startswith(but)})
    except RuntimeError as error:
        raise BenchError(
            f"{path} holds the weights of another network, or of another size. Use the system "
            "and settings that trained them, or train again."
        ) from error


def shrink_weights(folder: Path) -> None:
    """Store each matrix in 8 bits with a scale for each row, for weights that ship."""
    weights = read_weights(folder / NETWORK_FILE, "torch")
    for name, value in list(weights.items()):
        if value.dim() == 2:
            scale = value.float().abs().amax(dim=1, keepdim=True).clamp(min=1e-9) / 127
            weights[name], weights[name + SCALE] = (value / scale).round().to(torch.int8), scale
    write_weights(folder / NETWORK_FILE, weights)

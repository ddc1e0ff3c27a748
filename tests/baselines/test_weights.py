"""Weights files. The shipped ones are of format 1, which must always open."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

from silentbench import BenchError
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines.gmm_hmm.system import Checkpoint
from silentbench_baselines.lip_mel.system import LipMel
from silentbench_baselines.training.weights import NETWORK_FILE, read_weights, write_weights
from silentbench_baselines.vsg.settings import VsgSettings
from silentbench_baselines.vsg.system import load_stages, save_stages

SHIPPED = find_card("gmm-hmm").folder / "weights"


def is_as_shipped(folder, name):
    return Path(name).read_bytes() == (SHIPPED / folder / name).read_bytes()


def test_the_shipped_hmms_open_and_are_written_back_as_they_were():
    Checkpoint.read(SHIPPED / "gmm-hmm-grid-s1").write(Path())
    assert is_as_shipped("gmm-hmm-grid-s1", "hmm.safetensors")
    assert is_as_shipped("gmm-hmm-grid-s1", "hmm.json")


@pytest.mark.parametrize("system", ["vsg-base", "vsg-large"])
def test_the_shipped_stages_open_and_are_written_back_as_they_were(system):
    settings = VsgSettings(**configure(find_card(system), []).system)
    save_stages(Path(), settings, load_stages(SHIPPED / system, settings))
    assert all(is_as_shipped(system, f"stage{number}.safetensors") for number in (1, 2))
    ours, shipped = (json.loads((f / "vsg.json").read_bytes()) for f in (Path(), SHIPPED / system))
    assert ours.items() >= shipped.items()


def test_the_shipped_8_bit_network_opens_with_its_scales():
    system = LipMel(**configure(find_card("lip-mel"), []).system)
    system.load(SHIPPED / "lip-mel")
    stored = safetensors.torch.load_file(SHIPPED / "lip-mel" / NETWORK_FILE)
    assert stored["embed.0.weight"].dtype == torch.int8
    expected = stored["embed.0.weight"] * stored["embed.0.weight.scale"]
    assert torch.equal(system.network.embed[0].weight, expected)


def test_a_network_is_written_as_safetensors_writes_torchs_tensors():
    weights = {"turned": torch.randn(3, 5).T, "scalar": torch.tensor(0.1), "a.scale": torch.ones(2)}
    write_weights(Path(NETWORK_FILE), weights, half=True)
    halves = {name: values.half().contiguous() for name, values in weights.items()}
    assert Path(NETWORK_FILE).read_bytes() == safetensors.torch.save(halves, {"format": "1"})
    torch.testing.assert_close(read_weights(Path(NETWORK_FILE), "torch"), halves)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (safetensors.numpy.save({"a": np.ones(9)}, {"format": "2"}), "newer silentbench"),
        (safetensors.numpy.save({"a": np.ones(9)}, {"format": "1"})[:-8], "not a whole checkpoint"),
    ],
    ids=["newer", "cut short"],
)
def test_a_newer_or_damaged_file_is_refused(content, cause):
    Path(NETWORK_FILE).write_bytes(content)
    with pytest.raises(BenchError, match=cause):
        read_weights(Path(NETWORK_FILE), "numpy")

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import ResNetConfig, ResNetForImageClassification

from silentbench import BenchError
from silentbench_baselines.ssa_bilstm.system import BilstmNetwork

SMALL = ["system.schedule.epochs=3", "system.search.sparrows=6", "system.search.producers=2"]
SMALL += ["system.search.scouts=1"]


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny-resnet")
    config = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_labels=1000)
    ResNetForImageClassification(config).save_pretrained(folder)
    return f"system.features.model={folder}"


def test_the_layers_have_the_sizes_of_the_papers_table_3():
    network = BilstmNetwork()
    both_ways = [(2 * len(x.weight_ih_l0), x.input_size, x.hidden_size) for x in network.lstms]
    assert both_ways == [(128, 25_000, 16), (256, 32, 32), (128, 64, 16)]
    assert network.linear.weight.shape == (44_100, 32)


@torch.no_grad()
def test_a_flock_at_once_equals_each_sparrow_alone():
    torch.manual_seed(0)
    network, features, flock = BilstmNetwork(), torch.randn(2, 25_000), torch.rand(3, 1, 25_000)
    for together, kept in zip(network(features, kept=flock), flock, strict=True):
        alone = network(features[1:] * (kept > 0.5))
        assert torch.allclose(together[1:], alone, atol=1e-7) and alone.abs().max() > 1e-5


@pytest.mark.parametrize(("over", "chosen"), [("features", "kept"), ("outputs", "gains")])
def test_the_searchs_choice_is_in_the_checkpoint(system, demo, resnet, tmp_path, over, chosen):
    settings = ["ssa-bilstm", resnet, *SMALL, f"system.search.over={over}"]
    trained, test = system(*settings), demo("test", 1)
    trained.train(demo("train", 3), demo("dev", 2), tmp_path)
    loaded = system(*settings, checkpoint=tmp_path)
    assert (loaded.network.get_buffer(chosen) != 1).any()
    first, last = json.loads((tmp_path / "history.json").read_text())["epochs"]
    assert (first["epoch"], last["epoch"], last["rate"]) == (1, 3, 0.001)
    assert last["train_loss"] < first["train_loss"] == pytest.approx(first["train_rmse"] ** 2 / 2)
    ((sound, rate),) = loaded.predict(test)
    assert (len(sound), rate) == (44_100, 14_700)
    assert np.allclose(sound, trained.predict(test)[0][0], atol=1e-4)


@pytest.fixture
def resnet_runs(monkeypatch):
    runs, forward = [], ResNetForImageClassification.forward
    monkeypatch.setattr(
        ResNetForImageClassification, "forward", lambda *a: runs.append(1) or forward(*a)
    )
    return runs


def test_trainings_share_the_features_of_the_same_settings(system, demo, resnet, resnet_runs):
    def runs(name, *overrides):
        resnet_runs.clear()
        trained = system(name, resnet, "system.schedule.epochs=0", *overrides)
        trained.train(demo("train", 1), demo("dev", 1), Path(f"{name}{len(overrides)}"))
        return len(resnet_runs)

    assert runs("bilstm") > 0
    assert runs("ssa-bilstm", *SMALL[1:]) == 0
    assert runs("bilstm", "system.features.side=32") > 0


def test_each_prediction_runs_resnet_so_that_its_time_counts(
    system, demo_input, resnet, resnet_runs
):
    bilstm = system("bilstm", resnet)
    bilstm.predict([demo_input])
    once = len(resnet_runs)
    bilstm.predict([demo_input])
    assert len(resnet_runs) == 2 * once > 0


def test_the_search_needs_a_dev_split(system, demo, resnet, tmp_path):
    with pytest.raises(BenchError, match="bench data split"):
        system("ssa-bilstm", resnet).train(demo("train", 1), [], tmp_path)

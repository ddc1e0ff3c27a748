import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from silentbench import BenchError
from silentbench_baselines.training import loop
from silentbench_baselines.training.loop import Schedule, fit, learning_rate


def fitted(name, stop_at=None, average=2, scale=1.0):
    torch.manual_seed(0)
    model, data = nn.Sequential(nn.Dropout(0.3), nn.Linear(3, 1)), torch.randn(10, 3)
    batches, after_epochs, losses = [], [], []

    def after_epoch(_, epoch_loss):
        after_epochs.append(model[1].weight.detach().clone())
        losses.append(epoch_loss)

    def loss(batch):
        if len(batches) == stop_at:
            raise KeyboardInterrupt
        batches.append(batch)
        return scale * (model(data[batch]) - 1).square().mean()

    fit(
        model,
        loss,
        range(10),
        Schedule(epochs=4, batch=4, warmup=3, average=average),
        width=16,
        seed=0,
        state_file=Path(name),
        title="test",
        after_epoch=after_epoch,
    )
    return model[1].weight.detach(), batches, after_epochs, losses


def test_the_rate_rises_to_the_end_of_the_warm_up_and_then_falls():
    peak = (768 * 12_000) ** -0.5
    rates = [learning_rate(step, 768, 12_000) for step in (6_000, 12_000, 48_000)]
    assert rates == pytest.approx([peak / 2, peak, peak / 2])


def test_each_epoch_sees_every_sample_and_the_last_epochs_are_averaged():
    weight, batches, after_epochs, _ = fitted("a")
    assert sorted(index for batch in batches[3:6] for index in batch) == list(range(10))
    torch.testing.assert_close(weight, (after_epochs[2] + after_epochs[3]) / 2)


@pytest.mark.parametrize("stop_at", [1, 3, 10])
def test_a_resumed_training_equals_an_unbroken_one(stop_at, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_EVERY_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        fitted("broken", stop_at)
    weight, batches, _, losses = fitted("broken")
    whole_weight, *_, whole_losses = fitted("whole")
    assert losses == whole_losses[-len(losses) :]
    assert len(batches) == 12 - stop_at
    assert torch.equal(weight, whole_weight)


def test_a_state_of_format_1_is_resumed_and_a_newer_one_is_refused():
    """The file is `fitted`'s, stopped after four steps."""
    state = Path(__file__).with_name("state-format-1.pt")
    weight, batches, *_ = fitted(shutil.copy(state, "old"))
    assert len(batches) == 12 - 4
    torch.testing.assert_close(weight, fitted("whole")[0])
    torch.save(torch.load(state) | {"format": 2}, "newer")
    with pytest.raises(BenchError, match="newer silentbench"):
        fitted("newer")


def test_a_loss_that_is_not_a_number_stops_training():
    with pytest.raises(BenchError, match="diverged"):
        fitted("a", scale=float("nan"))

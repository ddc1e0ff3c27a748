import platform

import pytest
import torch
from torch import nn

from silentbench_baselines.eight_bit import EightBitLinear, to_eight_bits

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels are x86's")


def error(ours, exact):
    return float((ours - exact).norm() / exact.norm())


@pytest.mark.parametrize("shape", [(1, 1, 128), (4, 1, 128), (1, 5, 96), (3, 50, 256), (9, 37)])
def test_products_and_gradients_are_within_three_per_cent_of_floats(shape):
    torch.manual_seed(0)
    exact, x = nn.Linear(shape[-1], 77), torch.randn(shape, requires_grad=True)
    ours, weights = EightBitLinear(exact.weight, exact.bias), torch.randn(*shape[:-1], 77)
    gradients = [torch.autograd.grad(layer(x), x, weights)[0] for layer in (ours, exact)]
    with torch.no_grad():
        assert error(ours(x), exact(x)) < 0.03 and error(*gradients) < 0.03


@torch.no_grad()
def test_one_huge_channel_does_not_drown_the_others():
    """As in Whisper, the next layer takes little from it."""
    torch.manual_seed(0)
    model, x = nn.Sequential(nn.Linear(512, 64, bias=False)), torch.randn(20, 512)
    x[:, 7], model[0].weight[:, 7] = 100, 0
    exact = model(x)
    to_eight_bits(model)
    assert error(model(x), exact) < 0.12  # With a step of 100 / 127, it would be 0.23.
    assert not model(0 * x).any()

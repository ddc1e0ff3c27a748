"""Adapters of low rank (Hu et al., 2021), with which a frozen network learns."""

from torch import Tensor, nn


class Adapter(nn.Module):
    """What is added to a frozen layer's output. It starts as nothing; `scale` speeds it up."""

    def __init__(self, width: int, rank: int, scale: float, inputs: int | None = None) -> None:
        super().__init__()
        self.scale, self.down = scale, nn.Linear(inputs or width, rank, bias=False)
        self.up = silent(nn.Linear(rank, width))

    def forward(self, x: Tensor) -> Tensor:
        return self.up(self.scale * self.down(x))


def silent[Layer: nn.Module](layer: Layer) -> Layer:
    """A last layer of zeros, so that a network starts as whatever it corrects."""
    for values in layer.parameters():
        nn.init.zeros_(values)
    return layer

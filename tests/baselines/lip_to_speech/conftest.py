import pytest

from silentbench import Data
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.systems.python import build
from silentbench.tasks.selection import select
from silentbench.tasks.task import find_task
from silentbench.vibration.settings import Condition

TASK = find_task("lip-speech")


@pytest.fixture
def demo():
    def examples(split, count):
        return select(TASK, Data().load("demo-lips"), split, Condition(), 0, count).examples()

    return examples


@pytest.fixture
def demo_input():
    """As the harness gives it to `predict`: not a training example."""
    test = select(TASK, Data().load("demo-lips"), "test", Condition(), 0, 1)
    return test.input(test.items[0])


@pytest.fixture
def system():
    def built(name, *overrides, checkpoint=None):
        card = find_card(name)
        return build(card, configure(card, ["device=cpu", *overrides]), TASK, checkpoint)

    return built

from pathlib import Path

import numpy as np
import pytest
from makers import card, encode, moving_texture, tone_corpus, write

from silentbench import BenchError, Data, export_data, run

SHAPES = """
class System:
    def predict(self, inputs):
        return [f"{len(item.views)} {item.pas(rate=None).shape}" for item in inputs]
"""


def two_views(second_text=""):
    for name, count in (("a", 40), ("b", 37)):
        encode(f"{name}.mkv", moving_texture(np.zeros((count, 2)), (16, 16)).astype("u1"))
    rows = f"a.mkv,一,take,2000\nb.mkv,{second_text},take,2000"
    return Data(path=write("m.csv", f"path,text,group,fps\n{rows}"))


def test_a_group_is_one_item_with_the_signals_of_all_its_views():
    result = run(card("s", SHAPES, "vibration"), "vibration-cer", two_views())
    assert (result.predictions, result.references) == ({"take": "2 (8, 37)"}, {"take": "一"})
    id, path = export_data("vibration-cer", two_views(), "e").read_text().split()
    assert sorted(Path("e").absolute().glob("*.mkv")) == [
        Path(path).with_stem(f"{id}.2"),
        Path(path),
    ]


def test_views_that_say_different_things_are_refused():
    with pytest.raises(BenchError, match="differ in text"):
        run(card("s", SHAPES, "vibration"), "vibration-cer", two_views("二"))


def test_the_simulator_films_several_views():
    settings = ["camera.width=8", "camera.height=8", "camera.fps=1000", "camera.views=3"]
    data = Data(path=tone_corpus("d", test=["甲"]))
    result = run(card("s", SHAPES, "vibration"), "vibration-cer", data, overrides=settings)
    assert result.predictions == {"test0": "3 (3, 200)"}

import pytest
from makers import write

from silentbench import BenchError, sweep
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.vibration.settings import condition_changes


def test_overrides_lie_over_the_recipe_and_the_recipe_over_the_settings():
    config = configure(
        find_card("vsg-large"),
        ["system.decoder.blocks=8", "recipe=paper", "camera.fps=2e3", "system.encoder.name=模型/a"],
    )
    assert config.system["decoder"]["blocks"] == 8
    assert (config.system["decoder"]["dropout"], config.system["stage1"]["epochs"]) == (0.1, 130)
    assert config.system["encoder"] == {"name": "模型/a", "mask": 0.05}
    assert config.condition.camera.fps == 2000
    assert configure(find_card("vsg-large"), []).recipe == "quick"


def test_settings_are_added_and_removed_as_in_hydra():
    system = configure(find_card("vsg-base"), ["+system.a.b=[1,2]", "~system.voting"]).system
    assert (system["a"], "voting" in system) == ({"b": [1, 2]}, False)


def test_a_card_may_use_any_letter_case():
    card = find_card(write("a.yaml", "\ufeffName: A\r\nAccepts: SPEECH\r\nproduces: Text"))
    assert (card.name, card.accepts, card.produces) == ("A", ["speech"], "text")


def test_a_card_reads_exponents_as_numbers():
    text = "name: a\naccepts: speech\nproduces: text\nsettings: {rate: 1e-3, tag: '1e3'}"
    assert find_card(write("a.yaml", text)).settings == {"rate": 0.001, "tag": "1e3"}


def test_a_sweep_is_every_combination():
    assert sweep(["seed=range(0,2)", "recipe=paper", "+a=x,y"]) == [
        [f"seed={seed}", "recipe=paper", f"+a={a}"] for seed in "01" for a in "xy"
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: a\naccepts: speech\nproduces: text\nsetings: {}", "Did you mean 'settings'"),
        ("name: a\naccepts: sound\nproduces: text", "accepts.*'speech'.*not 'sound'"),
        ("name: a\naccepts: speech", "produces"),
        ("name: a\naccepts: speech\nproduces: text\npython: a.py", "module:Class"),
        ("name: [a", "line 1, is not YAML"),
        ("!!python/object/apply:os.getcwd []", "is not YAML"),
        ("", "is not a card"),
    ],
)
def test_a_bad_card_is_named_with_its_cause(text, cause):
    with pytest.raises(BenchError, match=rf"a\.yaml.*{cause}"):
        find_card(write("a.yaml", text))


def test_the_strong_condition_is_its_five_settings_and_others_lie_over_it():
    five = ["room.level=100", "object.contrast=0.4", "camera.bits=12", "camera.well=100000"]
    spelled = configure(None, [*five, "camera.light=0.4"]).condition
    assert configure(None, ["condition=strong"]).condition == spelled
    changed = configure(None, ["camera.bits=10", "condition=strong"]).condition
    assert condition_changes(changed.model_dump()) == {"condition": "strong", "camera.bits": 10}
    assert condition_changes(configure(None, five[:1]).condition.model_dump()) == {
        "room.level": 100
    }
    with pytest.raises(BenchError, match="strong"):
        configure(None, ["condition=strnog"])

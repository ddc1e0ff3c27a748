"""VSG+'s recipes `pretrained` and `large`, and the weights that ship with it and the restorer."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from makers import RATE, tone_corpus, write
from safetensors.torch import load_file

from silentbench import Data, View, count_edits, normalise, recover, run, train, transcribe
from silentbench.media.audio import read_audio, resample
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench.systems.training import find_weights
from silentbench.tasks.task import TASKS
from silentbench.vibration.settings import Camera, Condition
from silentbench.vibration.simulator import motion
from silentbench.vibration.simulator.scene import Scene
from silentbench_baselines.vsg.plus import VsgPlus

SPEECH, SAID = "aishell1/wav/BAC009S0764W0121.wav", "甚至出现交易几乎停滞的情况"
MARY = (
    "Mary had a little lamb whose fleece was white as snow, and everywhere that Mary went, that "
    "lamb was sure to go."
)
TINY = ["system.recogniser=openai/whisper-tiny", "system.stage2.teacher=openai/whisper-tiny"]
SMALL = ["camera.width=32", "camera.height=32", "camera.fps=4000", "condition=strong"]


@pytest.mark.parametrize("task", ["vibration-cer", "vibration-wer"])
def test_both_recipes_and_languages_take_one_set_of_weights(task):
    card = find_card("vsg-plus")
    small, large = (find_weights(card, TASKS[task], None, o) for o in ([], ["recipe=large"]))
    assert small.folder == large.folder == card.folder / "weights/vsg-plus"
    assert small.config.system["recogniser"] == "openai/whisper-small"
    assert large.config.system["recogniser"] == "openai/whisper-large-v3-turbo"


def test_the_shipped_weights_never_heard_the_foam_cup_and_are_what_the_cards_describe():
    for name, stage in ("vsg-plus", "stage1"), ("restorer", "training"):
        card = find_card(name)
        shipped = find_weights(card, TASKS["vibration-wer"], None, []).config
        assert "foam-cup" not in shipped.system[stage]["channels"]["objects"]
        assert shipped.system == configure(card, [], shipped.recipe).system


@pytest.mark.hub
def test_another_whisper_reads_without_the_adapters_and_finds_the_language(hub, real_data):
    overrides = [f"system.recogniser={hub('openai/whisper-tiny')}"]
    english = real_data / "pesq/speech.wav"
    chinese, other = (
        transcribe(file, overrides=overrides).cues[0].text for file in (real_data / SPEECH, english)
    )
    assert other.isascii() and "情" in chinese


@pytest.mark.hub
def test_speech_meets_the_encoder_as_it_came(hub):
    hub("openai/whisper-tiny")
    reader = VsgPlus(**configure(find_card("vsg-plus"), TINY).system).reader
    sound = torch.randn(RATE)
    with torch.no_grad():
        before = reader.encode(sound), reader.encode_speech(sound)
        for adapter in reader.adapters:
            adapter.up.weight.normal_()
        assert not torch.allclose(reader.encode(sound), before[0], atol=0.1)
        assert torch.equal(reader.encode_speech(sound), before[1])


@pytest.mark.hub
@pytest.mark.slow
def test_stage_2_lowers_the_cer_and_its_weights_do_not_depend_on_the_recogniser(hub):
    hub("openai/whisper-tiny")
    data = Data(path=tone_corpus("d", train=["甲乙", "乙丙"], test=["乙丙"]))
    fixed = [TINY[1], "system.network={width:32,blocks:1}", "system.stage1.epochs=0"]
    errors = []
    for epochs, reads in (0, hub("openai/whisper-base")), (25, "openai/whisper-tiny"):
        stage2 = f"system.stage2={{epochs:{epochs},batch:2,warmup:3,rate:0.01,states:0.1}}"
        overrides = [*fixed, stage2, f"system.recogniser={reads}"]
        folder = train("vsg-plus", "vibration-cer", data, overrides=overrides)
        assert load_file(folder / "weights.safetensors")["adapters.0.up.weight"].shape[0] == 384
        result = run("vsg-plus", "vibration-cer", data, checkpoint=folder, overrides=TINY + SMALL)
        errors.append(result.metrics["cer"].errors)
    assert errors[1] < errors[0]


@pytest.mark.hub
@pytest.mark.slow
def test_the_shipped_weights_read_real_mandarin(hub, real_data):
    hub("openai/whisper-small")
    data = Data(path=write("m.csv", f"path,text\n{real_data / SPEECH},{SAID}"))
    result = run("vsg-plus", "vibration-cer", data, overrides=["room.level=90"])
    assert (result.record.recipe, result.record.seen_in_training) == ("pretrained", 0)
    assert result.metrics["cer"].value < 0.5


def film_as_motion(sound, monkeypatch, pixels):
    """A texture that moves as the sound does: no simulated room or object colours it."""
    camera = Camera(fps=20_000, width=64, height=64)
    moved = resample(sound, RATE, camera.fps) / sound.std() * pixels

    def displacements(_, surface, condition, times, rng):
        modes = np.zeros((len(surface.frequencies), len(times)))
        modes[0, : len(moved)] = moved[: len(times)]
        return modes

    monkeypatch.setattr(motion, "mode_displacements", displacements)
    with Path("a.raw").open("wb") as file:
        for block in Scene(sound, Condition(camera=camera), 0).video().blocks():
            file.write(block.tobytes())
    return "a.raw", View(raw=(64, 64, 8), fps=camera.fps)


@pytest.mark.hub
@pytest.mark.slow
def test_a_real_chip_bags_motion_is_mostly_read_with_no_option(hub, real_data, monkeypatch):
    hub("openai/whisper-small")
    sound = read_audio(real_data / "visual-microphone/recovered-20000fps.wav")
    file, view = film_as_motion(sound, monkeypatch, 0.05)
    text = " ".join(cue.text for cue in transcribe(file, view=view).cues)
    edits = count_edits(*(normalise(each, "en").split() for each in (MARY, text)))
    assert edits.errors <= 9  # of 22. We measure 7, where stock Whisper makes 2.
    assert recover(file, "b.wav", view).system == "restorer" and soundfile.read("b.wav")[0].any()
    assert not transcribe(film_as_motion(sound, monkeypatch, 0)[0], view=view).cues

import itertools
from pathlib import Path

import numpy as np
import pytest
import torch
from makers import aishell_tree, tone_corpus, tones, truncate
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel

from silentbench import BenchError, Data, run, simulate_data, train
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines.vsg.encoders import Hubert, load_encoder
from silentbench_baselines.vsg.reader import StageWeights, Vocabulary
from silentbench_baselines.vsg.settings import VsgSettings
from silentbench_baselines.vsg.system import Vsg
from silentbench_baselines.vsg.transformer import VsgTransformer

SMALL = ["camera.width=24", "camera.height=24", "camera.fps=2000", "object.motion=0.05"]
SENTENCES = ["".join(three) for three in itertools.product("甲乙丙", repeat=3)]


def paper_settings(system):
    return VsgSettings(**configure(find_card(system), ["recipe=paper"]).system)


def count(module):
    return sum(weights.numel() for weights in module.parameters())


@pytest.mark.hub
@pytest.mark.parametrize(
    ("system", "shape", "millions"),
    [("vsg-base", (12, 768, 12, 3072), 95), ("vsg-large", (24, 1024, 16, 4096), 317)],
)
def test_the_paper_recipe_names_an_encoder_of_the_size_in_table_2(hub, system, shape, millions):
    config = AutoConfig.from_pretrained(hub(paper_settings(system).encoder.name))
    with torch.device("meta"):
        encoder = Hubert(AutoModel.from_config(config))
    assert (config.num_hidden_layers, encoder.width, encoder.heads, encoder.inner) == shape
    assert count(encoder) == pytest.approx(millions * 1e6, rel=0.01)


@pytest.mark.parametrize("system", ["vsg-base", "vsg-large"])
def test_the_paper_recipe_has_six_decoder_blocks_of_its_frozen_encoders_shape(system, tiny_hubert):
    assert paper_settings(system).encoder.name == f"TencentGameMate/chinese-hubert-{system[4:]}"
    config = configure(find_card(system), ["recipe=paper", f"system.encoder.name={tiny_hubert}"])
    model = Vsg(**config.system).reader(StageWeights(Vocabulary("甲乙丙"), {}))
    theirs = AutoConfig.from_pretrained(tiny_hubert)
    width, heads, inner = theirs.hidden_size, theirs.num_attention_heads, theirs.intermediate_size
    assert not any(weights.requires_grad for weights in model.encoder.parameters())
    assert model.decoder.out.weight.shape == (3 + 2, width)
    assert [block.to_sound.heads for block in model.decoder.blocks] == [heads] * 6
    assert count(model.decoder.blocks) == 6 * count(
        torch.nn.TransformerDecoderLayer(width, heads, inner)
    )


@pytest.mark.hub
@pytest.mark.slow
def test_the_paper_recipe_steps_with_real_weights_of_the_family(hub):
    encoder = load_encoder(hub("facebook/wav2vec2-base-960h"))
    config = encoder.model.config
    assert (config.conv_stride, config.conv_kernel) == ([5] + [2] * 6, [10, 3, 3, 3, 3, 2, 2])
    model = VsgTransformer(paper_settings("vsg-base"), encoder, Vocabulary("甲乙")).train()
    optimiser = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 3e-5)
    losses = []
    for _ in range(2):
        torch.manual_seed(1)
        optimiser.zero_grad()
        losses.append(model.loss(*model.encode([tones("甲乙" * 3)[None]]), ["甲乙" * 3]))
        losses[-1].backward()
        optimiser.step()
    assert losses[1] < losses[0]
    assert model.shrinkage.gate.grad.any()


def test_the_paper_recipe_trains_through_both_stages_on_an_aishell_tree(tiny_hubert):
    data = Data("aishell1", aishell_tree("d", train=SENTENCES[:4], dev=["乙"], test=["甲丙"]))
    short = ["system.stage1.epochs=2", "system.stage2.epochs=2", "system.stage2.warmup=5"]
    overrides = ["recipe=paper", f"system.encoder.name={tiny_hubert}", *short, *SMALL]
    folder = train("vsg-large", "vibration-cer", data, out="w", overrides=overrides)
    first, second = (load_file(folder / f"stage{number}.safetensors") for number in (1, 2))
    assert not first["shrinkage.gate"].any()
    assert second["shrinkage.gate"].any()
    assert not torch.equal(first["decoder.out.weight"], second["decoder.out.weight"])
    assert not any(name.startswith("encoder") for name in second)
    record = run("vsg-large", "vibration-cer", data, checkpoint=folder, overrides=SMALL).record
    assert (record.recipe, record.items, record.failed, record.seen_in_training) == (
        "paper",
        1,
        0,
        0,
    )


def test_without_its_encoder_the_paper_recipe_says_so_and_stops(monkeypatch):
    def refuse(name, **_):
        raise OSError("No connection.")

    monkeypatch.setattr("transformers.AutoModel.from_pretrained", refuse)
    with pytest.raises(BenchError, match="'TencentGameMate/chinese-hubert-base' cannot be had"):
        run("vsg-base", "asr-cer", overrides=["recipe=paper"])


@pytest.fixture
def tiny(tiny_whisper):
    """`quick`, at the size of the toy language."""
    values = {
        "encoder.name": tiny_whisper,
        "decoder": "{blocks:1,width:32,inner:64,dropout:0,mask:0}",
        "stage1": "{epochs:100,batch:12,warmup:30,rate:0.5}",
        "stage2": "{epochs:1,steps:2,signals:4,takes:1}",
        "stage2.head_start": "{epochs:100,warmup:20,rate:0.5}",
    }
    return [f"system.{key}={value}" for key, value in values.items()]


@pytest.fixture
def speech():
    held_out = SENTENCES[1::5]
    known = [text for text in SENTENCES if text not in held_out]
    return Data(path=tone_corpus("speech", train=known, test=held_out))


@pytest.mark.slow
def test_stage_2_on_a_folder_of_videos_lowers_held_out_cer(tiny, speech):
    first = train("vsg-base", "asr-cer", speech, out="first", overrides=tiny)
    assert run("vsg-base", "asr-cer", speech, checkpoint=first).metrics["cer"].value < 0.1
    videos = Data(path=simulate_data(speech, "videos", split="all", overrides=SMALL))
    truncate(videos.load().split("train")[0].path)
    second = train("vsg-base", "vibration-cer", videos, checkpoint=first, out="second")
    before, after = (
        run("vsg-base", "vibration-cer", videos, checkpoint=weights).metrics["cer"].value
        for weights in (first, second)
    )
    assert after < before / 2
    assert (second / "stage1.safetensors").read_bytes() == (
        first / "stage1.safetensors"
    ).read_bytes()
    with pytest.raises(BenchError, match=r"trained with system\.decoder\.heads=4"):
        run("vsg-base", "asr-cer", speech, checkpoint=first, overrides=["system.decoder.heads=2"])


def test_silent_videos_need_a_speech_corpus(tiny, speech):
    np.save("a.npy", np.random.default_rng(0).random((800, 8, 8)))
    Path("m.csv").write_text("path,text,fps,split\na.npy,丁,2000,train", "utf-8")
    arguments = ("vsg-base", "vibration-cer", Data(path="m.csv"))
    overrides = [*tiny, "system.stage1.epochs=1"]
    with pytest.raises(BenchError, match="--speech PATH"):
        train(*arguments, out="w", overrides=overrides)
    folder = train(*arguments, speech=speech.path, out="w", overrides=overrides)
    assert len((folder / "sentences.txt").read_text().split()) == 21 + 1


def test_training_that_stops_between_stages_ends_with_the_same_weights(tiny, speech, monkeypatch):
    overrides = [*tiny, *SMALL, "system.stage1.epochs=3", "system.stage2.head_start.epochs=2"]

    def weights(out):
        folder = train("vsg-base", "vibration-cer", speech, out=out, overrides=overrides)
        return (folder / "stage2.safetensors").read_bytes()

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("silentbench_baselines.vsg.system.train_stage2", stop)
        weights("broken")
    with pytest.raises(BenchError, match="has not finished"):
        run("vsg-base", "asr-cer", speech, checkpoint="broken")
    assert weights("broken") == weights("whole")


@pytest.mark.hub
@pytest.mark.parametrize(("system", "encoder"), [("vsg-base", "base"), ("vsg-large", "small")])
@pytest.mark.slow
def test_the_shipped_weights_read_the_demo_without_training(hub, monkeypatch, system, encoder):
    hub(f"openai/whisper-{encoder}")
    monkeypatch.setattr(Vsg, "train", lambda *_: pytest.fail("It trains."))
    card = find_card(system)
    assert sum(file.stat().st_size for file in (card.folder / card.demo_weights).iterdir()) < 8e6
    for task in ("asr-cer", "vibration-cer"):
        result = run(system, task, split="dev", limit=4)
        assert (result.record.failed, result.record.seen_in_training) == (0, 0)
        assert result.metrics["cer"].value < 0.2

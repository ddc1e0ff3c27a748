import numpy as np
import pytest
import torch
from makers import tone_corpus, tones, write
from safetensors.torch import load_file
from torch.nn import functional
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

from silentbench import BenchError, Data, run, train
from silentbench.media.audio import read_audio
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines import eight_bit
from silentbench_baselines.training import loop
from silentbench_baselines.vsg.decoding import beam_search
from silentbench_baselines.vsg.pooling import pooled_mel
from silentbench_baselines.vsg.reader import StageWeights, Vocabulary
from silentbench_baselines.vsg.shrinkage import MelShrinkage
from silentbench_baselines.vsg.system import Vsg

TINY = ["recipe=pretrained", "system.encoder.name=openai/whisper-tiny"]
SMALL = ["camera.width=24", "camera.height=24", "camera.fps=2000", "condition=strong"]
SPEECH, SAID = "aishell1/wav/BAC009S0764W0121.wav", "甚至出现交易几乎停滞的情况"


def untrained_reader(*overrides):
    system = Vsg(**configure(find_card("vsg-base"), [*TINY, *overrides]).system)
    return system.reader(StageWeights(Vocabulary(), {})).eval()


def test_the_shrinkage_starts_as_the_identity():
    torch.manual_seed(0)
    module = MelShrinkage(10, 16, 4)
    for mel in (torch.randn(2, frames, 10) for frames in (41, 8, 1)):
        torch.testing.assert_close(module(mel), mel)


@pytest.mark.hub
def test_a_few_silent_frames_stand_for_whispers_padding_better_than_none(hub, real_data):
    hub("openai/whisper-tiny")
    reader, sound = untrained_reader(), torch.from_numpy(read_audio(real_data / SPEECH))[None]
    encoder = reader.encoder
    padded = encoder.log_mel(functional.pad(sound, (0, 480_000 - sound.shape[1])))
    with torch.no_grad():
        states = [encoder.model(padded)[0], encoder.in_window(encoder.log_mel(sound))]
        exact, short, cut = (
            reader.loss(each, torch.ones(each.shape[:2], dtype=torch.bool), [SAID])
            for each in [*states, encoder([sound])[0]]
        )
    assert abs(short - exact) < abs(cut - exact)


@pytest.mark.hub
def test_pooling_fills_in_what_each_signal_misses_and_discounts_a_noisy_one(hub):
    hub("openai/whisper-tiny")
    encoder, rng = untrained_reader().encoder, np.random.default_rng(0)
    low, high = (tones(note * 5) + rng.normal(0, 1e-4, 16_000) for note in "甲丙")
    signals = torch.tensor(np.array([low, high, rng.normal(size=16_000)])).float()
    both = pooled_mel(encoder, signals[:2])
    is_loud = both > both.max() - 0.75  # within 30 dB
    assert (pooled_mel(encoder, signals) - both)[is_loud].abs().max() < 0.01
    each = encoder.log_mel(2 * signals[:2]).amax(2)
    bands = each.argmax(1)
    assert (both[0].amax(1)[bands] > each.amax(1) - 0.1).all() and each[0, bands[1]] < 0.5


@pytest.mark.hub
def test_adding_sixteen_signals_in_phase_takes_12_db_off_their_noise(hub):
    hub("openai/whisper-tiny")
    encoder, rng = untrained_reader().encoder, np.random.default_rng(0)
    clean = rng.choice([-1, 1], (16, 1)) * tones("丙" * 50)
    signals = torch.tensor(clean + rng.normal(0, 0.01, clean.shape)).float()
    powers, phases = (40 * pooled_mel(encoder, signals, each)[0] for each in (False, True))
    assert abs(powers.max() - phases.max()) < 0.1
    assert 10 < (powers - phases)[40:].mean() < 13


@pytest.mark.hub
def test_stage_1_writes_what_transformers_whisper_writes(hub, real_data, monkeypatch):
    for module in (loop, eight_bit):  # The peer runs in float32.
        monkeypatch.setattr(module, "has_bfloat16", lambda _: False)
    name, sound = hub("openai/whisper-tiny"), read_audio(real_data / SPEECH)
    sound /= abs(sound).max()
    reader = untrained_reader()
    mel = WhisperFeatureExtractor()(sound, sampling_rate=16_000, return_tensors="pt").input_features
    peer = WhisperForConditionalGeneration.from_pretrained(name)
    words = reader.encoder.tokenizer.encode(SAID, add_special_tokens=False)
    tokens = torch.tensor([[*reader.decoder.prompt, *words, reader.decoder.end]])
    with torch.no_grad():
        logits = peer(mel, decoder_input_ids=tokens[:, :-1]).logits[0, 3:]
        states = peer.model.encoder(mel).last_hidden_state
        heard = states, torch.ones(1, 1500, dtype=torch.bool)
        loss = reader.loss(*heard, [SAID])
        (ours,) = beam_search(reader.decoder, *heard, 60, reader.settings.search)
    assert abs(loss - torch.nn.functional.cross_entropy(logits, tokens[0, 4:])) < 1e-3
    (theirs,) = peer.generate(mel, language="zh", task="transcribe", num_beams=4)
    expected = reader.encoder.tokenizer.decode(theirs, skip_special_tokens=True)
    assert reader.encoder.tokenizer.decode(ours) == expected


@pytest.mark.hub
@pytest.mark.parametrize(("seconds", "windows"), [(0.001, 1), (31, 2)])
def test_any_length_is_read(hub, seconds, windows):
    hub("openai/whisper-tiny")
    reader = untrained_reader("system.voting.method=rover", "system.search.beam=1")
    (word,) = reader.encoder.tokenizer.encode("一", add_special_tokens=False)
    reader.decoder.banned[:] = -torch.inf
    reader.decoder.banned[[word, reader.decoder.end]] = torch.tensor([-100.0, 0])
    signals = np.resize(tones("甲"), (2, round(16_000 * seconds)))
    assert reader.transcribe(signals) == ["一" * windows] * 2


@pytest.mark.hub
@pytest.mark.slow
def test_stage_2_trains_only_the_shrinkage_and_the_adapters_and_lowers_the_cer(hub):
    hub("openai/whisper-tiny")
    data = Data(path=tone_corpus("d", train=["甲乙", "乙丙", "丙甲"], test=["乙丙"]))
    stage2 = "{signals:2,epochs:35,batch:3,warmup:3,rate:0.02}"
    settings = [f"system.stage2={stage2}", "system.shrinkage={channels:16,blocks:1}"]
    folder = train("vsg-base", "vibration-cer", data, out="w", overrides=[*TINY, *SMALL, *settings])
    assert not load_file(folder / "stage1.safetensors")
    learnt = load_file(folder / "stage2.safetensors")
    assert {".".join(name.split(".")[:2]) for name in learnt if "shrinkage" not in name} == {
        "decoder.adapters"
    }
    assert learnt["shrinkage.out.weight"].any()
    before, after = (
        run("vsg-base", "vibration-cer", data, checkpoint=folder, overrides=[*SMALL, stage])
        for stage in ("system.stage=1", "system.stage=2")
    )
    assert after.metrics["cer"].errors == 0 < before.metrics["cer"].errors


def test_an_encoder_without_a_decoder_is_refused(tiny_hubert):
    with pytest.raises(BenchError, match="needs Whisper's decoder"):
        run("vsg-base", "asr-cer", overrides=[TINY[0], f"system.encoder.name={tiny_hubert}"])


@pytest.mark.hub
@pytest.mark.slow
@pytest.mark.parametrize(("system", "encoder"), [("vsg-base", "base"), ("vsg-large", "small")])
def test_the_shipped_weights_read_real_mandarin(hub, real_data, monkeypatch, system, encoder):
    hub(f"openai/whisper-{encoder}")
    monkeypatch.setattr(Vsg, "train", lambda *_: pytest.fail("It trains."))
    data = Data(path=write("m.csv", f"path,text\n{real_data / SPEECH},{SAID}"))
    result = run(system, "vibration-cer", data, overrides=["condition=strong"])
    assert (result.record.recipe, result.record.seen_in_training) == ("pretrained", 0)
    assert result.metrics["cer"].value < 0.7

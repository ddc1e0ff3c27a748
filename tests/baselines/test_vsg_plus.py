import itertools
import math
import pickle
from collections import defaultdict

import numpy as np
import pytest
import torch
from makers import tone_corpus, tones, write, write_wav
from transformers import AutoConfig, AutoModel

from silentbench import BenchError, Data, run, train
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines.gmm_hmm.language_model import kneser_ney
from silentbench_baselines.vsg.encoders import Encoder, load_encoder, pad
from silentbench_baselines.vsg.plus import CharacterModel, VsgPlus, prefix_search, spell
from silentbench_baselines.vsg.reader import StageWeights, Vocabulary
from silentbench_baselines.vsg.settings import LanguageSettings

SMALL = ["camera.width=24", "camera.height=24", "camera.fps=2000", "object.motion=0.05"]
SENTENCES = ["".join(three) for three in itertools.product("甲乙丙", repeat=3)]
HELD_OUT = SENTENCES[1::5]
KNOWN = [text for text in SENTENCES if text not in HELD_OUT]


@pytest.fixture
def tiny(tiny_whisper):
    values = {
        "encoder.name": tiny_whisper,
        "head": "{blocks:1,width:32,dropout:0,mask:0,noise:0}",
        "decoder": "{blocks:2,width:32,inner:64,dropout:0,mask:0,noise:0}",
        "stage1": "{epochs:40,batch:7,warmup:20,rate:0.5}",
        "stage2": "{epochs:30,batch:7,warmup:20,rate:0.5,takes:1}",
        "search.zh.bonus": 1,
    }
    return ["recipe=quick"] + [f"system.{key}={value}" for key, value in values.items()]


@pytest.mark.parametrize("seed", range(6))
def test_the_search_finds_what_summing_every_alignment_finds(seed):
    vocabulary, sentences = Vocabulary("abc"), ["abca", "bb", "cab", "ac"]
    sounds = np.array([0, 1, 2, 3, 2])  # "a" and "c" are homophones
    heard = np.log(np.random.default_rng(seed).dirichlet(np.ones(4) / 2, 6))
    heard[2 : 2 + seed // 2] = np.log([1, 1e-9, 1e-9, 1e-9])  # a pause
    spoken = defaultdict(float)
    for path in itertools.product(range(4), repeat=len(heard)):
        merged = tuple(sound for sound, _ in itertools.groupby(path) if sound)
        spoken[merged] += math.exp(heard[range(len(heard)), path].sum())
    language = kneser_ney(sentences, 3)

    def score(text):
        chance = spoken[tuple(sounds[vocabulary.encode(text)[:-1]])]
        prior = 0.6 * language.log_probability([text]) + 1.5 * len(text)
        return math.log(chance) + prior if chance else -math.inf

    texts = ["".join(each) for n in range(7) for each in itertools.product("abc", repeat=n)]
    settings = LanguageSettings(order=3, weight=0.6, bonus=1.5, beam=400)
    model = CharacterModel(sentences, vocabulary, settings)
    found = vocabulary.decode(prefix_search(heard, sounds, model, settings.beam))
    assert score(found) == pytest.approx(max(map(score, texts)), abs=1e-4)


def test_homophones_share_a_sound_and_a_longer_vocabulary_keeps_its_numbers():
    sounds, parts = spell("他她踏a")
    he, she, tread, letter = sounds[2:].tolist()
    assert he == she and len({he, tread, letter}) == 3
    assert (parts[he] == parts[tread]).tolist() == [True, True, False, True]  # all but the tone
    more_sounds, more_parts = spell("他她踏a嗯7它")
    assert torch.equal(more_sounds[: len(sounds)], sounds)
    assert torch.equal(more_parts[: len(parts)], parts)


def test_a_signals_sounds_do_not_depend_on_its_batch(tiny):
    system = VsgPlus(**configure(find_card("vsg-plus"), tiny).system)
    reader = system.reader(StageWeights(Vocabulary("甲乙"), {})).eval()
    short, long = torch.randn(7, 32), torch.randn(30, 32)
    together, _ = reader(*pad([short, long]))
    assert torch.allclose(together[0, :4], reader(*pad([short]))[0][0], atol=1e-5)


@pytest.mark.parametrize(
    ("family", "depth", "kept"), [("hubert", 0.1, 1), ("hubert", 0.7, 3), ("whisper", 0.5, 2)]
)
def test_a_shortened_encoder_is_its_first_blocks(tiny_whisper, tiny_hubert, family, depth, kept):
    torch.manual_seed(0)
    is_whisper = family == "whisper"
    like, layers = (
        (tiny_whisper, "encoder_layers") if is_whisper else (tiny_hubert, "num_hidden_layers")
    )
    AutoModel.from_config(AutoConfig.from_pretrained(like, **{layers: 4})).save_pretrained("whole")
    AutoModel.from_pretrained("whole", **{layers: kept}).save_pretrained("first")
    overrides = ["recipe=quick", "system.encoder.name=whole", f"system.encoder.depth={depth}"]
    system = VsgPlus(**configure(find_card("vsg-plus"), overrides).system)
    sound = [torch.randn(1, 4000)]
    shortened = system.encoder(sound)[0]
    torch.testing.assert_close(shortened, load_encoder("first")(sound)[0])
    assert not torch.allclose(shortened, load_encoder("whole")(sound)[0], atol=1e-4)


@pytest.mark.slow
def test_it_reads_unheard_sentences_with_one_pass_of_the_encoder(tiny, monkeypatch):
    data = Data(path=tone_corpus("speech", train=KNOWN, test=HELD_OUT))
    folder = train("vsg-plus", "vibration-cer", data, out="w", overrides=[*tiny, *SMALL])
    passes, encode = [], Encoder.forward
    monkeypatch.setattr(
        Encoder, "forward", lambda *given: passes.extend(map(len, given[1])) or encode(*given)
    )
    result = run("vsg-plus", "vibration-cer", data, checkpoint=folder, overrides=SMALL)
    assert result.metrics["cer"].value < 0.15
    assert passes == [1] * len(HELD_OUT)
    assert run("vsg-plus", "asr-cer", data, checkpoint=folder).metrics["cer"].value < 0.15
    (folder / "checkpoint.json").unlink()
    with pytest.raises(BenchError, match=r"trained with shrinkage\.channels=None"):
        run("vsg-base", "asr-cer", data, checkpoint=folder, overrides=tiny[1:2])


@pytest.mark.parametrize("reader", ["ctc", "attention"])
def test_it_spells_english_words(tiny, reader):
    words, rows = {"甲": "go", "乙": "up", "丙": "in"}, ["path,text,split"]
    for number, text in enumerate(SENTENCES):
        write_wav(f"speech/{number}.wav", tones(text))
        split = "test" if text in HELD_OUT else "train"
        rows.append(f"{number}.wav,{' '.join(map(words.get, text))},{split}")
    data = Data(path=write("speech/manifest.csv", "\n".join(rows)))
    result = run("vsg-plus", "asr-wer", data, overrides=[*tiny, f"system.reader.en={reader}"])
    assert result.metrics["wer"].value < 0.15


def test_its_extraction_goes_to_a_worker_without_the_encoder(tiny_hubert):
    config = configure(
        find_card("vsg-plus"), ["recipe=quick", f"system.encoder.name={tiny_hubert}"]
    )
    system = VsgPlus(**config.system)
    arrived = pickle.loads(pickle.dumps(system.extract)).__self__
    assert arrived.settings == system.settings and arrived.encoder is None

"""Both recognisers on a toy language, in which each character is a tone."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
import pytest
import soxr
from makers import RATE, TONES, tones, write, write_wav

from silentbench import BenchError
from silentbench.systems.card import find_card
from silentbench.systems.overrides import configure
from silentbench_baselines.gmm_hmm import corpus, training
from silentbench_baselines.gmm_hmm.features import features, pitch
from silentbench_baselines.gmm_hmm.lexicon import Phones
from silentbench_baselines.gmm_hmm.system import GmmHmm

SMALL = ["system.monophone.passes=6", "system.triphone.passes=3", "system.frames_per_gaussian=200"]


@dataclass
class Clip:
    text: str
    samples: np.ndarray

    @property
    def normalised(self):
        return self.text

    def audio(self):
        return self.samples


def clips(count, seed):
    """Each says all three characters and one more, between long silences."""
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.permutation([*TONES, rng.choice(list(TONES))])) for _ in range(count)]
    sounds = [np.pad(tones(text), (8000, rng.integers(2000, 8000))) for text in texts]
    noisy = [(sound + 0.003 * rng.standard_normal(len(sound))).astype("f4") for sound in sounds]
    return list(map(Clip, texts, noisy, strict=False))


def system(*overrides):
    return GmmHmm(language="zh", **configure(find_card("gmm-hmm"), [*SMALL, *overrides]).system)


def loaded(folder, *overrides):
    recogniser = system(*overrides)
    recogniser.load(folder)
    return recogniser


def stored(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    system().train(clips(70, 0), [], folder)
    return folder


def manifest(**splits):
    rows = ["path,text,split"]
    for split, some in splits.items():
        for number, clip in enumerate(some):
            write_wav(f"{split}{number}.wav", clip.samples)
            rows.append(f"{split}{number}.wav,{clip.text},{split}")
    return write("manifest.csv", "\n".join(rows))


def test_baum_welch_never_lowers_the_likelihood(tmp_path):
    phones = Phones.of([tuple(TONES)])
    spelled = [(clip, [phones.spell([(c,)]) for c in clip.text]) for clip in clips(12, 0)]
    shards = corpus.write_shards(spelled, lambda samples: features(samples, False), 0, 0, tmp_path)
    model = training.flat_start(phones, shards)
    for _ in range(2):
        totals = []
        for _ in range(8):
            statistics = training.expectation(model, shards, viterbi=False)
            totals.append(statistics.log_likelihood)
            model = training.maximisation(model, statistics)
        assert np.diff(totals).min() > -0.01 and totals[-1] > totals[0] + 100
        model = training.grown(model, statistics, 36, 10, 1)


def test_it_reads_new_sentences_at_any_gain_and_times_their_words(trained):
    recogniser, test = GmmHmm.from_checkpoint(trained), clips(10, 1)
    for gain in (1e-4, 1, 300):
        heard = recogniser.predict([Clip("", gain * clip.samples) for clip in test])
        assert heard == [clip.text for clip in test]
    times = [(word.start, word.end) for word in recogniser.words(test[0].samples)]
    assert np.allclose(times, 0.5 + 0.2 * (np.arange(4)[:, None] + [0, 1]), atol=0.06)


def test_silence_and_very_short_sound_give_no_words(trained):
    sounds = [np.zeros(RATE), np.zeros(0), np.ones(1), tones("甲")[:399], tones("甲")[:500]]
    assert loaded(trained).predict([Clip("", sound) for sound in sounds]) == [""] * 5


def test_a_grammar_or_an_arpa_file_replaces_the_ngram_and_may_bring_new_words(trained):
    (clip,) = clips(1, 1)
    write("homophones.gram", "(假|以|饼)+")
    unigrams = "".join(f"-0.6 {word}\n" for word in ("</s>", *"假以饼"))
    write("homophones.arpa", f"\\data\\\nngram 1=4\n\\1-grams:\n{unigrams}\\end\\\n")
    expected = clip.text.translate(str.maketrans("甲乙丙", "假以饼"))
    for override in ("system.grammar=homophones.gram", "system.arpa=homophones.arpa"):
        assert loaded(trained, override).predict([clip]) == [expected]


def test_weights_depend_on_neither_threads_nor_a_stop(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", numba.config.NUMBA_NUM_THREADS + 2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(training, "tied_triphones", lambda *_: 1 / 0)
        system().train(clips(70, 0), [], tmp_path)
    monkeypatch.setattr(training, "flat_start", None)  # It must not start again.
    system().train(clips(70, 0), [], tmp_path)
    assert stored(tmp_path) == stored(trained)


def test_training_goes_on_from_weights(trained, tmp_path, capsys):
    loaded(trained).train([*clips(10, 2), Clip("好", tones("甲"))], [], tmp_path)
    assert "a phone that the starting weights lack: “好”" in capsys.readouterr().err
    assert stored(tmp_path) != stored(trained)
    assert loaded(tmp_path).predict(clips(3, 1)) == [clip.text for clip in clips(3, 1)]


def test_a_damaged_newer_or_foreign_checkpoint_is_refused(trained, tmp_path):
    header = json.loads((trained / "hmm.json").read_text("utf-8"))
    arrays = (trained / "hmm.safetensors").read_bytes()
    for change, content, cause in [
        ({}, arrays[:-1] + b"x", "not a whole checkpoint"),
        ({"lexicon": {}}, arrays, "not a whole checkpoint"),
        ({"format": 2}, arrays, "newer"),
        ({"language": "en"}, arrays, "language 'en'"),
    ]:
        write("hmm.json", json.dumps(header | change))
        Path("hmm.safetensors").write_bytes(content)
        with pytest.raises(BenchError, match=cause):
            loaded(tmp_path)


def test_pitch_follows_a_rising_voice():
    octaves = np.linspace(-0.3, 0.3, RATE)
    phase = 2 * np.pi * np.cumsum(150 * 2**octaves) / RATE
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 8))
    centres = np.arange(800, RATE - 799, 160)
    (track,) = pitch(voice, centres, np.ones(len(centres), bool)).T
    assert np.std(track - octaves[centres]) < 0.04 < np.std(track) / 3


@pytest.mark.parametrize("recipe", ["monophone", "triphone"])
def test_odd_recordings_are_handled_or_named(bench, recipe):
    sound = tones("甲乙丙")
    odd = [Clip("", 0.01 * sound[:900]), Clip("甲", 0 * sound), Clip("乙乙乙", sound[:900])]
    test = clips(3, 1)
    manifest(train=[*clips(30, 0), *odd, Clip("丙", sound)], test=test)
    write("train33.wav", "not sound")
    for number, rate in enumerate([8000, 22_050, 48_000]):
        resampled = soxr.resample(test[number].samples, RATE, rate)
        write_wav(f"test{number}.wav", np.stack([resampled, resampled], axis=1), rate)
    run = bench(f"run --system gmm-hmm --task asr-cer --data manifest.csv recipe={recipe} --json")
    assert (run.json["failed"], run.json["metrics"]["cer"]["errors"]) == (0, 0)
    assert "too short for their text: “甲”, “乙乙乙”" in run.err
    assert "train33.wav" in run.err


def test_the_network_reads_the_toy_language(bench):
    manifest(train=clips(40, 0), test=clips(5, 1))
    shape = [f"system.network.{key}" for key in ("width=64", "warmup=20", "epochs=5", "batch=16")]
    run = bench("run --system dnn-hmm --task asr-cer --data manifest.csv --json", *SMALL, *shape)
    assert run.json["metrics"]["cer"]["errors"] == 0


def test_english_weights_load_without_torch_or_pypinyin():
    code = (
        "import sys; from silentbench_baselines.gmm_hmm.system import GmmHmm; "
        "GmmHmm.from_checkpoint(sys.argv[1]); "
        "sys.exit(any(name in sys.modules for name in ('torch', 'transformers', 'pypinyin')))"
    )
    card = find_card("gmm-hmm")
    subprocess.run([sys.executable, "-c", code, card.folder / card.weights[0]], check=True)

"""N-grams, grammars and lexicons."""

import gzip
import math
from itertools import product
from pathlib import Path

import arpa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import write

from silentbench import BenchError
from silentbench_baselines.gmm_hmm.grammar import read_grammar
from silentbench_baselines.gmm_hmm.language_model import best_ngram, follow, kneser_ney, read_arpa
from silentbench_baselines.gmm_hmm.lexicon import pronounce, read_lexicon, read_sentences


def assert_sums_to_one(model):
    for state in range(len(model.automaton.shorter)):
        weights = [follow(model.automaton, state, word)[0] for word in range(len(model.vocabulary))]
        assert np.exp(weights).sum() == pytest.approx(1, abs=1e-5)


@given(
    st.lists(st.lists(st.sampled_from("abcde"), max_size=8), min_size=1, max_size=30),
    st.integers(1, 4),
    st.sampled_from([1, 0.01]),
)
def test_an_ngrams_probabilities_sum_to_one(sentences, order, smoothing):
    assert_sums_to_one(kneser_ney(sentences, order, smoothing))


def test_kneser_ney_gives_the_value_worked_by_hand():
    model = kneser_ney([["a", "b"], ["a", "b"], ["b"]], 2)
    # a, b and </s> follow 1, 2 and 1 different words. Discounts are half the count, up to 1.5.
    a, b, end = (0.5 + 2 / 3) / 4, (1 + 2 / 3) / 4, (0.5 + 2 / 3) / 4
    expected = (1 + 1.5 * a) / 3 * (1 + 1 * b) / 2 * (1.5 + 1.5 * end) / 3
    assert model.log_probability([["a", "b"]]) == pytest.approx(math.log(expected), abs=1e-5)


def test_only_sentences_from_a_grammar_lower_the_smoothing():
    rng = np.random.default_rng(0)
    slots = [[f"{place}{word}" for word in rng.integers(6, size=400)] for place in "abcd"]
    regular = list(zip(*slots, strict=True))
    free = (rng.zipf(1.5, (400, 8)) % 300).astype(str).tolist()
    assert best_ngram(regular[40:], regular[:40], 3)[1:] == (2, 0.01)
    model, _, smoothing = best_ngram(free[40:], free[:40], 3)
    assert smoothing == best_ngram(free, free[:40], 3)[2] == 1
    assert_sums_to_one(model)


def random_arpa(seed):
    """Pruned, so that every kind of back-off is met."""
    rng = np.random.default_rng(seed)
    orders = [[(word,) for word in ("<s>", "</s>", "<unk>", *"abc")]]
    for _ in range(2):
        longer = [(*g, w) for g in orders[-1] for w in ("</s>", *"abc") if g[-1] != "</s>"]
        orders.append([gram for gram in longer if rng.random() < 0.6])
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(orders, 1))]
    for n, grams in enumerate(orders, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in grams:
            backoff = f"\t{rng.uniform(-1, 0.3):.4f}" if n < 3 and rng.random() < 0.7 else ""
            lines.append(f"{-rng.uniform(0.1, 2):.4f}\t{' '.join(gram)}{backoff}")
    return "\n".join([*lines, "", "\\end\\", ""])


@pytest.mark.parametrize("seed", range(3))
def test_an_arpa_file_scores_as_in_an_independent_reader(seed):
    text = random_arpa(seed)
    (theirs,) = arpa.loads(text)
    Path("lm.arpa.gz").write_bytes(gzip.compress(text.encode()))
    untidy = "\ufeffMy model\n" + text.upper().replace("\t", "  ").replace("\n", " \r\n")
    for path in (write("lm.arpa", text), Path("lm.arpa.gz"), write("untidy.lm", untidy)):
        ours = read_arpa(path)
        assert ours.vocabulary == ["</s>", "a", "b", "c"]
        for sentence in (s for length in (1, 2, 4) for s in product("abc", repeat=length)):
            found = ours.log_probability([sentence]) / math.log(10)
            assert found == pytest.approx(theirs.log_s(sentence), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (random_arpa(0)[:400].rpartition("\n")[0], "cut short"),
        (random_arpa(0).replace("\t<unk>", "x\t<unk>"), "line 9"),
        (random_arpa(0).replace("</s>", "d"), "no unigram </s>"),
        ("\\data\\\nngram 1=99000000\n", "Prune"),
        ("hello", "ARPA format"),
    ],
)
def test_a_bad_arpa_file_is_named(text, cause):
    with pytest.raises(BenchError, match=f"lm.arpa.*{cause}"):
        read_arpa(write("lm.arpa", text))


@pytest.mark.parametrize(
    "text",
    [
        "go (left | right)+ [now]\nstop\n",
        "\ufeff# Commands\r\n\r\nGo (left|right) (right|left)*\r\nGO (Left|Right)+ now.\r\nStop!",
        "#JSGF V1.0;\ngrammar moves; // two kinds\n<way> = left {l} | /2/ right;\n"
        "public <order> = go <way>+ [now] | /* or */ stop;",
    ],
)
def test_a_grammar_accepts_its_sentences_and_no_others(text):
    model = read_grammar(write("moves.gram", text), "en")
    pairs = (s for n in range(4) for s in product(["go", "left", "now", "stop"], repeat=n))
    accepted = {" ".join(s) for s in pairs if model.log_probability([s]) > -np.inf}
    assert accepted == {"stop", "go left", "go left left", "go left now"}
    assert model.log_probability([["go", "right"]]) == pytest.approx(math.log(1 / 2 / 2 / 4))
    assert_sums_to_one(model)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("go (left", "not closed"),
        ("go left]", "closes nothing"),
        ("public <a> = go <a>;", "refers to itself"),
        ("public <a> = go <way>;", "neither a word nor a rule"),
        ("<a> = go;", "no rule is public"),
        ("public <a> = go\n<b> = stop;", "not a rule"),
        ("(" * 500, "no words"),
        ("(" * 500 + "go", "nested"),
    ],
)
def test_a_bad_grammar_is_named(text, cause):
    with pytest.raises(BenchError, match=f"bad.gram.*{cause}"):
        read_grammar(write("bad.gram", text), "en")


def test_english_has_letter_names_and_names_the_words_that_it_guesses(capsys):
    lexicon = pronounce(["a", "z", "bin", "dont", "shibbick"], "en", None)
    said = {word: " ".join(found[0]) for word, found in lexicon.items()}
    assert (said["a"], said["z"], said["bin"]) == ("EY", "Z EH D", "B IH N")
    assert (said["dont"], said["shibbick"]) == ("D OW N T", "SH IH B IH K")
    assert "spelled: shibbick." in capsys.readouterr().err


def test_mandarin_reads_characters_in_their_phrases():
    lexicon = pronounce([*"行是二嗯b", "银行"], "zh", None, [list("银行"), list("行走")])
    assert lexicon["行"] == [("h", "ang2"), ("x", "ing2")]
    assert lexicon["银行"] == [("y", "in2", "h", "ang2")]
    assert [lexicon[word][0] for word in "是二嗯b"] == [
        ("sh", "iii4"),
        ("er4",),
        ("en2",),
        ("b", "i4"),
    ]


def test_a_users_lexicon_comes_first_in_kaldis_or_cmus_form():
    path = write("own.dict", "\ufeff;;; mine\r\nBIN  B IY N\r\n\r\nbin(2)\t0.5\tP IH N # rare\r\n")
    assert read_lexicon(path) == {"bin": [("B", "IY", "N"), ("P", "IH", "N")]}
    assert pronounce(["bin", "at"], "en", str(path)) == read_lexicon(path) | {"at": [("AE", "T")]}
    with pytest.raises(BenchError, match="line 2, gives 'blue' no phones"):
        read_lexicon(write("own.dict", "bin B IH N\nblue\n"))


def test_extra_text_loses_its_ids_but_not_its_numbers():
    assert read_sentences(write("a", "u1 你好\nu2 好\n"), "zh") == [["你", "好"], ["好"]]
    assert read_sentences(write("b", "2 Cats\n\n3 dogs."), "en") == [
        ["two", "cats"],
        ["three", "dogs"],
    ]

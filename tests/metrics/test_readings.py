"""Any ordinary way to write what was said costs nothing, and anything else still costs."""

import re
import shutil
import subprocess
from itertools import product

import jiwer
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from makers import write

from silentbench import normalise, score
from silentbench.evaluation.score import text_scores
from silentbench.metrics.alignment import closest
from silentbench.metrics.normalise import sentence_tokens
from silentbench.metrics.wording import Either, either
from silentbench.results.compare import align_items
from silentbench.tasks.task import ASR_CER, ASR_WER

TASKS = {"zh": ASR_CER, "en": ASR_WER}
# What is written, and then the ways to say it.
SAME = {
    "zh": """
        2只猫|两只猫|二只猫
        22000人|两万两千人|二万二千人|两万二人
        1800年|一八零零年|一千八百年
        98年|九八年|九十八年
        第315名|第三百十五名|第三百一十五名
        105000|十万五千|十万零五千
        打119|打幺幺九|打一一九|打一百一十九
        8:05出发|八点零五分出发|八点零五出发|八点五分出发
        2:30|两点半|两点三十|二点三十分
        7:00|七点|七点整|七点钟
        赢了3:1|赢了三比一
        7%~9%|百分之七到百分之九|百分之七至九
        7-9%|百分之七到九|百分之七到百分之九
        100%|百分之百|百分之一百
        4-6天|四到六天|四至六天
        3月-5月|三月到五月
        1990-1995年|一九九零到一九九五年|一九九零至一九九五年
        气温-8℃|气温零下八度|气温负八摄氏度
        歼-20|歼二十|歼二零
        2023-09-08|二零二三年九月八号|二〇二三年九月八日|2023年9月8日
        2/3|三分之二
        400，500|四百五百
        4,500|四千五百|4500|4，500
        010-6512-3401|零幺零六五幺二三四零一
        ¥3.50|三块五|三元五角|三点五元
        $20|二十美元
        2.5万|两万五|二点五万|两万五千|25000
        6kg|六公斤|六千克
        5G|五G
        80m²|八十平方米|八十平米
        1.75米|一米七五|一点七五米
        2.5小时|两个半小时
        60km/h|每小时六十公里|六十千米每小时
        1+2=3|一加二等于三
        他看著妳|他看着你
        乾隆的乾|乾隆的乾
    """,
    "en": """
        in 1987|in nineteen eighty seven|in one thousand nine hundred and eighty seven
        2020|twenty twenty|two thousand twenty|two thousand and twenty
        1905|nineteen oh five|nineteen hundred and five|nineteen o five
        1,300|thirteen hundred|one thousand three hundred|1300
        150|a hundred and fifty|one hundred fifty|one fifty
        call 5500|call five five zero zero|call double five double oh
        the 1970s|the nineteen seventies
        the '80s|the eighties
        $1|a dollar|one dollar
        $3.25|three dollars and twenty five cents|three twenty five
        $0.40|forty cents
        £2.5 million|two point five million pounds|two and a half million pounds
        $4bn|four billion dollars|$4 billion
        $5-$10|five to ten dollars
        2.5 million|two million five hundred thousand|2,500,000
        0.5|point five|zero point five|nought point five
        6%-8%|six to eight percent|six per cent to eight per cent
        -4°C|minus four degrees celsius|negative four degrees
        7:00|seven|seven o'clock
        7:05 p.m.|seven oh five p m|seven oh five pm|7:05PM
        6:45|six forty five|a quarter to seven
        at 8.30|at eight thirty|at half past eight
        March 3|march third|march the third|Mar. 3rd
        3 March|the third of march
        2021-03-04|march fourth twenty twenty one
        3/4|three quarters|three fourths
        1½|one and a half
        6'2"|six foot two
        24/7|twenty four seven
        the 101st|the hundred and first|the one hundred first
        COVID-19|covid nineteen
        12 km|twelve kilometres|twelve kilometers|12km
        No. 9|number nine
        Louis XIV|louis the fourteenth
        Chapter I|chapter one
        Dr. and Mrs. Lee|doctor and missus lee|DR AND MRS LEE
        St. Paul St.|saint paul street
        the FBI|the f b i|the F.B.I.|the fbi
        OK|okay|O.K.
        grey neighbour's theatre|gray neighbors theater
        realised travelling|realized traveling
        to-morrow any one|tomorrow anyone|to morrow any-one
        don't|dont|don t
        moon-cheese|mooncheese
        can not|cannot
        café|cafe
    """,
}
DIFFERENT = [
    ("zh", "一百零二", "120"),
    ("zh", "一二个", "12个"),
    ("zh", "五度", "-5度"),
    ("zh", "三十", "30%"),
    ("zh", "十点二十", "10:30"),
    ("zh", "二分之三", "2/3"),
    ("zh", "两个", "二个"),
    ("zh", "她在", "他再"),
    ("zh", "什么", "什幺"),
    ("en", "nineteen eighty seven", "1978"),
    ("en", "fifteen", "50"),
    ("en", "five", "-5"),
    ("en", "3.14", "314"),
    ("en", "1/2", "12"),
    ("en", "five pounds", "$5"),
    ("en", "first", "1"),
    ("en", "mister", "Mrs."),
    ("en", "four", "for"),
    ("en", "scoured", "scored"),
    ("en", "filled", "filed"),
    ("en", "we'll", "well"),
    ("en", "do not", "don't"),
    ("en", "now here", "nowhere"),
    ("en", "bin green", "bingreen"),
    ("en", "a way", "away"),
    ("en", "street", "saint"),
]


def errors(language, reference, hypothesis):
    return text_scores(TASKS[language], reference, hypothesis)["errors"]


@pytest.mark.parametrize(
    ("language", "line"),
    [(language, line.strip()) for language in SAME for line in SAME[language].strip().split("\n")],
)
def test_any_usual_reading_matches_on_either_side(language, line):
    written, *readings = line.split("|")
    for said in readings:
        assert (errors(language, said, written), errors(language, written, said)) == (0, 0), said


@pytest.mark.parametrize(("language", "one", "other"), DIFFERENT)
def test_other_words_still_cost(language, one, other):
    assert errors(language, one, other)
    assert errors(language, other, one)


@pytest.mark.parametrize(
    ("language", "marked", "plain"),
    [
        ("zh", "<|yue|><|HAPPY|><|BGM|><|withitn|>开门😊", "开门"),
        ("zh", "< | zh | > < | EMO _ UNKNOWN | >开[FIL]门（笑）【音乐】", "开门"),
        ("zh", "读<红楼梦>(上册)[下册]", "读红楼梦上册下册"),
        ("zh", "▁开 门 ▁WI FI", "开门wifi"),
        ("en", "<|0.00|> Go<|1.20|> [ Silence ] (upbeat music) *sighs* ♪ on", "go on"),
        ("en", "<sos/eos> GO <COMMA> {BREATH} ++UM++ !SIL on(2) </s>", "go on"),
        ("en", "[00:00.000 --> 00:02.000]  <i>go</i> (and stay) on", "go and stay on"),
        ("en", "language English<asr_text>it&apos;s on", "it's on"),
        ("en", "▁UN TI E <noise> ▁IT ' S", "untie it's"),
        ("en", "\x1b[38;5;71mun\x1b[0mtie it", "untie it"),
        ("en", "un@@ tie it", "untie it"),
        ("en", "[CLS] un ##tie it", "untie it"),
        ("en", "un tie</w> it</w>", "untie it"),
        ("en", "un tie Ġit", "untie it"),
        ("en", "G O | O N |", "go on"),
        ("en", "G O <space> O N", "go on"),
        ("en", "x < y and y > z", "x y and y z"),
        ("de", "<|de|>Geh [Musik] weiter", "geh weiter"),
    ],
)
def test_markup_is_not_speech(language, marked, plain):
    assert normalise(marked, language) == plain


@pytest.mark.parametrize("tag", ["<unk>", "<UNK>", "[UNK]", "⁇"])
def test_an_unknown_word_is_one_error(tag):
    assert errors("zh", "开门", f"开{tag}") == errors("zh", "开门", f"开{tag}门") == 1
    assert errors("en", "go on", f"▁GO {tag}") == errors("en", "go on", f"go {tag} on") == 1
    assert errors("en", f"go {tag}", f"go {tag}") == 1


def test_only_a_reference_may_list_alternatives():
    listed = "go { on / ahead / @ } now"
    assert [errors("en", listed, f"go {word} now") for word in ("on", "ahead", "", "up")] == [
        0,
        0,
        0,
        1,
    ]
    assert errors("en", "go on now", listed) == 1


def test_a_references_length_is_the_same_for_every_system_and_silence_costs_all_of_it():
    answers = ["", "two fifty", "two dollars and fifty cents", "two sixty"]
    rows = [text_scores(ASR_WER, "$2.50", answer) for answer in answers]
    assert [(row["errors"], row["length"]) for row in rows] == [(4, 4), (0, 4), (0, 4), (1, 4)]


def test_the_alignment_that_is_shown_is_the_one_that_was_scored():
    result = score(
        "asr-wer", {"u": "in 1805 it sank"}, references={"u": "in one eight o five i sank"}
    )
    (item,) = align_items(result, result.rows)
    assert [pair for pair in item.pairs if pair[0] != pair[1]] == [("i", "it")]


def test_two_ways_to_write_a_sentence_have_the_same_tokens():
    assert sentence_tokens("Mr. Grey's F2, 1962", "en") == sentence_tokens(
        "MISTER GRAYS F TWO NINETEEN SIXTY TWO", "en"
    )
    assert sentence_tokens("看著2000個", "zh") == sentence_tokens("看着 两千 个", "zh")


def expansions(reading):
    if isinstance(reading, str):
        return {reading}
    if isinstance(reading, Either):
        return set().union(*map(expansions, reading.options))
    return {" ".join(parts) for parts in product(*map(expansions, reading))}


def distance(reference, hypothesis):
    found = jiwer.process_words(reference, hypothesis)
    return found.substitutions + found.deletions + found.insertions


WORDS = st.lists(st.sampled_from("xyz"), max_size=3).map(" ".join)
CHOICE = st.lists(WORDS, min_size=2, max_size=3).map(lambda options: either(*options))
NESTED = st.tuples(WORDS, st.tuples(CHOICE, WORDS)).map(lambda options: either(*options))
PARTS = st.lists(WORDS | CHOICE | NESTED, max_size=3).map(tuple)


@settings(max_examples=100)
@given(PARTS, PARTS)
def test_the_search_finds_the_best_of_all_pairs_of_readings(reference, hypothesis):
    sides = [{" ".join(text.split()) for text in expansions(s)} for s in (reference, hypothesis)]
    said, heard = map(" ".join, closest(reference, hypothesis, str.split))
    assert said in sides[0]
    assert heard in sides[1]
    assert distance(said, heard) == min(distance(*pair) for pair in product(*sides))


PIECES = [
    *"0129-:./%$, 二两十点个",
    "1962",
    "two ",
    "oh ",
    "Mr ",
    "colour ",
    "to ",
    "day ",
    "today ",
]
TEXT = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@pytest.mark.parametrize("language", TASKS)
@settings(max_examples=100)
@given(reference=TEXT, hypothesis=TEXT)
def test_alternatives_never_raise_an_error_count(language, reference, hypothesis):
    split = TASKS[language].ranking.split
    said, heard = (split(normalise(text, language)) for text in (reference, hypothesis))
    row = text_scores(TASKS[language], reference, hypothesis)
    assert row["errors"] <= distance(" ".join(said), " ".join(heard))
    assert row["errors"] == row["substitutions"] + row["deletions"] + row["insertions"]
    assert row["length"] == len(said)


@pytest.mark.parametrize("language", TASKS)
@settings(max_examples=100)
@given(
    digits=st.text("00125", min_size=1, max_size=6),
    place=st.integers(0, 6),
    change=st.sampled_from(["", "0", "1", "2", "00", "05"]),
    form=st.sampled_from(["{}", "{}%", "${}", "{}.5", "{}年"]),
)
def test_a_different_number_still_costs(language, digits, place, change, form):
    one, other = int(digits), int(digits[:place] + change + digits[place + 1 :] or 0)
    assume(one != other)
    assert errors(language, form.format(one), form.format(other))
    assert errors(language, normalise(form.format(one), language), form.format(other))


def test_a_long_recording_is_scored_like_its_sentences():
    said = "in two thousand and four we sold a hundred and ten of those grey boats to them "
    written = "In 2004 we sold 110 of these gray boats to them. "
    assert errors("en", said * 200, written * 200) == 200 * errors("en", said, written) == 200


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_sclite_counts_the_same_errors_against_the_same_alternatives():
    rng, lines = np.random.default_rng(0), {"r.trn": "", "h.trn": ""}
    for number in range(100):
        a, b, c, d, e, f, g = rng.permutation(list("bcdefgh"))
        heard = [a, *[[b, c], [d], []][rng.integers(3)], e, f]
        heard[rng.integers(len(heard))] = rng.choice([g, "", f"{g} {g}"])
        lines["r.trn"] += f"{a} {{ {b} {c} / {d} / @ }} {e} {f} (a-{number})\n"
        lines["h.trn"] += f"{' '.join(heard)} (a-{number})\n"
    for name, text in lines.items():
        write(name, text)
    command = "sctk sclite -r r.trn trn -h h.trn trn -i rm -o pra stdout"
    report = subprocess.run(command.split(), capture_output=True, check=True).stdout.decode()
    found = re.findall(r"id: \((.*)\)\nScores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    ours = {row["id"]: row["errors"] for row in score("asr-wer", "h.trn", references="r.trn").rows}
    assert ours == {id: sum(map(int, counts)) for id, *counts in found}

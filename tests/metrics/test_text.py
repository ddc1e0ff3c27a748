from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silentbench.metrics.alignment import align
from silentbench.metrics.normalise import normalise
from silentbench.metrics.text import count_edits


@pytest.mark.parametrize(
    ("written", "scored"),
    [
        ("甚至 出现　交易，几乎！", "甚至出现交易几乎"),
        ("ＡＢＣ abc Abc", "abcabcabc"),
        ("這個價錢", "这个价钱"),
        ("1,000元", "一千元"),
        ("１２，３４５", "一万二千三百四十五"),
        ("1,2,3", "一二三"),
        ("2024 年 3 月 05 日", "二零二四年三月五日"),
        ("二〇二四年", "二零二四年"),
        ("3.5%", "百分之三点五"),
        ("3.05", "三点零五"),
        ("-5℃", "负五摄氏度"),
        ("1-2", "一到二"),
        ("007", "零零七"),
        ("13800138000", "一三八零零一三八零零零"),
        ("1 2", "一二"),
        ("过去30年", "过去三十年"),
        ("好<UNK>", "好ʔ"),
        ("“……”", ""),
    ],
)
def test_mandarin_is_normalised(written, scored):
    assert normalise(written, "zh") == scored


@given(st.text("這个價a Ｂ1０9,.-%/年月。\t"))
def test_normalising_leaves_only_letters_and_is_stable(text):
    once = normalise(text, "zh")
    assert not once or once.isalpha()
    assert normalise(once, "zh") == once


@cache
def distance(a, b):
    if not (a and b):
        return len(a + b)
    return min(
        distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0])
    )


@given(st.text("甲乙a", max_size=7), st.text("甲乙a", max_size=7))
def test_errors_are_the_edit_distance(reference, hypothesis):
    edits = count_edits(reference, hypothesis)
    assert (edits.errors, edits.length) == (distance(reference, hypothesis), len(reference))
    assert edits.length - edits.deletions + edits.insertions == len(hypothesis)
    wrong = [pair for pair in align(reference, hypothesis) if pair[0] != pair[1]]
    assert (len(wrong), sum(not read for _, read in wrong)) == (edits.errors, edits.deletions)


@pytest.mark.parametrize(
    ("written", "scored"),
    [
        ("Bin blue at F2, now!", "bin blue at f two now"),
        ("set red by O one soon", "set red by o one soon"),
        ("lay white in Zed 0 again", "lay white in z zero again"),
        ("I don’t see 'you'", "i don't see you"),
        ("twenty-one 21 21st", "twenty one twenty one twenty first"),
        ("1,204,040", "one million two hundred four thousand forty"),
        ("3.05% of 007", "three point zero five percent of zero zero seven"),
        ("12th 20th 100th", "twelfth twentieth one hundredth"),
        ("ＡＢ…", "ab"),
    ],
)
def test_english_is_normalised(written, scored):
    assert normalise(written, "en") == scored


@given(st.text("aZed 109,.-%'&’\t_"))
def test_normalised_english_has_no_digit_and_is_stable(text):
    once = normalise(text, "en")
    assert not set(once) & set("0123456789,.-%&_\t")
    assert normalise(once, "en") == once

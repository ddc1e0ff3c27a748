import unicodedata

import pytest
from makers import write

from silentbench import BenchError, compare, score


def scored(name, predictions, references="a 一二三\nb 四五ab\nc 七八九"):
    return score(
        "asr-cer", write(name, predictions), references=write("r", references), out=f"{name}.out"
    )


def test_the_difference_is_first_minus_second_with_each_ones_errors(bench):
    scored("x", "a 一一三\nb 四一ab\nc 七一九十")
    scored("y", "a 一二三\nb 四五ab\nc 七八")
    done = bench("compare x.out y.out --json").json
    assert done["metrics"]["cer"]["difference"] == pytest.approx(0.3)
    assert set(done["metrics"]["cer"]) == {"difference", "low", "high", "p"}
    assert done["first"]["worst"][0]["pairs"] == [
        ["七", "七"],
        ["八", "一"],
        ["九", "九"],
        ["", "十"],
    ]
    assert done["second"]["confusions"] == [{"reference": "九", "hypothesis": "", "count": 1}]


def test_a_result_equals_itself():
    result = scored("x", "a 一")
    gap = compare(result, "x.out").metrics["cer"]
    assert (gap.difference, gap.low, gap.high, gap.p) == (0, 0, 0, 1)


def test_aligned_characters_line_up_in_the_terminal(bench):
    scored("x", "a 一二三\nb x五a好\nc 七八九")
    lines = bench("compare x.out x.out").out.splitlines()[-3:]

    def column(line, character):
        return sum(
            1 + (unicodedata.east_asian_width(c) == "W") for c in line[: line.rindex(character)]
        )

    assert column(lines[0], "五") == column(lines[1], "五")
    assert column(lines[0], "b") == column(lines[1], "好") == column(lines[2], "^")


def test_other_test_items_cannot_be_paired():
    with pytest.raises(BenchError, match="different test items"):
        compare(scored("x", "a 一"), scored("y", "a 一", references="a 一二"))


def test_wenets_two_decodings_cannot_be_told_apart(real_data):
    folder = real_data / "aishell1/scoring"
    results = [
        score("asr-cer", folder / f"wenet-{name}.txt", references=folder / "test-reference.txt")
        for name in ("attention", "ctc-greedy")
    ]
    gap = compare(*results).metrics["cer"]
    assert gap.difference == pytest.approx(-34 / 104_765)
    assert gap.low < 0 < gap.high
    assert gap.p > 0.05


@pytest.mark.parametrize("name", ["items", "references", "predictions"])
def test_a_result_that_lost_a_line_is_refused(name):
    file = scored("x", "a 一\nb 二").folder / f"{name}.jsonl"
    write(file, file.read_text("utf-8").split("\n", 1)[1])
    with pytest.raises(BenchError, match="same 3 items"):
        compare("x.out", "x.out")

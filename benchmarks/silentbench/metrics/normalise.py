"""Text as it is scored. References and hypotheses go through the same steps."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

lazy import cn2an
lazy from opencc import OpenCC

DIGITS = str.maketrans("0123456789〇", "零一二三四五六七八九零")


def fold(text: str) -> str:
    """Full-width forms to plain ones, and one case."""
    return unicodedata.normalize("NFKC", text).casefold()


def shorten_unknown(text: str) -> str:
    """A recogniser's <unk> is one wrong character, not three."""
    return text.replace("<unk>", "ʔ")


def join_thousands(text: str) -> str:
    """1,000 to 1000, which cn2an would read as two numbers."""
    grouped = r"(?<![\d,])[1-9]\d{0,2}(,\d{3})+(?!,?\d)"
    return re.sub(grouped, lambda match: match[0].replace(",", ""), text)


def drop_spaces(text: str) -> str:
    """Word spaces must not change how a number is read. One between two numbers stays."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(text.split()))


def spell_numerals(text: str) -> str:
    if re.search("[0-9]", text):
        text = re.sub(r"(?<=[0-9a-z])-", " ", text).replace("°c", "摄氏度")  # not a minus sign
        # cn2an reads 30年 as a date, digit by digit; it is far more often a duration.
        text = re.sub(r"(?<![0-9.])[1-9][0-9]{1,2}(?=年)", lambda m: cn2an.an2cn(m[0]), text)
        # Codes, telephone numbers and long decimals are read digit by digit.
        codes = r"(?<![\d.])0\d+(?![\d月日])|\d{11,}"
        text = cn2an.transform(re.sub(codes, lambda m: m[0].translate(DIGITS), text), "an2cn")
    return text.translate(DIGITS)


def keep_letters(text: str) -> str:
    """No punctuation, symbols or spaces."""
    return "".join(filter(str.isalnum, text))


def simplify(text: str) -> str:
    return _to_simplified()(text)


@cache
def _to_simplified() -> Callable[[str], str]:
    return OpenCC("t2s").convert


MANDARIN = [
    fold,
    shorten_unknown,
    join_thousands,
    drop_spaces,
    spell_numerals,
    keep_letters,
    simplify,
]


def normalise_mandarin(text: str) -> str:
    for step in MANDARIN:
        text = step(text)
    return text

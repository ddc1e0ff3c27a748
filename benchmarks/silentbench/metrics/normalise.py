"""Text as it is scored. References and hypotheses go through the same steps.

English words never become numbers, so GRID's "o one" stays two words.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache

lazy import cn2an
lazy from opencc import OpenCC

from silentbench.storage import digest

HAN = re.compile("[\u3400-\u9fff]")
DIGITS = str.maketrans("0123456789〇", "零一二三四五六七八九零")
BELOW_TWENTY = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
ORDINAL_ENDINGS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"},
    **{"nine": "ninth", "twelve": "twelfth", "y": "ieth"},
}
# Only names that are no other word: "see" and "you" stay as they are.
LETTER_NAMES = {"zed": "z", "zee": "z", "aitch": "h", "haitch": "h", "eff": "f", "ess": "s"}
CODE_DIGITS = 11  # From this length a number is read digit by digit, as it is after a zero.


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


def spell_signs(text: str) -> str:
    return text.replace("%", " percent ").replace("&", " and ")


def spell_numbers(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        whole, decimals, ordinal = match.groups()
        is_code = whole[0] == "0" or len(whole) >= CODE_DIGITS
        words = _one_by_one(whole) if is_code else _cardinal(int(whole))
        if decimals:
            words += f" point {_one_by_one(decimals)}"
        return f" {_ordinal(words) if ordinal else words} "

    return re.sub(r"([0-9]+)(?:\.([0-9]+)|(st|nd|rd|th)\b)?", spell, text)


def keep_words(text: str) -> str:
    """An apostrophe inside a word stays; all other punctuation parts words."""
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", re.sub("[’ʼ]", "'", text)))


def shorten_letter_names(text: str) -> str:
    return " ".join(LETTER_NAMES.get(word, word) for word in text.split())


ENGLISH = [fold, join_thousands, spell_signs, spell_numbers, keep_words, shorten_letter_names]


def _one_by_one(digits: str) -> str:
    return " ".join(BELOW_TWENTY[int(digit)] for digit in digits)


def _cardinal(number: int) -> str:
    if number < 20:
        return BELOW_TWENTY[number]
    scale = next((scale for scale in SCALES if number >= scale), 10)
    count, rest = divmod(number, scale)
    head = TENS[count - 2] if scale == 10 else f"{_cardinal(count)} {SCALES[scale]}"
    return f"{head} {_cardinal(rest)}" if rest else head


def _ordinal(cardinal: str) -> str:
    for ending, changed in ORDINAL_ENDINGS.items():
        if cardinal.endswith(ending):
            return cardinal.removesuffix(ending) + changed
    return f"{cardinal}th"


STEPS = {"zh": MANDARIN, "en": ENGLISH}


def normalise(text: str, language: str) -> str:
    """The text as it is scored in "zh" or "en". Any other language loses only case and signs."""
    for step in STEPS.get(language, [fold, keep_letters_and_marks]):
        text = step(text)
    return text


def keep_letters_and_marks(text: str) -> str:
    """Many scripts write their vowels as combining marks."""
    kept = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text)
    return " ".join("".join(kept).split())


def sentence_key(text: str) -> str:
    """The same for any two spellings of a sentence. It serves for English too."""
    return digest(normalise(text, "zh"))


def sentence_keys(text: str) -> set[str]:
    """Two texts that share one are the same sentence. Digits alone may be in either language."""
    keys = {sentence_key(text)}
    return keys if HAN.search(text) else keys | {digest(re.sub("[ ']", "", normalise(text, "en")))}


def is_mandarin(texts: Iterable[str]) -> bool:
    letters = "".join(filter(str.isalpha, "".join(texts)))
    return 2 * len(HAN.findall(letters)) > len(letters)

"""Text as it is scored. References and hypotheses go through the same steps."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

from silentbench.metrics.english import read_english
from silentbench.metrics.english_spelling import closed_up, plainest_spelling
from silentbench.metrics.mandarin import plainest_form, read_mandarin
from silentbench.metrics.markup import HAN, strip_markup
from silentbench.metrics.wording import Reading, Wording, either, flattened
from silentbench.storage import digest

NUMBER_END = re.compile("([0-9])(?:(，)|(?=[¼-¾⅐-⅞]))")
SCLITE_CHOICE = re.compile(r"\{ ([^{}]* / [^{}]*) \}")  # { what are / what're }, where @ is nothing


def fold_width(text: str) -> str:
    """Full-width forms to plain ones, without running numbers together: 1½, or 100，200."""
    parted = NUMBER_END.sub(lambda end: end[1] + ("、" if end[2] else " "), text)
    return unicodedata.normalize("NFKC", parted)


def _read_any_language(text: str) -> Reading:
    """Many scripts write their vowels as combining marks."""
    kept = (sign if unicodedata.category(sign)[0] in "LMN" else " " for sign in text.casefold())
    return " ".join("".join(kept).split())


READERS: dict[str, Callable[[str], Reading]] = {
    "zh": lambda text: read_mandarin(text.casefold()),
    "en": read_english,
}


@lru_cache(1 << 15)  # Scoring asks for each reference several times.
def wording(text: str, language: str, is_reference: bool) -> Wording:
    """Only a reference may list alternatives of its own, or a system could hedge."""
    read = READERS.get(language, _read_any_language)

    def plain(part: str) -> Reading:
        return read(fold_width(strip_markup(part)))

    parts = SCLITE_CHOICE.split(text) if is_reference else [text]
    readings = (
        either(*(plain(option.strip("@ ")) for option in part.split(" / ")))
        if odd % 2
        else plain(part)
        for odd, part in enumerate(parts)
    )
    hyphenated = closed_up(text) if language == "en" else frozenset()
    return Wording(
        tuple(flattened(readings)), language if language in READERS else None, hyphenated
    )


def normalise(text: str, language: str) -> str:
    """The usual reading in "zh" or "en". Any other language loses only markup, case and signs."""
    return wording(text, language, True).text


def sentence_tokens(text: str, language: str) -> list[str]:
    """The characters or words of its usual reading, each in one fixed spelling. Two ways to write
    a sentence give the same list, unless one spells out a number as it is less often said."""
    usual = normalise(text, language)
    if language == "zh":
        return list("".join(map(plainest_form, usual)).replace("两", "二").replace("幺", "一"))
    return [plainest_spelling(word) if language == "en" else word for word in usual.split()]


def sentence_key(text: str) -> str:
    """What a submission keeps of a reference, in any language."""
    return digest(normalise(text, "zh"))


def sentence_keys(text: str) -> set[str]:
    """Two texts that share one are the same sentence. Digits alone may be in either language."""
    languages = ["zh"] if re.search(f"[{HAN}]", text) else ["zh", "en"]
    plainest = ("".join(sentence_tokens(text, each)).replace("'", "") for each in languages)
    return {sentence_key(text), *map(digest, plainest)}


def is_mandarin(texts: Iterable[str]) -> bool:
    letters = "".join(filter(str.isalpha, "".join(texts)))
    return 2 * len(re.findall(f"[{HAN}]", letters)) > len(letters)

"""Words and their phones: a user's own first, then CMU's dictionary or pypinyin.

A phone is a base and a variant: its tone or stress, written as a digit.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import distribution
from pathlib import Path
from string import ascii_lowercase
from typing import Any, Self

lazy from pypinyin import Style, lazy_pinyin
lazy from pypinyin.contrib.tone_convert import to_finals_tone3, to_initials

from silentbench import BenchError, first_few, normalise, notify, read_text

STATES = 3  # of each phone, left to right
SILENCE = 0  # as a base and as a phone
VARIANTS = 10
ID = r"(?=.*\d)(?=.*[A-Za-z_]|.{5})[!-~]+"  # with a digit, but not a small number

DICTIONARY = "pocketsphinx/model/en-us/cmudict-en-us.dict"  # in CMU's own package
ENGLISH_LETTERS = {"a": ("EY",), "z": ("Z", "EH", "D")}  # where its first entry is another
RULES = (  # The first that fits is taken.
    "tion=SH AH N,igh=AY,tch=CH,ch=CH,sh=SH,th=TH,ph=F,wh=W,ck=K,ng=NG,qu=K W,ee=IY,ea=IY,oo=UW,"
    "ou=AW,ow=OW,oa=OW,oi=OY,oy=OY,ai=EY,ay=EY,au=AO,aw=AO,er=ER,ir=ER,ur=ER,a=AE,b=B,c=K,d=D,"
    "e=EH,f=F,g=G,h=HH,i=IH,j=JH,k=K,l=L,m=M,n=N,o=AA,p=P,q=K,r=R,s=S,t=T,u=AH,v=V,w=W,x=K S,"
    "y=IY,z=Z"
)
SOUNDS = dict(rule.split("=") for rule in RULES.split(","))

LEAST_SHARE = 0.1  # of a character's occurrences, for a reading to be kept
MOST_SENTENCES = 20_000  # in which readings are counted
ALPHABET = (
    "ei1,bi4,xi1,di4,yi4,ai2 fu5,ji4,ei2 chi5,ai4,zhei4,kei4,ai2 ou5,ai2 mu5,en1,ou1,pi1,kiu1,"
    "a4 er5,ai2 si5,ti4,you1,wei1,da2 bu5 liu5,ai2 ke5 si5,wai4,zei4"
)
MANDARIN_LETTERS = dict(zip(ascii_lowercase, ALPHABET.split(","), strict=True))

Pronunciation = tuple[str, ...]
Lexicon = dict[str, list[Pronunciation]]
Spelling = tuple[int, ...]  # a pronunciation as numbers: base × VARIANTS + variant


@dataclass(frozen=True)
class Phones:
    bases: list[str]

    @classmethod
    def of(cls, pronunciations: Iterable[Pronunciation]) -> Self:
        bases = {_parts(phone)[0] for phones in pronunciations for phone in phones}
        return cls(["<silence>", *sorted(bases)])

    @property
    def plain(self) -> range:
        """Each base as a phone with no variant."""
        return range(0, len(self.bases) * VARIANTS, VARIANTS)

    def spell(self, pronunciations: Iterable[Pronunciation]) -> list[Spelling]:
        """Those whose phones are all known."""
        parted = [[_parts(phone) for phone in phones] for phones in pronunciations]
        return [
            tuple(self._numbers[name] * VARIANTS + variant for name, variant in phones)
            for phones in parted
            if all(name in self._numbers for name, _ in phones)
        ]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.bases)}


def base(phone: int) -> int:
    return phone // VARIANTS


def _parts(phone: str) -> tuple[str, int]:
    has_variant = len(phone) > 1 and phone[-1] in "0123456789" and not phone.isdigit()
    return (phone[:-1], int(phone[-1])) if has_variant else (phone, 0)


def words_of(normalised: str, language: str) -> list[str]:
    """Mandarin's words are its characters."""
    return list(normalised) if language == "zh" else normalised.split()


def fold(word: str) -> str:
    """A word of a user's file, in the case and width of scored text."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def pronounce(
    words: Collection[str], language: str, own: str | None, sentences: Sequence[Sequence[str]] = ()
) -> Lexicon:
    given = read_lexicon(Path(own)) if own else {}
    lexicon = {word: given[word] for word in words if word in given}
    rest = sorted(set(words) - given.keys())
    if rest and language == "zh":
        lexicon |= pronounce_mandarin(rest, sentences)
    elif rest:
        lexicon |= pronounce_english(rest)
    return dict(sorted(lexicon.items()))


def read_lexicon(path: Path) -> Lexicon:
    """Lines of a word and its phones, as in Kaldi's and CMU's files."""
    lexicon: Lexicon = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = re.sub(r"^\s*(;;;|#).*|\s#.*", "", unicodedata.normalize("NFKC", line))
        if not (fields := re.findall(r'[^\s,;"]+', line)):
            continue
        # Kaldi's lexiconp.txt has a probability after the word.
        word, *phones = (f for n, f in enumerate(fields) if not (n and re.fullmatch(r"[\d.]+", f)))
        if not phones:
            raise BenchError(
                f"{path}, line {number}, gives '{word}' no phones. Write a word and then its "
                "phones, with spaces between them."
            )
        known = lexicon.setdefault(fold(re.sub(r"\(\d+\)$", "", word)), [])
        if tuple(phones) not in known:
            known.append(tuple(phones))
    if not lexicon:
        raise BenchError(f"{path} holds no words. Write a word and its phones on each line.")
    return lexicon


def read_sentences(path: Path, language: str) -> list[list[str]]:
    """One on each line. Ids are dropped, if each line starts with its own, as Kaldi's do."""
    lines = [line.split() for line in read_text(path).splitlines() if line.strip()]
    ids = {line[0] for line in lines if re.fullmatch(ID, line[0])}
    start = int(len(ids) == len(lines))
    sentences = [words_of(normalise(" ".join(line[start:]), language), language) for line in lines]
    if not any(sentences):
        raise BenchError(f"{path} holds no text. Write one sentence on each line.")
    return [sentence for sentence in sentences if sentence]


def pronounce_english(words: Collection[str]) -> Lexicon:
    known = _dictionary(words)
    for letter in ENGLISH_LETTERS.keys() & words:
        known[letter] = list(dict.fromkeys([ENGLISH_LETTERS[letter], *known[letter]]))
    if missing := sorted(set(words) - known.keys()):
        notify(
            f"Not in CMU's dictionary, so pronounced as spelled: {first_few(missing)}. "
            "system.lexicon names a file that can correct them."
        )
    return {word: known.get(word) or [as_spelled(word)] for word in words}


def as_spelled(word: str) -> Pronunciation:
    """By rough rules. A letter of another script is a phone of its own."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word))) or word
    letters = re.sub(r"([b-df-hj-np-tv-z])\1", r"\1", letters)
    letters = re.sub(r"([aeiou][^aeiou]+)e$", r"\1", letters)
    pieces = re.findall("|".join([*SOUNDS, "."]), letters)
    return tuple(phone for piece in pieces for phone in SOUNDS.get(piece, piece).split())


def _dictionary(words: Collection[str]) -> Lexicon:
    """Scored text may have lost its apostrophes: "dont" takes the entry of "don't"."""
    path, wanted = Path(str(distribution("pocketsphinx").locate_file(DICTIONARY))), set(words)
    exact: Lexicon = {}
    bare: Lexicon = {}
    for line in path.read_text("utf-8").splitlines():
        head, _, phones = line.partition(" ")
        word = head.partition("(")[0]
        if word in wanted:
            exact.setdefault(word, []).append(tuple(phones.split()))
        elif (word := word.replace("'", "")) in wanted:
            bare.setdefault(word, []).append(tuple(phones.split()))
    return bare | exact


def pronounce_mandarin(words: Collection[str], sentences: Sequence[Sequence[str]]) -> Lexicon:
    """A character has the readings that its phrases in `sentences` give it."""
    readings: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences[:: len(sentences) // MOST_SENTENCES + 1]:
        for character, reading in zip(sentence, _readings("".join(sentence)), strict=True):
            readings[character][reading] += 1

    def common(word: str) -> list[str]:
        counts = readings[word] or Counter([" ".join(_readings(word))])
        return sorted(r for r, count in counts.items() if count >= LEAST_SHARE * counts.total())

    lexicon = {word: sorted(set(map(_phones, common(word)))) for word in words}
    if missing := {word for word in words if lexicon[word] == [(word,)]} - MANDARIN_LETTERS.keys():
        notify(f"Not in pypinyin, so each is a phone of its own: {first_few(sorted(missing))}.")
    return lexicon


def _readings(text: str) -> list[str]:
    """One for each character. What pypinyin does not know stands for itself."""
    one_by_one: Any = list  # pypinyin documents this use, but its type hints forbid it.
    found = lazy_pinyin(text, Style.TONE3, errors=one_by_one, neutral_tone_with_five=True)
    return [
        MANDARIN_LETTERS.get(character, character) if reading.startswith(character) else reading
        for character, reading in zip(text, found, strict=True)
    ]


@cache
def _phones(reading: str) -> Pronunciation:
    return tuple(phone for syllable in reading.split() for phone in _split(syllable))


def _split(syllable: str) -> list[str]:
    """An initial, and a final with its tone."""
    if not (syllable.isascii() and syllable[0].isalpha()):
        return [syllable]
    final = to_finals_tone3(syllable, strict=True, neutral_tone_with_five=True)
    if not final:  # a hummed syllable, such as 嗯
        return [f"en{syllable[-1]}"]
    initial = to_initials(syllable, strict=False)
    if final[:-1] == "i" and initial in ("z", "c", "s", "zh", "ch", "sh", "r"):
        final = ("ii" if initial in ("z", "c", "s") else "iii") + final[-1]  # not the vowel of "yi"
    return [initial, final] if initial else [final]

"""Words and their pronunciations: a user's own first, then the language's."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from silentbench import BenchError, normalise, read_text
from silentbench_baselines.gmm_hmm.phones import Lexicon
lazy from silentbench_baselines.gmm_hmm import english, mandarin

ID = r"(?=.*\d)(?=.*[A-Za-z_]|.{5})[!-~]+"  # with a digit, but not a small number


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
        lexicon |= mandarin.pronounce(rest, sentences)
    elif rest:
        lexicon |= english.pronounce(rest)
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

"""The other ways to write one English word: abbreviated, British or American, or without marks.

Both sides get these alternatives, so a rule may turn a word into a non-word without harm. It must
not turn it into another word, as "four" into "for".
"""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.metadata import distribution
from itertools import groupby, product
from pathlib import Path

from silentbench.metrics.english_numbers import MONTHS
from silentbench.metrics.wording import Reading, either

# Only names that are no other word: "see" and "you" stay as they are.
LETTER_NAMES = {"zed": "z", "zee": "z", "aitch": "h", "haitch": "h", "eff": "f", "ess": "s"}
# These are never said as they are written, so the first meaning is the usual reading.
ABBREVIATIONS = {
    **{"mr": "mister", "mrs": "missus,misses,missis,mistress", "dr": "doctor,drive"},
    **{"mme": "madame", "mlle": "mademoiselle", "jr": "junior"},
    **{"sr": "senior", "sgt": "sergeant", "lt": "lieutenant", "capt": "captain"},
    **{"vs": "versus", "etc": "et cetera,etcetera", "ltd": "limited", "dept": "department"},
    **{"blvd": "boulevard", "ok": "okay,o k"},
}
# These may also be words or letters of their own.
OTHER_READINGS = {
    **{"st": "saint,street", "mt": "mount", "ft": "fort,feet,foot", "rd": "road", "ave": "avenue"},
    **{"ms": "miz,miss", "prof": "professor", "rev": "reverend", "gen": "general"},
    **{"col": "colonel", "gov": "governor", "sen": "senator", "hon": "honorable", "esq": "esquire"},
    **{"co": "company", "corp": "corporation", "inc": "incorporated", "bros": "brothers"},
    **{"vol": "volume", "approx": "approximately", "lb": "pound,pounds", "lbs": "pounds"},
    **{"alright": "all right", "oh": "o", "til": "till", "aye": "ay", "missis": "missus"},
    **{month[:3]: month for month in MONTHS},
    **{"sept": "september", "messrs": "messieurs"},
}
# Without its apostrophe, each of these is a word that sounds different.
NEEDS_APOSTROPHE = {"i'll", "he'll", "she'll", "we'll", "i'd", "she'd", "we'd", "we're", "who're"}
TO_AMERICAN = [
    (r"(?<=\w\w)(?<!^fl)(?<!^sc)(?<!^am)our", "or"),
    (r"(?<=\w{3}[iy])s(?=(e[ds]?|ers?|ingl?y?|ations?|ational|abl[ey]|ance|ant|ement)$)", "z"),
    (r"(?<=\w\w[tbgv])(?<!^timb)re(?=s?$)|(?<=ch)re(?=s?$)", "er"),
    (r"(?<=\w\w[tbgv])r(?=ed$|ings?$|abl)", "er"),
    (r"([aeiouy]\w*[aeo]|enci|eri|\wvi|anqui)ll(?=ed|ing|[eo]r|ous|ist|en|i[sz]|ity)", r"\1l"),
    (r"(?<=\w\w)ll(?=ful|ment|ness)|(?<=fulfi|disti|insti)ll(?=s?$)", "l"),
    (r"(?<=enro|appa)ll(?=s?$)|(?<=enthra)ll(?=s?$)", "l"),
    (r"ae(?=[mdsoc]\w|val|ti[ao])|^oe|(?<=^f)oe(?=t)|(?<=rrh)oe|(?<=m)oe(?=[bo])|oe(?=uv)", "e"),
    (r"(def|off|pret|lic)enc", r"\1ens"),
    (r"(?<=\wlog)ue(?=s?$)|(?<=gram)me(?=s?$)|(?<=dg)e(?=ment)|(?<=^ax)e$", ""),
    (r"(?<=^ag)e(?=ing)|(?<=lik|siz|mov|liv|lov)e(?=able)|(?<=worship)p|(?<=^wag)g(?=on)", ""),
    (r"(?<=m)ou(?=l[dt])", "o"),
    (r"(?<=e)xion", "ction"),
    (r"^en(?=quir)", "in"),
]
AMERICAN_STEMS = {
    **{"grey": "gray", "plough": "plow", "draught": "draft", "sulph": "sulf", "gaol": "jail"},
    **{"sceptic": "skeptic", "cheque": "check", "pyjama": "pajama", "moustach": "mustach"},
    **{"practiz": "practic", "jewelery": "jewelry", "despatch": "dispatch", "gips": "gyps"},
    **{"centre": "center", "theatre": "theater", "fibre": "fiber", "syphon": "siphon"},
    **{"baulk": "balk", "councill": "council", "logued": "loged", "woolly": "wooly"},
    **{"artefact": "artifact", "yoghurt": "yogurt", "omelette": "omelet", "whisky": "whiskey"},
}
AMERICAN_WORDS = {
    **{"tyre": "tire", "kerb": "curb", "storey": "story", "disc": "disk", "cosy": "cozy"},
    **{"shew": "show", "tonne": "ton", "goodby": "goodbye"},
}


@lru_cache(1 << 16)
def spellings(word: str) -> Reading:
    word = LETTER_NAMES.get(word, word)
    if word in ABBREVIATIONS:
        return either(*ABBREVIATIONS[word].split(","), word)
    others = OTHER_READINGS[word].split(",") if word in OTHER_READINGS else []
    return either(word, plainest_spelling(word), *others)


@lru_cache(1 << 16)
def plainest_spelling(word: str) -> str:
    """The same for all spellings of one word. It need not be a word itself."""
    if word in NEEDS_APOSTROPHE:
        return word
    letters = unicodedata.normalize("NFD", word.replace("æ", "ae").replace("œ", "oe"))
    word = re.sub("['\u0300-\u036f]", "", letters)
    for pattern, american in TO_AMERICAN:
        word = re.sub(pattern, american, word)
    for stem, american in AMERICAN_STEMS.items():
        word = word.replace(stem, american)
    if (singular := word.removesuffix("s")) in AMERICAN_WORDS:
        return AMERICAN_WORDS[singular] + word[len(singular) :]
    return word


def closed_up(text: str) -> frozenset[str]:
    """The words that it writes with a hyphen or an apostrophe, without that mark."""
    pairs = re.findall(r"(?<!\w)(?=(\w+)[-‐‑'’](\w+))", text.casefold())
    return frozenset(first + second for first, second in pairs)


@lru_cache(1 << 12)
def is_compound(first: str, second: str) -> bool:
    """Whether two words make a third that sounds like them: "any one", but not "now here". Vowels
    are left aside, since they weaken in a compound. "A way" is still not "away"."""
    if {first, second} & {"a", "i"}:
        return False
    apart = product(_consonants(first), _consonants(second))
    joined = {tuple(sound for sound, _ in groupby(one + other)) for one, other in apart}
    return not joined.isdisjoint(_consonants(first + second))


def _consonants(word: str) -> list[tuple[str, ...]]:
    """Of each pronunciation."""
    found = re.findall(rf"\n{re.escape(word)}(?:\(\d\))? (.*)", _pronouncing_dictionary())
    sounds = (phones.replace("ER", "R").split() for phones in found)
    return [tuple(s for s, _ in groupby(s for s in each if s[0] not in "AEIOU")) for each in sounds]


@cache
def _pronouncing_dictionary() -> str:
    """CMU's. A score needs a few of its words, so searching it is quicker than parsing it."""
    file = distribution("pocketsphinx").locate_file("pocketsphinx/model/en-us/cmudict-en-us.dict")
    return "\n" + Path(str(file)).read_text("utf-8")

"""How written English is read. Words never become numbers, so GRID's "o one" stays two words."""

import re

from silentbench.metrics import english_numbers as say
from silentbench.metrics.english_spelling import spellings
from silentbench.metrics.wording import Reading, Rules, always, any_of, either, optional

WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")  # All punctuation but an inner apostrophe parts words.
MAY_NEED_RULES = re.compile(r"[\d%&+=@#°×]|[A-Z]{2}|\w\.\w|[a-z] [IVX]\b")
UNITS = {
    **{"km": "kilometer", "m": "meter", "cm": "centimeter", "mm": "millimeter", "mi": "mile"},
    **{"ft": "foot", "yd": "yard", "kg": "kilogram,kilo", "g": "gram", "mg": "milligram"},
    **{"lb": "pound", "oz": "ounce", "l": "liter", "ml": "milliliter", "hr": "hour", "h": "hour"},
    **{"hrs": "hour", "min": "minute", "mins": "minute", "sec": "second", "ms": "millisecond"},
    **{"mph": "mile per hour,mile an hour", "km/h": "kilometer per hour,kilometer an hour"},
    **{"hz": "hertz", "khz": "kilohertz", "mhz": "megahertz", "ghz": "gigahertz", "db": "decibel"},
    **{"kb": "kilobyte", "mb": "megabyte", "gb": "gigabyte,gig", "tb": "terabyte"},
    **{"w": "watt", "kw": "kilowatt", "v": "volt", "p": "pence", "x": "times,by"},
}
ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50}
DEGREES = either("degrees", "degree")


def read_english(text: str) -> Reading:
    """`text` holds no markup, and keeps its case: capitals tell FBI from a word."""
    text = re.sub("[’ʼ‘`]", "'", text)
    if text.isupper() and len(text.split()) > 2:
        text = text.casefold()
    return RULES.read(text, _words) if MAY_NEED_RULES.search(text) else _words(text)


def _words(text: str) -> Reading:
    return tuple(map(spellings, WORD.findall(text.casefold())))


def _capitals(word: str) -> Reading:
    return either(spellings(word), " ".join(word))


def _initials(dotted: str) -> Reading:
    letters = dotted.replace(".", "")
    meaning = {"eg": "for example", "ie": "that is", "ok": "okay"}.get(letters)
    return either(" ".join(letters), letters, meaning)


def _roman(numeral: str, is_counted: bool = True) -> Reading:
    values = [ROMAN[letter] for letter in numeral]
    pairs = zip(values, [*values[1:], 0], strict=True)
    count = say.cardinal(sum(-value if value < later else value for value, later in pairs))
    nth = (either("the", "" if is_counted else None), say.ordinal(count))
    return either(_capitals(numeral), nth, count if is_counted else None)


def _unit(unit: str) -> Reading:
    """The letters come first, since 5G is no weight."""
    names = [name.partition(" ") for name in UNITS[unit].split(",")] if unit in UNITS else []
    spoken = [(either(_words(f"{head}s"), _words(head)), rest) for head, _, rest in names]
    letters = " ".join(unit.replace("/", ""))
    return either(_words(unit), letters, say.SHORT_SCALES.get(unit), *spoken)


def _numeric_date(first: str, second: str, third: str) -> Reading:
    is_year_first = len(first) == 4
    orders = [(second, third)] if is_year_first else [(first, second), (second, first)]
    named = say.date(first if is_year_first else third, *orders)
    plain = (either(say.whole(part), say.amount(part)) for part in (first, second, third))
    return either(named, tuple(plain))


def _code(code: str) -> Reading:
    """Groups of digits, as in a telephone number or a version."""
    link = either("point", "dot", "") if "." in code else either("", "dash", "to")
    groups = [either(say.one_by_one(group), say.whole(group)) for group in re.split("[-.]", code)]
    return tuple(part for group in groups for part in (link, group))[1:]


def _day_before_month(day: str, ending: str) -> Reading:
    count = say.cardinal(int(day))
    nth = (optional("the"), say.ordinal(count), optional("of"))
    return nth if ending else either(count, nth)


def _day_after_month(month: str, day: str, ending: str) -> Reading:
    nth = (optional("the"), say.ordinal(say.cardinal(int(day))))
    return (_words(month), nth if ending else say.day_of_month(day))


def _scaled(number: str, scale: str) -> Reading:
    """1.5 million is also one million five hundred thousand, and a million and a half."""
    size = next(size for size, name in say.SCALES.items() if name == scale)
    count = either(say.amount(number), "a" if number == "1" else None)
    half = (either("a", "one"), scale, "and a half") if number == "1.5" else None
    return either((count, scale), say.cardinal(round(float(number) * size)), half)


def _height(feet: str, inches: str) -> Reading:
    foot = either("foot", "feet", "")
    return (say.cardinal(int(feet)), foot, say.cardinal(int(inches)), optional("inches"))


def _money_range(sign: str, low: str, high: str, scale: str) -> Reading:
    first = either(say.amount(low), say.money(sign, low, ""))
    return (first, either("to", ""), say.money(sign, high, scale))


NUMBER = r"(?:(?:[1-9]\d{0,2}(?:,\d{3}){1,4}(?!,?\d)|\d++)(?:\.\d++)?|(?<![\w.])\.\d++)"
START, END = r"(?u:(?<![^\W\d_]))(?<!\w')", r"(?u:(?![^\W\d_]))(?!'\w)"  # of a word
MONTH = any_of([*say.MONTHS, *(month[:3] for month in say.MONTHS), "sept"])
DAY, NTH = r"(0?[1-9]|[12]\d|3[01])", "(?:st|nd|rd|th)"
SCALE = any_of(say.SCALES.values())
MONEY_SCALE = rf"(?: ?({SCALE}|(?<! )(?:{any_of(say.SHORT_SCALES)})){END})?"
AFTER_NUMBER = r"(?:(?<=\d)|(?<=\d[ -]))"
NUMERAL = r"(?-i:(?=[IVXL]{2}|[VX])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXL]))"
DASH = "[-‐‑‒–−]"
RULES = Rules(
    (rf"([$£€¥])({NUMBER}){DASH}[$£€¥]?({NUMBER}){MONEY_SCALE}", _money_range),
    (rf"([$£€¥]) ?({NUMBER}){MONEY_SCALE}", say.money),
    (rf"({NUMBER}) ?([$£€¥])(?! ?\d)", lambda number, sign: say.money(sign, number, "")),
    (r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!-?\d)", _numeric_date),
    (r"(\d\d?)(?:/|[-.](?=\d\d?[-.]\d{4}))(\d\d?)[-/.](\d{4}|\d\d)(?!\d)", _numeric_date),
    (r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)", say.clock),
    (
        r"(?:(?<=at )|(?=[\d.]{4,5} ?(?:[ap]\.?m\b|o'clock)))(1?\d)\.([0-5]\d)(?![\d%])",
        lambda hour, minute: either(say.amount(f"{hour}.{minute}"), say.clock(hour, minute)),
    ),
    (r"(\d++(?:-\d++){2,}|\d{3}-\d{4}(?!\d)|\d++(?:\.\d++){2,})", _code),
    (rf"{START}({MONTH})\.? {DAY}({NTH}?)(?![\w%]|[:.,/]\d)", _day_after_month),
    (rf"{DAY}({NTH}?)(?= (?:{MONTH}){END})", _day_before_month),
    (
        rf"([1-9]\d{{0,2}}(?:,\d{{3}}){{1,3}}|\d{{1,12}}){NTH}{END}",
        lambda number: say.ordinal(say.cardinal(int(number.replace(",", "")))),
    ),
    (r"([3-7])' ?(1?\d)(?:\"|''|”)", _height),
    (rf"(\d{{1,4}})'?s{END}", say.decade),
    (r"(?<=\d)[ -](?=[1-7][/⁄][2-8](?![\d/]))", always(either("and", ""))),
    (r"(\d{1,4})[/⁄](\d{1,4})(?![./]?\d)", say.fraction),
    (rf"(\d{{1,3}}(?:\.\d{{1,3}})?) ({SCALE}){END}", _scaled),
    (rf"({NUMBER})(?= ?[%°])", say.amount),
    (rf"({NUMBER})", say.number),
    (rf"{AFTER_NUMBER}([ap])\.?m{END}", lambda half: either(f"{half} m", f"{half}m")),
    # After a space, one letter is more often itself, as in GRID's sentences.
    (
        rf"(?:(?<=\d)|{AFTER_NUMBER}(?=[a-z]{{2}}|[mgl]\b))({any_of([*UNITS, 'k', 'bn'])}){END}",
        _unit,
    ),
    (rf"° ?c{END}", always((DEGREES, either("celsius", "centigrade", "c", "")))),
    (rf"° ?f{END}", always((DEGREES, either("fahrenheit", "f", "")))),
    ("°", always(DEGREES)),
    ("¢", always(either("cents", "cent"))),
    (rf"(?<=\d)%(?={DASH}\d)", always(either("percent", ""))),
    ("%", always("percent")),
    ("&", always("and")),
    (rf"(?<=[\d%]){DASH}(?=\d)", always(either("to", "", "through", "minus", "dash"))),
    (rf"(?<=[\d%] ){DASH}(?= \d)", always(either("", "to", "minus"))),
    (r"(?<=\d):(?=\d)", always(either("", "to"))),
    (r"(?<![^\s(=])[-−](?=[$£€]?\.?\d)", always(either("minus", "negative"))),
    (rf"{START}no\.(?= ?\d)", always(either("number", "no"))),
    (r"#(?=\d)", always(either("number", ""))),
    (r"\+", always(optional("plus"))),
    ("=", always(either("", "equals", "is", "equal"))),
    ("×", always(either("", "times", "by"))),
    ("@", always(optional("at"))),
    (rf"(?<=\w)\.(?=(?-i:com|org|net|edu|gov){END})", always(optional("dot"))),
    (rf"{START}([a-z](?:\.[a-z]){{1,5}}){END}", _initials),
    (rf"{START}({NUMERAL}){END}", _roman),
    # The pronoun is a numeral only after a name or a heading.
    (
        rf"{START}(chapter|part|book|volume|act|scene|war) (?-i:I){END}",
        lambda heading: (_words(heading), _roman("i")),
    ),
    (
        rf"{START}(?-i:([A-Z][a-z]+) I){END}",
        lambda name: (_words(name), _roman("i", is_counted=False)),
    ),
    (rf"{START}(?-i:([A-Z]{{2,5}})){END}", _capitals),
)

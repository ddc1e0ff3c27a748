"""How numbers are said in English: amounts, years, codes, money, times and dates."""

import re
from collections.abc import Callable
from itertools import groupby

from silentbench.metrics.wording import Either, Reading, either, optional

BELOW_TWENTY = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SCALES = {10**12: "trillion", 10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
ORDINAL_ENDINGS = {
    **{"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"},
    **{"nine": "ninth", "twelve": "twelfth", "y": "ieth"},
}
MONTHS = [
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
]
CURRENCIES: dict[str, tuple[Reading, Reading, Reading]] = {  # several, one, and a hundredth
    "$": ("dollars", "dollar", either("cents", "cent")),
    "£": ("pounds", "pound", either("pence", "penny", "p")),
    "€": ("euros", "euro", either("cents", "cent")),
    "¥": (either("yen", "yuan"), either("yen", "yuan"), either("sen", "fen")),
}
CODE_DIGITS, MOST_DIGITS = 11, 15  # Digit by digit is usual from the first, and alone after both.
OH = either("oh", "o", "zero")
ZERO = either("zero", "oh", "o", "nought", "naught")


def one_by_one(digits: str) -> Reading:
    runs: list[Reading] = []
    for digit, run in groupby(digits):
        word, count = ZERO if digit == "0" else BELOW_TWENTY[int(digit)], len(list(run))
        times = {2: "double", 3: "triple"}.get(count)
        runs.append(either((word,) * count, (times, word) if times else None))
    return tuple(runs)


def cardinal(number: int, is_first: bool = True) -> Reading:
    if number < 20:
        return BELOW_TWENTY[number]
    if number < 100:
        tens, ones = TENS[number // 10 - 2], number % 10
        return (tens, BELOW_TWENTY[ones]) if ones else tens
    scale = next(scale for scale in SCALES if number >= scale)
    count, rest = divmod(number, scale)
    head = either("one", "a", "") if count == 1 and is_first else cardinal(count, is_first)
    if not rest:
        return (head, SCALES[scale])
    return (head, SCALES[scale], optional("and") if rest < 100 else "", cardinal(rest, False))


def in_pairs(number: int) -> Reading | None:
    """As years, prices and room numbers are said: nineteen oh five, twelve hundred, one twenty."""
    high, low = divmod(number, 100)
    if not 1 <= high <= 99:
        return None
    head, is_round = cardinal(high), high % 10 == 0
    if not low:
        return None if is_round or high < 10 else (head, "hundred")
    pair = (head, OH if low < 10 else "", cardinal(low))
    in_full = (head, "hundred", optional("and"), cardinal(low))
    return either(pair, None if is_round or high < 10 else in_full)


def whole(digits: str) -> Reading:
    """A whole number that may be an amount, a year or a code."""
    code = one_by_one(digits)
    if len(digits) > MOST_DIGITS or (digits[0] == "0" and digits[1:]):
        return code
    number = int(digits)
    if len(digits) >= CODE_DIGITS:
        return either(code, cardinal(number))
    is_year = 1100 <= number < 2000 or 2010 <= number < 2100
    return either(in_pairs(number) if is_year else None, cardinal(number), in_pairs(number), code)


def amount(number: str) -> Reading:
    """With any commas and decimals."""
    digits, _, decimals = number.replace(",", "").partition(".")
    if len(digits) > MOST_DIGITS:
        return (one_by_one(digits), ("point", one_by_one(decimals)) if decimals else "")
    value = int(digits or 0)
    if not decimals:
        hundreds = in_pairs(value) if value > 1000 else None
        return either(cardinal(value), hundreds)
    head = cardinal(value) if value else either(ZERO, "") if digits else optional(ZERO)
    needed = decimals.rstrip("0")
    tail = either(
        one_by_one(decimals),
        one_by_one(needed) if needed else None,
        cardinal(int(decimals)) if len(decimals) == 2 and decimals[0] != "0" else None,
    )
    half = (head, "and a half") if value else either("half", "a half", "one half", "half a")
    plain = None if needed else cardinal(value)
    return either((head, "point", tail), half if needed == "5" else None, plain)


def number(written: str) -> Reading:
    return whole(written) if written.isdecimal() else amount(written)


def ordinal(reading: Reading) -> Reading:
    def changed(word: str) -> str:
        ending = next((ending for ending in ORDINAL_ENDINGS if word.endswith(ending)), None)
        return word.removesuffix(ending) + ORDINAL_ENDINGS[ending] if ending else f"{word}th"

    return _with_last_word(reading, changed)


def plural(reading: Reading) -> Reading:
    return _with_last_word(reading, lambda word: re.sub("x$", "xe", re.sub("y$", "ie", word)) + "s")


def _with_last_word(reading: Reading, change: Callable[[str], str]) -> Reading:
    if isinstance(reading, str):
        return change(reading)
    if isinstance(reading, Either):
        return either(*(_with_last_word(option, change) for option in reading.options))
    return (*reading[:-1], _with_last_word(reading[-1], change))


def decade(digits: str) -> Reading:
    value = int(digits)
    pairs = in_pairs(value) if value > 1000 else None
    return plural(either(pairs, cardinal(value)))


def money(sign: str, written: str, scale: str) -> Reading:
    many, singular, hundredth = CURRENCIES[sign]
    unit = either(many, singular)  # a five dollar bill
    if scale:
        count = either(amount(written), "a" if written == "1" else None)
        return (count, SHORT_SCALES.get(scale, scale), unit)
    digits, _, decimals = written.partition(".")
    if len(decimals) not in (0, 2) or len(digits) > MOST_DIGITS:
        return (amount(written), unit)
    units, cents = amount(digits or "0"), int(decimals or 0)
    if not cents:
        is_price = len(digits) == 3 and digits.isdecimal()
        spoken = "a" if digits == "1" else in_pairs(int(digits)) if is_price else None
        return (either(units, spoken), singular if digits == "1" else unit)
    if not digits.strip("0"):
        return either((cardinal(cents), hundredth), (amount(written), unit))
    units = either(units, "a" if digits == "1" else None)
    return either(
        (units, unit, optional("and"), cardinal(cents), either(hundredth, "")),
        (amount(digits), OH if cents < 10 else "", cardinal(cents)),
        (amount(written), unit),
    )


def clock(hour: str, minute: str, second: str = "") -> Reading:
    hours, minutes = int(hour), int(minute)
    head = (optional(OH) if hour[0] == "0" and hours else "", cardinal(hours))
    if not minutes and not second.strip("0"):
        return (head, either("", "o'clock", "oclock", "hundred", (ZERO, ZERO)))
    plain = (head, either(OH, "") if minutes < 10 else "", cardinal(minutes))
    if second.strip("0"):
        return (plain, whole(second))

    def span(count: int) -> Reading:
        quarter = (optional("a"), "quarter") if count == 15 else None
        return either((cardinal(count), optional("minutes")), quarter)

    past = (either(span(minutes), "half" if minutes == 30 else None), either("past", "after"))
    to = (span(60 - minutes), "to", cardinal(hours % 12 + 1)) if minutes > 30 else None
    ratio = (cardinal(hours), "to", cardinal(minutes))
    return either(plain, (past, cardinal(hours)), to, ratio)


def day_of_month(day: str) -> Reading:
    """After the month's name."""
    return either(cardinal(int(day)), (optional("the"), ordinal(cardinal(int(day)))))


def date(year: str, *orders: tuple[str, str]) -> Reading | None:
    """Each order is a month and a day, which may not be possible."""
    options: list[Reading] = []
    for month, day in orders:
        if 1 <= int(month) <= 12 and 1 <= int(day) <= 31:
            name, nth = MONTHS[int(month) - 1], ordinal(cardinal(int(day)))
            options += [(name, either(nth, day_of_month(day)))]
            options += [(optional("the"), nth, either("of", ""), name)]
    return (either(*options), whole(year) if year else "") if options else None


def fraction(top: str, bottom: str) -> Reading:
    above, below = int(top), int(bottom)
    # 24/7 and 9/11 are said without the slash, and 1/2 is not.
    is_pair = above >= below or below > 10
    plain = (whole(top), either("" if is_pair else None, "over", "slash", "out of"), whole(bottom))
    if not 0 < above < below:
        return either(plain, date("", (top, bottom)))
    part = either({2: "half", 4: "quarter"}.get(below), ordinal(cardinal(below)))
    named = (either("one", "a", ""), part) if above == 1 else (cardinal(above), plural(part))
    return either(named, plain, date("", (top, bottom)))

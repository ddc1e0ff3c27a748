"""How written Mandarin is read: its numbers, its signs, and the other forms of its characters."""

import re
from collections.abc import Callable
from functools import cache

lazy import cn2an
lazy from opencc import OpenCC

from silentbench.metrics.wording import Reading, Rules, always, any_of, either, optional

DIGITS = "零一二三四五六七八九"
CODE_DIGITS, MOST_DIGITS = 11, 16  # Digit by digit is usual from the first, and alone after both.
SCALES = {"万": 4, "亿": 8}
# Before these, a number is an amount: 2 is usually 两, and 12 is never 一二.
MEASURES = "个只位名次种件条张本家天周岁倍人块元米斤吨台辆项份座场杯千万亿"
CURRENCIES = {"¥": "元 块 块钱 日元", "$": "美元 美金 元", "€": "欧元", "£": "英镑"}
UNITS = {
    **{"km": "公里 千米", "m": "米", "cm": "厘米 公分", "mm": "毫米", "nm": "纳米"},
    **{"kg": "公斤 千克", "g": "克", "mg": "毫克", "t": "吨", "l": "升", "ml": "毫升"},
    **{"km2": "平方公里 平方千米", "m2": "平方米 平米 平方", "m3": "立方米 立方"},
    **{"km/h": "公里每小时 千米每小时", "m/s": "米每秒", "h": "小时", "min": "分钟", "s": "秒"},
    **{"ms": "毫秒", "w": "瓦 万", "kw": "千瓦", "v": "伏", "hz": "赫兹", "db": "分贝"},
}
SHARES = {"%": "百分之", "‰": "千分之"}
# Written forms of one word that OpenCC's tables keep apart.
OTHER_FORMS = {"妳": "你", "牠": "它", "祂": "他", "甦": "苏", "廿": "二十", "卅": "三十"}
TO = either("到", "至", "")
MINUS = either("负", "零下", "负的")


def read_mandarin(text: str) -> Reading:
    """`text` is folded, and holds no markup."""
    # Word spaces must not change how a number is read. One between two numbers stays.
    text = " ".join(text.split()).replace("〇", "零")
    if not re.search("[0-9+=×÷±&]", text):
        return _characters(text)
    return RULES.read(_converter("t2s")(re.sub(r"(?<!\d) | (?!\d)", "", text)), _characters)


def plainest_form(character: str) -> str:
    """The same for all written forms of one character."""
    return _forms(character)[-1]


def _characters(text: str) -> Reading:
    letters = _converter("t2s")("".join(filter(str.isalnum, text)))
    if sum(map(len, map(_forms, letters))) == len(letters):
        return letters
    return tuple(either(*_forms(letter)) for letter in letters)


@cache
def _forms(character: str) -> tuple[str, ...]:
    """Simplifying depends on the neighbours and the region: Taiwan writes 著 for 着 too."""
    # On Taiwan 么 is a form of 幺, but simplified text means 什么 by it.
    tables = ["t2s"] if character == "么" else ["t2s", "tw2s"]
    forms = [character, *(_converter(table)(character) for table in tables)]
    return tuple(dict.fromkeys([*forms, OTHER_FORMS.get(character, character)]))


@cache
def _converter(table: str) -> Callable[[str], str]:
    return OpenCC(table).convert


def _one_by_one(digits: str) -> Reading:
    return tuple(either("一", "幺") if digit == "1" else DIGITS[int(digit)] for digit in digits)


def _cardinal(digits: str) -> Reading:
    if len(digits) > MOST_DIGITS:
        return _one_by_one(digits)
    words = cn2an.an2cn(str(int(digits)))
    parts: list[Reading] = []
    for place, word in enumerate(words):
        before, after = words[max(place - 1, 0) : place], words[place + 1 : place + 3]
        if word == "二" and before != "十" and after[:1] in ("", "百", "千", "万", "亿"):
            part = either("二", "两") if after or not before else word
        elif word == "十" and not before:
            part = (optional("一"), word)
        elif word == "一" and before and after[:1] == "十" and (before == "零" or after[1:]):
            part = either(word, "")  # 二百十四
        elif word == "万" and before in ("十", "百", "千") and after[1:] == "千":
            part = (word, optional("零"))  # 十万零五千
        else:
            part = word
        parts.append(part)
    # The last unit goes unsaid where it follows from the one before: 一千五, 两万五.
    if re.search("(百.十|千.百|(?<![十百千])万.千)$", words):
        parts[-1] = either(parts[-1], "")
    return tuple(parts)


def _whole(digits: str, following: str = "") -> Reading:
    """A whole number that may be an amount, a year or a code."""
    if len(digits) > MOST_DIGITS:
        return _one_by_one(digits)
    amount, code = _cardinal(digits), _one_by_one(digits)
    if digits[0] == "0":
        is_date = len(digits) == 2 and following in ("月", "日", "号", "点", "时", "分", "秒")
        return either(amount, code) if is_date else code
    if following and following in MEASURES:
        return either("两", "二") if digits == "2" else amount
    if len(digits) >= CODE_DIGITS or (len(digits) == 4 and following == "年"):
        return either(code, amount)
    return either(amount, code)


def _amount(number: str) -> Reading:
    whole, _, decimals = re.sub("[,、]", "", number).partition(".")
    if not decimals:
        return _cardinal(whole)
    needed = decimals.rstrip("0")
    shorter = ("点", _one_by_one(needed)) if needed else ""
    return (_cardinal(whole), either(("点", _one_by_one(decimals)), shorter))


def _number(number: str, following: str) -> Reading:
    if number.isdecimal():
        return _whole(number, following)
    groups = re.split("[,、]", number)
    if len(groups) == 1 or "." in number or any(group[0] == "0" for group in groups):
        return _amount(number)
    listed = tuple(map(_whole, groups))  # 100，200，300
    return either(listed, _amount(number)) if "、" in number else either(_amount(number), listed)


def _scaled(number: str, scale: str) -> Reading:
    """1.5万 is also 一万五千."""
    if not scale:
        return _amount(number)
    whole, _, decimals = re.sub("[,、]", "", number).partition(".")
    in_full = whole + decimals.ljust(SCALES[scale], "0")
    is_whole = len(decimals) <= SCALES[scale]
    return either((_amount(number), scale), _cardinal(in_full) if is_whole else None)


def _yuan(number: str) -> Reading | None:
    """3.5元 is also 三块五."""
    if not (match := re.fullmatch(r"(\d+)\.(\d)(\d?)", number)):
        return None
    whole, tenths, hundredths = match.groups()
    yuan = (_cardinal(whole), either("块", "元")) if whole.strip("0") else ""
    dimes = either("毛", "角", "" if yuan else None)
    jiao = (_cardinal(tenths), dimes) if tenths != "0" else "零" if yuan else ""
    fen = (_cardinal(hundredths), optional("分")) if hundredths.strip("0") else ""
    return (yuan, jiao, fen) if tenths != "0" or fen else None


def _money(sign: str, number: str, scale: str, name: str) -> Reading:
    names = name or either(*CURRENCIES[sign].split())
    return either((_scaled(number, scale), names), None if scale else _yuan(number))


def _share(number: str, sign: str) -> Reading:
    is_all = number + sign == "100%"
    return either((SHARES[sign], _amount(number)), *["百分之百", "百分百"] * is_all)


def _share_range(low: str, low_sign: str, link: str, high: str, sign: str) -> Reading:
    to = link if link in ("到", "至") else TO
    first = either(_share(low, low_sign or sign), None if low_sign else _amount(low))
    return either((first, to, _share(high, sign)), (_share(low, sign), to, _amount(high)))


def _date(year: str, month: str, day: str) -> Reading:
    named = (_cardinal(month), "月", _cardinal(day), either("日", "号", ""))
    plain = tuple(map(_whole, (year, month, day)))
    return either((_whole(year, "年"), "年", named), plain)


def _time(hour: str, minute: str, second: str) -> Reading:
    def count(digits: str) -> Reading:
        return (either("零", ""), _cardinal(digits)) if digits[0] == "0" else _cardinal(digits)

    hours = (either("两", "二") if int(hour) == 2 else _cardinal(hour), either("点", "时"))
    if second.strip("0"):
        return (hours, count(minute), "分", count(second), either("秒", ""))
    minutes = (count(minute), either("分", ""))
    if minute == "00":
        return (hours, either("", "整", "钟", minutes))
    part = {"15": "一刻", "30": "半", "45": "三刻"}.get(minute)
    ratio, length = ((_cardinal(hour), word, count(minute)) for word in "比分")
    return either((hours, either(minutes, part)), ratio, (length, either("秒", "")))


def _fraction(top: str, bottom: str) -> Reading:
    is_date = len(top + bottom) <= 4 and 0 < int(top) <= 12 and 0 < int(bottom) <= 31
    return either(
        (_cardinal(bottom), "分之", _cardinal(top)),
        (_cardinal(top), "月", _cardinal(bottom), either("日", "号")) if is_date else None,
        "一半" if (top, bottom) == ("1", "2") else None,
        (_whole(top), either("杠", "比", "除以", "" if top[1:] else None), _whole(bottom)),
    )


def _code(code: str) -> Reading:
    """Groups of digits, as in a telephone number or a version."""
    link = "点" if "." in code else optional("杠")
    groups = [either(_one_by_one(group), _whole(group)) for group in re.split("[-.]", code)]
    return tuple(part for group in groups for part in (link, group))[1:]


def _height(whole: str, decimals: str, unit: str) -> Reading:
    plain = (_amount(f"{whole}.{decimals}"), either(unit, "米"))
    return either(plain, (_cardinal(whole), "米", _one_by_one(decimals)))


def _and_a_half(whole: str, counter: str, unit: str) -> Reading:
    plain = (_amount(f"{whole}.5"), counter, unit)
    if not int(whole):
        return either(plain, ("半", optional("个"), unit))
    return either(
        plain, (_cardinal(whole), f"个半{unit}" if unit in ("小时", "月") else f"{unit}半")
    )


def _speed(number: str, unit: str) -> Reading:
    time, length = ("每秒", "米") if unit == "m/s" else ("每小时", either("公里", "千米"))
    return either((_amount(number), _unit(unit)), (time, _amount(number), length))


def _unit(unit: str) -> Reading:
    """The letters come first, since 5G is no weight."""
    return either(RULES.read(unit.replace("/", ""), _characters), *UNITS[unit].split())


NUMBER = r"(?:[1-9]\d{0,2}(?:[,、]\d{3}){1,5}(?![,、]?\d)|\d++)(?:\.\d++)?"
DASH = "[-‐‑‒–—−~〜]"
RULES = Rules(
    (r"([12]\d{3})[-/.](0?[1-9]|1[0-2])[-/.](0?[1-9]|[12]\d|3[01])(?!\d)[日号]?", _date),
    (r"([01]?\d|2[0-4]):([0-5]\d)(?::([0-5]\d))?(?!\d)(?:(?<=:00)点)?", _time),
    (r"(\d++(?:-\d++){2,}|0\d{2,3}-\d{7,8}|\d++(?:\.\d++){2,})", _code),
    (rf"({NUMBER})([%‰]?)({DASH}|到|至)({NUMBER})([%‰])", _share_range),
    (rf"[-−](?<![0-9a-z%‰].)({NUMBER})([%‰])", lambda *share: (MINUS, _share(*share))),
    (rf"({NUMBER})([%‰])", _share),
    (rf"([¥$€£])({NUMBER})([万亿]?)(美?元?)(?<!美)", _money),
    (r"()(\d++\.\d\d?)()([元块])", _money),
    (rf"({NUMBER})([万亿])", _scaled),
    (r"([12])\.(\d\d?)(米|m(?![a-z0-9/]))", _height),
    (r"(\d{1,2})\.5(个?)(小时|月|年|天|斤)", _and_a_half),
    (rf"({NUMBER})(km/h|m/s)", _speed),
    (r"(\d++)[/⁄](\d++)(?![./]\d)", _fraction),
    (rf"([12]\d{{3}})(?={DASH}\d{{4}}年)", lambda year: _whole(year, "年")),
    (rf"({NUMBER})(?=(.?))", _number),
    (r"(?<=\d)°c", always(either("摄氏度", "度"))),
    (r"(?<=\d)°f", always(either("华氏度", "度"))),
    (r"(?<=\d)°", always("度")),
    (rf"(?<=\d)({any_of(UNITS)})(?![a-z0-9])", _unit),
    (r"(?<=\d):(?=\d)", always(either("比", ""))),
    (rf"(?<=[\d%‰]){DASH}(?=[\d¥$])", always(either(TO, "比", "杠", "减"))),
    # After a unit, a dash links two amounts: 3月-5月. After a model's name it is silent: 歼-20.
    (rf"(?:(?<=\d[^\d,、:])|(?<=\d°c)|(?<=\d[公小分万].)){DASH}(?=\d)", always(either(TO, MINUS))),
    (r"(?<=[a-z歼运直轰])-(?=\d)", always(either("", "杠", TO))),
    (r"[~〜](?=[-−]?\d)", always(TO)),
    (r"[-−](?<![-−].)(?=\d)", always(MINUS)),
    (r"\+", always(either("", "加", "正", "加上"))),
    ("=", always(either("", "等于"))),
    (r"×|(?<=\d)\*(?=\d)", always(either("", "乘", "乘以"))),
    ("±", always(either("", "正负"))),
    ("÷", always(either("", "除以"))),
    ("&", always(either("", "和", "与"))),
)

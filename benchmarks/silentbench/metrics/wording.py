"""A written text as all the ways in which it may have been said.

`1962` is "nineteen sixty two" or "one nine six two". The options nest, as in a grammar, so a text
full of numbers stays small.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

type Reading = str | Either | tuple[Reading, ...]  # words, a choice, or one after another
type Rule = tuple[str, Callable[..., Reading]]  # a pattern, and a function of its groups


@dataclass(frozen=True, slots=True)
class Either:
    options: tuple[Reading, ...]  # the usual one first


def either(*options: Reading | None) -> Reading:
    """None stands for an option that does not apply."""
    distinct = tuple(dict.fromkeys(option for option in options if option is not None))
    return Either(distinct) if distinct[1:] else distinct[0]


def optional(reading: Reading) -> Reading:
    """Usually left out."""
    return either("", reading)


def usual(reading: Reading, separator: str) -> str:
    if isinstance(reading, str):
        return reading
    if isinstance(reading, Either):
        return usual(reading.options[0], separator)
    return separator.join(filter(None, [usual(part, separator) for part in reading]))


def flattened(readings: Iterable[Reading]) -> Iterator[str | Either]:
    for reading in readings:
        if isinstance(reading, tuple):
            yield from flattened(reading)
        elif reading:
            yield reading


@dataclass(frozen=True)
class Wording:
    parts: tuple[str | Either, ...]
    language: str | None = None  # whose rules made it, if ours did
    closed_up: frozenset[str] = frozenset()  # its hyphenated words, without the hyphen

    @property
    def separator(self) -> str:
        return "" if self.language == "zh" else " "

    @cached_property
    def text(self) -> str:
        """Its usual reading, which gives a reference its length."""
        return usual(self.parts, self.separator)


class Rules:
    """Reads a text from left to right. Where several patterns match, the earliest rule wins."""

    def __init__(self, *rules: Rule) -> None:
        self._rules = rules

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        """Each rule's, and then one for them all."""
        own = [pattern for pattern, _ in self._rules]
        any_rule = "|".join(f"(?P<_{number}>{pattern})" for number, pattern in enumerate(own))
        return [re.compile(pattern, re.ASCII | re.IGNORECASE) for pattern in [*own, any_rule]]

    def read(self, text: str, rest: Callable[[str], Reading]) -> Reading:
        """`rest` reads what lies between the matches. Groups are passed in lower case."""
        parts, done = [], 0
        for found in self._patterns[-1].finditer(text):
            number = int(str(found.lastgroup)[1:])
            match = self._patterns[number].match(text, found.start())
            assert match
            groups = [group.lower() for group in match.groups("")]
            parts += [rest(text[done : found.start()]), self._rules[number][1](*groups)]
            done = found.end()
        return (*parts, rest(text[done:]))


def always(reading: Reading) -> Callable[[], Reading]:
    return lambda: reading


def any_of(names: Iterable[str]) -> str:
    """A pattern that prefers the longest."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))

"""A fixed grammar: JSGF without recursion, or a list of sentences with JSGF's brackets."""

import math
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from silentbench import BenchError, normalise, read_text
from silentbench_baselines.gmm_hmm.language_model import (
    END,
    NO_STATE,
    LanguageModel,
    language_model,
)
from silentbench_baselines.gmm_hmm.lexicon import words_of

MOST_STATES = 200_000
MOST_DEPTH = 100  # of brackets and rules within each other
TOKEN = r"<[^<>]*>|[^\s()\[\]|*+<>=]+|\S"
IGNORED = r"(?s:/\*.*?\*/)|//.*|(?m:^\s*#.*)|\{[^}]*}|/[\d.]+/"  # comments, tags and weights
CLOSING = {"(": ")", "[": "]"}
FIRST, LAST = 0, 1  # states


def read_grammar(path: Path, language: str) -> LanguageModel:
    """At each point, all the words that may follow are equally likely."""
    text = re.sub(IGNORED, " ", unicodedata.normalize("NFKC", read_text(path)))
    try:
        rules, sentences = _rules(text)
        if not sentences:
            raise ValueError("it holds no words. Write one sentence on each line")
        acceptor = _Acceptor(rules, language)
        for sentence in sentences:
            acceptor.add(sentence, FIRST, LAST, ())
        return acceptor.deterministic()
    except ValueError as error:
        raise BenchError(f"{path} is not a usable grammar: {error}.") from None


def _rules(text: str) -> tuple[dict[str, str], list[str]]:
    """Each rule's pattern, and the patterns of whole sentences."""
    if "=" not in text:
        return {}, [line for line in text.splitlines() if any(map(str.isalnum, line))]
    rules, public = {}, []
    for statement in filter(None, map(str.strip, text.split(";"))):
        if rule := re.fullmatch(r"(public\s*)?(<[^<>]+>)\s*=([^=]*)", statement, re.I):
            if (name := rule[2].casefold()) in rules:
                raise ValueError(f"{rule[2]} is defined twice. Join the two with |")
            rules[name] = rule[3]
            public += [name] * bool(rule[1])
        elif not re.fullmatch(r"grammar\s+\S+", statement, re.I):
            start = " ".join(statement.split())[:40]
            raise ValueError(f"'{start}' is not a rule. Write '<name> = pattern;'")
    if not public:
        raise ValueError("no rule is public. Write public before the rule for whole sentences")
    return rules, public


class _Acceptor:
    """Thompson's construction. A move on the word "" reads nothing."""

    def __init__(self, rules: dict[str, str], language: str) -> None:
        self.rules, self.language = rules, language
        self.moves: list[list[tuple[str, int]]] = [[], []]

    def add(self, pattern: str, source: int, target: int, within: tuple[str, ...]) -> None:
        tokens = re.findall(TOKEN, pattern)[::-1]
        self._choices(tokens, source, target, within)
        if tokens:
            raise ValueError(f"'{tokens[-1]}' closes nothing in '{pattern.strip()[:40]}'")

    def deterministic(self) -> LanguageModel:
        subsets = [self._closure({FIRST})]
        numbers, arcs = {subsets[0]: 0}, []
        for source, subset in enumerate(subsets):  # The list grows as new subsets are met.
            onward = defaultdict(set)
            for word, target in (move for state in subset for move in self.moves[state]):
                onward[word].add(target)
            onward.pop("", None)
            weight = -math.log(len(onward) + (LAST in subset))
            arcs += [(source, END, weight, source)] * (LAST in subset)
            for word, targets in sorted(onward.items()):
                after = self._closure(targets)
                if numbers.setdefault(after, len(subsets)) == len(subsets):
                    subsets.append(after)
                arcs.append((source, word, weight, numbers[after]))
            _check_size(len(subsets))
        return language_model(arcs, [(NO_STATE, 0.0)] * len(subsets))

    def _choices(
        self, tokens: list[str], source: int, target: int, within: tuple[str, ...]
    ) -> None:
        if len(within) > MOST_DEPTH:
            raise ValueError(f"it is nested over {MOST_DEPTH} deep. Flatten it")
        state = source
        while tokens and tokens[-1] not in CLOSING.values():
            if tokens[-1] == "|":
                tokens.pop()
                self.moves[state].append(("", target))
                state = source
                continue
            start, end = self._after(state, ""), self._new()
            self._item(tokens, start, end, within)
            state = self._after(end, "")
            if tokens and tokens[-1] in ("*", "+"):
                self.moves[end].append(("", start))
                self.moves[start] += [("", state)] * (tokens.pop() == "*")
        self.moves[state].append(("", target))

    def _item(self, tokens: list[str], source: int, target: int, within: tuple[str, ...]) -> None:
        token = tokens.pop()
        if token in CLOSING:
            self._choices(tokens, source, target, (*within, token))
            if not tokens or tokens.pop() != CLOSING[token]:
                raise ValueError(f"a '{token}' is not closed. Add '{CLOSING[token]}'")
            self.moves[source] += [("", target)] * (token == "[")
        elif (name := token.casefold()) in within:
            raise ValueError(f"{token} refers to itself. Repeat with * or + instead")
        elif name in self.rules:
            self.add(self.rules[name], source, target, (*within, name))
        elif token[0] in "<>*+=" and name != "<null>":
            raise ValueError(f"'{token}' is neither a word nor a rule that it defines")
        else:
            text = "" if name == "<null>" else normalise(token, self.language)
            for word in words_of(text, self.language):
                source = self._after(source, word)
            self.moves[source].append(("", target))

    def _new(self) -> int:
        _check_size(len(self.moves))
        self.moves.append([])
        return len(self.moves) - 1

    def _after(self, state: int, word: str) -> int:
        self.moves[state].append((word, new := self._new()))
        return new

    def _closure(self, states: set[int]) -> frozenset[int]:
        """Of the states that empty moves reach, those that read a word or end a sentence."""
        reached, waiting = set(states), list(states)
        while waiting:
            new = {target for word, target in self.moves[waiting.pop()] if not word} - reached
            reached |= new
            waiting += new
        return frozenset(s for s in reached if s == LAST or any(word for word, _ in self.moves[s]))


def _check_size(states: int) -> None:
    if states > MOST_STATES:
        raise ValueError(f"it needs over {MOST_STATES:,} states. Use system.text or system.arpa")

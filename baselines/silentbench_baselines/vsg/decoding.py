"""From a video's encoded signals to one text: beam search, and the vote.

The search reads each signal alone, or all for one text. In a vote, a tie goes to the earlier,
stronger signal.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from operator import itemgetter
from typing import Protocol

import torch
from torch import Tensor

from silentbench_baselines.vsg.settings import SearchSettings

KeysValues = tuple[Tensor, Tensor]  # each (rows, heads, positions, width / heads)
Source = KeysValues | Tensor  # or what they would be made from: (rows, positions, width)


@dataclass
class Cache:
    """What decoding keeps between steps. All hypotheses of a signal share its `heard`."""

    heard: list[Source]
    is_real: Tensor  # (signals, frames)
    said: list[KeysValues | None]
    length: int = 0

    def reorder(self, rows: Tensor) -> None:
        self.said = [pair and (pair[0][rows], pair[1][rows]) for pair in self.said]


class TokenDecoder(Protocol):
    prompt: list[int]
    end: int
    longest_repeat: int | None  # No run of more tokens than this may come twice in a text.

    def listen(self, features: Tensor, is_real: Tensor) -> Cache: ...

    def __call__(self, tokens: Tensor, cache: Cache) -> Tensor: ...


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(2, (heads, -1)).transpose(1, 2)


def with_earlier(said: KeysValues | None, new: KeysValues) -> tuple[KeysValues, Tensor]:
    """The keys and values of all tokens so far, and which of them each new token may see."""
    keys, values = new
    if said:
        keys, values = torch.cat([said[0], keys], 2), torch.cat([said[1], values], 2)
    count, known = new[0].shape[2], keys.shape[2]
    visible = torch.ones(count, known, dtype=torch.bool, device=keys.device).tril(known - count)
    return (keys, values), visible


def length_penalty(length: int, alpha: float) -> float:
    return ((5 + length) / 6) ** alpha


def read_signals(
    decoder: TokenDecoder,
    portions: Iterable[tuple[Tensor, Tensor]],
    longest: int,
    how: SearchSettings,
    jointly: bool,
) -> list[list[int]]:
    """The tokens of each signal in these portions of encoded signals, or one list for them all."""
    if jointly:
        features, is_real = map(torch.cat, zip(*portions, strict=True))
        return beam_search(decoder, features, is_real, longest, how, voters=len(features))
    return [found for some in portions for found in beam_search(decoder, *some, longest, how)]


def beam_search(
    decoder: TokenDecoder,
    features: Tensor,
    is_real: Tensor,
    longest: int,
    how: SearchSettings,
    voters: int = 1,
) -> list[list[int]]:
    """The best tokens for each `voters` signals, by log-probability over the length penalty.
    There are fewer than `longest` of them.

    A search ends when no open hypothesis would win even if it ended next at no cost. Waiting
    longer would reward loops, whose cheap tokens dilute a doubtful start.
    """
    count, device, alpha = len(features) // voters, features.device, how.length_penalty
    cache, end = decoder.listen(features, is_real), decoder.end
    prefixes = torch.tensor([decoder.prompt] * count, device=device)  # (texts × hypotheses, length)
    scores = torch.zeros(count, 1, device=device)  # (texts, hypotheses)
    best_scores = torch.full((count,), -torch.inf, device=device)
    best: list[list[int]] = [[] for _ in range(count)]

    for length in range(1, longest + 1):
        held = scores.shape[1]
        new = prefixes[:, cache.length :].view(count, 1, held, -1).expand(-1, voters, -1, -1)
        steps = decoder(new.flatten(0, 2), cache)[:, -1].view(count, voters, held, -1).mean(1)
        if voters > 1:
            steps = steps.log_softmax(2)
        if decoder.longest_repeat:
            ban_repeats(steps.flatten(0, 1), prefixes, decoder.longest_repeat)
        extended = scores[..., None] + steps
        ended, ender = (extended[..., end] / length_penalty(length, alpha)).max(dim=1)
        for text in (ended > best_scores).nonzero()[:, 0].tolist():
            best[text] = prefixes[text * held + ender[text], len(decoder.prompt) :].tolist()
        best_scores = torch.maximum(best_scores, ended)

        extended[..., end] = -torch.inf
        is_done = extended.amax(dim=(1, 2)) / length_penalty(length + 1, alpha) <= best_scores
        if is_done.all():
            break
        extended[is_done] = -torch.inf  # So a result does not depend on the rest of the batch.
        scores, choices = extended.flatten(1).topk(min(how.beam, extended[0].numel()))
        parents, tokens = choices // steps.shape[2], choices % steps.shape[2]
        prefixes = torch.cat([prefixes[_rows(parents, held)], tokens.view(-1, 1)], dim=1)
        cache.reorder(_rows(parents.repeat_interleave(voters, dim=0), held))
    return best


def _rows(parents: Tensor, held: int) -> Tensor:
    """Each group's choices among its `held` rows, as rows of the whole batch."""
    return (torch.arange(len(parents), device=parents.device)[:, None] * held + parents).flatten()


def ban_repeats(steps: Tensor, prefixes: Tensor, longest: int) -> None:
    """Forbid each token with which a run of more than `longest` would come a second time."""
    if prefixes.shape[1] > longest:
        runs = prefixes.unfold(1, longest + 1, 1)
        rows, places = (runs[..., :-1] == prefixes[:, None, -longest:]).all(2).nonzero().T
        steps[rows, runs[rows, places, -1]] = -torch.inf


def by_position(texts: Sequence[str]) -> str:
    """The paper's vote: the commonest token at each position, up to the first <eos>."""
    winners = (_commonest(column) for column in zip_longest(*texts, fillvalue=""))
    return "".join(takewhile(bool, winners))


def is_decided(texts: Sequence[str], unread: int) -> bool:
    """Whether `by_position` would give the same text, whatever so many more signals say."""
    columns = zip_longest(*([*text, ""] for text in texts), fillvalue="")
    for column in islice(columns, len(by_position(texts)) + 1):
        first, second, *_ = [*sorted(Counter(column).values(), reverse=True), 0]
        if first - second <= unread:
            return False
    return True


def rover(texts: Sequence[str]) -> str:
    """Vote after aligning the texts, so that one insertion does not shift all that follows."""
    slots: list[list[str]] = []
    for voters, text in enumerate(texts):
        slots = _merge(slots, text, voters)
    return "".join(map(_commonest, slots))


def _commonest(votes: Iterable[str]) -> str:
    return Counter(votes).most_common(1)[0][0]


def _merge(slots: list[list[str]], text: str, voters: int) -> list[list[str]]:
    """Add a text to the slots along the alignment that disagrees with the fewest votes."""
    counts = [Counter(slot) for slot in slots]
    table = {(0, 0): (0, 0, 0)}  # (slots, characters) used: cost, and the last step in each
    for i in range(len(slots) + 1):
        for j in range(0 if i else 1, len(text) + 1):
            moves = []
            if i and j:
                moves.append((table[i - 1, j - 1][0] + voters - counts[i - 1][text[j - 1]], 1, 1))
            if i:
                moves.append((table[i - 1, j][0] + voters - counts[i - 1][""], 1, 0))
            if j:
                moves.append((table[i, j - 1][0] + voters, 0, 1))
            table[i, j] = min(moves, key=lambda move: move[0])
    merged, i, j = [], len(slots), len(text)
    while i or j:
        _, slot, character = table[i, j]
        i, j = i - slot, j - character
        merged.append([*(slots[i] if slot else [""] * voters), text[j] if character else ""])
    return merged[::-1]


VOTES: dict[str, Callable[[Sequence[str]], str]] = {
    "position": by_position,
    "rover": rover,
    **dict.fromkeys(["joint", "powers", "phases"], itemgetter(0)),  # They leave one text.
}

"""Beam search over a video's signals: each alone, or all for one text."""

from collections.abc import Iterable
from typing import Protocol

import torch
from torch import Tensor

from silentbench_baselines.vsg.decoder import Cache
from silentbench_baselines.vsg.settings import SearchSettings


class Speller(Protocol):
    prompt: list[int]
    end: int
    longest_repeat: int | None  # No run of more tokens than this may come twice in a text.

    def listen(self, features: Tensor, is_real: Tensor) -> Cache: ...

    def __call__(self, tokens: Tensor, cache: Cache) -> Tensor: ...


def length_penalty(length: int, alpha: float) -> float:
    return ((5 + length) / 6) ** alpha


def read_signals(
    decoder: Speller,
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
    decoder: Speller,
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
            _ban_repeats(steps.flatten(0, 1), prefixes, decoder.longest_repeat)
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


def _ban_repeats(steps: Tensor, prefixes: Tensor, longest: int) -> None:
    if prefixes.shape[1] > longest:
        runs = prefixes.unfold(1, longest + 1, 1)
        rows, places = (runs[..., :-1] == prefixes[:, None, -longest:]).all(2).nonzero().T
        steps[rows, runs[rows, places, -1]] = -torch.inf

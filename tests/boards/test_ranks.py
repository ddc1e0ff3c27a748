import itertools
from dataclasses import replace

import numpy as np
import pytest
from board_makers import rows_of, scored
from hypothesis import given
from hypothesis import strategies as st

import silentbench
from silentbench.boards.board import make_boards, make_entry, shared_ranks


def test_systems_that_the_test_cannot_separate_share_a_rank():
    scored("worst", [5] * 12)
    scored("close", [1, 2] * 5 + [2, 2])
    scored("best", [2, 1] * 6)
    (board,) = silentbench.leaderboard().boards
    found = [(row["rank"], row["system"], float(row["cer"])) for row in rows_of(board)]
    assert found == [("1", "best", 0.15), ("1", "close", 19 / 120), ("3", "worst", 0.5)]


@pytest.mark.parametrize("some_know_speakers", [False, True])
def test_a_board_separates_the_pairs_that_compare_does(some_know_speakers):
    rng, results = np.random.default_rng(0), {}
    for number, rate in enumerate(np.linspace(0.1, 0.4, 7)):
        result = scored(f"s{number}", rng.binomial(10, rate, 24))
        if some_know_speakers and number % 2:
            rows = [row | {"unit": f"speaker {n // 4}"} for n, row in enumerate(result.rows)]
            resampled = result.record.resampled.model_copy(update={"count": 6})
            record = result.record.model_copy(update={"resampled": resampled})
            result = replace(result, rows=rows, record=record)
        results[f"s{number}"] = result
    (board,) = make_boards(map(make_entry, results.values()))
    verdicts = set()
    for ours, theirs in itertools.permutations(board.systems, 2):
        p = silentbench.compare(results[ours.name], results[theirs.name]).metrics["cer"].p
        assert (theirs in board.peers(ours)) == (p >= 0.05)
        verdicts.add(p >= 0.05)
    assert verdicts == {True, False}


@given(st.integers(1, 12), st.integers(0, 1000))
def test_a_rank_holds_no_separated_pair_and_ends_only_at_one(count, seed):
    apart = np.triu(np.random.default_rng(seed).random((count, count)) < 0.3, 1)
    ranks = np.array(shared_ranks(apart | apart.T))
    assert not apart[ranks == ranks[:, None]].any()
    assert ranks[0] == 1
    for place in np.flatnonzero(np.diff(ranks)) + 1:
        assert ranks[place] == place + 1
        assert apart[ranks == ranks[place - 1], place].any()

"""Read the training examples, going on past the few that cannot be read."""

from collections.abc import Callable, Sequence

from silentbench import BenchError, Example, notify, spread_past_errors


def readable[T](examples: Sequence[Example], read: Callable[[Example], T], title: str) -> list[T]:
    outcomes = list(spread_past_errors(read, examples, title))
    found = [each for each in outcomes if not isinstance(each, BenchError)]
    errors = [each for each in outcomes if isinstance(each, BenchError)]
    if errors and not found:
        raise BenchError(f"None of these {len(errors):,} items can be learnt from. {errors[0]}")
    for error in errors:
        notify(f"Left out of training: {error}")
    return found

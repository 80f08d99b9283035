"""Timing on a noisy machine: rivals take turns, and each keeps its best round."""

import time
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle, islice
from typing import Any

_ROUNDS = 5
_ROUND_SECONDS = 0.03
_SLOW_SECONDS = 0.4  # a call that takes this long is steady enough, and is timed once


def seconds_per_call(
    rivals: Mapping[str, tuple[Callable[[Any], Any], Sequence[Any]]],
) -> dict[str, float]:
    """Each rival is a function and its inputs, which it goes through so as not to learn one."""
    inputs = {name: cycle(batches) for name, (_, batches) in rivals.items()}

    def timed(name: str, n_calls: int) -> float:
        function, batches = rivals[name][0], list(islice(inputs[name], n_calls))
        start = time.perf_counter()
        for batch in batches:
            function(batch)
        return (time.perf_counter() - start) / n_calls

    best = {name: timed(name, 1) for name in rivals}
    for _ in range(_ROUNDS):
        for name, seconds in best.items():
            if seconds < _SLOW_SECONDS:
                best[name] = min(seconds, timed(name, int(_ROUND_SECONDS / seconds) + 1))
    return best

"""Measures how the cost of a Python function grows."""

import gc
import os
from collections.abc import Callable, Iterable
from functools import partial
from itertools import repeat
from typing import Any

from shiftbench import _native
from shiftbench._arguments import FilePath, warn, whole
from shiftbench._growth import Growth


def bench(
    function: Callable[[Any], Any],
    setup: Callable[[int], Any] | None = None,
    sizes: Iterable[int] = (16, 2**20),
    *,
    claim: str | None = None,
    seconds: float = 5.0,
    shared: bool = False,
    count: bool = False,
    name: str | None = None,
    out: FilePath | None = None,
) -> Growth:
    """Measure ``function(setup(n))`` at several sizes n, and find the law of its cost.

    Measuring stops when the claim is settled or the budget is spent. Only `function` is timed, and
    the garbage collector is off meanwhile, as in `timeit`.

    Args:
        function: What to measure. It takes one argument.
        setup: Makes that argument from a size, anew for each call. By default it is the size.
        sizes: The two ends of a range to choose sizes from, or four or more sizes to measure. A
            `range` with a step of 1 stands for its two ends.
        claim: Claims that the cost is O(f), for a formula f in n such as "n * ln(n)".
        seconds: The budget. A call is never interrupted, and a list of sizes is measured whole.
        shared: Lets many calls share one argument, which they must not change. It suits a call
            that is much quicker than its set-up.
        count: Takes the number that `function` returns as the cost, in place of its time.
        name: What the results call the function.
        out: A folder in which to write the run, as ``out/NAME/1``, ``2``, ….

    Warns:
        ShiftbenchWarning: From some size on, a call was too quick to time beside its set-up.
    """
    if isinstance(sizes, range) and sizes.step == 1 and sizes:
        sizes = (sizes[0], sizes[-1])
    listed = [whole("sizes", size, 1) for size in sizes]
    make = setup or int

    def trial(size: int) -> float | None:
        if count:
            return float(function(make(size)))
        next_input = partial(next, repeat(make(size))) if shared else partial(make, size)
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return _native.time_calls(next_input, function)
        finally:
            if was_collecting:
                gc.enable()

    name = name or getattr(function, "__name__", "function").strip("<>")
    outcome = _native.bench(name, trial, count, claim, listed, seconds)
    if (size := outcome.too_quick_from()) is not None:
        warn(f"from n = {size:,}, a call is too quick to time beside its set-up: try shared=True")
    verdict, reason = outcome.ruling() or (None, None)
    advice = None
    if (advised := outcome.advice()) is not None:
        advice = {"sizes": (min(listed), advised[0]), "seconds": advised[1]}
    run = None if out is None else outcome.save(os.fspath(out))
    y, unit = ("work", "") if count else ("time", "s")
    return Growth("n", y, unit, [outcome.series(name)], claim, verdict, reason, advice, run)

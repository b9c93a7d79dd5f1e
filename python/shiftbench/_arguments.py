"""Checks and converts arguments, and warns the caller."""

import inspect
import operator
import os
import warnings
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shiftbench._labels import in_order, labels_of

Floats: TypeAlias = NDArray[np.float64]
FilePath: TypeAlias = str | os.PathLike[str]

MAX_SEED = 2**64 - 1


class ShiftbenchWarning(UserWarning):
    """A result was computed, but it may not be what was wanted."""


def warn(message: str) -> None:
    """Warn at the line of the caller's code that entered this package."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, ShiftbenchWarning, stacklevel=level)


def floats(name: str, values: ArrayLike, axes: int) -> Floats:
    """The argument called `name` as an array of float64 with this many axes."""
    refuse_masked(name, values)
    try:
        array = np.asarray(values, dtype=np.float64)
    except ValueError as error:
        raise ValueError(f"`{name}` is not an array of numbers: {error}") from None
    if array.ndim != axes:
        raise ValueError(f"`{name}` must be a {axes}-D array, but its shape is {array.shape}")
    # A field of a packed record can lie at an address that Rust may not read as a float.
    return array if array.flags.aligned else array.copy()


def refuse_masked(name: str, values: object) -> None:
    """Refuse masked entries, whose hidden values NumPy's conversions would use as data."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise ValueError(f"`{name}` has masked entries: remove them, or fill them with `.filled()`")


def whole(name: str, value: int, least: int, most: int = 2**62) -> int:
    """The argument called `name` as an integer from `least` to `most`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer, not {value!r}") from None
    if number < least:
        raise ValueError(f"`{name}` must be at least {least}, not {number}")
    if number > most:
        raise ValueError(f"`{name}` must be at most {most}, not {number}")
    return number


def thread_count(threads: int | None) -> int:
    """The number of threads as the extension takes it, where 0 means one for each core."""
    return 0 if threads is None else whole("threads", threads, 1, 4096)


def constraints(names: tuple[str, str], a: ArrayLike, b: ArrayLike) -> tuple[Floats, Floats]:
    """A matrix and its right-hand side, which the caller knows by these names."""
    matrix = floats(names[0], a, 2)
    offsets = floats(names[1], in_order(names[1], b, labels_of(a)), 1)
    if len(matrix) != len(offsets):
        raise ValueError(
            f"`{names[0]}` has {len(matrix)} rows, but `{names[1]}` has {len(offsets)} entries"
        )
    return matrix, offsets

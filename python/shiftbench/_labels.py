"""Reads pandas' Series and DataFrames by their labels, without needing pandas."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

Labels: TypeAlias = Sequence[Hashable]
Values = TypeVar("Values")


def labels_of(values: object, axis: int = 0) -> list[Hashable] | None:
    """The labels along an axis of a Series or a DataFrame. Anything else has none."""
    pandas: Any = sys.modules.get("pandas")
    if pandas is None or not isinstance(values, pandas.Series | pandas.DataFrame):
        return None
    return list(values.axes[axis]) if axis < values.ndim else None


def are_positions(labels: Labels) -> bool:
    """Whether the labels are 0, 1, 2, … in some order, as pandas gives when it is told none."""
    return set(labels) == set(range(len(labels)))


def in_order(name: str, values: Values, wanted: Labels | None, axis: int = 0) -> Values:
    """The argument called `name`, with one axis in the order of the labels `wanted`.

    It is unchanged if it has no labels or `wanted` is None, since only positions are then known.
    """
    labels = labels_of(values, axis)
    if labels is None or wanted is None or labels == list(wanted):
        return values
    if set(labels).isdisjoint(wanted):
        if are_positions(labels):
            wanted = range(len(labels))
        elif list(wanted) == list(range(len(wanted))):
            return values
    places = {label: place for place, label in enumerate(labels)}
    if len(places) < len(labels) or len(set(wanted)) < len(wanted):
        raise ValueError(f"`{name}` cannot be matched by its labels, because some are repeated")
    if places.keys() != set(wanted):
        missing = [label for label in wanted if label not in places]
        label = missing[0] if missing else next(iter(places.keys() - set(wanted)))
        raise ValueError(
            f"`{name}` {'lacks the' if missing else 'has the unknown'} label {label!r}: "
            "give it the same labels, or pass `.to_numpy()` to go by position"
        )
    labelled: Any = values
    ordered: Values = labelled.take([places[label] for label in wanted], axis=axis)
    return ordered


def first_labels(*candidates: Labels | None) -> Labels | None:
    """The first labels that are more than positions, or else the first that there are."""
    given = [labels for labels in candidates if labels is not None]
    return min(given, key=are_positions, default=None)

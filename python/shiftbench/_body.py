"""Polytopes, from arrays or from model files."""

import difflib
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shiftbench import _native
from shiftbench._arguments import FilePath, Floats, constraints, refuse_masked, thread_count, warn
from shiftbench._labels import Labels, are_positions, first_labels, in_order, labels_of

Bounds: TypeAlias = tuple[float | None, float | None]


class Body:
    """A polytope that has been prepared for `sample` and `integrate`.

    Preparing it solves the equalities, finds a point inside and drops redundant rows. That can
    take longer than sampling does, so keep a body to use it with several densities or seeds.

    Args:
        a, b: The inequalities ``a @ x <= b``.
        a_eq, b_eq: The equalities ``a_eq @ x == b_eq``.
        bounds: A pair ``(lower, upper)`` for each coordinate, in which None means no bound.
            By default no coordinate has bounds.
        names: The names of the coordinates. The default is the labels of the arguments that
            are pandas objects, or else ``x1``, ``x2``, and so on.
        tolerance: If no point is feasible, each bound that conflicts may move by this much.
        threads: The number of threads. The default is one for each core.

    Raises:
        ValueError: The polytope is empty, and the message names the constraints that conflict.
            An unbounded one is accepted here, since a density may have a finite integral on it.
    """

    def __init__(
        self,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        *,
        a_eq: ArrayLike | None = None,
        b_eq: ArrayLike | None = None,
        bounds: Sequence[Bounds] | Floats | None = None,
        names: Sequence[str] | None = None,
        tolerance: float = 0.0,
        threads: int | None = None,
    ) -> None:
        labels = _coordinate_labels(names, labels_of(a, 1), labels_of(a_eq, 1), labels_of(bounds))
        a = in_order("a", a, labels, axis=1)
        a_eq = in_order("a_eq", a_eq, labels, axis=1)
        pairs = None if bounds is None else _pairs(in_order("bounds", bounds, labels))
        if names is None and labels is not None and not are_positions(labels):
            names = [str(label) for label in labels]
        inequalities = _optional_constraints(("a", "b"), a, b)
        equalities = _optional_constraints(("a_eq", "b_eq"), a_eq, b_eq)
        count = _coordinate_count(
            a=inequalities and inequalities[0].shape[1],
            a_eq=equalities and equalities[0].shape[1],
            bounds=None if pairs is None else len(pairs),
            names=None if names is None else len(names),
        )
        if names is None:
            names = [f"x{number + 1}" for number in range(count)]
        if pairs is None:
            pairs = [(None, None)] * count
        model = _native.Model(
            [
                (name, *_replaced(name, pair, (-math.inf, math.inf)))
                for name, pair in zip(names, pairs, strict=True)
            ]
        )
        if inequalities:
            matrix, offsets = inequalities
            model.add_rows([(f"a[{i}] @ x", -math.inf, at) for i, at in enumerate(offsets)], matrix)
        if equalities:
            matrix, offsets = equalities
            model.add_rows([(f"a_eq[{i}] @ x", at, at) for i, at in enumerate(offsets)], matrix)
        self._prepare(model, tolerance, threads)

    @classmethod
    def read(
        cls,
        path: FilePath,
        *,
        bounds: Mapping[str, Bounds] | None = None,
        clip: float | None = None,
        tolerance: float = 0.0,
        threads: int | None = None,
    ) -> Self:
        """Read and prepare SBML, COBRA JSON, MPS, LP, a cdd or lrs ``.ine`` file, or CSV rows.

        Args:
            path: The file, which may be gzipped.
            bounds: New bounds ``(lower, upper)`` for the columns with these names. None keeps
                the file's bound on that side.
            clip: Replaces the infinite bounds of columns by ``-clip`` and ``clip``.
            tolerance: If no point is feasible, each bound that conflicts may move by this much.
            threads: The number of threads. The default is one for each core.

        Raises:
            OSError: The file cannot be opened.
            ValueError: The file is malformed, or the polytope is empty.
        """
        model, oddities = _native.Model.read(path)
        for oddity in oddities:
            warn(oddity)
        columns = model.columns()
        names = [name for name, _, _ in columns]
        if bounds is not None and (labels := labels_of(bounds)) is not None:
            bounds = dict(zip(map(str, labels), _pairs(bounds), strict=True))
        for name, pair in (bounds or {}).items():
            number = column_number(names, name)
            model.set_bounds(number, *_replaced(name, pair, columns[number][1:]))
        if clip is not None:
            model.clip(clip)
        body = cls.__new__(cls)
        body._prepare(model, tolerance, threads)
        return body

    def _prepare(self, model: _native.Model, tolerance: float, threads: int | None) -> None:
        self._prepared = _native.Body(model, tolerance, thread_count(threads))
        self._names = [name for name, _, _ in model.columns()]
        if (moved := self._prepared.relaxation()) > 0:
            warn(f"some bounds conflict, and were moved by up to {moved:.3g} so that they meet")
        # In a metabolic network, blocked reactions are usual and would only make noise.
        if self._prepared.hidden_equalities() > 0 and not model.has_equality_rows():
            warn(
                "the rows imply an equality that is not declared, so the body's dimension is "
                f"{self.dimension}"
            )

    @property
    def names(self) -> list[str]:
        """The names of the coordinates, in the order that the draws have."""
        return list(self._names)

    @property
    def dimension(self) -> int:
        """The dimension of the affine hull. Each independent equality lowers it by one."""
        return self._prepared.dimension()

    @property
    def fixed(self) -> list[str]:
        """The names of the coordinates that cannot move. Each is exactly constant in the draws."""
        return [self._names[number] for number in self._prepared.fixed_columns()]

    @property
    def centre(self) -> Floats:
        """A point well inside the polytope."""
        return np.array(self._prepared.centre())

    def __repr__(self) -> str:
        return f"<Body of dimension {self.dimension} in {len(self._names)} coordinates>"


def column_number(names: list[str], name: str) -> int:
    """The position of a name among a body's. If it is missing, the error offers similar ones."""
    if name in names:
        return names.index(name)
    similar = difflib.get_close_matches(str(name), names)
    offer = f": try {', '.join(similar)}" if similar else ""
    raise ValueError(f"there is no column `{name}`{offer}")


def _coordinate_labels(names: Sequence[str] | None, *edges: Labels | None) -> Labels | None:
    """The order into which labelled arguments are put. Names that match no label rename them."""
    labels = first_labels(*edges)
    if labels is not None and names is not None and not set(labels).isdisjoint(names):
        return list(names)
    return range(len(labels)) if labels is not None and are_positions(labels) else labels


def _pairs(bounds: Any) -> list[Bounds]:
    """The pair of each coordinate. Iterating over a DataFrame would give its headings instead."""
    return list(bounds if labels_of(bounds) is None else bounds.to_numpy())


def _optional_constraints(
    names: tuple[str, str], a: ArrayLike | None, b: ArrayLike | None
) -> tuple[Floats, Floats] | None:
    if a is None and b is None:
        return None
    if a is None or b is None:
        raise ValueError(f"`{names[0]}` and `{names[1]}` must be given together")
    return constraints(names, a, b)


def _coordinate_count(**counts: int | None) -> int:
    """The number of coordinates, on which all the arguments that were given must agree."""
    given = {name: count for name, count in counts.items() if count is not None}
    if not given:
        raise ValueError("a body needs `a` and `b`, `a_eq` and `b_eq`, or `bounds`")
    if len(set(given.values())) > 1:
        found = ", ".join(f"`{name}` has {count}" for name, count in given.items())
        raise ValueError(f"the numbers of coordinates differ: {found}")
    return max(given.values())


def _replaced(name: str, new: Bounds | Floats, old: tuple[float, float]) -> tuple[float, float]:
    """A column's old bounds, with each side replaced unless the new one is None."""
    refuse_masked("bounds", new)
    try:
        lower, upper = new
    except (TypeError, ValueError):
        raise ValueError(f"the bounds of `{name}` must be a pair, not {new!r}") from None
    return (old[0] if lower is None else lower, old[1] if upper is None else upper)

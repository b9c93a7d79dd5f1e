"""Laws of growth, verdicts on claims, and joint cost models."""

import csv
import io
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from shiftbench import _native
from shiftbench._arguments import FilePath, Floats, floats, refuse_masked, warn
from shiftbench._growth import Fit, Growth
from shiftbench._labels import Labels, in_order, labels_of

Sizes: TypeAlias = ArrayLike | Mapping[str, ArrayLike]
Table: TypeAlias = FilePath | Sizes | Sequence[Mapping[str, object]]
Rule: TypeAlias = Literal["logarithmic", "sublinear", "polynomial", "one-exponent"]


@dataclass(frozen=True)
class Ruling:
    """What some measurements say of a claim."""

    verdict: str
    """One of consistent, refuted and inconclusive."""
    reason: str
    """What the data rule out and over which sizes, or what would settle the claim."""


@dataclass(frozen=True)
class Prediction:
    """The typical cost at some sizes."""

    cost: float
    """The estimate."""
    interval: tuple[float, float]
    """Its 95% interval, which includes the doubt about which formula is right."""


@dataclass(frozen=True)
class CostModel:
    """One formula for a cost in up to four sizes, as `fit_model` returns it."""

    formula: str
    """An overhead, plus a few products of powers and logarithms of the sizes."""
    formula_with_intervals: str
    """The same with a 95% interval after each coefficient and exponent."""
    typical_miss: float
    """The root mean square of the shares by which the formula misses the mean costs."""
    passes_hold_out: bool | None
    """Whether a fit without the largest sizes predicts them, or None if there are too few."""
    outliers: int
    """The number of outliers that were left out."""
    _fitted: _native.CostModel = field(repr=False, compare=False)

    def predict(self, /, **sizes: float) -> Prediction:
        """Predict the cost at a value of each size, as in ``model.predict(d=30, T=1e5)``."""
        return Prediction(*self._fitted.predict(sizes))


@overload
def fit(sizes: Sizes, costs: ArrayLike) -> Fit: ...
@overload
def fit(
    sizes: Table,
    *,
    x: str = ...,
    y: str = ...,
    by: str | None = ...,
    where: Mapping[str, object] | None = ...,
    claim: str | None = ...,
    unit: str = ...,
) -> Growth: ...
def fit(sizes: Any, costs: ArrayLike | None = None, **about_table: Any) -> Fit | Growth:
    """Find the law by which a cost grows with one size, from two arrays or from a table.

    The noise is taken to be multiplicative, and every law allows a constant overhead. Two arrays
    give a `Fit`. A table gives a `Growth`, which a notebook shows as a table and a figure.

    Args:
        sizes: Each trial's size, of which there must be at least four distinct ones. Or a table
            with a row for each trial: a DataFrame, a mapping of columns, a list of records, or the
            path of anything that the command ``shiftbench fit`` reads.
        costs: Each trial's cost. Give every trial, not the mean at each size.
        **about_table: `x` and `y` name the columns of sizes and costs, by default "n" and "time".
            `by` names a column whose values tell series apart, and `where` keeps only the rows with
            some values. `claim` is the f of O(f), as a formula in `x`. `unit` is that of the costs.

    Warns:
        ShiftbenchWarning: Rows of a table are left out, or differ in some other parameter.
    """
    if costs is None:
        return _fit_table(sizes, **about_table)
    if about_table:
        raise TypeError(f"`{next(iter(about_table))}` is for a table, which takes no `costs`")
    law = _native.Series(None, *_table(sizes, costs)).law()
    if law is None:
        raise ValueError("a law is about one size: use `fit_model` for several")
    return Fit(*law)


def _fit_table(
    table: Table,
    x: str = "n",
    y: str = "time",
    by: str | None = None,
    where: Mapping[str, object] | None = None,
    claim: str | None = None,
    unit: str = "",
) -> Growth:
    filters = [(name, str(value)) for name, value in (where or {}).items()]
    source = Path(table) if isinstance(table, str | os.PathLike) else _as_csv(table)
    series, warnings = _native.read_costs(source, x, y, by, filters)
    for warning in warnings:
        warn(warning)
    if all(one.law() is None for one in series):
        raise ValueError(series[0].describe())
    if claim is None:
        return Growth(x, y, unit, series)
    return Growth(x, y, unit, series, claim, *_native.judge(series, "at-most", claim, None, None))


def _as_csv(table: Any) -> str:
    """A table in memory as text, so that it is read and checked exactly as a file is."""
    if isinstance(table, Mapping) or labels_of(table, 1) is not None:
        named = _named(table)
        index = _trial_labels(named, [])
        columns: dict[str, Any] = {name: in_order(name, named[name], index) for name in named}
    elif isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        columns = {name: [row.get(name) for row in table] for name in names}
    else:
        raise TypeError("give `costs` too, or a table: a DataFrame, a mapping, records or a path")
    for name, values in columns.items():
        refuse_masked(name, values)
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError("the columns of the table differ in length")
    text = io.StringIO()
    # pandas reads an empty field as NaN.
    rows = (
        [v if str(v) != "nan" else "" for v in row] for row in zip(*columns.values(), strict=True)
    )
    csv.writer(text).writerows([columns, *rows])
    return text.getvalue()


def fit_model(sizes: Sizes, costs: ArrayLike, *, name: str = "cost", unit: str = "") -> CostModel:
    """Fit one formula for a cost in up to four sizes, from which to predict it.

    Args:
        sizes: A mapping from the name of each size to its value in each trial. Each needs four
            distinct values, and must vary independently of the others. A bare array is named n.
        costs: Each trial's cost.
        name: What the formula calls the cost.
        unit: The unit of the costs. s, ms, us and ns are converted to suit each coefficient.

    Warns:
        ShiftbenchWarning: A fit without the largest sizes fails to predict them.
    """
    model = _native.Series(None, *_table(sizes, costs)).model()
    if model.passes_hold_out() is False:
        warn(f"the model is in doubt. {model.describe_hold_out()}")
    return CostModel(
        formula=model.formula(name, unit),
        formula_with_intervals=model.formula_with_intervals(name, unit),
        typical_miss=model.typical_miss(),
        passes_hold_out=model.passes_hold_out(),
        outliers=model.outliers(),
        _fitted=model,
    )


def judge(
    sizes: Sizes,
    costs: ArrayLike,
    *,
    rule: Rule | None = None,
    degree: float | None = None,
    at_most: str | None = None,
    at_least: str | None = None,
    keeps_pace_with: Hashable | None = None,
    by: Iterable[Hashable] | None = None,
) -> Ruling:
    """Judge one claim about how a cost grows.

    The verdict is "consistent" only if the data rule out the alternatives to the claim, and never
    because they are too noisy to object.

    Args:
        sizes: Each trial's size, which formulas call n, or a mapping from names to such arrays.
            Only `at_most` and `at_least` can be about several sizes.
        costs: Each trial's cost.
        rule: Claims that the growth is "logarithmic", "sublinear" or "polynomial", or that the
            series of `by` share "one-exponent".
        degree: With "polynomial", the degree that the cost must not exceed.
        at_most: Claims that the cost is O(f), for a formula f such as "n * ln(n)".
        at_least: Claims that the cost is Ω(f).
        keeps_pace_with: Claims that the ratio to the series with this label does not double
            across the sizes.
        by: Each trial's label. The trials with one label form a series, and the claim must hold
            for every series. It is inconclusive for one that has too few sizes.
    """
    if sum(claim is not None for claim in (rule, at_most, at_least, keeps_pace_with)) != 1:
        raise ValueError("give exactly one of `rule`, `at_most`, `at_least` and `keeps_pace_with`")
    if rule is not None and rule not in get_args(Rule):
        raise ValueError(f"no rule `{rule}`: try {', '.join(get_args(Rule))}")
    if degree is not None and rule != "polynomial":
        raise ValueError("only the rule `polynomial` takes a degree")
    series = _split(*_table(sizes, costs), in_order("by", by, _trial_labels(sizes, costs)))
    yardstick = None
    if rule is not None:
        claim = (str(rule), "")
    elif at_most is not None:
        claim = ("at-most", at_most)
    elif at_least is not None:
        claim = ("at-least", at_least)
    elif keeps_pace_with in series:
        claim = ("keeps-pace-with", str(keeps_pace_with))
        yardstick = series.pop(keeps_pace_with)
    else:
        raise ValueError(f"no trial has the label {keeps_pace_with!r} in `by`")
    return Ruling(*_native.judge(list(series.values()), *claim, degree, yardstick))


def _named(sizes: Sizes) -> dict[str, ArrayLike]:
    """The values of each size. A DataFrame has a column for each."""
    if isinstance(sizes, Mapping):
        return dict(sizes)
    headings = labels_of(sizes, 1)
    if headings is None:
        return {"n": sizes}
    frame: Any = sizes
    return {str(heading): frame[heading] for heading in headings}


def _trial_labels(sizes: Sizes, costs: ArrayLike) -> Labels | None:
    """The index of the first pandas argument, to which the others are matched."""
    indices = map(labels_of, [costs, *_named(sizes).values()])
    return next((index for index in indices if index is not None), None)


def _table(sizes: Sizes, costs: ArrayLike) -> tuple[list[str], Floats, Floats]:
    """The names of the sizes, their values with a row for each trial, and the costs."""
    measured = floats("costs", costs, 1)
    trials = _trial_labels(sizes, costs)
    columns = {
        name: floats(name, in_order(name, values, trials), 1)
        for name, values in _named(sizes).items()
    }
    if not columns:
        raise ValueError("`sizes` names no size")
    for name, values in columns.items():
        if len(values) != len(measured):
            raise ValueError(f"there are {len(measured)} costs, but {len(values)} values of {name}")
    return list(columns), np.column_stack(list(columns.values())), measured


def _split(
    names: list[str], sizes: Floats, costs: Floats, by: Iterable[Hashable] | None
) -> dict[Hashable, _native.Series]:
    """A series for each label, in the order in which the labels first appear."""
    if by is None:
        return {None: _native.Series(None, names, sizes, costs)}
    labels = list(by)
    if len(labels) != len(costs):
        raise ValueError(f"there are {len(costs)} costs, but {len(labels)} labels in `by`")
    trials: dict[Hashable, list[int]] = {}
    for trial, label in enumerate(labels):
        trials.setdefault(label, []).append(trial)
    return {
        label: _native.Series(str(label), names, sizes[rows], costs[rows])
        for label, rows in trials.items()
    }

"""The trials and laws of a cost, and how they show in a terminal and in a notebook."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from statistics import median
from typing import Any

from shiftbench import _native
from shiftbench._figure import Curve, log_log_figure

CURVE_POINTS = 50


@dataclass(frozen=True)
class Fit:
    """The simplest law that explains some costs."""

    law: str
    """One of constant, log, linear, n-log-n, power, exponential and inconclusive."""
    exponent: float
    """c in ``a + b * (n**c - 1) / c`` whatever the law, so that 0 is the logarithm."""
    exponent_interval: tuple[float, float]
    """The exponent's 95% interval."""
    sizes: int
    """The number of distinct sizes."""
    outliers: int
    """The number of outliers and costs of 0 that were left out."""
    changes_at: float | None = None
    """The size from which the law holds, if the smaller sizes follow another."""


@dataclass(frozen=True, repr=False)
class Growth:
    """How a cost grows with a size. A notebook shows it as a table and a figure."""

    x: str
    """The name of the size."""
    y: str
    """The name of the cost."""
    unit: str
    """The unit of the cost, which may be empty."""
    _series: Sequence[_native.Series] = field(compare=False)
    claim: str | None = None
    """The f of the claim that the cost is O(f)."""
    verdict: str | None = None
    """On the claim: one of consistent, refuted and inconclusive."""
    reason: str | None = None
    """What the data rule out and over which sizes, or what would settle the claim."""
    advice: dict[str, Any] | None = None
    """If `bench` did not settle the claim, the `sizes` and `seconds` to call it with again."""
    run: Path | None = None
    """The folder of the run, if `bench` wrote one."""

    @property
    def fits(self) -> dict[str, Fit | None]:
        """The law of each series by its label, or None for one that has too few sizes."""
        return {one.label(): Fit(*law) if (law := one.law()) else None for one in self._series}

    @property
    def fit(self) -> Fit:
        """The law of the only series."""
        if len(self._series) > 1:
            raise ValueError(f"there are {len(self._series)} series: use `fits`")
        (fit,) = self.fits.values()
        if fit is None:
            raise ValueError(self._series[0].describe())
        return fit

    @property
    def law(self) -> str:
        """Short for ``fit.law``."""
        return self.fit.law

    @property
    def exponent(self) -> float:
        """Short for ``fit.exponent``."""
        return self.fit.exponent

    @property
    def exponent_interval(self) -> tuple[float, float]:
        """Short for ``fit.exponent_interval``."""
        return self.fit.exponent_interval

    @property
    def trials(self) -> list[dict[str, Any]]:
        """A record for each trial, as ``pandas.DataFrame`` and `fit` take them."""
        return [
            {"series": one.label(), self.x: size, self.y: cost}
            for one in self._series
            for size, costs in one.by_size()
            for cost in costs
        ]

    def svg(self) -> str:
        """Draw the trials and their laws on log axes."""
        y = f"{self.y} ({self.unit})" if self.unit else self.y
        return log_log_figure([_curve(one) for one in self._series], self.x, y)

    def _findings(self) -> list[str]:
        lines = [": ".join(filter(None, [one.label(), one.describe()])) for one in self._series]
        if self.claim is not None:
            lines.append(f"O({self.claim}) is {self.verdict}. {self.reason}")
        if self.advice is not None:
            arguments = ", ".join(f"{name}={value}" for name, value in self.advice.items())
            lines.append(f"Call it again with {arguments}.")
        return lines

    def __repr__(self) -> str:
        return "\n".join(self._findings())

    def _repr_html_(self) -> str:
        columns = [dict(one.by_size()) for one in self._series]
        rows = [[self.x, *(f"{one.label()} (median {self.y})" for one in self._series)]]
        for size in sorted({size for column in columns for size in column}):
            costs = [
                _native.quantity(median(column[size]), self.unit) if size in column else ""
                for column in columns
            ]
            rows.append([f"{size:,.12g}", *costs])
        table = "".join(_row(row, "td" if place else "th") for place, row in enumerate(rows))
        findings = "".join(f"<p>{escape(line)}</p>" for line in self._findings())
        return (
            f'{findings}<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:start">'
            f"<table>{table}</table>{self.svg()}</div>"
        )


def _row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _curve(series: _native.Series) -> Curve:
    """A series' trials, and its law over the sizes at which that holds."""
    points = [(size, cost) for size, costs in series.by_size() for cost in costs if cost > 0]
    line = []
    if (ends := series.range_of_law()) is not None:
        first, last = map(math.log, ends)
        steps = (first + (last - first) * step / CURVE_POINTS for step in range(CURVE_POINTS + 1))
        line = [(size, series.cost_at(size)) for size in map(math.exp, steps)]
    return Curve(series.label(), points, line)

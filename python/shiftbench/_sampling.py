"""Sampling and integration of log-concave densities on polytopes."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from shiftbench import _native
from shiftbench._arguments import MAX_SEED, FilePath, Floats, floats, thread_count, warn, whole
from shiftbench._body import Body, column_number
from shiftbench._labels import Labels, are_positions, first_labels, in_order, labels_of

Polytope: TypeAlias = ArrayLike | Body | FilePath
Coefficients: TypeAlias = ArrayLike | Mapping[str, float]

_MAX_CHAINS = 1024
# The check for poor mixing examines the start of each chain, so that it stays cheap. From fewer
# draws than the least, the effective sample size is too noisy to warn about.
_LEAST_CHECKED = 400
_MOST_CHECKED = 2048
_LEAST_CHECKED_IN_CHAIN = 50


@dataclass(frozen=True)
class Diagnostics:
    """How well chains have mixed. Each figure is that of the worst coordinate that varies."""

    bulk_ess: float
    """The number of independent draws that would locate the centre as well."""
    tail_ess: float
    """The same for the 5% and 95% quantiles."""
    r_hat: float
    """Rank-normalised split R-hat, which tends to 1 as the chains come to agree."""
    draws: int
    """The number of draws that were examined."""


@dataclass(frozen=True)
class Integral:
    """An estimate of the logarithm of an integral."""

    log_integral: float
    """The natural logarithm of the integral."""
    error: float
    """The half-width of its 95% interval."""
    dimension: int
    """The dimension of the polytope's affine hull, over which the integral is taken."""
    work: int
    """The number of operations counted, which does not depend on the machine's speed."""

    @property
    def log_interval(self) -> tuple[float, float]:
        """The 95% interval of the logarithm."""
        return (self.log_integral - self.error, self.log_integral + self.error)


def sample(
    a: Polytope,
    b: ArrayLike | None = None,
    *,
    count: int,
    chains: int = 4,
    linear: Coefficients | None = None,
    mean: ArrayLike | None = None,
    deviations: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    walk: str = "auto",
    thinning: int | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Floats:
    """Draw points from a polytope, uniformly unless a density is given.

    Args:
        a, b: The polytope ``a @ x <= b``. Without `b`, `a` is a `Body` or a model file's path.
        count: The number of draws over all chains. It is rounded up to a multiple of `chains`.
        chains: The number of chains, from 1 to 1,024.
        linear: The vector c of the density ``exp(c @ x)``, or a mapping or a Series from the
            names of some coordinates to their entries in c.
        mean: The mean of a Gaussian density. It needs `deviations` or `covariance`.
        deviations: The Gaussian's standard deviations, if its coordinates are independent.
        covariance: The Gaussian's covariance matrix.
        walk: "auto", "coordinate", "mirror", "classic" or "billiard".
        thinning: The steps between draws. By default a pilot run chooses enough for an
            effective sample size of at least half the count.
        start: Where the chains begin their warm-up. The default is near the density's mode.
        seed: The seed of every random choice.
        threads: The number of threads. The default is one for each core.

    Returns:
        An array of chains × draws × coordinates, as ArviZ takes it.

    Raises:
        ValueError: The polytope is empty, or the density has no finite integral on it.

    Warns:
        ShiftbenchWarning: The thinning was chosen automatically, and the chains mix poorly.
    """
    chains = whole("chains", chains, 1, _MAX_CHAINS)
    length = -(-whole("count", count, 1) // chains)
    body = _body(a, b, threads)
    labels = _coordinate_labels(body, linear, mean, deviations, covariance, start)
    draws = np.empty((chains, length, len(body.names)))
    steps = _native.sample(
        body._prepared,
        _density(labels, linear, mean, deviations, covariance),
        draws,
        walk,
        None if thinning is None else whole("thinning", thinning, 1),
        None if start is None else _vector("start", start, labels),
        whole("seed", seed, 0, MAX_SEED),
        thread_count(threads),
    )
    if thinning is None:
        _warn_of_poor_mixing(draws, steps, threads)
    return draws


def integrate(
    a: Polytope,
    b: ArrayLike | None = None,
    *,
    error: float = 0.1,
    linear: Coefficients | None = None,
    mean: ArrayLike | None = None,
    deviations: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    walk: str = "auto",
    budget: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Integral:
    """Estimate the volume of a polytope, or the integral of a density over it.

    A Gaussian is normalised, so its integral is a probability. A flat polytope has the Euclidean
    measure of its affine hull. The cost grows as ``1 / error**2``.

    Args:
        a, b: The polytope ``a @ x <= b``. Without `b`, `a` is a `Body` or a model file's path.
        error: The half-width to reach for the 95% interval of the logarithm.
        linear, mean, deviations, covariance: The density, as in `sample`.
        walk: "auto", "coordinate" or "classic".
        budget: The number of row operations at which to stop short of `error`. The default of
            1e12 takes a few minutes of one core.
        seed: The seed of every random choice.
        threads: The number of threads. The default is one for each core.

    Raises:
        ValueError: The polytope is empty, or the density has no finite integral on it.

    Warns:
        ShiftbenchWarning: The budget ran out, or a Gaussian was integrated over a flat polytope.
    """
    body = _body(a, b, threads)
    labels = _coordinate_labels(body, linear, mean, deviations, covariance)
    log_integral, reached, work = _native.integrate(
        body._prepared,
        _density(labels, linear, mean, deviations, covariance),
        error,
        budget,
        walk,
        whole("seed", seed, 0, MAX_SEED),
        thread_count(threads),
    )
    if mean is not None and body.dimension < len(body.names):
        warn("a flat body has probability 0, so this is the integral of the density over its hull")
    if reached > error:
        warn(f"the budget ran out at an error of {reached:.3g}: raise `budget` or `error`")
    return Integral(log_integral, reached, body.dimension, work)


def diagnose(draws: ArrayLike, *, threads: int | None = None) -> Diagnostics:
    """Find the effective sample sizes and R-hat of an array of chains × draws × coordinates.

    Raises:
        ValueError: The chains have fewer than 8 draws each, or no coordinate varies.
    """
    found = _native.diagnose(floats("draws", draws, 3), thread_count(threads))
    if found is None:
        raise ValueError("diagnostics need chains of 8 draws or more, and a coordinate that varies")
    return Diagnostics(*found)


def _body(a: Polytope, b: ArrayLike | None, threads: int | None) -> Body:
    if not isinstance(a, Body | str | os.PathLike):
        return Body(a, b, threads=threads)
    if b is not None:
        raise ValueError("`b` goes with a matrix, not with a body or a file")
    return a if isinstance(a, Body) else Body.read(a, threads=threads)


def _coordinate_labels(body: Body, *arguments: object) -> Labels:
    """The labels by which the arguments are matched to the body's coordinates.

    A body with no names of its own can only be matched by position. Labelled arguments are then
    put in the order of the first of them.
    """
    names = body.names
    labels = first_labels(*map(labels_of, arguments))
    is_unnamed = names == [f"x{number + 1}" for number in range(len(names))]
    if is_unnamed and labels and len(labels) == len(names) and set(labels).isdisjoint(names):
        return names if are_positions(labels) else labels
    return names


def _vector(name: str, values: ArrayLike, labels: Labels) -> Floats:
    return floats(name, _by_coordinate(name, values, labels), 1)


def _by_coordinate(name: str, values: ArrayLike, labels: Labels, axis: int = 0) -> ArrayLike:
    own = labels_of(values, axis)
    if own is None or set(own) == set(labels):
        return in_order(name, values, labels, axis)
    # A body's names are text, even if they were made from labels such as years.
    by_text = {str(label): label for label in own}
    return in_order(name, values, [by_text.get(str(label), label) for label in labels], axis)


def _density(
    labels: Labels,
    linear: Coefficients | None,
    mean: ArrayLike | None,
    deviations: ArrayLike | None,
    covariance: ArrayLike | None,
) -> _native.Density:
    if mean is None and deviations is None and covariance is None:
        if linear is None:
            return _native.Density.uniform()
        return _native.Density.linear(_coefficients(labels, linear))
    if linear is None and mean is not None:
        centre = _vector("mean", mean, labels)
        if deviations is not None and covariance is None:
            spread = _vector("deviations", deviations, labels)
            return _native.Density.independent_gaussian(centre, spread)
        if covariance is not None and deviations is None:
            return _native.Density.gaussian(centre, _covariance(covariance, labels))
    raise ValueError("a density is `linear` alone, or `mean` with `deviations` or `covariance`")


def _covariance(covariance: ArrayLike, labels: Labels) -> Floats:
    rows = labels_of(covariance)
    columns = labels_of(covariance, 1)
    if rows is not None and columns is not None and are_positions(rows) != are_positions(columns):
        # An edge without names is in the order of the other.
        named = first_labels(rows, columns)
        frame: Any = covariance
        covariance = frame.set_axis(named, axis=0).set_axis(named, axis=1)
    for axis in (0, 1):
        covariance = _by_coordinate("covariance", covariance, labels, axis)
    return floats("covariance", covariance, 2)


def _coefficients(labels: Labels, linear: Coefficients) -> Floats:
    if not isinstance(linear, Mapping):
        own = labels_of(linear)
        if own is None or are_positions(own) or len(set(own)) < len(own):
            return _vector("linear", linear, labels)
        linear = dict(zip(map(str, own), floats("linear", linear, 1), strict=True))
    names = [str(label) for label in labels]
    coefficients = np.zeros(len(names))
    for name, coefficient in linear.items():
        coefficients[column_number(names, name)] = coefficient
    return coefficients


def _warn_of_poor_mixing(draws: Floats, thinning: int, threads: int | None) -> None:
    chains, length, _ = draws.shape
    if chains * length < _LEAST_CHECKED or length < _LEAST_CHECKED_IN_CHAIN:
        return
    checked = max(_MOST_CHECKED // chains, _LEAST_CHECKED_IN_CHAIN)
    found = _native.diagnose(draws[:, :checked], thread_count(threads))
    if found is None:
        return
    mixing = Diagnostics(*found)
    share = mixing.bulk_ess / mixing.draws
    # The pilot run aims above a half. The worst of many noisy estimates can fall well below that.
    if share < 0.2:
        warn(
            f"the chains mix poorly, as only {share:.0%} of the draws are effective: "
            f"try thinning={math.ceil(0.8 * thinning / share)}"
        )

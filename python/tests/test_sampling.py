"""Sampling and integration, against exact answers and against ArviZ."""

import gzip
import math
from pathlib import Path

import arviz
import numpy as np
import pytest

import shiftbench
from shiftbench import Body, ShiftbenchWarning, diagnose, integrate, sample

DATA = Path(__file__).parents[2] / "examples" / "data"
FERMENTER = DATA / "fermenter.xml"
SQUARE = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]]), np.array([1.0, 1, 0, 0])


def simplex(dimension):
    return np.vstack([-np.eye(dimension), np.ones(dimension)]), np.r_[np.zeros(dimension), 1]


def assert_mean(values, expected):
    """Allow five standard errors for each column of chains × draws × columns."""
    error = values.std(axis=(0, 1)) / math.sqrt(diagnose(values).bulk_ess)
    assert np.all(np.abs(values.mean(axis=(0, 1)) - expected) <= 5 * error + 1e-12)


def test_uniform_draws_have_the_shape_and_the_moments_of_the_simplex():
    a, b = simplex(5)
    draws = sample(a, b, count=20000, chains=4, seed=1)
    assert draws.shape == (4, 5000, 5) and draws.dtype == np.float64
    assert np.all(draws @ a.T <= b + 1e-12)
    assert_mean(draws, 1 / 6)
    assert_mean(draws**2, 2 / 42)
    assert diagnose(draws).bulk_ess > 10000


def test_the_count_is_rounded_up_to_a_multiple_of_the_chains():
    assert sample(*SQUARE, count=10, chains=4).shape == (4, 3, 2)
    assert sample(*SQUARE, count=1, chains=1).shape == (1, 1, 2)


def test_draws_follow_the_seed_and_not_the_threads():
    def draw(**options):
        return sample(*simplex(4), count=2000, chains=20, **options)

    assert np.array_equal(draw(seed=3, threads=1), draw(seed=3, threads=3))
    assert not np.array_equal(draw(seed=3), draw(seed=4))


def test_draws_that_arrive_in_several_batches_fill_every_chain():
    draws = sample(Body(bounds=[(1, 2)] * 8), count=300_000, chains=3)
    assert np.all((draws >= 1) & (draws <= 2))
    assert len(np.unique(draws[..., 0])) == 300_000


def test_the_layout_and_the_type_of_an_array_do_not_matter():
    a, b = simplex(3)
    expected = sample(a, b, count=40)
    packed = np.zeros(len(b), dtype=[("flag", "u1"), ("b", "f8")])
    packed["b"] = b
    for other in [
        (np.asfortranarray(a), np.repeat(b, 2)[::2]),
        (a.astype(int).tolist(), b.astype(np.float32)),
        (a.astype(">f8"), packed["b"]),
    ]:
        assert np.array_equal(sample(*other, count=40), expected)


def test_a_linear_density_has_its_exact_mean_and_integral():
    draws = sample(*SQUARE, count=8000, linear=[3, 0])
    assert_mean(draws, [1 / (1 - math.exp(-3)) - 1 / 3, 0.5])
    assert np.array_equal(sample(*SQUARE, count=8000, linear={"x1": 3}), draws)
    integral = integrate(*SQUARE, linear=[3, 0], error=0.02)
    assert abs(integral.log_integral - math.log(math.expm1(3) / 3)) < 2 * integral.error


def test_gaussians_on_an_unbounded_quadrant():
    quadrant = Body(bounds=[(0, None), (0, None)])
    draws = sample(quadrant, count=8000, mean=[0, 0], deviations=[1, 5])
    assert_mean(draws, math.sqrt(2 / math.pi) * np.array([1, 5]))
    integral = integrate(quadrant, mean=[0, 0], covariance=[[1, 0.5], [0.5, 1]], error=0.02)
    assert abs(integral.log_integral - math.log(1 / 3)) < 2 * integral.error


def test_the_volume_of_a_simplex():
    volume = integrate(*simplex(6), error=0.05)
    assert abs(volume.log_integral + math.log(720)) < 2 * volume.error <= 0.1
    assert volume.log_interval[0] < volume.log_integral < volume.log_interval[1]
    assert volume.dimension == 6 and volume.work > 0


def test_equalities_lower_the_dimension():
    body = Body(a_eq=[[1, 1, 1]], b_eq=[1], bounds=[(0, None)] * 3, names=["p", "q", "r"])
    assert (body.dimension, body.names, body.fixed) == (2, ["p", "q", "r"], [])
    assert body.centre == pytest.approx(1 / 3, abs=0.05)
    assert sample(body, count=100).sum(axis=2) == pytest.approx(1)
    area = integrate(body, error=0.02)
    assert abs(area.log_integral - math.log(math.sqrt(3) / 2)) < 2 * area.error


def test_a_model_file_keeps_its_names_and_its_balances(tmp_path):
    body = Body.read(FERMENTER)
    assert body.names == ["EX_glucose", "respiration", "fermentation", "storage", "growth"]
    assert (body.dimension, body.fixed) == (2, ["storage"])
    draws = sample(body, count=400)
    uptake, respiration, fermentation, _, growth = np.moveaxis(draws, 2, 0)
    assert -uptake == pytest.approx(respiration + fermentation)
    assert 40 * growth == pytest.approx(30 * respiration + 2 * fermentation)
    packed = tmp_path / "model.xml.gz"
    packed.write_bytes(gzip.compress(FERMENTER.read_bytes()))
    assert np.array_equal(sample(str(packed), count=400), draws)


def test_bounds_of_a_file_can_be_replaced_and_clipped():
    body = Body.read(FERMENTER, bounds={"respiration": (1.5, None)}, clip=3)
    draws = sample(body, count=4000)
    assert 1.5 <= draws[..., 1].min() < draws[..., 1].max() <= 2
    assert 2.9 < draws[..., 2].max() <= 3


def test_diagnostics_agree_with_arviz():
    draws = sample(*simplex(8), count=8000, walk="coordinate", thinning=1, start=[0.1] * 8)
    ours = diagnose(draws)
    dataset = arviz.convert_to_dataset(draws)
    assert ours.draws == 8000
    assert ours.bulk_ess == pytest.approx(float(arviz.ess(dataset).x.min()), rel=0.05)
    tail = arviz.ess(dataset, method="tail", prob=(0.05, 0.95))
    assert ours.tail_ess == pytest.approx(float(tail.x.min()), rel=0.05)
    assert ours.r_hat == pytest.approx(float(arviz.rhat(dataset).x.max()), abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample(DATA / "hidden-equality.ine", count=4), "equality that is not declared"),
        (lambda: integrate(*simplex(6), error=1e-3, budget=1e6), "the budget ran out"),
        (lambda: Body([[-1, 0]], [-1.001], bounds=[(0, 1)] * 2, tolerance=0.01), "were moved"),
        (
            lambda: integrate(Body(bounds=[(0, 1), (0, 0)]), mean=[0, 0], deviations=[1, 1]),
            "a flat body has probability 0",
        ),
    ],
)
def test_a_warning_points_at_the_caller(call, message):
    with pytest.warns(ShiftbenchWarning) as caught:
        call()
    assert any(message in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}


def test_poor_mixing_is_reported_with_a_thinning_to_try():
    walk = np.random.default_rng(0).normal(size=(4, 500, 2)).cumsum(axis=1)
    with pytest.warns(ShiftbenchWarning, match=r"mix poorly.*try thinning=\d+"):
        shiftbench._sampling._warn_of_poor_mixing(walk, 3, None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sample([[1], [-1]], [0, -1], count=4), r"(?s)empty.*`a\[0\] @ x` ≤ 0"),
        (lambda: Body.read(FERMENTER, bounds={"growth": (9, None)}), "(?s)empty.*`growth` ≥ 9"),
        (lambda: sample(Body(bounds=[(0, 1), (0, None)]), count=4), r"unbounded.*\(0, 1\)"),
        (lambda: integrate([[1.0]], [1.0], linear=[-1]), "unbounded"),
        (lambda: sample([[math.nan], [-1]], [1, 0], count=4), "NaN"),
        (lambda: sample([[1], [-1]], [math.nan, 0], count=4), "NaN"),
        (lambda: sample([1, 2], [1], count=4), "`a` must be a 2-D array"),
        (lambda: sample([[1], [1, 2]], [1, 1], count=4), "`a` is not an array of numbers"),
        (lambda: sample(SQUARE[0], [1], count=4), "4 rows, but `b` has 1"),
        (lambda: sample(SQUARE[0], count=4), "given together"),
        (lambda: sample(np.zeros((0, 0)), [], count=4), "no columns"),
        (lambda: sample(FERMENTER, [1], count=4), "`b` goes with a matrix"),
        (lambda: sample(*SQUARE, count=-1), "`count` must be at least 1"),
        (lambda: sample(*SQUARE, count=4, chains=0), "`chains` must be at least 1"),
        (lambda: sample(*SQUARE, count=4, seed=-1), "`seed` must be at least 0"),
        (lambda: sample(*SQUARE, count=4, threads=0), "`threads` must be at least 1"),
        (lambda: sample(*SQUARE, count=4, walk="stroll"), "no walk `stroll`"),
        (lambda: sample(*SQUARE, count=4, start=[2, 2]), "outside the body"),
        (lambda: sample(*SQUARE, count=4, linear=[1]), "wrong size"),
        (lambda: sample(*SQUARE, count=4, mean=[0, 0]), "`mean` with `deviations`"),
        (lambda: sample(*SQUARE, count=4, mean=[0, 0], covariance=[[1, 2], [2, 1]]), "definite"),
        (lambda: sample(FERMENTER, count=4, linear={"grwoth": 1}), "try growth"),
        (lambda: integrate(*SQUARE, error=0), "the error must be a positive number"),
        (lambda: Body(*SQUARE, names=["x"]), "`a` has 2, `names` has 1"),
        (lambda: Body(bounds=[0, 1]), "must be a pair"),
        (lambda: Body.read(DATA / "pricing-2d.jsonl"), "pricing-2d.jsonl"),
        (lambda: diagnose(np.zeros((2, 3, 1))), "8 draws"),
        (lambda: diagnose(np.zeros((0, 20, 0))), "8 draws"),
        (lambda: diagnose(np.full((2, 20, 1), math.nan)), "NaN"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.xml"):
        Body.read(tmp_path / "absent.xml")

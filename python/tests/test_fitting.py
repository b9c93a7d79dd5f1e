"""Laws, verdicts and joint models, on costs whose growth is known."""

import numpy as np
import pytest

from shiftbench import ShiftbenchWarning, fit, fit_model, judge

N = np.repeat(2.0 ** np.arange(4, 16), 5)
D, T = (axis.ravel() for axis in np.meshgrid(2.0 ** np.arange(1, 7), N[::5]))


def noisy(costs):
    return costs * np.exp(0.02 * np.random.default_rng(0).normal(size=len(costs)))


def test_a_law_is_found_despite_an_overhead_and_an_outlier():
    costs = noisy(500 + N**2)
    costs[20] *= 50
    found = fit(N, costs)
    assert (found.law, found.sizes, found.outliers) == ("power", 12, 1)
    assert found.exponent_interval[0] < found.exponent < found.exponent_interval[1]
    assert found.exponent == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("claim", "meets", "breaks"),
    [
        ({"rule": "logarithmic"}, np.log(N), np.sqrt(N)),
        ({"rule": "sublinear"}, np.sqrt(N), N),
        ({"rule": "polynomial", "degree": 2}, N**2, N**3),
        ({"at_most": "n * ln(n)"}, N, N**2),
        ({"at_least": "n^2"}, N**2, N),
    ],
)
def test_each_claim_is_judged_both_ways(claim, meets, breaks):
    assert judge(N, noisy(meets), **claim).verdict == "consistent"
    ruling = judge(N, noisy(breaks), **claim)
    assert ruling.verdict == "refuted"
    assert "n from 16 to 32,768" in ruling.reason


@pytest.mark.parametrize("claim", [{"rule": "one-exponent"}, {"keeps_pace_with": "map"}])
def test_series_are_compared(claim):
    labels = np.repeat(["tree", "map"], len(N))

    def verdict(tree):
        return judge(np.r_[N, N], noisy(np.r_[tree, N]), by=labels, **claim).verdict

    assert verdict(7 * N) == "consistent"
    assert verdict(N**2) == "refuted"


def test_a_reason_names_the_series_that_refutes_the_claim():
    labels = np.repeat(["good", "bad"], len(N))
    ruling = judge({"T": np.r_[N, N]}, noisy(np.r_[N, N**2]), by=labels, at_most="T")
    assert ruling.verdict == "refuted" and ruling.reason.startswith("(bad) For T")


def test_a_bound_in_two_sizes():
    costs = noisy(200 + D**2 * T)
    assert judge({"d": D, "T": T}, costs, at_most="d^2 * T").verdict == "consistent"
    assert judge({"d": D, "T": T}, costs, at_most="d * T").verdict == "refuted"


def test_a_joint_model_recovers_its_formula_and_predicts():
    model = fit_model({"d": D, "T": T}, noisy(200 + 3 * D**2 * T), name="time", unit="ns")
    assert model.formula.startswith("time ≈ ") and model.formula.endswith("ns · d^2 · T")
    assert "[" in model.formula_with_intervals
    assert model.passes_hold_out and model.outliers == 0 and model.typical_miss < 0.04
    prediction = model.predict(d=100, T=1e5)
    assert prediction.interval[0] < prediction.cost < prediction.interval[1]
    assert prediction.cost == pytest.approx(3e9, rel=0.05)
    with pytest.raises(ValueError, match="a prediction needs `T`"):
        model.predict(d=3)
    with pytest.raises(ValueError, match="no size `k`"):
        model.predict(d=3, T=4, k=5)


def test_the_law_after_a_change_of_method_is_named_with_its_start():
    n = np.repeat(2.0 ** np.arange(4, 14), 5)
    found = fit(n, noisy(n * np.where(n < 1000, 1, 4)))
    assert (found.law, found.changes_at) == ("linear", 1024)
    assert fit(N, N).changes_at is None


def test_a_short_series_neither_stops_the_others_nor_confirms_a_claim():
    assert judge(N, N**2, at_most="n", by=N > 20).verdict == "refuted"
    assert judge(N, N, at_most="n", by=N > 20).verdict == "inconclusive"


def test_a_model_that_fails_on_its_largest_sizes_warns():
    with pytest.warns(ShiftbenchWarning, match="in doubt"):
        model = fit_model(N, noisy(N * np.where(N == N.max(), 4, 1)))
    assert model.passes_hold_out is False


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit([1, 2, 3], [1, 2, 3]), "at least 4 distinct sizes"),
        (lambda: fit([], []), "at least 4 distinct sizes"),
        (lambda: fit(N, -N), "must be positive"),
        (lambda: fit(N, N * np.nan), "NaN"),
        (lambda: fit(N, N[1:]), "59 costs, but 60 values"),
        (lambda: fit({"d": D, "T": T}, D), "use `fit_model`"),
        (lambda: fit_model({}, N), "names no size"),
        (lambda: fit_model({"d": [], "T": []}, []), "at least 4 distinct sizes"),
        (lambda: fit_model({"d": N, "T": N}, N), "vary together"),
        (lambda: fit_model(dict.fromkeys("abcde", N), N), "from 1 to 4 sizes"),
        (lambda: judge(N, N), "exactly one"),
        (lambda: judge(N, N, rule="fast"), "no rule `fast`"),
        (lambda: judge(N, N, rule="sublinear", degree=2), "only the rule `polynomial`"),
        (lambda: judge(N, N, rule="polynomial", degree=-1), "from 0 to 12"),
        (lambda: judge(N, N, rule="one-exponent"), "needs two series"),
        (lambda: judge(N, N, at_most="m"), "`m`"),
        (lambda: judge(N, N, at_most="n +"), "n \\+"),
        (lambda: judge(N, N, keeps_pace_with="map"), "no trial has the label 'map'"),
        (lambda: judge(N, N, keeps_pace_with=1, by=[1] * len(N)), "no series to judge"),
        (lambda: judge(N, N, at_most="n", by=["a"]), "1 labels"),
        (lambda: judge(N, -N, at_most="n", by=N > 20), "False: .* must be positive"),
        (lambda: judge({"d": D, "T": T}, D, rule="sublinear"), "only a bound"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()

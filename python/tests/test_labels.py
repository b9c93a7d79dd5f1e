"""pandas objects are read by their labels, and masked entries are never used as data."""

import math

import numpy as np
import pandas as pd
import pytest

import shiftbench
from shiftbench import Body, integrate, sample

# 0 <= x <= 1 and 0 <= y <= 10.
A = pd.DataFrame({"x": [1, -1, 0, 0], "y": [0, 0, 1, -1]}, index=["e", "w", "n", "s"])
B = pd.Series({"e": 1, "w": 0, "n": 10, "s": 0})


def draws(*body, **density):
    return sample(*body, count=40, thinning=1, **density)


def test_a_right_hand_side_follows_the_index_of_its_matrix():
    assert Body(A, B[::-1]).names == ["x", "y"]
    assert Body(A, B[::-1]).centre == pytest.approx([0.5, 5], rel=1e-3)
    numbered = Body(A.reset_index(drop=True), B.reset_index(drop=True).sort_values())
    assert numbered.centre == pytest.approx([0.5, 5], rel=1e-3)
    with pytest.raises(ValueError, match="`b` lacks the label 'n'"):
        Body(A, B.rename({"n": "north"}))


def test_the_parts_of_a_body_are_matched_by_their_coordinates():
    a_eq = pd.DataFrame({"y": [1], "x": [0]})
    assert Body(A, B, a_eq=a_eq, b_eq=[7]).centre == pytest.approx([0.5, 7], rel=1e-3)
    assert Body(A, B, names=["y", "x"]).centre == pytest.approx([5, 0.5], rel=1e-3)
    assert Body(A, B, names=["u", "v"]).centre == pytest.approx([0.5, 5], rel=1e-3)
    bounds = pd.DataFrame({"lower": [3, 0], "upper": [3, 1]}, index=["y", "x"])
    assert Body(A, B, bounds=bounds).fixed == ["y"]


@pytest.mark.parametrize(
    ("labelled", "plain"),
    [
        ({"linear": pd.Series({"y": 2.0, "x": -1.0})}, {"linear": [-1, 2]}),
        ({"linear": pd.Series({"y": 2.0})}, {"linear": [0, 2]}),
        ({"linear": pd.Series([-1.0, 2.0])}, {"linear": [-1, 2]}),
        ({"linear": pd.Series({1: 2.0, 0: -1.0})}, {"linear": [-1, 2]}),
        ({"start": pd.Series({"y": 9.0, "x": 0.5})}, {"start": [0.5, 9]}),
        (
            {"mean": pd.Series({"y": 8, "x": 0}), "deviations": pd.Series({"y": 3, "x": 1})},
            {"mean": [0, 8], "deviations": [1, 3]},
        ),
    ],
)
def test_a_series_is_matched_to_the_coordinates(labelled, plain):
    assert np.array_equal(draws(A, B, **labelled), draws(A.to_numpy(), B.to_numpy(), **plain))


@pytest.mark.parametrize("index", [["y", "x"], None])
def test_a_covariance_is_matched_on_both_edges(index):
    covariance = pd.DataFrame([[100, 0], [0, 1]], index=index, columns=["y", "x"])
    half_plane = Body([[-1, 0]], [-1], names=["x", "y"])
    found = integrate(half_plane, mean=[0, 0], covariance=covariance, error=0.02)
    assert found.log_integral == pytest.approx(math.log(0.158655), abs=0.05)


def test_without_names_the_arguments_are_matched_to_each_other():
    body = Body(A.to_numpy(), B.to_numpy())
    found = draws(body, mean=pd.Series({"p": 0, "q": 8}), deviations=pd.Series({"q": 3, "p": 1}))
    assert np.array_equal(found, draws(body, mean=[0, 8], deviations=[1, 3]))


def test_labels_that_name_no_coordinate_are_refused():
    with pytest.raises(ValueError, match="no column `z`"):
        draws(A, B, linear=pd.Series({"x": 1, "z": 2}))
    with pytest.raises(ValueError, match="`mean` lacks the label 'x'"):
        draws(A, B, mean=pd.Series({"u": 0, "v": 0}), deviations=[1, 1])


def test_payoffs_follow_the_index_of_their_starts():
    learner = shiftbench.Learner([(0, 1)])
    (x,) = learner.ask()
    learner.tell_steps(pd.Series({"a": 0, "b": 0.5}), pd.Series({"b": 1, "a": 0}))
    assert learner.payoff == (x >= 0.5)


def test_sizes_and_series_follow_the_index_of_the_costs():
    n = 2.0 ** np.arange(4, 12)
    trials = pd.DataFrame(
        {"n": np.r_[n, n], "cost": np.r_[n**2, n], "method": [*"a" * 8, *"b" * 8]}
    )
    shuffled = trials.sample(frac=1, random_state=1)
    found = shiftbench.fit(trials.n[:8][::-1], trials.cost[:8])
    assert found.exponent == pytest.approx(2, abs=0.01)
    ruling = shiftbench.judge(shuffled[["n"]], trials.cost, at_most="n^2", by=shuffled.method)
    assert ruling == shiftbench.judge(np.r_[n, n], np.r_[n**2, n], at_most="n^2", by=trials.method)
    assert ruling.verdict == "consistent"


def test_masked_entries_are_refused_and_an_empty_mask_is_not():
    hidden = np.ma.masked_greater(B.to_numpy(), 5)
    rows = [np.ma.masked_equal(row, -1) for row in A.to_numpy()]
    for name, build in [
        ("b", lambda: Body(A.to_numpy(), hidden)),
        ("a", lambda: Body(rows, B)),
        ("bounds", lambda: Body(bounds=hidden.reshape(2, 2))),
        ("costs", lambda: shiftbench.fit([1, 2, 4, 8], hidden)),
    ]:
        with pytest.raises(ValueError, match=f"`{name}` has masked entries"):
            build()
    assert Body(A, np.ma.masked_greater(B.to_numpy(), 50)).dimension == 2

"""The learner under each kind of feedback, and its saved state."""

import copy
import fcntl
import math
import os
import pickle
import re

import numpy as np
import pytest

from shiftbench import Choice, Integer, Learner, Real

FEEDBACKS = ["full", "semi-bandit", "bandit"]
UNIT = [(0, 1)]


def play(learner, rounds, start=0.2):
    """Play rounds in which a window of width 0.1 pays 1, and return the points."""
    edges = [0, start, start + 0.1, 1]
    points = []
    for _ in range(rounds):
        (x,) = learner.ask()
        piece = int(x >= edges[1]) + int(x >= edges[2])
        if learner.feedback == "full":
            learner.tell_steps(edges[:3], [0, 1, 0])
        elif learner.feedback == "semi-bandit":
            learner.tell_interval(edges[piece], edges[piece + 1], piece == 1)
        else:
            learner.tell_value(piece == 1)
        points.append(x)
    return points


@pytest.mark.parametrize(
    ("feedback", "least"), list(zip(FEEDBACKS, [0.93, 0.88, 0.75], strict=True))
)
def test_it_follows_a_window_that_moves(feedback, least):
    learner = Learner(UNIT, feedback=feedback, range=1, seed=2)
    before = np.array(play(learner, 10_000, start=0.2))
    after = np.array(play(learner, 10_000, start=0.7))
    hits = np.sum(abs(before - 0.25) < 0.05) + np.sum(abs(after - 0.75) < 0.05)
    assert (learner.rounds, learner.payoff) == (20_000, hits)
    assert hits / 20_000 >= least


def test_a_point_is_an_array_of_its_own_and_stays_until_it_is_told():
    learner = Learner([(2, 3), (-5, -4)], "bandit", range=(-1, 1))
    point = learner.ask()
    assert 2 <= point[0] < 3 and -5 <= point[1] < -4
    first = point.copy()
    point[:] = 0
    assert np.array_equal(learner.ask(), first)
    learner.tell_value(-1)
    assert not np.array_equal(learner.ask(), first)
    assert not np.array_equal(Learner([(2, 3), (-5, -4)], "bandit", seed=1).ask(), first)


def test_terms_and_a_function_that_agree_teach_the_same():
    terms = [
        {"region": {"a": np.array([[1.0, 1.0]]), "b": [0.5]}, "constant": 1},
        {"constant": 0.25, "linear": [0.25, 0], "quadratic": [[0, 0], [0, 0.5]]},
    ]
    by_terms = Learner(2 * UNIT, range=1.5)
    by_function = Learner(2 * UNIT, range=1.5)
    for _ in range(40):
        assert by_terms.ask() == pytest.approx(by_function.ask())
        by_terms.tell_terms(terms)
        by_function.tell_function(lambda x: (x.sum() <= 0.5) + (1 + x[0] - x[1] ** 2) / 4)
    # Uniform points would earn under 0.5 a round.
    assert by_terms.payoff > 40


def test_fixed_rates_are_used():
    idle = Learner(UNIT, learning_rate=0)
    forgetful = Learner(UNIT, share=0.99)
    for learner in (idle, forgetful):
        play(learner, 1000)
        assert learner.payoff < 200


def test_a_cap_bounds_the_pieces_and_reports_its_error():
    learner = Learner(UNIT, max_pieces=64)
    for start in np.random.default_rng(0).uniform(0.1, 0.2, 500):
        play(learner, 1, start)
        assert learner.pieces <= 64
    assert 0 < learner.merge_error < 1


@pytest.mark.parametrize("feedback", FEEDBACKS)
@pytest.mark.parametrize("is_asked", [False, True])
def test_every_copy_continues_with_the_same_points(feedback, is_asked, tmp_path):
    learner = Learner(UNIT, feedback)
    play(learner, 700)
    if is_asked:
        learner.ask()
    learner.save(tmp_path / "state")
    copies = [
        pickle.loads(pickle.dumps(learner)),
        copy.copy(learner),
        Learner.load(tmp_path / "state"),
    ]
    expected = play(learner, 700, start=0.6)
    assert all(play(other, 700, start=0.6) == expected for other in copies)


def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(_):
        raise OSError("the disk is full")

    path = tmp_path / "state"
    learner = Learner(UNIT)
    learner.save(path)
    play(learner, 5)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(os, "fsync", fail)
        learner.save(path)
    assert Learner.load(path).rounds == 0
    learner.save(str(path))
    assert Learner.load(path).rounds == 5
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state[: len(state) // 2],
        lambda state: state.replace(b"77", b"78"),
        lambda state: re.sub(rb'"version": ?\d+', b'"version":99', state),
        lambda state: b"\xff" + state,
    ],
)
def test_a_damaged_or_newer_state_is_refused_and_left_alone(damage, tmp_path):
    path = tmp_path / "state"
    Learner(UNIT, seed=77).save(path)
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged)
    with pytest.raises(ValueError, match=re.escape(str(path))):
        Learner.load(path)
    assert path.read_bytes() == damaged


def fails_late():
    calls = iter(range(100))
    return lambda _: next(calls) / 100


@pytest.mark.parametrize(
    ("feedback", "tell", "error", "message"),
    [
        ("bandit", lambda it: it.tell_value(math.nan), ValueError, "NaN"),
        ("bandit", lambda it: it.tell_value(2), ValueError, "outside the declared range"),
        ("bandit", lambda it: it.tell_steps([0], [1]), ValueError, "bandit feedback must be told"),
        ("semi-bandit", lambda it: it.tell_interval(2, 3, 1), ValueError, "does not hold"),
        ("full", lambda it: it.tell_steps([0, 0.5], [1]), ValueError, "2 starts, but 1 payoffs"),
        ("full", lambda it: it.tell_steps([], []), ValueError, "first piece"),
        ("full", lambda it: it.tell_steps([0, 0.5, 0.2], [0, 1, 0]), ValueError, "out of order"),
        ("full", lambda it: it.tell_terms([{"slope": [1]}]), ValueError, "term 1: no key `slope`"),
        ("full", lambda it: it.tell_terms([{"linear": [1, 1]}]), ValueError, "2 coefficients"),
        ("full", lambda it: it.tell_terms([{"region": {"a": [[1]]}}]), ValueError, "`a` and `b`"),
        ("full", lambda it: it.tell_terms([{"region": {"a": [], "b": [1]}}]), ValueError, "0 rows"),
        ("full", lambda it: it.tell_function(fails_late()), StopIteration, "^$"),
        ("full", lambda it: it.tell_function(lambda _: None), TypeError, "NoneType"),
        ("full", lambda it: it.tell_function(lambda _: math.nan), ValueError, "NaN"),
        ("full", lambda it: it.tell_function(lambda _: it.ask()[0]), RuntimeError, "in use"),
    ],
)
def test_a_refused_outcome_changes_nothing(feedback, tell, error, message):
    learner = Learner(UNIT, feedback, range=1)
    play(learner, 20)
    learner.ask()
    before = pickle.dumps(learner)
    with pytest.raises(error, match=message):
        tell(learner)
    assert pickle.dumps(learner) == before
    assert play(learner, 20) == play(pickle.loads(before), 20)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Learner(UNIT, "bandit").tell_value(1), "ask before telling"),
        (lambda: Learner((0, 1)), "`bounds` must be a 2-D array"),
        (lambda: Learner([(0, 1, 2)]), "a pair"),
        (lambda: Learner([(1, 0)]), "finite and increasing"),
        (lambda: Learner(UNIT, "partial"), "no feedback `partial`"),
        (lambda: Learner(11 * UNIT, "bandit"), "at most 10"),
        (lambda: Learner(4 * UNIT, "bandit", method="fixed-share"), "at most 3"),
        (lambda: Learner(UNIT, range=0), "range of the payoffs"),
        (lambda: Learner(UNIT, range=(0, 1, 2)), "a number or a pair"),
        (lambda: Learner(UNIT, max_pieces=-1), "at least 16"),
        (lambda: Learner(UNIT, share=2), "alpha"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_state_that_the_command_holds_is_not_replaced(tmp_path):
    state = tmp_path / "tuner.json"
    state.write_text("the command's")
    with (tmp_path / "tuner.json.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(OSError, match="another process"):
            Learner([(0, 1)]).save(state)
    assert state.read_text() == "the command's"
    Learner([(0, 1)]).save(state)
    assert Learner.load(state).rounds == 0


def test_a_state_that_is_behind_the_journal_of_a_killed_command_is_refused(tmp_path):
    state = tmp_path / "tuner.json"
    journal = tmp_path / "tuner.json.journal"
    Learner([(0, 1)], feedback="bandit").save(state)
    outcomes = '\n{"payoff": 1}\n{"payoff": 0}\n{"pay'
    journal.write_text(state.read_text().splitlines()[0] + outcomes)
    with pytest.raises(ValueError, match="holds 2 later rounds"):
        Learner.load(state)
    with (tmp_path / "tuner.json.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert Learner.load(state).rounds == 0
    journal.write_text("the first line of an earlier state" + outcomes)
    assert Learner.load(state).rounds == 0


SERVICE = {"batch": Integer(1, 1000, log=True), "codec": Choice(["none", "lz4"]), "x": Real(0, 1)}
TODAY = {"batch": 2, "codec": "none", "x": 0.1}


def test_named_parameters_are_minimised_from_a_start_with_trials_out_across_a_pickle():
    learner = Learner(SERVICE, minimise=True, start=TODAY)
    assert learner.best() is None
    assert learner.suggest() == (1, TODAY)
    for _ in range(100):
        trials = [learner.suggest() for _ in range(4)]
        learner = pickle.loads(pickle.dumps(learner))
        assert learner.pending[1:] == trials
        for trial, setting in reversed(trials):
            assert isinstance(setting["batch"], int)
            cost = abs(math.log(setting["batch"] / 50)) + 2 * (setting["codec"] != "lz4")
            learner.report(trial, 1e6 + cost)
    best = learner.best()
    assert best.setting["codec"] == "lz4" and 30 < best.setting["batch"] < 85
    assert 1e6 <= best.payoff < 1e6 + 0.6

    before = pickle.dumps(learner)
    for trial, payoff, cause in [(2, 0, "already"), (999, 0, "unknown"), (1, math.nan, "NaN")]:
        with pytest.raises(ValueError, match=cause):
            learner.report(trial, payoff)
    assert pickle.dumps(learner) == before


def test_any_feedback_can_answer_a_trial_by_its_id():
    learner = Learner(UNIT)
    first, second = learner.suggest(), learner.suggest()
    learner.tell_steps([0, 0.5], [0, 70], trial=first.id)
    assert learner.pending == [second]
    assert learner.best().setting["x1"] > 0.5


@pytest.mark.parametrize(
    ("parameters", "start", "message"),
    [
        ({"a": Integer(3, 2)}, None, "empty"),
        ({"a": Choice([])}, None, "empty"),
        ({"a": Real(0, math.nan)}, None, "finite"),
        (SERVICE, {**TODAY, "bach": 2}, "no parameter `bach`"),
        (SERVICE, {**TODAY, "codec": "gzip"}, "no label `gzip`"),
    ],
)
def test_bad_parameters_are_refused_by_name(parameters, start, message):
    with pytest.raises(ValueError, match=message):
        Learner(parameters, start=start)

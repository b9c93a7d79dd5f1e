"""Measuring a function, fitting a table, and showing both. No verdict here depends on a clock."""

import gc
import threading
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from shiftbench import ShiftbenchWarning, bench, fit

N = 2.0 ** np.arange(4, 12)


def test_a_count_is_judged_and_its_run_can_be_fitted(tmp_path):
    found = bench(
        lambda keys: len(keys) ** 2, range, (16, 4096), claim="n", count=True, out=tmp_path
    )
    assert (found.law, found.verdict, found.run) == ("power", "refuted", tmp_path / "lambda" / "1")
    assert fit(found.run / "trials.csv", y="work").fit == found.fit
    assert fit(found.trials, y="work").fit == found.fit
    assert fit(pd.read_csv(found.run / "trials.csv"), y="work").fit == found.fit


def test_following_the_advice_settles_the_claim():
    def stepped(n):
        return n if n < 1024 else 9 * n

    first = bench(stepped, sizes=range(16, 4097), claim="n", count=True)
    assert first.verdict == "inconclusive"
    assert bench(stepped, claim="n", count=True, **first.advice).verdict == "consistent"


@pytest.mark.parametrize("shared", [False, True])
def test_calls_are_made_on_this_thread_with_fresh_or_shared_inputs(shared):
    uses = set()

    def use(items):
        assert threading.current_thread() is threading.main_thread() and not gc.isenabled()
        uses.add(items[0])
        items[0] = "used"
        return sorted(range(500))

    found = bench(use, lambda n: ["fresh"], [1, 2, 3, 4], seconds=0.05, shared=shared)
    assert {trial["n"] for trial in found.trials} == {1, 2, 3, 4}
    assert ("used" in uses) == shared and gc.isenabled()


def test_an_exception_in_the_function_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        bench(lambda n: 1 / (n - 16))
    assert gc.isenabled()


def test_a_table_shows_as_a_table_and_a_figure_in_which_text_stays_text():
    methods = np.repeat(["<b>heap", "a&b"], len(N))
    table = pd.DataFrame({"T": np.r_[N, N], "cost": np.r_[N, N**2], "method": methods})
    found = fit(table, x="T", y="cost", by="method", claim="T", unit="ms")
    assert [round(one.exponent, 2) for one in found.fits.values()] == [1, 2]
    assert found.verdict == "refuted"
    page = ElementTree.fromstring(f"<div>{found._repr_html_()}</div>")
    assert [cell.text for cell in page.findall(".//tr")[1]] == ["16", "16.0 ms", "256 ms"]
    assert len(page.findall(".//{*}circle")) == len(table) and page.find(".//b") is None
    assert fit(table, x="T", y="cost", where={"method": "<b>heap"}).law == "linear"
    with pytest.warns(ShiftbenchWarning, match="`method`"):
        fit(table, x="T", y="cost")


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: bench(abs, sizes=[1, 2, 3]), ValueError, "at least 4"),
        (lambda: bench(abs, sizes=(1, 1e6)), TypeError, "integer"),
        (lambda: bench(abs, claim="m"), ValueError, "`m`"),
        (lambda: bench(lambda n: -n, count=True), ValueError, "positive"),
        (lambda: fit(N), TypeError, "give `costs`"),
        (lambda: fit(N, N, x="n"), TypeError, "for a table"),
        (lambda: fit({"n": N, "cost": N}), ValueError, "`time`"),
        (lambda: fit({"n": N, "time": N[1:]}), ValueError, "length"),
        (lambda: fit({"n": N[:3], "time": N[:3]}), ValueError, "at least 4"),
        (lambda: fit("no such file"), OSError, "no such file"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()

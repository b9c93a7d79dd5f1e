"""Polytope sampling and integration, online tuning, and tests of complexity claims.

=============================================  ==========================
To                                             Use
=============================================  ==========================
draw from a polytope or a metabolic model      `sample`, `diagnose`, `Body`
find a volume, an integral or a probability    `integrate`
tune a parameter while its inputs shift        `Learner`
measure how a function's time grows            `bench`
find how a cost grows, or judge a claim on it  `fit`, `judge`, `fit_model`
=============================================  ==========================

Bad input raises `ValueError`. Every random result follows from its seed, and none depends on the
number of threads.
"""

from shiftbench import _native
from shiftbench._arguments import ShiftbenchWarning
from shiftbench._bench import bench
from shiftbench._body import Body
from shiftbench._fitting import CostModel, Prediction, Ruling, fit, fit_model, judge
from shiftbench._growth import Fit, Growth
from shiftbench._learner import Learner, Term
from shiftbench._sampling import Diagnostics, Integral, diagnose, integrate, sample
from shiftbench._space import Best, Choice, Integer, Real, Trial

__version__: str = _native.VERSION

__all__ = [
    "Best",
    "Body",
    "Choice",
    "CostModel",
    "Diagnostics",
    "Fit",
    "Growth",
    "Integer",
    "Integral",
    "Learner",
    "Prediction",
    "Real",
    "Ruling",
    "ShiftbenchWarning",
    "Term",
    "Trial",
    "bench",
    "diagnose",
    "fit",
    "fit_model",
    "integrate",
    "judge",
    "sample",
]

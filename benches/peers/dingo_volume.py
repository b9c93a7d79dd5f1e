"""Prints the seconds and the log-volume of FILE for each seed on standard input.

It runs in dingo's own environment, and stays up because importing dingo takes seconds.
"""

import math
import sys
import time

import numpy as np
import volestipy

rows = np.loadtxt(sys.argv[1], delimiter=",")
a, b = np.ascontiguousarray(rows[:, :-1]), np.ascontiguousarray(rows[:, -1])
for seed in sys.stdin:
    began = time.perf_counter()
    body = volestipy.HPolytope(a, b)
    volume = body.compute_volume(1, 0.1, "cooling_balls", "billiard", int(seed))
    print(time.perf_counter() - began, math.log(volume), flush=True)

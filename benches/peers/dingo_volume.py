"""Prints the seconds and the log-volume for FILE and SEED. Runs in dingo's own environment."""

import math
import sys
import time

import numpy as np
import volestipy

rows = np.loadtxt(sys.argv[1], delimiter=",")
a, b = np.ascontiguousarray(rows[:, :-1]), np.ascontiguousarray(rows[:, -1])
began = time.perf_counter()
body = volestipy.HPolytope(a, b)
volume = body.compute_volume(1, 0.1, "cooling_balls", "billiard", int(sys.argv[2]))
print(time.perf_counter() - began, math.log(volume))

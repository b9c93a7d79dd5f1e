"""Races a round of exponential weights against NumPy, in turns, and prints a CSV.

Run it from the repository, with any Python that has NumPy.
"""

import math
import subprocess
import time
from statistics import median

import numpy as np

RATE = 0.01
TURNS = 7


def numpy_round(experts: int, rounds: int) -> float:
    """In place, with one pass for each step, and a running sum only over blocks."""
    rng = np.random.default_rng(0)
    table = rng.random((4, experts))
    totals, weights = np.zeros(experts), np.empty(experts)
    block = min(experts, 1000)
    blocks = weights.reshape(-1, block)
    began = 0.0
    for index in range(-4, rounds):
        if index == 0:
            began = time.perf_counter()
        np.subtract(totals.min(), totals, out=weights)
        weights *= RATE
        np.exp(weights, out=weights)
        chosen = 0
        if block < experts:
            sums = blocks.sum(axis=1).cumsum()
            chosen = int(sums.searchsorted(rng.random() * sums[-1]))
        sums = blocks[chosen].cumsum()
        sums.searchsorted(rng.random() * sums[-1])
        totals += table[index % 4]
    return (time.perf_counter() - began) / rounds


def our_round(experts: int, rounds: int) -> float:
    command = ["cargo", "run", "--quiet", "--release", "--example", "weights_driver"]
    return float(subprocess.check_output([*command, str(experts), str(rounds)]))


def main() -> None:
    print("experts,ours_ns_per_expert,numpy_ns_per_expert,ratio,ratio_least,ratio_most")
    for experts in (10**3, 10**4, 10**5, 10**6):
        rounds = math.ceil(3e7 / experts)
        turns = [(our_round(experts, rounds), numpy_round(experts, rounds)) for _ in range(TURNS)]
        ratios = [theirs / ours for ours, theirs in turns]
        times = [median(side) * 1e9 / experts for side in zip(*turns, strict=True)]
        figures = [*times, median(ratios), min(ratios), max(ratios)]
        print(experts, *(f"{figure:.3g}" for figure in figures), sep=",")


if __name__ == "__main__":
    main()

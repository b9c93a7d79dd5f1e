"""Effective samples per second: the least bulk ESS over the coordinates, scored by ArviZ."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import arviz
import hopsy
import numpy as np
from bodies import Array, Body

CHAINS = 4
OUR_CHAINS = 16
WALKS = ["UniformCoordinateHitAndRunProposal", "UniformHitAndRunProposal", "BilliardWalkProposal"]


def least_ess(chains: Array) -> float:
    """`chains` is chain by draw by coordinate."""
    coordinates = range(chains.shape[2])
    return min(float(arviz.ess(chains[:, :, i], method="bulk")) for i in coordinates)


def ours(body: Body, folder: Path, seed: int) -> tuple[float, str]:
    """With default settings."""
    draws = OUR_CHAINS * (40_000 // body.dimension)
    out = folder / "chains"
    file = body.save(folder / "body.csv")
    command = [os.environ["DRIVER"], "sample", str(file), str(draws), str(seed), str(out)]
    seconds, walk, thinning = subprocess.check_output(command, text=True).split()
    chains = np.fromfile(out).reshape(OUR_CHAINS, -1, body.dimension)
    return least_ess(chains) / float(seconds), f"{walk} thinned by {thinning}"


class Hopsy:
    """hopsy, with the best walk, step size and thinning that a search finds."""

    def __init__(self, body: Body, is_round: bool) -> None:
        self.problem = hopsy.Problem(body.a, body.b)
        if not is_round:
            self.problem = hopsy.round(self.problem)
        else:
            self.problem.starting_point = hopsy.compute_chebyshev_center(self.problem)
        tried = [(self.run(*setting, 300, 0), setting) for setting in self.settings(body)]
        # The best of many noisy figures is flattered, so the leaders are run again at length.
        leaders = [setting for _, setting in sorted(tried, key=lambda pair: -pair[0])[:2]]
        self.setting = max((self.run(*setting, 600, 0), setting) for setting in leaders)[1]

    def settings(self, body: Body) -> Iterator[tuple[str, float, int]]:
        d = body.dimension
        for divisor in (8, 4, 2, 1) if d <= 30 else (8, 4):
            yield WALKS[0], 0.0, max(8, d * d // divisor)
        if d <= 20:
            yield WALKS[1], 0.0, max(8, d * d // 2)
        for step in (1.0, 2.0, 4.0):
            for thinning in (1, 3):
                yield WALKS[2], step * d**0.5, thinning

    def run(self, walk: str, step: float, thinning: int, draws: int, seed: int) -> float:
        chains: list[Any] = []
        seconds = 0.0
        for index in range(CHAINS):
            chain = hopsy.MarkovChain(self.problem, getattr(hopsy, walk))
            if step:
                chain.proposal.stepsize = step
            rng = hopsy.RandomNumberGenerator(seed, index)
            hopsy.sample(chain, rng, n_samples=40, thinning=thinning)
            began = time.perf_counter()
            chains.append(hopsy.sample(chain, rng, n_samples=draws, thinning=thinning)[1][0])
            seconds += time.perf_counter() - began
        ess = least_ess(np.array(chains))
        # Chains that have not mixed still show a few effective samples each.
        return ess / seconds if ess > 20 * CHAINS else 0.0

    def measure(self, seed: int) -> tuple[float, str]:
        walk, step, thinning = self.setting
        draws = max(1000, 4_000_000 // (thinning * len(self.problem.b)) // (50 if step else 1))
        name = walk.removesuffix("Proposal") + (f" with step {step:.1f}" if step else "")
        return self.run(*self.setting, min(draws, 20_000), seed), f"{name} thinned by {thinning}"

"""hopsy's uniform samplers as an outside program. See docs/extending.md."""

import json
import sys
import time

import hopsy
import numpy as np

CHAINS = 4
PROPOSALS = {
    "coordinate": hopsy.UniformCoordinateHitAndRunProposal,
    "hit-and-run": hopsy.UniformHitAndRunProposal,
    "billiard": hopsy.BilliardWalkProposal,
}


def main() -> None:
    task = json.loads(sys.stdin.readline())
    if task["protocol"] != 1 or any(task["linear"]) or task["equalities"]["b"]:
        sys.exit("this program draws uniformly from bodies with no equalities, under protocol 1")
    params, d = task["params"], task["dimension"]
    proposal = params.get("proposal", "coordinate")
    # Hit-and-run mixes in about d² steps, and a billiard's path should be about √d long.
    steps = params.get("spacing", 0.25) * (1 if proposal == "billiard" else d * d)
    thinning = max(1, round(steps))
    # A first call loads more modules, which is start-up and not part of the job.
    square = hopsy.Problem(np.vstack([np.eye(2), -np.eye(2)]), np.ones(4))
    square.starting_point = hopsy.compute_chebyshev_center(square)
    hopsy.sample(hopsy.MarkovChain(square, PROPOSALS[proposal]), hopsy.RandomNumberGenerator(), 2)

    job_began = time.process_time()
    problem = hopsy.Problem(np.array(task["domain"]["a"]), np.array(task["domain"]["b"]))
    rounding = params.get("rounding", "on")
    if rounding != "off":
        # "all-rows" skips the search for redundant rows, which takes minutes in 100 dimensions.
        problem = hopsy.round(problem, simplify=rounding != "all-rows")
    else:
        problem.starting_point = hopsy.compute_chebyshev_center(problem)

    chains, seconds = [], 0.0
    for index in range(CHAINS):
        chain = hopsy.MarkovChain(problem, PROPOSALS[proposal])
        if proposal == "billiard":
            chain.proposal.stepsize = params.get("reach", 2) * d**0.5
        rng = hopsy.RandomNumberGenerator(task["seed"] % 2**31, index)
        hopsy.sample(chain, rng, n_samples=40, thinning=thinning)
        began = time.process_time()
        _, draws = hopsy.sample(chain, rng, n_samples=task["draws"] // CHAINS, thinning=thinning)
        seconds += time.process_time() - began
        chains.append(draws[0])
    # The whole job also counts the rounding and the warm-up.
    if params.get("preparation") == "timed":
        seconds = time.process_time() - job_began
    print(json.dumps({"protocol": 1, "seconds": seconds, "chains": np.array(chains).tolist()}))


if __name__ == "__main__":
    main()

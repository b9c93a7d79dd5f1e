"""Times shiftbench, cobrapy's OptGP, and PolyRound with hopsy, from a model's file to 1,000 draws.

Prints a row of CSV for each model and tool. The peers' times leave out starting Python and
importing them. shiftbench's is its whole process, with the writing of the draws. The tool
`baseline` is the earlier build of shiftbench that SHIFTBENCH_BASELINE names. The tools take turns,
and `times_slower` is the median ratio of a tool's time to the first tool's in the same turn.
"""

import argparse
import csv
import gzip
import io
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import arviz
import cobra
import hopsy
import numpy as np
from numpy.typing import NDArray
from PolyRound.api import PolyRoundApi

DRAWS = 1000
CORES = 2
CLIP = 1e7

# Chains by draws by columns, as ArviZ takes them.
Chains = NDArray[np.float64]
# A tool does its timed work, and returns the untimed step that arranges its draws.
Tool = Callable[[Path, str], Callable[[], Chains]]


def network(path: Path) -> cobra.Model:
    if ".json" in path.suffixes:
        data = path.read_bytes()
        return cobra.io.from_json(
            (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
        )
    return cobra.io.read_sbml_model(str(path))


def shiftbench(path: Path, binary: str) -> Callable[[], Chains]:
    chains = 8
    flags = ["--count", DRAWS, "--chains", chains, "--clip", CLIP, "--threads", CORES]
    command = [binary, "sample", str(path), *map(str, flags)]
    text = subprocess.run(command, capture_output=True, check=True).stdout

    def arranged() -> Chains:
        draws = np.loadtxt(io.BytesIO(text), delimiter=",", skiprows=1)
        return draws.reshape(chains, DRAWS // chains, -1)

    return arranged


def baseline(path: Path, _: str) -> Callable[[], Chains]:
    return shiftbench(path, os.environ["SHIFTBENCH_BASELINE"])


def optgp(path: Path, _: str) -> Callable[[], Chains]:
    """cobrapy's default sampler at its default thinning. Each process runs one chain."""
    draws = cobra.sampling.sample(network(path), DRAWS, processes=CORES, seed=1)
    return lambda: draws.to_numpy().reshape(CORES, DRAWS // CORES, -1)


def polyround_and_hopsy(path: Path, _: str) -> Callable[[], Chains]:
    """Coordinate hit-and-run with rounding, which mixes in about d² steps.

    It runs in one process. Each of hopsy's workers would start Python and import everything anew.
    """
    polytope = PolyRoundApi.cobra_model_to_polytope(network(path))
    rounded = PolyRoundApi.simplify_transform_and_round(polytope)
    dimension = rounded.A.shape[1]
    problem = hopsy.Problem(rounded.A.to_numpy(), rounded.b.to_numpy())
    start = hopsy.compute_chebyshev_center(problem)
    proposal = hopsy.UniformCoordinateHitAndRunProposal
    chains = [hopsy.MarkovChain(problem, proposal, starting_point=start) for _ in range(CORES)]
    generators = [hopsy.RandomNumberGenerator(1, chain) for chain in range(CORES)]
    warm_up = 20
    _, draws = hopsy.sample(
        chains,
        generators,
        n_samples=warm_up + DRAWS // CORES,
        thinning=dimension**2 // 2,
    )
    fluxes = draws[:, warm_up:] @ rounded.transformation.to_numpy().T + rounded.shift.to_numpy()
    return lambda: fluxes


TOOLS: dict[str, Tool] = {
    "shiftbench": shiftbench,
    "baseline": baseline,
    "optgp": optgp,
    "hopsy": polyround_and_hopsy,
}


def least_effective_size(chains: Chains) -> float:
    """Over the columns that move. Smaller spreads are a peer's rounding in a blocked reaction."""
    moving = np.flatnonzero(chains.std(axis=(0, 1)) > 1e-6)
    return min(float(arviz.ess(chains[:, :, column])) for column in moving)


def shape(path: Path, binary: str) -> tuple[int, int]:
    """The number of columns, and the dimension."""
    command = [binary, "presolve", str(path), "--clip", str(CLIP), "--json"]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return found["columns"], found["dimension"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path, help="the peers read only SBML and JSON")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, required=True)
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--binary", default="target/release/shiftbench")
    options = parser.parse_args()
    logging.disable()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(
        ["model", "columns", "dimension", "tool", "seconds", "least_ess", "times_slower"]
    )
    for path in options.models:
        model = [path.name.split(".")[0], *shape(path, options.binary)]
        times: dict[str, list[float]] = {tool: [] for tool in options.tools}
        arranged = {}
        for tool in options.tools * options.turns:
            began = time.perf_counter()
            arranged[tool] = TOOLS[tool](path, options.binary)
            times[tool].append(time.perf_counter() - began)
        for tool, own in times.items():
            seconds = statistics.median(own)
            size = least_effective_size(arranged[tool]())
            pairs = zip(own, times[options.tools[0]], strict=True)
            ratio = statistics.median(spent / first for spent, first in pairs)
            writer.writerow([*model, tool, f"{seconds:.3f}", f"{size:.0f}", f"{ratio:.2f}"])
        sys.stdout.flush()


if __name__ == "__main__":
    main()

"""Runs shiftbench and its peers in turn, and writes a row for each body to standard output."""

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from subprocess import PIPE

import bodies
from bodies import Body

import sampling

Row = list[str | int]
COLUMNS = "measure body d peer ours theirs ratio ratio_least ratio_most our_notes their_notes"


def figures(ours: list[float], theirs: list[float], ratios: list[float]) -> list[str]:
    values = [median(ours), median(theirs), median(ratios), min(ratios), max(ratios)]
    return [f"{value:.3g}" for value in values]


def sampling_row(body: Body, folder: Path, turns: int) -> Row:
    peer = sampling.Hopsy(body, is_round=body.name == "random")
    runs = [(sampling.ours(body, folder, seed), peer.measure(seed)) for seed in range(1, turns + 1)]
    ours, theirs = ([run[side][0] for run in runs] for side in (0, 1))
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    notes = [runs[0][0][1], runs[0][1][1]]
    numbers = figures(ours, theirs, ratios)
    return ["ess_per_second", body.name, body.dimension, "hopsy", *numbers, *notes]


def volume_row(body: Body, folder: Path, turns: int) -> Row:
    """dingo is asked for 10%. We are asked for the accuracy that it shows on other seeds."""
    file = str(body.save(folder / "body.csv"))
    script = str(Path(__file__).with_name("dingo_volume.py"))
    count = 6 * turns
    command = [os.environ["DINGO_PYTHON"], script, file]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as dingo:

        def theirs(seed: int) -> str:
            assert dingo.stdin and dingo.stdout
            print(seed, file=dingo.stdin, flush=True)
            return str(dingo.stdout.readline())

        def ours(seed: int) -> str:
            driver = [os.environ["DRIVER"], "volume", file, str(error), str(seed)]
            return subprocess.check_output(driver, text=True)

        def rms(answers: list[str]) -> float:
            return math.sqrt(fmean((float(a.split()[1]) - body.log_volume) ** 2 for a in answers))

        # A 95% half-width is 1.96 RMS errors. Asking for less allows for the pilot's noise.
        error = 1.5 * rms([theirs(count + seed) for seed in range(1, count + 1)])
        runs = [(ours(seed), theirs(seed)) for seed in range(1, count + 1)]
    sides = [[run[side] for run in runs] for side in (0, 1)]
    seconds = [[float(answer.split()[0]) for answer in side] for side in sides]
    ratios = [b / a for a, b in zip(*seconds, strict=True)]
    notes = [f"RMS error {rms(side):.3f}" for side in sides]
    numbers = figures(seconds[0], seconds[1], ratios)
    return ["volume_seconds", body.name, body.dimension, "dingo", *numbers, *notes]


def rows(arguments: argparse.Namespace, folder: Path) -> Iterator[Row]:
    if arguments.only != "volume":
        generated = [bodies.random_body(d) for d in (5, 10, 20, 50, 100)]
        for body in generated + [bodies.from_ine(path) for path in arguments.polytopes]:
            yield sampling_row(body, folder, arguments.turns)
    if arguments.only != "sampling":
        for shape in (bodies.cube, bodies.simplex):
            for d in (10, 20, 50):
                yield volume_row(shape(d), folder, arguments.turns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("polytopes", nargs="*", type=Path, help="more .ine files to sample")
    parser.add_argument("--turns", type=int, default=5, help="six times as many for volumes")
    parser.add_argument("--only", choices=["sampling", "volume"])
    arguments = parser.parse_args()
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(COLUMNS.split())
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(arguments, Path(folder)):
            writer.writerow(row)
            sys.stdout.flush()


if __name__ == "__main__":
    main()

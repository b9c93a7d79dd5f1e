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
    """dingo is asked for 10%, as we are, which for us bounds the 95% interval."""
    file = str(body.save(folder / "body.csv"))
    script = str(Path(__file__).with_name("dingo_volume.py"))
    seconds: list[list[float]] = [[], []]
    squares: list[list[float]] = [[], []]
    command = [os.environ["DINGO_PYTHON"], script, file]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as dingo:
        assert dingo.stdin and dingo.stdout
        for seed in range(1, 6 * turns + 1):
            print(seed, file=dingo.stdin, flush=True)
            theirs = dingo.stdout.readline()
            command = [os.environ["DRIVER"], "volume", file, "0.1", str(seed)]
            for side, answer in enumerate([subprocess.check_output(command, text=True), theirs]):
                took, log_volume = map(float, answer.split())
                seconds[side].append(took)
                squares[side].append((log_volume - body.log_volume) ** 2)
    ratios = [b / a for a, b in zip(*seconds, strict=True)]
    notes = [f"RMS error {math.sqrt(fmean(side)):.3f}" for side in squares]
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

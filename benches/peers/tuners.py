"""Races the tuner against Optuna's TPE and Vowpal Wabbit's CATS, and prints a CSV.

    pip install optuna==5.1.0 vowpalwabbit==9.11.9
    python benches/peers/tuners.py target/release/shiftbench

A task has one parameter, which is all that CATS takes, and its payoff shifts twice. Uniform play
scores 0, and the best setting of each regime 1. Our tuner has its defaults. Each peer gets, for
each horizon, the best of its settings on other seeds of the same families.
"""

import itertools
import json
import math
import random
import subprocess
import sys
from collections.abc import Callable, Generator
from functools import partial
from statistics import fmean, stdev
from typing import Any

import optuna
import vowpalwabbit

HORIZONS = (200, 1000)
REGIMES = 3
TUNING_SEEDS = range(100, 101)
RACING_SEEDS = range(3)
GRID = [(index + 0.5) / 1000 for index in range(1000)]

# A player yields a point, and is sent its payoff.
Player = Generator[float, float, None]


def hill(x: float, peak: float) -> float:
    return 0.2 + 0.6 * math.exp(-(((x - peak) / 0.15) ** 2))


def ramp(x: float, peak: float) -> float:
    """It rises up to an overload, as throughput does with concurrency."""
    return 0.2 + 0.6 * x / peak if x < peak else 0.2


def jittered(mean: float, rng: random.Random) -> float:
    return rng.gauss(mean, 0.1)


def click(mean: float, rng: random.Random) -> float:
    return float(rng.random() < mean)


FAMILIES = [(hill, jittered), (ramp, jittered), (hill, click)]


def ours(binary: str, seed: int) -> Player:
    command = [binary, "live", "--parameter", "x=real:0,1", "--seed", str(seed)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as child:
        assert child.stdout is not None
        for line in child.stdout:
            payoff = yield json.loads(line)["setting"]["x"]
            print(json.dumps({"payoff": payoff}), file=child.stdin, flush=True)


def tpe(seed: int, restart: int, startup: int) -> Player:
    """TPE never forgets, so a new study begins every so often."""
    for study_seed in itertools.count(1000 * seed):
        sampler = optuna.samplers.TPESampler(n_startup_trials=startup, seed=study_seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        for _ in range(restart):
            trial = study.ask()
            study.tell(trial, (yield trial.suggest_float("x", 0, 1)))


def cats(seed: int, actions: int, epsilon: float, rate: float, baseline: float) -> Player:
    """Its step is constant, so that it can follow a shift."""
    model = vowpalwabbit.Workspace(
        f"--cats {actions} --bandwidth {0.5 / actions} --min_value 0 --max_value 1 --quiet "
        f"--epsilon {epsilon} --learning_rate {rate} --power_t 0 --random_seed {seed}"
    )
    while True:
        x, density = model.predict("ca | constant")
        payoff = yield x
        model.learn(f"ca {x}:{baseline - payoff}:{density} | constant")


def scores(start: Callable[[int], Player], rounds: int, seeds: range) -> list[float]:
    found = []
    for (family, (shape, noise)), seed in itertools.product(enumerate(FAMILIES), seeds):
        rng = random.Random(f"{family} {seed} {rounds}")
        ends = [int((k + rng.uniform(-0.3, 0.3)) * rounds / REGIMES) for k in range(1, REGIMES)]
        peaks = [rng.uniform(0.1, 0.9) for _ in range(REGIMES)]
        player = start(seed)
        x = next(player)
        gained = possible = 0.0
        for peak, (first, last) in zip(peaks, itertools.pairwise([0, *ends, rounds]), strict=True):
            means = [shape(point, peak) for point in GRID]
            possible += (last - first) * (max(means) - fmean(means))
            gained -= (last - first) * fmean(means)
            for _ in range(first, last):
                gained += shape(x, peak)
                x = player.send(noise(shape(x, peak), rng))
        player.close()
        found.append(gained / possible)
    return found


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print("rounds,tuner,score,standard_error,settings")
    for rounds in HORIZONS:
        entrants: dict[str, tuple[Callable[..., Player], dict[str, list[Any]]]] = {
            "shiftbench": (partial(ours, sys.argv[1]), {}),
            "Optuna TPE": (tpe, {"restart": [rounds // 6, rounds // 3], "startup": [5, 10]}),
            "VW CATS": (
                cats,
                {
                    "actions": [4, 8, 16],
                    "epsilon": [0.05, 0.2],
                    "rate": [0.02, 0.2, 2],
                    "baseline": [0, 0.5, 1],
                },
            ),
        }
        for name, (player, grid) in entrants.items():
            settings = [
                dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())
            ]
            tuned = [
                fmean(scores(partial(player, **one), rounds, TUNING_SEEDS)) for one in settings
            ]
            best = settings[tuned.index(max(tuned))]
            found = scores(partial(player, **best), rounds, RACING_SEEDS)
            error = stdev(found) / math.sqrt(len(found))
            described = " ".join(f"{key}={value}" for key, value in best.items())
            print(
                rounds, name, f"{fmean(found):.2f}", f"{error:.2f}", described, sep=",", flush=True
            )


if __name__ == "__main__":
    main()

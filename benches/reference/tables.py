"""Rewrites each table between `<!-- NAME -->` and `<!-- end -->` in the README and the results page.

Its argument is the command to use, which is `shiftbench` by default.
"""

import csv
import json
import math
import re
import subprocess
import sys
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from statistics import fmean, geometric_mean, median, stdev
from typing import Any

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "results" / "reference"
COMMAND = sys.argv[1] if len(sys.argv) > 1 else "shiftbench"

# A phase with a smaller share of the time is left out of a profile.
LEAST_SHARE = 0.05

Row = dict[str, str]
Table = Iterator[list[str]]


def read(run: str, name: str) -> list[Row]:
    with (REFERENCE / run / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def grouped(rows: Iterable[Row], *columns: str) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns)].append(row)
    return groups


def values(rows: Iterable[Row], column: str, **where: str) -> list[float]:
    return [float(row[column]) for row in rows if where.items() <= row.items()]


def brief(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def ranged(row: Row, column: str) -> str:
    value, low, high = (float(row[column + end]) for end in ("", "_low", "_high"))
    return f"{value:z.2f} [{low:z.2f}, {high:z.2f}]"


def marked(verdict: str) -> str:
    return verdict if verdict == "consistent" else f"**{verdict}**"


def standing(rows: list[Row], column: str = "verdict") -> str:
    """A claim's verdict, for each measure if they differ. What should not be so is in bold."""
    verdicts = {row["measure"]: marked(row[column]) for row in rows if row[column]}
    if len(set(verdicts.values())) > 1:
        return ", ".join(f"{measure} {verdict}" for measure, verdict in verdicts.items())
    return next(iter(verdicts.values()), "")


def judged(run: str) -> dict[str, list[Row]]:
    """The verdicts on each claim that is not a control."""
    rows = (row for row in read(run, "verdicts") if row["control"] == "false")
    return {claim: group for (claim,), group in grouped(rows, "claim").items()}


def controls(run: str) -> str:
    """How many of the false claims were refuted, with the names of any that were not."""
    rows = [row for row in read(run, "verdicts") if row["control"] == "true"]
    count = len(grouped(rows, "claim"))
    missed = sorted({f"`{row['claim']}`" for row in rows if row["verdict"] != "refuted"})
    if missed:
        return f"**{count - len(missed)} of {count} refuted**, and not {', '.join(missed)}"
    return f"{count} of {count} refuted"


def manifest(run: str) -> Any:
    return json.loads((REFERENCE / run / "manifest.json").read_text())


def claims(run: str) -> dict[str, Any]:
    return {claim["id"]: claim for claim in manifest(run)["study"]["claims"]}


def machines(*runs: str) -> Table:
    yield ["Command", "Hardware", "Instructions counted by"]
    for run in runs:
        found = manifest(run)
        hardware = f"{found['cores']} cores of {found['cpu']}, with {found['simd'].upper()}"
        counter = found["instructions_from"] or "not counted"
        yield [f"`shiftbench run {found['study']['name']}`", hardware, counter]


def formulas(run: str, claim: str) -> list[str]:
    """The polynomial that was frozen for each series of a claim. Only the report has these."""
    report = (REFERENCE / run / "report.md").read_text()
    section = report.split(f"\n### {claim}, ")[1].split("\n#")[0]
    return re.findall(r"^- (.+ ≈ .+)$", section, flags=re.MULTILINE)


def with_walk(formula: str, study: Any, experiment: str) -> str:
    """The formula, after the experiment's walk if it has only one."""
    (params,) = (item["params"] for item in study["experiments"] if item["name"] == experiment)
    return f"{params['walk']} walk: {formula}" if isinstance(params.get("walk"), str) else formula


def costs_of(question: str) -> list[str]:
    """The formulas of a question's models that passed, or else what its claims found."""
    study = manifest("claims")["study"]
    models = {model["id"] for model in study["models"] if model.get("question") == question}
    found = [
        with_walk(row["formula"], study, row["experiment"])
        for row in read("claims", "models")
        if row["model"] in models and row["held_out"] == "passed"
    ]
    if found:
        return found
    for name, rows in judged("claims").items():
        claim = claims("claims")[name]
        if claim.get("question") != question:
            continue
        if any(row["verdict"] == "refuted" for row in rows):
            found.append(claim.get("if_refuted") or f"Refuted: {claim['about']}")
        else:
            found += (with_walk(f, study, claim["experiment"]) for f in formulas("claims", name))
    return found


def headline() -> Table:
    yield ["Question", "Answer", "Cost"]
    for row in read("claims", "answers"):
        answer = f"**{row['answer'].capitalize()}**"
        yield [row["question"], answer, "<br>".join(costs_of(row["question"]))]


def complexity() -> Table:
    runs = ("claims", "claims-full")
    yield ["Claim", "Says", *(f"`{run}`" for run in runs)]
    for claim in judged(runs[0]):
        found = []
        for run in runs:
            rows = judged(run).get(claim, [])
            free = standing(rows, "verdict_without_degree")
            found.append(standing(rows) + (f"; with no degree, {free}" if free else ""))
        yield [f"`{claim}`", claims(runs[0])[claim]["about"], *found]
    yield ["controls", "Claims that are known to be false", *map(controls, runs)]


def degrees(run: str) -> Table:
    yield ["Claim", "Up to", "Measured degree", "No factor above", "Measured over forecast"]
    for (claim,), rows in grouped(read(run, "forecasts"), "made_by").items():
        if claim not in judged(run):
            continue
        evidence = judged(run)[claim][0]["evidence"]
        for row in rows:
            pattern = (
                re.escape(row["series"]) + r": measured degree (.+?]), no factor above ([^;]+)"
            )
            ((degree, factor),) = re.findall(pattern, evidence)
            name = f"`{claim}`, {row['series']}" if len(rows) > 1 else f"`{claim}`"
            size = row["sizes"].replace("=", " = ")
            yield [name, size, degree, factor, f"{float(row['ratio']):.2f}"]


def profiles(run: str) -> Table:
    """The phases of the time at each profile's largest size, the greatest first."""
    yield ["Profile", "At", "Phases"]
    about = {profile["id"]: profile["about"] for profile in manifest(run)["study"]["profiles"]}
    times = (row for row in read(run, "profile") if row["measure"] == "time")
    for (profile,), rows in grouped(times, "profile").items():
        largest = max((row["sizes"] for row in rows), key=lambda size: float(size.split("=")[1]))
        phases = [
            f"{row['phase']} {float(row['share']):.0%} ({row['growth']})".removesuffix(" ()")
            for row in sorted(rows, key=lambda row: -float(row["share"]))
            if row["sizes"] == largest and float(row["share"]) >= LEAST_SHARE
        ]
        yield [about[profile], largest.replace("=", " = "), ", ".join(phases)]


def race(run: str) -> Table:
    """The time of each subject that reached the goal."""
    rows = read(run, "frontiers")
    entries = [re.findall(r"(?:^|; )(.+?): (\S+) at time ([^;]+)", row["evidence"]) for row in rows]
    names = sorted({name for found in entries for name, _, _ in found})
    yield ["Sizes", *names]
    for row, found in zip(rows, entries, strict=True):
        goal = float(row["goal"].split()[-1])
        times = {
            name: f"**{time}**" if name == row["use"] else time
            for name, error, time in found
            if float(error) <= goal
        }
        yield [row["where"], *(times.get(name, "") for name in names)]


def costs(run: str) -> Table:
    yield ["Model", "Formula", "Fitted to", "Its test on larger sizes"]
    for row in read(run, "models"):
        name = ", ".join(filter(None, [f"`{row['model']}`", row["series"]]))
        test = row["held_out"] if row["held_out"] == "passed" else f"**{row['held_out']}**"
        if row["held_out_ratio"]:
            test += f", at worst {float(row['held_out_ratio']):.2f} times the prediction"
        yield [name, row["formula"], row["sizes"], test]


def verdicts(run: str) -> Table:
    """The exponent is that of a claim's first measure, over any bound that it is divided by."""
    yield ["Claim", "Says", "Verdict", "Exponent"]
    fits = grouped(read(run, "fits"), "claim", "measure")
    for claim, rows in judged(run).items():
        series = fits[claim, rows[0]["measure"]]
        exponents = sorted(values(series, "exponent"))
        if len(series) > 2:
            growth = " to ".join(
                dict.fromkeys(f"{end:z.2f}" for end in (exponents[0], exponents[-1]))
            )
        elif len(series) == 2:
            growth = "; ".join(f"{fit['series']} {ranged(fit, 'exponent')}" for fit in series)
        else:
            growth = "".join(ranged(fit, "exponent") for fit in series)
        yield [f"`{claim}`", claims(run)[claim]["about"], standing(rows), growth]
    if any(row["control"] == "true" for row in read(run, "verdicts")):
        yield ["controls", "Claims that are known to be false", controls(run), ""]


def tally(run: str) -> Table:
    yield ["Claims that are consistent", "Other claims", "Controls"]
    found = {f"`{claim}`": standing(rows) for claim, rows in judged(run).items()}
    held = [claim for claim, verdict in found.items() if verdict == "consistent"]
    others = [f"{claim} {verdict}" for claim, verdict in found.items() if claim not in held]
    yield [", ".join(held), "; ".join(others) or "none", controls(run)]


def races(run: str, peer: str) -> dict[str, list[Row]]:
    """The trials of each experiment in which the peer took part."""
    experiments = grouped(read(run, "trials"), "experiment")
    return {
        name: rows
        for (name,), rows in experiments.items()
        if any(row["subject"] == peer for row in rows)
    }


def ratios(trials: list[Row], peer: str) -> list[float]:
    """The peer's time over ours in each repetition, as a geometric mean over the experiments."""
    return [
        geometric_mean(values(rows, "time", subject=peer))
        / geometric_mean(float(row["time"]) for row in rows if row["subject"] != peer)
        for rows in grouped(trials, "repetition").values()
    ]


def student(freedom: int) -> float:
    """The 97.5% point of Student's t. The angle atan(t/√ν) has a density ∝ cos^(ν−1)."""
    steps = 100_000
    angles = [(step + 0.5) / steps * math.pi / 2 for step in range(steps)]
    masses = list(accumulate(math.cos(angle) ** (freedom - 1) for angle in angles))
    return math.sqrt(freedom) * math.tan(angles[bisect(masses, 0.95 * masses[-1])])


def times_as_fast(trials: list[Row], peer: str) -> str:
    """As in `compare`, the trials of a repetition met the same load, and are one observation."""
    logs = [math.log(ratio) for ratio in ratios(trials, peer)]
    half_width = student(len(logs) - 1) * stdev(logs) / math.sqrt(len(logs))
    figures = (brief(math.exp(fmean(logs) + shift)) for shift in (0, -half_width, half_width))
    return "{} [{}, {}]".format(*figures)


def what_is_timed(trial: Row) -> str:
    return "the whole job" if trial.get("preparation") == "timed" else "the walk alone"


def speed() -> Table:
    yield ["Task", "Against", "Times as fast"]
    sampled = [trial for trials in races("peers", "hopsy").values() for trial in trials]
    volumes = [trial for trials in races("peers", "dingo").values() for trial in trials]
    for timed in ("the whole job", "the walk alone"):
        trials = [trial for trial in sampled if what_is_timed(trial) == timed]
        task = f"sampling random polytopes in 5 to 100 dimensions, {timed}"
        yield [task, "hopsy 1.7.0", times_as_fast(trials, "hopsy")]
    e_coli = times_as_fast(read("peers-e-coli", "trials"), "hopsy")
    yield ["sampling the E. coli polytope, the walk alone", "hopsy 1.7.0", e_coli]
    task = "volumes of cubes and simplices in 10 to 50 dimensions"
    yield [task, "dingo 0.1.6", times_as_fast(volumes, "dingo")]


def hopsy() -> Table:
    kinds = ("the walk alone", "the whole job")
    yield ["Body", *(field for kind in kinds for field in (f"Ours, {kind}", "hopsy's", "Ratio"))]
    bodies: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for trials in (races("peers", "hopsy") | races("peers-e-coli", "hopsy")).values():
        rates = (1 / median(values(trials, "time", subject=s)) for s in ("sampler", "hopsy"))
        body = f"random, d = {trials[0]['d']}" if trials[0].get("d") else "E. coli"
        each = ratios(trials, "hopsy")
        extremes = f"{min(each):.0f} to {max(each):.0f}"
        bodies[body][what_is_timed(trials[0])] = [*map(brief, rates), extremes]
    for body, found in bodies.items():
        yield [body, *(field for kind in kinds for field in found.get(kind, [""] * 3))]


def dingo() -> Table:
    yield ["Body", "Times as fast as dingo 0.1.6", "Our RMS error of the logarithm", "dingo's"]
    for name, trials in races("peers", "dingo").items():
        sides = (values(trials, "log_error", subject=s) for s in ("integrator", "dingo"))
        errors = (f"{math.sqrt(fmean(e * e for e in side)):.3f}" for side in sides)
        yield [name, times_as_fast(trials, "dingo"), *errors]


def volumes() -> Table:
    yield ["Body", "Log-volume", "True", "Seconds"]
    for row in read(".", "volumes"):
        found, error, true, seconds = map(float, list(row.values())[1:])
        yield [row["body"], f"{found:.2f} ± {error:.2f}", f"{true:.3f}", f"{seconds:.2g}"]


def models() -> Table:
    tools = {
        "shiftbench": "shiftbench",
        "baseline": "The baseline",
        "optgp": "cobrapy's OptGP",
        "hopsy": "PolyRound and hopsy",
    }
    measured = {row["tool"] for row in read(".", "models")}
    tools = {tool: title for tool, title in tools.items() if tool in measured}
    yield ["Model", "Columns", "Dimension", *tools.values()]
    for model, rows in grouped(read(".", "models"), "model", "columns", "dimension").items():
        fields = {
            row["tool"]: f"{brief(float(row['seconds']))} ({row['least_ess']})" for row in rows
        }
        yield [*model, *(fields.get(tool, "") for tool in tools)]


def calibration() -> Table:
    yield ["Density", "Bodies", "Integrals", "Intervals that cover", "On the worst body"]
    for experiment, density in [("coverage", "uniform or exp(c·x)"), ("gaussian", "Gaussian")]:
        bodies = grouped(read("calibration", "summary"), "experiment")[experiment,]
        covered = values(bodies, "covered")
        counts = [str(len(bodies)), brief(sum(values(bodies, "trials")))]
        yield [density, *counts, f"{fmean(covered):.1%}", f"{min(covered):.1%}"]


def coverage() -> Table:
    yield ["d", "Effort", "Intervals that cover", "Runs with a warning", "Error, of the payoff"]
    for row in grouped(read("calibration", "summary"), "experiment")["particles",]:
        shares = (f"{float(row[name]):.1%}" for name in ("covered", "warned"))
        yield [row["d"], row["effort"], *shares, f"{float(row['payoff_error']):.2%}"]


def traps() -> Table:
    yield ["Experiment", "Runs", "Intervals that cover", "In the worst family", "Warned", "Misled"]
    experiments = grouped(read("calibration", "trials"), "experiment")
    for name in ("traps", "many-traps", "paired-traps", "long-traps", "long-shared-traps"):
        trials = experiments[name,]
        families = grouped(trials, "trap", "learner")
        covered = {family: fmean(values(rows, "covered")) for family, rows in families.items()}
        trap, learner = min(covered, key=covered.__getitem__)
        count = len(families[trap, learner])
        worst = f"{covered[trap, learner]:.1%} of {count} (`{trap}`, `{learner}`)"
        measures = ("covered", "warned", "misled")
        overall, *shares = (f"{fmean(values(trials, measure)):.1%}" for measure in measures)
        yield [f"`{name}`, T = {int(trials[0]['T']):,}", str(len(trials)), overall, worst, *shares]


def spending() -> Table:
    """Each kind of feedback at the horizon that comes nearest to what the others spend."""
    yield ["Algorithm", "Feedback", "Rounds", "Runs of the algorithm", "Average regret"]
    series = grouped(read("feedback", "summary"), "experiment", "subject")
    for name in ("knapsack", "clustering"):
        budget = max(values(series[name, "bandit"], "runs"))
        for subject in ("full-feedback", "semi-bandit", "bandit"):
            row = min(series[name, subject], key=lambda r: abs(math.log(float(r["runs"]) / budget)))
            figures = (brief(float(row[column])) for column in ("runs", "average_regret"))
            yield [name, f"`{subject}`", f"{int(row['T']):,}", *figures]


def caps() -> Table:
    """Each field is the regret, and the `merge_error` if there is a cap."""
    sizes = ("", "1024", "64")
    yield ["Feedback", *(f"At most {size} pieces" if size else "No cap" for size in sizes)]
    rows = read("feedback", "summary")
    longest = max(values(rows, "T", experiment="cap"))
    rows = [r for r in rows if r["experiment"] in ("horizon", "cap") and float(r["T"]) == longest]
    settings = grouped(rows, "subject", "max_pieces")
    for subject in ("full-feedback", "semi-bandit"):
        fields = [f"`{subject}`"]
        for size in sizes:
            (row,) = settings[subject, size]
            error = f" ({float(row['merge_error']):.2g})" if size else ""
            fields.append(brief(float(row["regret"])) + error)
        yield fields


def boxes() -> Table:
    subjects = ("full-feedback", "bandit", "particles")
    yield ["d", *(f"`{subject}`" for subject in subjects)]
    rows = [row for row in read("feedback", "summary") if row["workload"] == "tariffs"]
    for (dimension,), group in grouped(rows, "d").items():
        payoffs = {row["subject"]: brief(float(row["payoff"])) for row in group}
        yield [dimension, *(payoffs.get(subject, "") for subject in subjects)]


def threads() -> Table:
    yield ["Job", "Seconds", "Speed-up", "Serial, in percent", "Bound on 16 cores", "On 64"]
    for job, result in target_lines("sample --count", "integrate,", "learn --engine"):
        figures = re.findall(r"[\d.]+ \[.+?]", result)
        yield [job.removesuffix(", 2 threads"), result.split()[0], *figures]


def engines() -> Table:
    error = "Error, of the payoff and of the regret"
    yield ["d", "`particles`, CPU seconds", error, "`grid`, CPU seconds", error]
    rows = (row for row in read("engines", "summary") if row["effort"] == "0.25")
    settings = grouped(rows, "experiment", "d")
    for dimension in sorted((d for name, d in settings if name == "particles"), key=int):
        fields = [dimension]
        for engine in ("particles", "grid"):
            (row,) = settings[engine, dimension]
            errors = (f"{100 * float(row[name]):.2g}%" for name in ("payoff_error", "regret_error"))
            fields += [brief(float(row["cpu_seconds"])), " and ".join(errors)]
        yield fields


def clustering() -> Table:
    runs = ["clustering-mnist", "clustering-omniglot", "clustering"]
    yield ["Claim", "Says", "MNIST", "Omniglot", "Gaussian mixture"]
    for rows in zip(*(read(run, "verdicts") for run in runs), strict=True):
        claim = rows[0]["claim"]
        yield [f"`{claim}`", claims(runs[0])[claim]["about"], *(marked(r["verdict"]) for r in rows)]


def leads() -> Table:
    """Each lead is quoted from its verdict, and the regrets are the means that it compares."""
    yield ["Data", "Claim", "Average regret: Fixed Share", "Uniform play", "Lead"]
    for data in ("MNIST", "Omniglot"):
        run = f"clustering-{data.lower()}"
        for row in read(run, "verdicts"):
            claim = claims(run)[row["claim"]]
            beats = claim["rule"]["beats"]
            if "gain" in beats:
                continue
            lead = re.findall(r"(?:tree|fixed-share): lead (.+?]) at T = (\d+)", row["evidence"])
            ((interval, horizon),) = lead
            setting = {"experiment": claim["experiment"], "T": horizon, "learner": "fixed-share"}
            competitors = (str(beats[side]).removesuffix(".0") for side in ("better", "worse"))
            sides = (setting | {beats["by"]: value} for value in competitors)
            regrets = (values(read(run, "summary"), "average_regret", **side) for side in sides)
            scaled = re.sub(r"[-\d.e]+", lambda number: f"{1e3 * float(number[0]):.3g}", interval)
            yield [data, f"`{claim['id']}`", *(f"{mean:.4f}" for (mean,) in regrets), scaled]


def gains() -> Table:
    yield ["Data", "Halves", "One class left out"]
    runs = {"MNIST": "-mnist", "Omniglot": "-omniglot", "Gaussian mixture": ""}
    for data, suffix in runs.items():
        rows = [r for r in read(f"clustering{suffix}", "verdicts") if r["claim"].endswith("-gain")]
        yield [data, *(re.findall(r"inputs by (.+?])", row["reason"])[0] for row in rows)]


def schedule() -> Table:
    yield ["Repetitions", "On", "Simulated time", "Efficiency", "No schedule can pass"]
    run = str(REFERENCE / "claims-full")
    for scale in ("1", "10", "100"):
        arguments = [COMMAND, "simulate", run, "--scale", scale, "--costs", run]
        for line in subprocess.check_output(arguments, text=True).splitlines():
            if "%" in line:
                yield [f"× {scale}", *re.split(r"\s{2,}", line.strip())]


def target_lines(*prefixes: str) -> Table:
    """The name and the result on each line of the benchmark's output that starts with a prefix."""
    for line in (REFERENCE / "targets.txt").read_text().splitlines():
        if line.startswith(prefixes) and "against the baseline" not in line:
            yield line.split(": ", 1)


def targets(*prefixes: str) -> Table:
    yield ["Measure", "Result"]
    yield from target_lines(*prefixes)


def kernels() -> Table:
    return targets("coordinate", "billiard", "the optimum", "a clustering")


def harness() -> Table:
    return targets("what measuring", "two threads", "100,000", "compare", "history")


def tree() -> Table:
    return targets("exponential", "fixed-share", "generalized-share", "a round in insertions")


def particles() -> Table:
    return targets("particles")


def jobs() -> Table:
    """A row for each dimension, with each sampling job's speed and its ratio to the baseline's."""
    titles = {
        "the walk alone": "The walk alone",
        "the whole job in memory": "1,024 draws in memory",
        "1024 draws": "1,024 draws to CSV",
        "32768 draws": "32,768 to CSV",
        "to .npy": "32,768 to `.npy`",
    }
    yield ["d", *titles.values()]
    for lines in zip(*map(target_lines, titles), strict=True):
        fields = []
        for _, result in lines:
            figure, unit = result.split()[:2]
            speed = f"{figure} ms" if unit == "ms" else f"{brief(float(figure))} a second"
            ratio = re.findall(r"[\d.]+ \[.+?]", result)[-1]
            fields.append(f"{speed}<br>{ratio}")
        yield [lines[0][0].split("d = ")[1], *fields]


def integrals() -> Table:
    return targets("cells as", "cells-fresh", "cells with", "volumes,")


TABLES: dict[str, Callable[..., Table]] = {
    table.__name__: table
    for table in (
        headline,
        costs,
        speed,
        machines,
        complexity,
        degrees,
        profiles,
        race,
        tally,
        traps,
        gains,
        hopsy,
        dingo,
        volumes,
        models,
        calibration,
        threads,
        engines,
        clustering,
        leads,
        schedule,
        verdicts,
        coverage,
        spending,
        caps,
        boxes,
        kernels,
        harness,
        tree,
        particles,
        jobs,
        integrals,
    )
}


def render(match: re.Match[str]) -> str:
    name, *run = match[1].split()
    header, *rows = TABLES[name](*run)
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([f"<!-- {match[1]} -->", *lines, "<!-- end -->"])


def main() -> None:
    for page in (ROOT / "README.md", ROOT / "docs" / "results.md"):
        pattern = r"<!-- ([a-z -]+) -->\n.*?<!-- end -->"
        page.write_text(re.sub(pattern, render, page.read_text(), flags=re.DOTALL))


if __name__ == "__main__":
    main()

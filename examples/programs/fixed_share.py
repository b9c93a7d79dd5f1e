"""Fixed Share on step functions in NumPy, as an outside program. See docs/extending.md."""

import json
import sys
import time

import numpy as np


def main() -> None:
    task, *rounds = (json.loads(line) for line in sys.stdin)
    if task["protocol"] != 1 or task.get("interval") is None or task["gamma"] is not None:
        sys.exit("this program plays step streams under protocol 1, and has no Generalized Share")
    rate, share, (low, high) = task["lambda"], task["alpha"], task["interval"]
    steps = [(np.array(line["starts"]), np.array(line["payoffs"])) for line in rounds]
    rng = np.random.default_rng(task["seed"])
    edges, density = np.array([low, high]), np.array([1 / (high - low)])
    points, clock, expected_payoff, log_weight = [], [], 0.0, 0.0

    began = time.process_time()
    clock.append(time.perf_counter_ns())
    for starts, payoffs in steps:
        # Cutting pieces leaves the density as it is, so the draw owes nothing to these payoffs.
        places = edges.searchsorted(starts)
        is_new = edges[places] != starts
        edges = np.insert(edges, places[is_new], starts[is_new])
        density = np.insert(density, places[is_new], density[places[is_new] - 1])
        masses = density * np.diff(edges)
        running = masses.cumsum()
        piece = running.searchsorted(rng.random() * running[-1])
        points.append([rng.uniform(edges[piece], edges[piece + 1])])

        firsts, best = edges.searchsorted(starts), payoffs.max()
        shares, gains = np.add.reduceat(masses, firsts), np.exp(rate * (payoffs - best))
        total = shares @ gains
        expected_payoff += shares @ payoffs
        log_weight += np.log(total) + rate * best
        density *= np.repeat(gains * (1 - share) / total, np.diff(firsts, append=len(density)))
        density += share / (high - low)
        clock.append(time.perf_counter_ns())
    seconds = time.process_time() - began

    reply = {
        "protocol": 1,
        "seconds": seconds,
        "points": points,
        "expected_payoff": expected_payoff,
        "log_weight": log_weight,
        "latencies_ns": np.diff(clock).tolist(),
    }
    print(json.dumps(reply))


if __name__ == "__main__":
    main()

"""Writes expected.csv: ArviZ's diagnostics of the chains that tests/arviz/main.rs also builds."""

import arviz
import numpy as np

CASES = [
    # chains, draws, autocorrelation, shift between chains, rounding step
    (4, 1000, 0.0, 0.0, 0.0),
    (4, 501, 0.9, 0.0, 0.0),
    (2, 400, -0.6, 0.0, 0.0),
    (8, 100, 0.5, 0.4, 0.0),
    (3, 300, 0.7, 0.0, 0.25),
    (2, 12, 0.99, 1.0, 0.0),
]


def build(chains, draws, correlation, shift, step):
    state, values = 1, np.empty((chains, draws))
    for chain in range(chains):
        level = 0.0
        for draw in range(draws):
            state = state * 48271 % 2147483647
            level = correlation * level + (state / 2147483647 - 0.5)
            values[chain, draw] = (np.floor(level / step) if step else level) + shift * chain
    return values


print("chains,draws,correlation,shift,step,bulk_ess,tail_ess,r_hat")
for case in CASES:
    values = build(*case)
    tail = arviz.ess(values, method="tail", prob=(0.05, 0.95))
    print(*case, arviz.ess(values, method="bulk"), tail, arviz.rhat(values), sep=",")

"""A learner with a rule of its own, under protocol 2. See docs/extending.md.

It plays the middle of whichever of some equal intervals has paid most, with old rounds discounted.
"""

import json
import sys
from bisect import bisect_right

INTERVALS = 256


def main() -> None:
    task = json.loads(sys.stdin.readline())
    low, high = task["interval"]
    discount = task["params"]["discount"]
    points = [low + (high - low) * (index + 0.5) / INTERVALS for index in range(INTERVALS)]
    scores = [0.0] * INTERVALS
    for _ in range(task["rounds"]):
        best = max(range(INTERVALS), key=scores.__getitem__)
        print(json.dumps({"point": [points[best]]}), flush=True)
        payoff = json.loads(sys.stdin.readline())
        paid = (payoff["payoffs"][bisect_right(payoff["starts"], point) - 1] for point in points)
        scores = [discount * score + gain for score, gain in zip(scores, paid, strict=True)]


if __name__ == "__main__":
    main()

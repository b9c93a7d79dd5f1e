"""Tunes zlib while it compresses a stream of logs for a link whose speed keeps changing.

A message costs the time that it really took to compress, plus the time that its bytes need on the
link. The tuner is told nothing about the link. Acknowledgements come back a few messages late,
and some never do.
"""

import random
import time
import zlib
from collections import deque
from statistics import fmean

from shiftbench import Choice, Integer, Learner

STRATEGIES = {"default": zlib.Z_DEFAULT_STRATEGY, "huffman": zlib.Z_HUFFMAN_ONLY, "rle": zlib.Z_RLE}
TODAY: dict[str, float | str] = {"level": 6, "strategy": "default"}
BYTES_PER_SECOND = [3e7, 2e5, 2e9, 3e7]
MESSAGES_PER_SPEED = 400
IN_FLIGHT = 4


def log_lines(rng: random.Random) -> bytes:
    pages = ["/", "/cart", "/search?q=shoes", "/account/orders", "/static/app.js"]
    lines = (
        f"10.0.{rng.randrange(4)}.{rng.randrange(40)} GET {rng.choice(pages)} 200\n"
        for _ in range(1000)
    )
    return "".join(lines).encode()


def send(message: bytes, setting: dict[str, float | str], speed: float) -> float:
    """The milliseconds that a message takes."""
    began = time.thread_time()
    strategy = STRATEGIES[str(setting["strategy"])]
    compressor = zlib.compressobj(int(setting["level"]), strategy=strategy)
    size = len(compressor.compress(message)) + len(compressor.flush())
    return 1e3 * (time.thread_time() - began + size / speed)


def main() -> None:
    rng = random.Random(0)
    messages = [log_lines(rng) for _ in range(20)]
    parameters: dict[str, Integer | Choice] = {
        "level": Integer(0, 9),
        "strategy": Choice(list(STRATEGIES)),
    }
    tuner = Learner(parameters, minimise=True, start=TODAY)
    in_flight: deque[tuple[int, float]] = deque()
    for speed in BYTES_PER_SECOND:
        costs = []
        for _ in range(MESSAGES_PER_SPEED):
            trial = tuner.suggest()
            costs.append(send(rng.choice(messages), trial.setting, speed))
            if rng.random() > 0.02:
                in_flight.append((trial.id, costs[-1]))
            if len(in_flight) > IN_FLIGHT:
                tuner.report(*in_flight.popleft())
        fixed = fmean(send(message, TODAY, speed) for message in messages)
        print(f"{speed / 1e6:g} MB/s: {fmean(costs):.3f} ms tuned, {fixed:.3f} ms at level 6")
        if best := tuner.best():
            print(f"    best {best.setting}, last shift in round {best.last_shift}")


if __name__ == "__main__":
    main()

"""A figure on log axes as SVG, so that a notebook needs no plotting library."""

import math
from dataclasses import dataclass
from html import escape
from itertools import cycle

Point = tuple[float, float]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
# The edges of the plotting area and the height of a line of text, in pixels.
LEFT, RIGHT, TOP, BOTTOM = 72, 500, 12, 300
LINE = 18
MAX_TICKS = 8


@dataclass(frozen=True)
class Curve:
    """Some trials, and the line that was fitted to them."""

    label: str
    points: list[Point]
    line: list[Point]


class Axis:
    """Maps positive values to pixels, by their logarithms."""

    def __init__(self, values: list[float], start: int, end: int) -> None:
        low, high = math.log10(min(values, default=1)), math.log10(max(values, default=1))
        # A cost that is nearly flat must look flat, so an axis spans at least a factor of 10.
        margin = max(0.04 * (high - low), (1 - (high - low)) / 2)
        self.low, self.high = low - margin, high + margin
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        share = (math.log10(value) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self) -> list[float]:
        """Powers of ten, with 2 and 5 times each if there is room."""
        powers = range(math.floor(self.low), math.ceil(self.high))
        factors = (1, 2, 5) if 3 * (self.high - self.low) < MAX_TICKS else (1,)
        values = [factor * 10.0**power for power in powers for factor in factors]
        inside = [value for value in values if self.low <= math.log10(value) <= self.high]
        return inside[:: math.ceil(len(inside) / MAX_TICKS)]


def log_log_figure(curves: list[Curve], x_label: str, y_label: str) -> str:
    """Draw each curve's points and line in one colour, with a legend below."""
    points = [point for curve in curves for point in curve.points]
    x = Axis([size for size, _ in points], LEFT, RIGHT)
    y = Axis([cost for _, cost in points], BOTTOM, TOP)
    parts = []
    for tick in x.ticks():
        parts.append(f'<path d="M{x(tick)} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts.append(_text(x(tick), BOTTOM + LINE, f"{tick:g}", 'text-anchor="middle"'))
    for tick in y.ticks():
        parts.append(f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="#ddd"/>')
        parts.append(_text(LEFT - 6, y(tick) + 4, f"{tick:g}", 'text-anchor="end"'))
    height = BOTTOM + 2 * LINE
    parts.append(_text((LEFT + RIGHT) / 2, height, x_label, 'text-anchor="middle"'))
    upright = 'text-anchor="middle" transform="rotate(-90)"'
    parts.append(_text(-(TOP + BOTTOM) / 2, LINE, y_label, upright))
    for curve, colour in zip(curves, cycle(COLOURS)):
        for size, cost in curve.points:
            parts.append(f'<circle cx="{x(size)}" cy="{y(cost)}" r="3" fill="{colour}88"/>')
        line = " ".join(f"{x(size)},{y(cost)}" for size, cost in curve.line)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if curve.label:
            height += LINE
            parts.append(_text(LEFT, height, f"● {curve.label}", f'fill="{colour}"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{RIGHT + LINE}" height="{height + LINE}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(parts)}</svg>"
    )


def _text(x: float, y: float, text: str, style: str) -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'

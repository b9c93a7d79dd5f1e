"""The test bodies, as rows a·x ≤ b."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Body:
    name: str
    a: Array
    b: Array
    log_volume: float = math.nan

    @property
    def dimension(self) -> int:
        return int(self.a.shape[1])

    def save(self, path: Path) -> Path:
        np.savetxt(path, np.column_stack([self.a, self.b]), delimiter=",", fmt="%.17g")
        return path


def cube(d: int) -> Body:
    return Body("cube", np.vstack([np.eye(d), -np.eye(d)]), np.ones(2 * d), d * math.log(2))


def simplex(d: int) -> Body:
    a = np.vstack([-np.eye(d), np.ones(d)])
    return Body("simplex", a, np.append(np.zeros(d), 1.0), -math.lgamma(d + 1))


def random_body(d: int) -> Body:
    """4d unit Gaussian normals with b = 1, inside [-3, 3]^d."""
    normals = np.random.default_rng(d).normal(size=(4 * d, d))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    box = cube(d)
    return Body("random", np.vstack([normals, box.a]), np.append(np.ones(4 * d), 3 * box.b))


def from_ine(path: Path) -> Body:
    """Reads a file that has no equalities."""
    text = path.read_text()
    if "linearity" in text or "nonnegative" in text:
        raise SystemExit(f"{path}: the peers take only plain inequalities")
    words = text.split()
    words = words[words.index("begin") + 1 : words.index("end")]
    rows = np.array([float(Fraction(word)) for word in words[3:]]).reshape(-1, int(words[1]))
    return Body(path.stem, -rows[:, 1:], rows[:, 0])

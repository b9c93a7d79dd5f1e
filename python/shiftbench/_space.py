"""The parameters that a learner sets, and what it says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from shiftbench import _native
from shiftbench._arguments import whole

Setting: TypeAlias = dict[str, float | str]


@dataclass(frozen=True)
class Real:
    """A real parameter. On a `log` scale, 1 is as far from 10 as 10 is from 100."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Integer:
    """A whole number from `low` to `high`, both included."""

    low: int
    high: int
    log: bool = False


@dataclass(frozen=True)
class Choice:
    """One of some labels, which have no order."""

    labels: Sequence[str]


Parameter: TypeAlias = Real | Integer | Choice


class Trial(NamedTuple):
    """A setting to run, and the id under which to report its outcome."""

    id: int
    setting: Setting


class Best(NamedTuple):
    """The setting that a learner would choose if it had to stop exploring.

    Only the default for bandit feedback gives the last three.

    Attributes:
        setting: The parameters by name.
        confidence: From 0 to 1. Under the default for bandit feedback, it is the model's
            probability that the setting is about as good as its strongest rival. Otherwise it is
            the probability of playing within a tenth of each range from the setting.
        payoff: The setting's recent mean payoff.
        payoff_interval: A 95% interval for that mean, once the setting has had two outcomes.
        last_shift: The round in which the last shift seems to have come.
    """

    setting: Setting
    confidence: float
    payoff: float | None
    payoff_interval: tuple[float, float] | None
    last_shift: int | None


def tunable(name: str, parameter: Parameter) -> _native.Tunable:
    """A parameter as the extension takes it."""
    match parameter:
        case Real(low, high, log):
            return _native.Tunable.real(name, low, high, log)
        case Integer(low, high, log):
            low, high = (whole(name, end, -(2**62)) for end in (low, high))
            return _native.Tunable.integer(name, low, high, log)
        case Choice(labels):
            return _native.Tunable.choice(name, labels)
    raise TypeError(f"`{name}` must be a Real, an Integer or a Choice, not {parameter!r}")

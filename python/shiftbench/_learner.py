"""Online tuning: ask for a point, and tell what it was paid."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from shiftbench import _native
from shiftbench._arguments import MAX_SEED, FilePath, Floats, floats, whole
from shiftbench._labels import in_order, labels_of
from shiftbench._space import Best, Parameter, Real, Trial, tunable

Feedback: TypeAlias = Literal["full", "semi-bandit", "bandit"]
Vector: TypeAlias = Sequence[float] | Floats
Matrix: TypeAlias = Sequence[Vector] | Floats


class Region(TypedDict):
    """The points with ``a @ x <= b``."""

    a: Matrix
    b: Vector


class Term(TypedDict, total=False):
    """``constant + linear @ x - x @ quadratic @ x / 2`` in `region`, and 0 elsewhere.

    Every key is optional. `quadratic` must be positive semidefinite.
    """

    region: Region
    constant: float
    linear: Vector
    quadratic: Matrix


class Learner:
    """Tunes parameters online, and follows the best ones as they shift.

    Call `suggest` for a trial and `report` its outcome, with any number of trials out at once. Or
    play one at a time, with `ask` and one `tell_` method. Each `tell_` method answers the latest
    trial, unless it is given the id of another. The learner needs neither the number of rounds nor
    the number of shifts. A method that raises an exception leaves it unchanged.

    A learner can be pickled or saved, and its copy proposes exactly the same points.

    Args:
        bounds: A `Real`, an `Integer` or a `Choice` for each name. Or else a pair ``(low, high)``
            for each of some real parameters, whose names are then x1, x2 and so on.
        feedback: What a round reveals. "full" is the whole payoff function, in up to 12
            dimensions. "semi-bandit" is the piece that holds the point, in one dimension.
            "bandit" is the payoff at the point, for up to ten parameters of any kind. The default
            is "bandit" for named parameters, and "full" for pairs.
        range: A number H if the payoffs lie from 0 to H, or the pair of their bounds. Others are
            then refused. By default any payoff is taken.
        seed: The seed of the points.
        max_pieces: A cap of at least 16 on a density's pieces. The default is 1,024 a parameter.
        learning_rate: A fixed learning rate λ for Fixed Share. By default it adapts.
        share: A fixed share α of the uniform density. By default it adapts.
        minimise: Whether the outcomes are costs, of which less is better.
        start: The setting of the first trial, such as the one in use today.
        method: "fixed-share" is the published learner, whose bounds hold against an adversary.
    """

    def __init__(
        self,
        bounds: Mapping[str, Parameter] | ArrayLike,
        feedback: Feedback | None = None,
        range: float | tuple[float, float] | None = None,
        seed: int = 0,
        max_pieces: int | None = None,
        learning_rate: float | None = None,
        share: float | None = None,
        *,
        minimise: bool = False,
        start: Mapping[str, float | str] | None = None,
        method: Literal["adaptive", "fixed-share"] = "adaptive",
    ) -> None:
        if feedback is None:
            feedback = "bandit" if isinstance(bounds, Mapping) else "full"
        parameters = bounds if isinstance(bounds, Mapping) else _axes(bounds)
        self._tuner = _native.Tuner(
            [tunable(name, parameter) for name, parameter in parameters.items()],
            feedback,
            method,
            minimise,
            None if start is None else [(name, str(value)) for name, value in start.items()],
            None if range is None else _ends(range),
            whole("seed", seed, 0, MAX_SEED),
            None if max_pieces is None else whole("max_pieces", max_pieces, 16),
            learning_rate,
            share,
        )

    def suggest(self) -> Trial:
        """Start a new trial. Once 10,000 are out, each new one gives up the oldest."""
        return Trial(*self._tuner.suggest())

    def report(self, trial: int, payoff: float) -> None:
        """Give bandit feedback on the trial with this id, at any time, but only once."""
        self.tell_value(payoff, trial=trial)

    def best(self) -> Best | None:
        """The best setting so far, once there has been an outcome."""
        found = self._tuner.best()
        return None if found is None else Best(*found)

    @property
    def pending(self) -> list[Trial]:
        """The trials that await an outcome, oldest first."""
        return [Trial(*trial) for trial in self._tuner.pending()]

    def ask(self) -> Floats:
        """The point to play, with an entry for each parameter. It stays the same until told."""
        return self._tuner.ask()

    def tell_steps(
        self, starts: ArrayLike, payoffs: ArrayLike, *, trial: int | None = None
    ) -> None:
        """Give full feedback in one dimension, as a step function.

        Each payoff holds from its start up to the next. The starts must increase, and the first
        must be the lower bound of the parameter.
        """
        payoffs = in_order("payoffs", payoffs, labels_of(starts))
        self._tuner.tell_steps(
            _id(trial), floats("starts", starts, 1), floats("payoffs", payoffs, 1)
        )

    def tell_terms(self, terms: Iterable[Term], *, trial: int | None = None) -> None:
        """Give full feedback in any dimension, as a sum of terms."""
        self._tuner.tell_terms(_id(trial), terms)

    def tell_function(self, payoff: Callable[[Floats], float], *, trial: int | None = None) -> None:
        """Give full feedback in any dimension, as a function of the point.

        The function is called several hundred times before this returns, and is not kept. An
        exception that it raises passes to the caller.
        """
        self._tuner.tell_function(_id(trial), payoff)

    def tell_interval(
        self, start: float, end: float, payoff: float, *, trial: int | None = None
    ) -> None:
        """Give semi-bandit feedback: every point with ``start <= x < end`` pays `payoff`.

        The interval must hold the point played. It may reach past the bounds.
        """
        self._tuner.tell_interval(_id(trial), start, end, payoff)

    def tell_value(self, payoff: float, *, trial: int | None = None) -> None:
        """Give bandit feedback: what the point played was paid."""
        self._tuner.tell_value(_id(trial), payoff)

    @property
    def feedback(self) -> str:
        """What each round must reveal."""
        return self._tuner.feedback()

    @property
    def rounds(self) -> int:
        """The number of rounds that have been told."""
        return self._tuner.rounds()

    @property
    def payoff(self) -> float:
        """What the points played were paid in all."""
        return self._tuner.payoff()

    @property
    def pieces(self) -> int:
        """The number of pieces held, which `max_pieces` caps."""
        return self._tuner.pieces()

    @property
    def merge_error(self) -> float:
        """The most that one merge of pieces has changed the density, in total variation."""
        return self._tuner.merge_error()

    def save(self, path: FilePath) -> None:
        """Write the whole state to a file, which `load` and ``shiftbench live --state`` read.

        The file is replaced atomically, so a crash leaves either the old state or the new one.

        Raises:
            OSError: The file cannot be written, or a running ``shiftbench live`` is using it.
        """
        state = self._tuner.save()
        # A rename would replace a symbolic link, not the file that it names.
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
        try:
            with draft.open("xb") as file:
                with contextlib.suppress(FileNotFoundError):
                    shutil.copymode(target, draft)
                file.write(state.encode())
                file.flush()
                os.fsync(file.fileno())
            with _lock_of_live(target):
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Continue from a saved state.

        Raises:
            OSError: The file cannot be read.
            ValueError: The state is damaged, a later version saved it, or a ``shiftbench live``
                that was killed left later rounds in its journal.
        """
        learner = cls.__new__(cls)
        try:
            state = Path(path).read_bytes()
            learner._tuner = _native.Tuner.restore(state.decode())
            _refuse_abandoned_journal(Path(path).resolve(), state)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
        return learner

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_tuner": self._tuner.save()}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state, _tuner=_native.Tuner.restore(str(state["_tuner"])))

    def __repr__(self) -> str:
        return f"<Learner with {self.feedback} feedback, after {self.rounds} rounds>"


def _axes(bounds: ArrayLike) -> dict[str, Parameter]:
    box = floats("bounds", bounds, 2)
    if box.shape[1] != 2:
        raise ValueError("`bounds` must hold a pair (low, high) for each parameter")
    return {f"x{number}": Real(low, high) for number, (low, high) in enumerate(box.tolist(), 1)}


def _ends(range: float | tuple[float, float]) -> list[float]:
    payoffs = floats("range", range if isinstance(range, Iterable) else (0, range), 1)
    if len(payoffs) != 2:
        raise ValueError(f"`range` must be a number or a pair (low, high), not {range!r}")
    return [float(end) for end in payoffs]


def _id(trial: int | None) -> int | None:
    return None if trial is None else whole("trial", trial, 0)


def _refuse_abandoned_journal(path: Path, state: bytes) -> None:
    """Refuse a state that lacks some rounds, which would be lost when it was next saved."""
    # While the command runs, it holds the lock and will save those rounds itself.
    with contextlib.suppress(OSError):
        lines = path.with_name(f"{path.name}.journal").read_bytes().split(b"\n")[:-1]
        if len(lines) > 1 and lines[0] == state.partition(b"\n")[0]:
            with _lock_of_live(path):
                raise ValueError(
                    f"its journal holds {len(lines) - 1} later rounds: "
                    "run `shiftbench live --state FILE < /dev/null` to add them"
                )


@contextlib.contextmanager
def _lock_of_live(state: Path) -> Iterator[None]:
    """Hold the lock that ``shiftbench live`` keeps beside its state, if it has ever made one."""
    lock = state.with_name(f"{state.name}.lock")
    if not lock.exists():
        yield
        return
    import fcntl  # Only POSIX systems have it, and the command runs on no other.

    with lock.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise OSError(f"{state}: another process is using this state") from None
        yield

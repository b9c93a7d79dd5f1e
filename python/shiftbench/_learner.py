"""Online tuning: ask for a point, and tell what it was paid."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self, TypeAlias, TypedDict

from numpy.typing import ArrayLike

from shiftbench import _native
from shiftbench._arguments import MAX_SEED, FilePath, Floats, floats, whole
from shiftbench._labels import in_order, labels_of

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

    A round is a call of `ask` and then of one `tell_` method. Payoffs are maximised. The learner
    plays Fixed Share, and needs neither the number of rounds nor the number of shifts. A `tell_`
    method that raises an exception leaves it unchanged, still waiting for that round's outcome.

    A learner can be pickled or saved, and its copy proposes exactly the same points.

    Args:
        bounds: A pair ``(low, high)`` for each parameter.
        feedback: What a round reveals. "full" is the whole payoff function, in up to 12
            dimensions. "semi-bandit" is the piece that holds the point, in one dimension.
            "bandit" is the payoff at the point, in up to three dimensions.
        range: A number H if the payoffs lie from 0 to H, or the pair of their bounds.
        seed: The seed of the points.
        max_pieces: A cap of at least 16 on the pieces held, which bounds the memory.
        learning_rate: A fixed learning rate λ. By default it adapts to the payoffs.
        share: A fixed share α of the uniform density. The default is 1/(t + 1) in round t.
    """

    def __init__(
        self,
        bounds: ArrayLike,
        feedback: Feedback = "full",
        range: float | tuple[float, float] = 1,
        seed: int = 0,
        max_pieces: int | None = None,
        learning_rate: float | None = None,
        share: float | None = None,
    ) -> None:
        box = floats("bounds", bounds, 2)
        if box.shape[1] != 2:
            raise ValueError("`bounds` must hold a pair (low, high) for each parameter")
        payoffs = floats("range", range if isinstance(range, Iterable) else (0, range), 1)
        if len(payoffs) != 2:
            raise ValueError(f"`range` must be a number or a pair (low, high), not {range!r}")
        self._tuner = _native.Tuner(
            box.tolist(),
            feedback,
            payoffs.tolist(),
            whole("seed", seed, 0, MAX_SEED),
            None if max_pieces is None else whole("max_pieces", max_pieces, 16),
            learning_rate,
            share,
        )

    def ask(self) -> Floats:
        """The point to play, with an entry for each parameter. It stays the same until told."""
        return self._tuner.ask()

    def tell_steps(self, starts: ArrayLike, payoffs: ArrayLike) -> None:
        """Give full feedback in one dimension, as a step function.

        Each payoff holds from its start up to the next. The starts must increase, and the first
        must be the lower bound of the parameter.
        """
        payoffs = in_order("payoffs", payoffs, labels_of(starts))
        self._tuner.tell_steps(floats("starts", starts, 1), floats("payoffs", payoffs, 1))

    def tell_terms(self, terms: Iterable[Term]) -> None:
        """Give full feedback in any dimension, as a sum of terms."""
        self._tuner.tell_terms(terms)

    def tell_function(self, payoff: Callable[[Floats], float]) -> None:
        """Give full feedback in any dimension, as a function of the point.

        The function is called several hundred times before this returns, and is not kept. An
        exception that it raises passes to the caller.
        """
        self._tuner.tell_function(payoff)

    def tell_interval(self, start: float, end: float, payoff: float) -> None:
        """Give semi-bandit feedback: every point with ``start <= x < end`` pays `payoff`.

        The interval must hold the point played. It may reach past the bounds.
        """
        self._tuner.tell_interval(start, end, payoff)

    def tell_value(self, payoff: float) -> None:
        """Give bandit feedback: what the point played was paid."""
        self._tuner.tell_value(payoff)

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

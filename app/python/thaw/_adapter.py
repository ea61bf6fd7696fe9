"""What a run asks of a framework. Lists "by variable" follow the outline's variables."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from thaw._core import Error

if TYPE_CHECKING:
    from thaw._core import Outline, Plan
    from thaw._state import Buffer, State, Stored

_LEAST_VERSIONS = {"torch": ("PyTorch", (2, 7)), "keras": ("Keras", (3, 7)),
                   "lightning": ("Lightning", (2, 5)), "transformers": ("Transformers", (5, 0))}


def require(package: str, version: str) -> None:
    """Refuses a framework that is too old."""
    title, least = _LEAST_VERSIONS[package]
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < least:
        wanted = ".".join(map(str, least))
        raise Error(f"Thaw needs {title} {wanted} or later, and found {version}. "
                    f"Upgrade it: pip install '{package}>={wanted}'")


class NotFinite(Error):
    """An update was not made, since its gradient is not finite."""


class Cut(NamedTuple):
    """Where the path from a loss breaks, what does it ("argmax"), and the variables behind it."""

    module: str
    cause: str
    variables: Collection[int]


class Reach(NamedTuple):
    """The variables with a differentiable path from a loss, and the cuts on the way to others."""

    variables: Collection[int]
    cuts: Sequence[Cut] = ()


@dataclass
class Step:
    """What happened in a step."""

    losses: Mapping[str, float]
    objectives: Sequence[float]  # Their values, or NaN.
    # By objective: the gradient's length before clipping, for each variable that it updated. A list
    # is by variable, and negative for the others.
    norms: Sequence[Mapping[int, float] | Sequence[float]]
    _: KW_ONLY
    # By variable: the length of its change in a recent step, and its own length.
    measure: tuple[Sequence[float], Sequence[float]] | None = None
    rates: Sequence[float] = ()  # By objective, before any `rate_scale`.
    # By variable: whether the script's own flag held it all through the step. None: as before.
    frozen: Sequence[bool] | None = None
    reach: Mapping[str, Reach] | None = None  # By loss, if the step was traced.
    sequel: str | None = None  # See `State.sequel`.
    remodel: bool = False  # Whether `outline` has other variables or optimizers now.


class Adapter(ABC):
    """A model and its optimizers. It changes neither before `restore` or the first `obey`."""

    model: Any = None  # The user's own, without wrappers.
    name = "Model"  # The run's title, unless the user gives one.
    rank = 0  # Rank 0 writes the run.
    ranks = 1
    sharded = False  # Whether each rank has a part of the state that no other has.

    @abstractmethod
    def outline(self) -> Outline:
        """As things are now, with the flags that `close` would leave."""

    @abstractmethod
    def obey(self, plan: Plan) -> None:
        """Makes the steps from now on follow the plan.

        In the first plan, `resets` is where the counts start: nothing is to be forgotten.
        """

    @abstractmethod
    def loss(self, values: Mapping[str, Any]) -> Any:
        """Notes the losses, and returns the weighted sum of the enabled ones."""

    @abstractmethod
    def end_step(self) -> Step:
        """What has happened since the last call. Raises NotFinite if an update was refused."""

    @abstractmethod
    def close(self) -> None:
        """Takes every hook away and leaves the frozen flags. No plan may have come yet."""

    def stepping(self) -> bool:
        """Whether a step has begun. Commands, validation and saving then wait for its end."""
        return False

    def intact(self) -> bool:
        """Whether `capture` would give the state at the end of the last step."""
        return not self.stepping()

    def completed(self) -> bool:
        """Whether every update of the step has been made, so that only `end_step` is missing."""
        return False

    def before_next_step(self, call: Callable[[], None]) -> bool:
        """Has `call` made once, before the next training pass changes anything, if it can."""
        return False

    def trace_next_step(self) -> None:
        """Asks for `Step.reach`."""

    def own_flags(self) -> Sequence[bool] | None:
        """By variable: whether the script's own flag freezes it now."""
        return None

    def peak_memory(self) -> int | None:
        """The most bytes in use on its device since the last call. None without a device."""
        return None

    def function(self, body: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        raise Error("run.function stands in for tf.function, and this model is not TensorFlow's")

    # State.

    @abstractmethod
    def capture(self) -> State:
        """Comes on rank 0, and if `sharded` on the others too, which give only their own part."""

    @abstractmethod
    def restore(self, state: State, only_weights: bool = False) -> None:
        """Comes on every rank, before the first plan. With `only_weights` it comes between two
        steps, and is for weights, statistics and optimizer state, but not for rates or places."""

    def stored(self, value: Any) -> Stored | None:
        """None unless the value is one of the framework's tensors."""
        return None

    def loaded(self, stored: Stored) -> Any:
        raise Error("the checkpoint holds a tensor of another framework")

    def random_state(self) -> Mapping[str, Buffer]:
        """Of this rank's generators, on all devices. It is asked at every step."""
        return {}

    def set_random_state(self, state: Mapping[str, bytearray]) -> None:
        pass

    def generators(self, loader: Any) -> Sequence[Any]:
        """A loader's own sources of chance, each with `get_state` and `set_state`."""
        return ()

    def begin_epoch(self, loader: Any, epoch: int) -> None:
        pass

    # Trials and probes.

    def set_aside(self, variables: Sequence[int]) -> Callable[[], None]:
        """Copies all that steps which update these variables can change, but for the random state.
        The result puts it back, any number of times, and from the middle of a step too."""
        raise Error("trials are not possible with this framework")

    def probe(self, variables: Sequence[int], step: Callable[[], object]) -> Mapping[int, float]:
        """Calls `step` without an update, and gives the gradient norms of these, held or not."""
        raise Error("probes are not possible with this framework")

    def seed(self, seed: int) -> None:
        pass

    # Several processes.

    def share(self, message: Any) -> Any:
        """Returns rank 0's message on every rank. Most messages are None."""
        return message

    def gather(self, message: Any) -> Sequence[Any]:
        """Returns every rank's message, on every rank."""
        return [message]

    def before_each_step(self, call: Callable[[], None]) -> None:
        """With several ranks: has `call` made at least once before a step's first forward pass."""

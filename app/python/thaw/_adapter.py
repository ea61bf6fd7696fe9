"""What a run asks of a framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from thaw._core import Error

if TYPE_CHECKING:
    from thaw._core import Outline, Plan, State


@dataclass
class Step:
    """The arguments of the binding's `finish_step` and, when there is news, of two more calls."""

    losses: Mapping[str, float]
    objectives: Sequence[float]
    norms: Sequence[Sequence[float]]
    explain: tuple[Sequence[int], Mapping[str, str]] | None = None
    measure: tuple[Sequence[float], Sequence[float]] | None = None


class Adapter(ABC):
    """A model and its optimizers. It changes neither before `restore` or the first `obey`."""

    name = "Model"  # The run's title, unless the user gives one.
    rank = 0  # Rank 0 writes the run.
    ranks = 1

    @abstractmethod
    def outline(self) -> Outline: ...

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
        """What has happened since the last call."""

    @abstractmethod
    def capture(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None:
        """Comes before the first plan, on every rank. Tensors are shaped float32 buffers."""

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

    def function(self, body: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        raise Error("run.function stands in for tf.function, and this model is not TensorFlow's")

    def share(self, message: Any) -> Any:
        """Returns rank 0's message on every rank. Most messages are None."""
        return message

    def before_each_step(self, call: Callable[[], None]) -> None:
        """With several ranks: has `call` made at least once before a step's first forward pass."""

"""The binding to Thaw's session. Lists "by variable" follow the outline's variables."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

__version__: str

class Error(Exception):
    """Bad input, or a file that cannot be written. The message names the place and the cause."""

class Variable(TypedDict):
    name: str  # Dotted, and at or below the name of a layer that binds it.
    shape: Sequence[int]
    frozen: bool
    adapter: NotRequired[bool]  # Of LoRA or the like.
    untrainable: NotRequired[str]  # Why, as in "is quantised".

class Layer(TypedDict):
    name: str  # Dotted. No name is both a layer's and the beginning of another layer's.
    type: str
    summary: str
    variables: Mapping[str, int]  # By their full names here, which differ from their own if tied.

class Objective(TypedDict):
    name: str
    optimizer: str
    learning_rate: float  # At its scheduler's peak.
    variables: Sequence[int]  # Those that it trains, or would once they are thawed.
    settings: NotRequired[Mapping[str, Any]]  # For comparing runs.
    no_rate_scale: NotRequired[str]  # Why its variables cannot have rates of their own.

class Outline(TypedDict):
    framework: str  # Such as "PyTorch 2.10.0".
    variables: Sequence[Variable]
    layers: Sequence[Layer]  # From the input to the output, as far as that is known.
    objectives: Sequence[Objective]
    losses: Sequence[str]  # Those known already. Others join when they are first recorded.
    loss_weights: NotRequired[Mapping[str, float]]  # To start from, in place of 1.
    steers_losses: NotRequired[bool]  # False: commands that would change a loss are refused.
    aliases: NotRequired[Mapping[str, str]]  # Other dotted names of layers, and their own.

class ObjectivePlan(TypedDict):
    name: str
    enabled: bool
    learning_rate: float
    rate_commanded: bool  # Until then the script's own rate counts.
    allowed: list[bool]  # By variable: enabled, listed, not waiting, not frozen by a command.
    updates: list[bool]  # Allowed, and not frozen.

class Plan(TypedDict):
    """What the next step is to do. It is plain data, so it can be sent to other ranks."""

    frozen: list[bool]  # Where no command has a say, the script's flag as it was last told.
    commanded: list[bool]  # Whether a command has set the flag. If not, it is the script's.
    rate_scale: list[float]
    resets: list[int]  # By variable. When it rises, the variable's optimizer state is forgotten.
    objectives: list[ObjectivePlan]
    losses: dict[str, tuple[bool, float]]  # Enabled, and weight. Any other loss is on, with 1.

class State(TypedDict):
    """Tensors are C-contiguous float32 buffers, whose bits are kept whatever they are."""

    weights: Mapping[str, Any]  # What an export of the weights holds, under these names.
    others: Mapping[str, Any]  # The optimizers' state and the like.
    text: str  # Whatever else the adapter needs back.

class Script:
    """A run whose steps a script computes. One thread uses it at a time."""

    def __init__(self, out: str | None, name: str, outline: Outline, schedule: str | None,
                 resume: bool, capture: Callable[[], State]) -> None:
        """Makes the run, or with `resume` goes on from its latest checkpoint if there is one.

        Without `out` it lies in the user's folder of runs. `capture` is called for each checkpoint,
        from within any method here. The commands that are due have been applied on return.
        """

    @property
    def folder(self) -> str: ...
    @property
    def steps_done(self) -> int: ...
    @property
    def finished(self) -> bool:
        """Whether the run has been stopped, or has reached a last step that the window set."""
    def news(self) -> tuple[int, bool, list[str]]:
        """A number that changes whenever `plan` may have; `finished`; and what the user should be
        told, each once: findings, damage, requests that were refused."""
    def plan(self) -> Plan: ...
    def restored(self) -> State | None:
        """After a resume, once: the checkpoint's state, whose tensors are shaped memoryviews."""
    def finish_step(self, losses: Mapping[str, float], objectives: Sequence[float],
                    norms: Sequence[Sequence[float]]) -> None:
        """Records a step. `objectives` has their values, or NaN. `norms` is by objective and then
        by variable: the gradient's length before clipping, or negative without an update."""
    def attend(self) -> float:
        """Applies what is due and serves requests. Returns the seconds to wait before calling it
        again, or 0 if the next step may be taken (or the run is finished)."""
    def validation(self, values: Mapping[str, float]) -> None:
        """Adds to the last step's row. Call `attend` afterwards: a rule may have fired."""
    def explain(self, ungraded: Sequence[int], cuts: Mapping[str, str]) -> None:
        """Says which variables should train and get no gradient, in place of what was said before.
        `cuts` has the modules at which the path breaks, each with what does it ("argmax") or ""."""
    def measure(self, moved: Sequence[float], lengths: Sequence[float]) -> None:
        """By variable: the length of its change in a recent step, and its own length."""
    def send(self, command: str) -> None: ...
    def save(self) -> str: ...
    def close(self, checkpoint: bool = True) -> None:
        """Pass False if the weights may be halfway through a step."""


def lengths_at(arrays: Sequence[tuple[int, int]]) -> list[float]:
    """The Euclidean lengths of float32 arrays, each given by its address and its count."""

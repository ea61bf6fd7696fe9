"""The binding to Thaw's session. Lists "by variable" follow the outline's variables."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from thaw._adapter import Step
from thaw._course import Course
from thaw._state import Buffer, State

__version__: str

class Error(Exception):
    """Bad input, or a file that cannot be written. The message names the place and the cause."""

class WriteError(Error):
    """The latter."""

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

class Options(TypedDict):
    out: str | None  # None: in the user's folder of runs.
    name: str
    schedule: str | None
    resume: bool
    losses: Sequence[str]
    checkpoints: bool | float
    settings: Mapping[str, Any]

class Stream:
    """A tensor in a checkpoint."""

    dtype: str
    shape: list[int]
    size: int  # In bytes.
    def read_into(self, target: Buffer, first_byte: int, /) -> None: ...

class Checkpoint(TypedDict):
    weights: dict[str, Stream]
    others: dict[str, Stream]
    text: str
    format: int
    step: int
    plan: Plan  # With its steering, and no updates.

class Script:
    """A run whose steps a script computes. One thread uses it at a time."""

    def __init__(self, course: Course, options: Options, outline: Outline, step: int | None,
                 bookmark: str | None, left: Outline | None, /) -> None:
        """Makes the run or goes on with it; `Start` explains the last three. The commands that are
        due have been applied on return. Any method may call the course's keeper, lender or adapter.
        """

    folder: str
    steps_done: int
    finished: bool  # Stopped, or at a last step that the window has set.
    paused: bool
    resumed: bool
    watched: bool  # By a window.
    stopped_by_hand: bool
    def checkpoint(self) -> str | None:
        """One with tensors, of the step at which the run was opened."""
    def news(self, may_restore: bool,
             /) -> tuple[Plan | None, bool, bool, str | None, list[str]] | None:
        """A new plan, `finished`, whether to trace the next step, a checkpoint whose weights are to
        be restored, and the warnings. None if there is none of these."""
    def warnings(self) -> list[str]:
        """What the user should be told, each once: findings, damage, refused requests."""
    def finish_step(self, step: Step, logged: Mapping[str, float], /) -> None: ...
    def apply_due(self) -> None:
        """Applies the commands that are due, and serves no request."""
    def attend(self) -> float:
        """Applies what is due and serves requests. Returns the seconds to wait before calling it
        again, or 0 if the next step may be taken (or the run is finished)."""
    def validation(self, values: Mapping[str, float], /) -> None:
        """Adds to the last step's row. Call `apply_due` afterwards: a rule may have fired."""
    def follow_flags(self, frozen: Sequence[bool], /) -> None: ...
    def send(self, command: str, /) -> None: ...
    def pause_at(self, problem: str, /) -> bool:
        """Pauses if a window is watching, and says whether one is."""
    def want_checkpoint(self, saved: bool) -> str:
        """Makes one due, and returns the path that it will have."""
    def checkpoint_due(self, timed: bool) -> bool:
        """Without `timed`, only one that cannot wait counts."""
    def write_checkpoints(self) -> None: ...
    def secure(self) -> None:
        """Puts all on the disk that a resume from here needs."""
    def bookmark(self) -> str: ...
    def row(self) -> dict[str, float]: ...
    def status(self, form: str, /) -> str: ...
    def take_commands(self) -> list[tuple[int, str]]: ...
    def lend(self, validates: bool, /) -> None: ...
    def trial(self, commands: Sequence[str], steps: int, seeds: int, /) -> list[dict[str, Any]]: ...
    def probe(self, names: Sequence[str], /) -> dict[str, float]: ...
    def close(self, checkpoint: bool, /) -> None:
        """Pass False if the weights may be halfway through a step."""

def read_checkpoint(file: str, verified: bool = True) -> Checkpoint:
    """Reads no tensor if the file has been `verified` already."""
def write_part(run: str, step: int, rank: int, ranks: int, state: State, /) -> str | int:
    """One rank's part of a checkpoint. Returns the name of its file, or the system's error."""
def status(run: str, form: str, /) -> str:
    """`form` is "text", "html" or "json"."""
def send(run: str, request: str, /) -> str:
    """Returns what was done, in words."""
def export(run: str, file: str, step: int | str | None, checkpoint: bool,
           /) -> tuple[int, list[str]]:
    """Returns the step, and the warnings."""
def lengths_at(arrays: Sequence[tuple[int, int]]) -> list[float]:
    """The Euclidean lengths of float32 arrays, each given by its address and its count."""

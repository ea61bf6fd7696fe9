"""A run whose steps a script computes, whatever its framework."""

from __future__ import annotations

import atexit
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeVar

from thaw import _core
from thaw._adapter import Adapter
from thaw._core import Error, Script
from thaw._course import Course, Start
from thaw._lender import Lent
from thaw._messages import numbers, warn
from thaw._window import open_window

if TYPE_CHECKING:
    from thaw._core import Outline

Batch = TypeVar("Batch")


class Run:
    """What `thaw.attach` returns."""

    def __init__(self, adapter: Adapter, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None, losses: Sequence[str] = (),
                 checkpoints: bool | float = True, keep: Mapping[str, Any] | None = None,
                 settings: Mapping[str, Any] | None = None, start: Start | None = None) -> None:
        self._adapter = adapter
        self._told_of_stop = False
        self._stopped_between_steps = False  # The loop cannot know before its next step.
        self._row: dict[str, float] = {}
        self._bookmark = ""
        self._left: Outline | None = None
        self._commands: list[tuple[int, str]] = []
        self._on_close: Callable[[str, Outline | None], None] | None = None
        try:
            if not (isinstance(checkpoints, bool)
                    or isinstance(checkpoints, Real) and 0 < checkpoints < math.inf):
                raise Error("checkpoints: expected True, False or the seconds between them, "
                            f"found {checkpoints!r}")
            self._course = Course(adapter, {
                "out": None if out is None else os.fspath(out), "name": name or adapter.name,
                "schedule": None if schedule is None else os.fspath(schedule), "resume": resume,
                "losses": [losses] if isinstance(losses, str) else list(losses),
                "checkpoints": checkpoints, "settings": _plain(_as_mapping(settings))}, keep or {})
        except BaseException:
            adapter.close()
            raise
        try:
            self._course.open(start or Start())
        except BaseException:
            self._course.close(checkpoint=False)
            raise
        atexit.register(self._close)
        if window and adapter.rank == 0:
            open_window(self.folder)

    @property
    def folder(self) -> str:
        return self._course.folder

    @property
    def steps_done(self) -> int:
        return self._course.steps_done

    @property
    def finished(self) -> bool:
        """Whether the run has been stopped. Further steps update nothing."""
        return self._course.finished

    @property
    def row(self) -> dict[str, float]:
        """The last step's filled cells, by column. Empty on other ranks than 0."""
        script = self._course.script
        return script.row() if script is not None else dict(self._row)

    @property
    def frozen(self) -> list[str]:
        """The frozen variables, in the model's order."""
        variables = (self._left or self._adapter.outline())["variables"]
        plan = self._course.plan
        if self._left is not None or plan is None:
            return [each["name"] for each in variables if each["frozen"]]
        own = self._adapter.own_flags() or self._course.own_flags or plan["frozen"]
        return [each["name"] for each, commanded, frozen, flag
                in zip(variables, plan["commanded"], plan["frozen"], own)
                if (frozen if commanded else flag)]

    def loss(self, /, **values: Any) -> Any:
        """Records each loss, and returns the weighted sum of the enabled ones."""
        self._require_open("loss")
        if not values:
            raise Error("run.loss: expected losses by name, as in run.loss(error=value)")
        return self._adapter.loss(values)

    def log(self, /, **values: Any) -> None:
        """Records `metric/NAME` for the step that the next `step` ends."""
        self._require_open("log")
        if not self._course.lender.busy and self._adapter.rank == 0:
            self._course.logged.update(numbers(values, "run.log"))

    def step(self) -> bool:
        """Ends a step, applies what is due and waits while paused. False once the run is over."""
        self._require_own_turn("step")
        was_finished = self.finished
        self._course.step()
        if was_finished and self._stopped_between_steps:
            self._stopped_between_steps = False
        elif was_finished and not self._told_of_stop:
            self._told_of_stop = True
            warn("The run has been stopped, so steps update nothing. Leave the loop when "
                 "run.step() returns False")
        return not self.finished

    def validation(self, /, **values: Any) -> None:
        """Records `validation/NAME` for the last step."""
        self._require_open("validation")
        converted = numbers(values, "run.validation")
        course, finished = self._course, self.finished
        if not (course.lender.busy or course.keeper.place.behind):
            self._mark()
            course.between_steps(lambda script: script.validation(converted))
            self._stopped_between_steps |= self.finished and not finished

    def send(self, command: str) -> None:
        """Applies a command, written as in a schedule: 'freeze = ["A"]'."""
        self._require_own_turn("send")
        if not self._course.keeper.place.behind:
            self._course.between_steps(lambda script: script.send(command))

    def save(self) -> str | None:
        """Writes a checkpoint. Returns its path, but not within a step or on other ranks than 0."""
        self._require_own_turn("save")
        if self._course.keeper.place.behind:
            return None
        self._mark()
        path: str | None = self._course.between_steps(partial(Script.want_checkpoint, saved=True))
        return path if self._adapter.sharded or os.path.exists(path or "") else None

    def batches(self, loader: Iterable[Batch], epochs: int | None = 1) -> Iterator[Batch]:
        """The loader's batches, from where a resumed run was, until it is stopped. With `epochs`
        None there is no other end."""
        def may_go_on() -> bool:
            self._course.catch_up(last=False)
            return not (self.finished or self._course.closed)

        self._require_open("batches")
        return self._course.keeper.place.batches(loader, epochs, may_go_on)

    def allow_trials(self, step: Callable[[Any], object], batches: Callable[[int], Iterable[Any]],
                     validate: Callable[[], Mapping[str, Any]] | None = None) -> None:
        """Lends Thaw the script's step, for trials and probes.

        `step(batch)` makes one update, without `run.step`. `batches(seed)` gives the same batches
        whenever it gets the same seed. `validate()` returns a dict of values.
        """
        self._require_own_turn("allow_trials")
        for name, each in {"step": step, "batches": batches, "validate": validate or step}.items():
            if not callable(each):
                raise Error(f"run.allow_trials: {name} must be a function, and is a "
                            + type(each).__name__)
        self._course.lender.lent = Lent(step, batches, validate)
        if self._course.script is not None:
            self._course.script.lend(validate is not None)

    def trial(self, *commands: str, steps: int, seeds: int = 3) -> list[dict[str, Any]]:
        """Trains a branch for each command and seed beside a control, and then puts all back.
        Without commands it tries thawing each frozen part. Returns the rows, best first."""
        self._require_between_steps("trial")
        rows: list[dict[str, Any]] = self._course.ask(
            lambda script: script.trial(commands, steps, seeds))
        return rows

    def probe(self, names: str | Sequence[str] = "*") -> dict[str, float]:
        """Each variable's gradient norm on the first batch of seed 0, held or not. Those that no
        loss reaches are left out."""
        self._require_between_steps("probe")
        norms: dict[str, float] = self._course.ask(
            lambda script: script.probe([names] if isinstance(names, str) else names))
        return norms

    def function(self, body: Callable[..., Any] | None = None, **options: Any) -> Any:
        """In place of `tf.function`: keeps one trace for each set of trained variables."""
        if body is None:
            return partial(self.function, **options)
        return self._adapter.function(body, **options)

    def close(self) -> None:
        """Writes a last checkpoint and takes the hooks away. Frozen variables stay frozen."""
        self._close(together=sys.exc_info()[1] is None)

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close(together=exception[0] is None)

    def __str__(self) -> str:
        return self._status("text").rstrip()

    def __repr__(self) -> str:
        return f"<thaw.Run {self.folder!r} at step {self.steps_done}>"

    def _repr_html_(self) -> str:
        return self._status("html")

    # For the trainers' callbacks.

    def bookmark(self) -> str:
        """The step and its steering, for a trainer's own checkpoint. Only rank 0 has it."""
        course = self._course
        if course.script is None:
            return self._bookmark
        if course.keeper.keep and not self._adapter.stepping():
            course.between_steps(partial(Script.want_checkpoint, saved=False))
        return course.script.bookmark()

    def take_commands(self) -> list[tuple[int, str]]:
        """The commands since the last call, with their steps, in words."""
        taken, self._commands = self._commands, []
        return taken + (self._course.script.take_commands() if self._course.script else [])

    def remodel(self) -> None:
        """Follows new variables or optimizers. Every rank calls it, between two steps."""
        self._course.remodel()

    def _close(self, together: bool = False, last: Callable[[Script], None] | None = None) -> None:
        def remember(script: Script) -> None:
            self._row, self._bookmark = script.row(), script.bookmark()
            self._commands += script.take_commands()
            if last is not None:
                last(script)

        if not self._course.closed:
            atexit.unregister(self._close)
            try:
                self._left = self._adapter.outline()
            finally:
                try:
                    self._course.close(together=together, last=remember)
                finally:
                    if self._on_close is not None:
                        self._on_close(self._bookmark, self._left)

    def _mark(self) -> None:
        if not self._adapter.stepping():
            self._course.keeper.place.mark()

    def _status(self, form: str) -> str:
        script = self._course.script
        if script is None:
            return _core.status(self.folder, form)
        if not self._adapter.stepping():
            self._course.tell_flags()
        return script.status(form)

    def _require_open(self, method: str) -> None:
        if self._course.closed:
            raise Error(f"run.{method}: the run has been closed")

    def _require_own_turn(self, method: str) -> None:
        self._require_open(method)
        if self._course.lender.busy:
            raise Error(f"run.{method} was called by a function that run.allow_trials has lent. "
                        "Call it in the loop around that function")

    def _require_between_steps(self, method: str) -> None:
        self._require_own_turn(method)
        if self._adapter.stepping():
            raise Error(f"run.{method}: a step has begun. Call run.step() first")


def _as_mapping(settings: Any) -> Mapping[str, Any]:
    """Takes argparse's result and a dataclass too."""
    if settings is None or isinstance(settings, Mapping):
        return settings or {}
    if not hasattr(settings, "__dict__"):
        raise Error(f"settings: expected a dict, found a {type(settings).__name__}")
    return dict(vars(settings))


def _plain(value: Any, depth: int = 0) -> Any:
    """What TOML can hold. Anything else is compared by its text."""
    if isinstance(value, Mapping) and depth < 16:
        return {str(key): _plain(each, depth + 1) for key, each in value.items()}
    if isinstance(value, (list, tuple)) and depth < 16:
        return [_plain(each, depth + 1) for each in value]
    if isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value) if abs(int(value)) < 2 ** 63 else str(value)
    if isinstance(value, Real) and math.isfinite(value):
        return float(value)
    return str(value).encode(errors="backslashreplace").decode()

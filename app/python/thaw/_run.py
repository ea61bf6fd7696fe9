"""A run whose steps a script computes, whatever its framework."""

from __future__ import annotations

import atexit
import os
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from thaw._adapter import Adapter, Step
from thaw._core import Error, Script

if TYPE_CHECKING:
    from thaw._core import Plan


class RunWarning(UserWarning):
    """Something that the user should know, and that does not stop the run."""


class Run:
    """What `thaw.attach` returns.

    With several processes, rank 0 holds the session and tells the others its news at two points
    that all of them pass: the end of a step, and the start of the next. So `send`, `validation`
    and `save` may be called on every rank or on rank 0 alone.
    """

    def __init__(self, adapter: Adapter, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None,
                 losses: Sequence[str] = ()) -> None:
        self._adapter = adapter
        self._script: Script | None = None
        self._process = os.getpid()
        self._folder = ""
        self._steps_done = 0
        self._finished = False
        self._told_of_stop = False
        self._stopped_by_validation = False  # The loop cannot know before its next step.
        self._closed = False
        self._recording = False  # The adapter has ended a step that the session has not.
        self._caught_up = False
        self._revision: tuple[int, bool] | None = None
        self._postponed: list[Callable[[], object]] = []

        def start() -> dict[str, Any]:
            outline = adapter.outline()
            named = [losses] if isinstance(losses, str) else losses
            outline["losses"] = list(dict.fromkeys([*outline["losses"], *named]))
            script = self._script = Script(
                None if out is None else os.fspath(out), name or adapter.name, outline,
                None if schedule is None else os.fspath(schedule), resume, adapter.capture)
            if window:
                _open_window(script.folder)
            return {"folder": script.folder, "steps": script.steps_done, "state": script.restored()}

        try:
            begun = self._on_rank_0(start)
            self._folder, self._steps_done = begun["folder"], begun["steps"]
            if begun["state"] is not None:
                adapter.restore(begun["state"])
            self._attend(wait=False)
            adapter.before_each_step(self._catch_up)
        except BaseException:
            self._close(checkpoint=False)
            raise
        atexit.register(self.close)

    @property
    def folder(self) -> str:
        return self._folder

    @property
    def steps_done(self) -> int:
        return self._steps_done

    @property
    def finished(self) -> bool:
        """Whether the run has been stopped. Further steps update nothing."""
        return self._finished

    def loss(self, /, **values: Any) -> Any:
        """Records each loss, and returns the weighted sum of the enabled ones."""
        self._require_open("loss")
        if not values:
            raise Error("run.loss: expected losses by name, as in run.loss(error=value)")
        return self._adapter.loss(values)

    def step(self) -> bool:
        """Ends a step, applies what is due and waits while paused. False once the run is over."""
        self._require_open("step")
        self._catch_up()
        self._caught_up = False
        step = self._end_step()
        if self._finished:
            self._recording = False
            self._postponed.clear()
            if self._stopped_by_validation:
                self._stopped_by_validation = False
            elif not self._told_of_stop:
                self._told_of_stop = True
                warn("The run has been stopped, so steps update nothing. Leave the loop when "
                     "run.step() returns False")
            return False
        self._attend(wait=True, step=step)
        return not self._finished

    def validation(self, /, **values: Any) -> None:
        """Records `validation/NAME` for the last step."""
        self._require_open("validation")
        numbers = {name: _number(name, value) for name, value in values.items()}
        finished = self._finished
        self._between_steps(lambda script: script.validation(numbers))
        self._stopped_by_validation |= self._finished and not finished

    def send(self, command: str) -> None:
        """Applies a command, written as in a schedule: 'freeze = ["A"]'."""
        self._require_open("send")
        self._between_steps(lambda script: script.send(command))

    def save(self) -> str | None:
        """Writes a checkpoint. Returns its path, but not within a step or on other ranks than 0."""
        self._require_open("save")
        path: str | None = self._between_steps(lambda script: script.save())
        return path

    def function(self, body: Callable[..., Any] | None = None, **options: Any) -> Any:
        """In place of `tf.function`: keeps one trace for each set of trained variables."""
        if body is None:
            return partial(self.function, **options)
        return self._adapter.function(body, **options)

    def close(self) -> None:
        """Writes a last checkpoint and takes the hooks away. Frozen variables stay frozen."""
        if self._closed or os.getpid() != self._process:
            return
        try:
            if self._script and not (self._recording or self._finished) \
                    and self._adapter.completed():
                self._record(self._script, self._end_step())
        finally:
            self._close(checkpoint=not self._recording and self._adapter.intact())

    def __enter__(self) -> Run:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _close(self, checkpoint: bool) -> None:
        self._closed = True
        atexit.unregister(self.close)
        script, self._script = self._script, None
        try:
            if script is not None:
                script.close(checkpoint)
        finally:
            self._adapter.close()
        for text in script.news()[2] if script is not None else ():
            warn(text)

    def _end_step(self) -> Step:
        """A step that fails before any update has left the weights as the last step did."""
        intact, self._recording = self._adapter.intact(), True
        try:
            step = self._adapter.end_step()
        except Error:
            self._recording = not intact
            raise
        self._steps_done += not self._finished
        return step

    def _require_open(self, method: str) -> None:
        if self._closed:
            raise Error(f"run.{method}: the run has been closed")

    def _between_steps(self, act: Callable[[Script], Any]) -> Any:
        if self._script is None:
            return None
        if self._adapter.stepping():
            self._postponed.append(partial(act, self._script))
            return None
        result = act(self._script)
        if self._adapter.ranks == 1:
            self._attend(wait=True)
        return result

    def _catch_up(self) -> None:
        """Tells the other ranks what rank 0 has done since the last step."""
        if self._adapter.ranks > 1 and not self._caught_up:
            self._caught_up = True
            self._attend(wait=True, only_news=self._adapter.stepping())

    def _attend(self, wait: bool, step: Step | None = None, only_news: bool = False) -> None:
        """Ranks hear of each wait, so that a long pause never runs into their time-out."""
        while news := self._on_rank_0(partial(self._news, step, only_news)):
            step = None
            if "plan" in news:
                self._finished = news["finished"]
                self._adapter.obey(news["plan"])
            if not (wait and "wait" in news):
                break
            time.sleep(news["wait"] if self._script is not None else 0)
        self._recording = False

    def _news(self, step: Step | None, only_news: bool) -> dict[str, Any] | None:
        script = self._script
        assert script is not None
        if step is not None:
            self._record(script, step)
        news: dict[str, Any] = {}
        if not only_news and (seconds := script.attend()):
            news["wait"] = seconds
        revision, finished, texts = script.news()
        if (revision, finished) != self._revision:
            self._revision = revision, finished
            news.update(plan=_plan(script), finished=finished)
        for text in texts:
            warn(text)
        return news or None

    def _record(self, script: Script, step: Step) -> None:
        if step.explain is not None:
            script.explain(*step.explain)
        if step.measure is not None:
            script.measure(*step.measure)
        script.finish_step(step.losses, step.objectives, step.norms)
        self._recording = False
        while self._postponed:
            self._postponed.pop(0)()

    def _on_rank_0(self, work: Callable[[], Any]) -> Any:
        """Gives every rank the result, or the error."""
        if self._adapter.ranks == 1:
            return work()
        if self._adapter.rank > 0:
            result = self._adapter.share(None)
            if isinstance(result, Error):
                raise result
            return result
        try:
            result = work()
        except Exception as error:
            self._adapter.share(Error(str(error)))
            raise
        return self._adapter.share(result)


def _plan(script: Script) -> Plan:
    plan = script.plan()
    if script.finished:
        for objective in plan["objectives"]:
            objective["allowed"] = objective["updates"] = [False] * len(objective["updates"])
    return plan


def _number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"run.validation: {name} is not one number: {error}") from error


def warn(text: str) -> None:
    """It is about the run, and not about any line of code."""
    warnings.warn_explicit(text, RunWarning, "thaw", 0)


def _open_window(folder: str) -> None:
    """The window has a session of its own, so that neither's end or Ctrl+C reaches the other."""
    def show() -> None:
        if status := process.wait():
            warn(f"The window ended with status {status}. `thaw {folder}` opens it again")

    try:
        process = subprocess.Popen(["thaw", os.path.abspath(folder)], start_new_session=True,
                                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                   stderr=subprocess.DEVNULL)
    except OSError as error:
        warn(f"The window cannot be opened ({error}). It needs the desktop app on the PATH")
    else:
        threading.Thread(target=show, daemon=True).start()

"""Steers Keras's own training loop."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import keras

from thaw._core import Error
from thaw._run import Run

if TYPE_CHECKING:
    from thaw._core import Outline
    from thaw._keras.fit import FitAdapter

# Keras tells no callback that `fit` has raised, so such a run stays open until it is in the way.
_open: list[Steer] = []


class Steer(keras.callbacks.Callback):
    """A callback for `fit`, with the arguments of `thaw.attach`. A step is one update.

    `optimizer` is needed only if the model's own `train_step` uses some that are not among its
    attributes. Given to another `fit`, the callback goes on with the same run.
    """

    def __init__(self, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None, losses: Sequence[str] = (),
                 optimizer: Any = None) -> None:
        super().__init__()
        self._out, self._schedule, self._window, self._resume = out, schedule, window, resume
        self._name, self._losses, self._optimizer = name, losses, optimizer
        self._run: Run | None = None
        self._adapter: FitAdapter
        self._left: Outline | None = None  # The model as the last `fit` left it.
        self._epoch = self._batch = 0
        self._first = 0, 0  # The epoch and the batch with which training goes on.
        self._trained = False

    @property
    def run(self) -> Run:
        if self._run is None:
            raise Error("Steer.run: there is no run before fit has begun")
        return self._run

    def on_train_begin(self, logs: Any = None) -> None:
        from thaw._keras.fit import FitAdapter
        for other in list(_open):
            if other is self or other._adapter.model is self.model or (
                    self._out is not None
                    and os.path.realpath(self._out) == os.path.realpath(other.run.folder)):
                other.close()
        goes_on = self._left is not None and self._adapter.model is self.model
        adapter = FitAdapter(self.model, self._optimizer, goes_on, bool(self._losses))
        outline = adapter.outline()
        self._run = Run(adapter, self.run.folder if goes_on else self._out, self._schedule,
                        self._window and not goes_on, self._resume or goes_on, name=self._name,
                        losses=self._losses)
        self._adapter = adapter
        _open.append(self)
        adapter.hooks.set(self.model, "train_function", self._train)
        adapter.hooks.wrap(self.model, "make_train_function", self._keep_train_function)
        adapter.hooks.wrap(self.model, "fit", self._fit_again)
        if goes_on and self._left is not None:
            self._send_changes(self._left, outline)
        self._first = 0, 0
        if adapter.position and adapter.position["batches"] == self.params.get("steps"):
            epoch, batch = adapter.position["epoch"], adapter.position["batch"]
            self._first = (epoch + 1, 0) if batch == self.params.get("steps") else (epoch, batch)
            adapter.hooks.set(self.model, "_initial_epoch", self._first[0])
        self.model.stop_training = self.run.finished

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._batch = batch

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self._trained:
            return
        self._trained = False
        objective = self._adapter.objectives[0]
        if objective.batches > 1 and int(objective.inner._iterations) % objective.batches:
            return
        try:
            if not self.run.step():
                self.model.stop_training = True
        except BaseException:
            self.close()
            raise

    def on_test_begin(self, logs: Any = None) -> None:
        if self in _open:
            self._adapter.begin_validation()

    def on_epoch_end(self, epoch: int, logs: Mapping[str, Any] | None = None) -> None:
        if self.run.steps_done and (values := self._adapter.validation(logs or {})):
            self._adapter.resting = True
            self.run.validation(**values)
            self._adapter.resting = False
        if self.run.finished:
            self.model.stop_training = True

    def on_train_end(self, logs: Any = None) -> None:
        self._adapter.resting = True
        if not self.run.finished:
            self._adapter.position = None
        self.close()

    def close(self) -> None:
        """Ends the run, as the end of `fit` does. Useful after `fit` has raised."""
        if self in _open:
            _open.remove(self)
            self.run.close()
            self._left = self._adapter.as_left()

    def _train(self, batches: Any) -> Any:
        if self.run.finished or (self._epoch, self._batch) < self._first:
            next(batches)
            return {}
        after = {"epoch": self._epoch, "batch": self._batch + 1,
                 "batches": self.params.get("steps")}
        try:
            logs = self._adapter.train(batches)
            self._adapter.position = after
        except KeyboardInterrupt:
            # Python is interrupted only once a compiled step is over, so that step counts.
            if self._adapter.completed():
                self._adapter.position = after
            self.close()
            raise
        self._trained = True
        return logs

    def _keep_train_function(self, make: Callable[..., Any], force: bool = False) -> None:
        self.model.train_function = self._train

    def _fit_again(self, fit: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.close()
        return fit(*args, **kwargs)

    def _send_changes(self, before: Outline, now: Outline) -> None:
        """What the script has done between two calls of `fit` becomes commands."""
        for command, frozen in ("freeze", True), ("unfreeze", False):
            if names := [new["name"] for old, new in zip(before["variables"], now["variables"])
                         if old["frozen"] != new["frozen"] == frozen]:
                self.run.send(f"{command} = {json.dumps(names, ensure_ascii=False)}")
        for was, objective in zip(before["objectives"], now["objectives"]):
            if was["learning_rate"] != objective["learning_rate"]:
                self.run.send(f"learning_rate = {objective['learning_rate']!r}\n"
                              f"objective = {json.dumps(objective['name'], ensure_ascii=False)}")

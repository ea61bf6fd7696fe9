"""Sits in one call of Keras's `fit`: around its callbacks, and in place of its train_function."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw import _chance
from thaw._callback import TrainerState
from thaw._keras import lending, loggers, private, state
from thaw._keras.fit import FitAdapter
from thaw._keras.hooks import swapped
from thaw._keras.progress import Progress

if TYPE_CHECKING:
    from thaw._run import Run
    from thaw.keras import Steer


def _foresee(schedule: Callable[..., float], epochs: int, rate: float) -> float:
    """The highest rate that a LearningRateScheduler gives."""
    rates = []
    for epoch in range(min(epochs, 10000)):
        try:
            rate = schedule(epoch, rate)
        except TypeError:
            rate = schedule(epoch)
        rates.append(rate := float(rate))
    return max(rates, default=rate)


class Loop:
    def __init__(self, steer: Steer, optimizer: Any, names_losses: bool) -> None:
        self._steer, self._model, self._fit = steer, steer.model, private.frame_of_fit()
        self._list, self.epochs = self._fit["callbacks"], self._fit["epochs"]
        self.progress = Progress(self._fit)
        self.adapter = FitAdapter(self._model, optimizer, self.progress, names_losses)
        self._backup = next((one for one in self._list.callbacks
                             if isinstance(one, keras.callbacks.BackupAndRestore)), None)
        for one in self._list.callbacks:
            if isinstance(one, keras.callbacks.LearningRateScheduler):
                for objective in self.adapter.objectives:
                    if objective.outer is self._model.optimizer:
                        objective.rate.foresee = partial(_foresee, one.schedule, self.epochs)
        self._chance = _chance.random_state(self.adapter)
        self._skips = 0  # Batches of this epoch that were trained before a resume.
        self._trained = False  # A batch has been, and the run has not heard of it.
        self._cut_short = False  # The run has stopped amid the epoch.
        self._averaged: list[int] | None = None
        self._callbacks: list[Any] = []

    @property
    def _run(self) -> Run:
        return self._steer.run

    def read_backup(self, may_load: bool = True) -> TrainerState | None:
        """With BackupAndRestore, its file decides where the run is."""
        backup, adapter = self._backup, self.adapter
        if backup is None:
            return None
        adapter.files.backup = backup.backup_dir, lambda saved: adapter.with_progress(
            saved, step=self._run.steps_done, bookmark=self._run.bookmark())
        if not may_load:
            return TrainerState(self._run.steps_done, self._run.bookmark())
        self._model._initial_epoch = None  # Keras would keep the backup's for every later fit.
        adapter.hooks.set(self._model, "_initial_epoch", None)
        rider = adapter.files.read(backup.on_train_begin)
        adapter.hooks.set(backup, "on_train_begin", lambda logs=None: None)
        notes = json.loads(rider.text) if rider else {}
        if rider is not None and "bookmark" in notes:
            state.restore(adapter, rider, beside_file=True)
            adapter.take_progress(rider)
            return TrainerState(notes["step"], notes["bookmark"])
        if not self._model._initial_epoch:
            return TrainerState(0, None)
        self.progress.move(epoch=self._model._initial_epoch)  # It was made without Thaw.
        for objective in adapter.objectives:
            objective.slots.count_as_optimizer()
        return TrainerState(int(adapter.objectives[0].inner.iterations), None)

    def enter(self, begins: bool) -> None:
        """Once the run is open. The hooks go when it closes."""
        model, hooks, call = self._model, self.adapter.hooks, keras.callbacks.LambdaCallback
        first = call(on_epoch_begin=self._before_epoch, on_train_batch_begin=self._before_batch,
                     on_epoch_end=lambda epoch, logs: self.progress.hold(),
                     on_train_end=self._end)
        last = call(on_epoch_begin=self._begin_epoch, on_train_batch_begin=self._begin_batch,
                    on_epoch_end=self._end_epoch)
        # A backup is made last, so that it has what the other callbacks have done.
        others = [one for one in self._list.callbacks if one is not self._backup]
        self._callbacks = [first, *others, last, *([self._backup] if self._backup else [])]
        hooks.set(self._list, "callbacks", self._callbacks)
        type(model).make_train_function(model, force=True)  # What the model has after the run.
        hooks.set(model, "train_function", self._train)
        hooks.set(model, "make_train_function", self._keep_train_function)
        hooks.wrap(model, "fit", self._fit_again)
        loggers.hook(hooks, others, self._run, self.adapter, self.end_batch)
        for one in others:
            if isinstance(one, keras.callbacks.SwapEMAWeights):
                for name in ("on_epoch_begin", "on_epoch_end", "on_test_begin", "on_test_end"):
                    hooks.wrap(one, name, self._swap_averages)
        if not self._run.finished:
            lending.lend(self._run, self.adapter, self._fit)
        if begins:
            self._go_to_place()

    def _go_to_place(self) -> None:
        place, hooks = self.progress.place, self.adapter.hooks
        if self._run.finished or place["over"] or place["epoch"] >= self.epochs:
            hooks.set(self._model, "_initial_epoch", self.epochs)
        elif self.progress.resumed is not None:
            # The data may shuffle by Python's or NumPy's numbers, so they go the same way again.
            resumed, self._chance = self._chance, _chance.random_state(self.adapter)
            _chance.set_random_state(self.adapter, resumed)
            hooks.set(self._model, "_initial_epoch", place["epoch"])
            self.progress.wind()

    def _before_epoch(self, epoch: int, logs: Any) -> None:
        self.progress.put_back()
        self.progress.hold()

    def _begin_epoch(self, epoch: int, logs: Any) -> None:
        progress = self.progress
        if progress.resumed is None:
            return progress.move(epoch=epoch, batch=0, begun=True)
        if progress.place["begun"]:
            progress.put_back(metrics=True)
        self._skips = progress.place["batch"]
        if self._skips >= self._model.steps_per_execution:
            self._list.callbacks = [keras.callbacks.LambdaCallback(
                on_train_batch_end=self._after_skipping)]
        elif not self._skips:
            _chance.set_random_state(self.adapter, self._chance)
        progress.resumed = None
        progress.move(begun=True)

    def _after_skipping(self, batch: int, logs: Any) -> None:
        if self._skips < self._model.steps_per_execution:
            self._list.callbacks = self._callbacks

    def _before_batch(self, batch: int, logs: Any) -> None:
        if self._backup is not None and self._steer._signalled and not self.adapter.stepping():
            with swapped(self._backup, save_freq=1):
                self._backup.on_train_batch_end(batch - 1 if batch else 0)
        self._closing_on_error(self.adapter.begin_step)

    def _begin_batch(self, batch: int, logs: Any) -> None:
        if self.adapter.recompiled():
            self._steer._begin_again(self.progress.place)
        self._model.train_function = self._steer._loop._train

    def _train(self, batches: Any) -> Any:
        """Keras may ask for several batches at once."""
        for number in range(self._model.steps_per_execution):
            self.end_batch()
            try:
                if self._skips or self._run.finished:
                    self._skip(batches)
                else:
                    self.progress.logs = self.adapter.train(batches)
                    self.progress.place["batch"] += 1
                    self._trained, self._averaged = True, None
            except (StopIteration, tf.errors.OutOfRangeError):
                if not number:
                    raise
                break
            except KeyboardInterrupt:
                # Python is interrupted only once a compiled step is over, so that step counts.
                self.progress.place["batch"] += self.adapter.completed()
                self._steer.close()
                raise
        return dict(self.progress.logs)

    def _skip(self, batches: Any) -> None:
        next(batches)
        if self._skips == 1:
            _chance.set_random_state(self.adapter, self._chance)
        self._skips = max(self._skips - 1, 0)

    def end_batch(self) -> None:
        if not self._trained:
            return
        self._trained, first = False, self.adapter.objectives[0]
        if first.batches > 1 and int(first.inner._iterations) % first.batches and (
                not self.adapter.ledger.read().refused):
            return
        if not self._closing_on_error(self._run.step):
            self._model.stop_training = self._cut_short = True

    def _closing_on_error(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except BaseException:
            self._steer.close()
            raise

    def _end_epoch(self, epoch: int, logs: Mapping[str, Any] | None) -> None:
        if not self._cut_short:
            self.progress.move(epoch=epoch + 1, batch=0, begun=False,
                               over=bool(self._model.stop_training))
        values = self.adapter.validation({name.removeprefix("val_"): value for name, value
                                          in (logs or {}).items() if name.startswith("val_")})
        if values and self._run.steps_done:
            self.adapter.resting = True
            self._closing_on_error(partial(self._run.validation, **values))
            self.adapter.resting = False
        self._model.stop_training |= self._run.finished

    def _end(self, logs: Any) -> None:
        """Comes before EarlyStopping's, which may put other weights in place of the last step's."""
        self.progress.put_back()
        self.adapter.resting = True
        self._steer._end(complete=True)

    def _swap_averages(self, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """A held variable is left out. The same ones are swapped back, whatever comes between."""
        objective = self.adapter.objectives[0]
        if self._averaged is None:
            self._averaged = objective.averaged(self.adapter.flags.frozen)
        with objective.slots.shown(self._averaged), self.adapter.passes.writing():
            return call(*args, **kwargs)

    def _keep_train_function(self, force: bool = False) -> None:
        self._model.train_function = self._train

    def _fit_again(self, fit: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Keras tells no callback that `fit` has raised, so that run is still open."""
        self._steer.close()
        return fit(*args, **kwargs)

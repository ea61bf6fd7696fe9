"""Steers Keras's own training loop."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

import keras

from thaw._callback import Steering
from thaw._keras.fit import optimizers_of
from thaw._keras.loop import Loop


class Steer(Steering, keras.callbacks.Callback):
    """A callback for `fit`, with the arguments of `thaw.attach`. A step is one update.

    `optimizer` is needed only if the model's own `train_step` uses some that are not among its
    attributes. Given to another `fit`, the callback goes on with the same run.
    """

    def __init__(self, out: str | os.PathLike[str] | None = None,
                 schedule: str | os.PathLike[str] | None = None, window: bool = False,
                 resume: bool = False, *, name: str | None = None, losses: Sequence[str] = (),
                 checkpoints: bool | float = True, keep: Mapping[str, Any] | None = None,
                 settings: Mapping[str, Any] | None = None, optimizer: Any = None) -> None:
        keras.callbacks.Callback.__init__(self)
        Steering.__init__(self, out, schedule, window, resume, name=name, losses=losses,
                          checkpoints=checkpoints, keep=keep, settings=settings)
        self._optimizer, self._names_losses = optimizer, bool(losses)
        self._own_rates: list[tuple[Any, Any]] = []
        self._loop: Loop

    def set_model(self, model: Any) -> None:
        """A backup may be loaded before this callback's turn, so the script's rates are noted."""
        super().set_model(model)
        self._own_rates = [(rate, rate.numpy()) for one in optimizers_of(model).values()
                           if isinstance(rate := getattr(one, "learning_rate", 0), keras.Variable)]

    def on_train_begin(self, logs: Any = None) -> None:
        self._make_way(self.model)
        if self.model._initial_epoch is not None:
            for rate, value in self._own_rates:
                rate.assign(value)
        self._open()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._is_open:
            self._loop.end_batch()

    def on_test_begin(self, logs: Any = None) -> None:
        if self._is_open:
            self._loop.adapter.begin_validation()

    def _begin_again(self, place: Mapping[str, Any]) -> None:
        """A callback has compiled the model anew, which counts as a second fit does."""
        self._end(complete=False)
        self._open(place)

    def _open(self, place: Mapping[str, Any] | None = None) -> None:
        loop = self._loop = Loop(self, self._optimizer, self._names_losses)
        loop.progress.move(**place or {})
        try:
            self._begin(loop.adapter, length=loop.epochs, trainer=loop.read_backup(place is None))
            loop.enter(begins=place is None)
        except BaseException:
            self.close()
            loop.adapter.close()
            raise

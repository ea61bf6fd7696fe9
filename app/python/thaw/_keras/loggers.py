"""Gives norms, commands and the true rate to the callbacks that log for a tracker.

The others see nothing of them, so that `History` and `CSVLogger`'s file stay as they are.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._keras.hooks import Hooks

if TYPE_CHECKING:
    from thaw._keras.adapter import KerasAdapter
    from thaw._run import Run

_TRACKERS = {"wandb", "mlflow", "comet_ml", "neptune", "neptune_tensorflow_keras", "clearml",
             "dvclive", "aim"}


def _is_logger(callback: Any) -> bool:
    return isinstance(callback, keras.callbacks.TensorBoard) or any(
        kind.__module__.partition(".")[0] in _TRACKERS for kind in type(callback).__mro__)


def hook(hooks: Hooks, callbacks: Sequence[Any], run: Run, adapter: KerasAdapter,
         end_step: Callable[[], None]) -> None:
    commands: list[tuple[int, str]] = []
    told: dict[int, int] = {}  # By logger, how many of those.

    def log(logger: Any, call: Callable[..., Any], number: int, logs: Any = None) -> Any:
        end_step()
        row = run.row
        commands.extend(run.take_commands())
        more = {name: value for name, value in row.items()
                if name.startswith(("grad_norm/", "learning_rate/", "metric/"))}
        if isinstance(logger, keras.callbacks.TensorBoard):
            _write_texts(logger, commands[told.get(id(logger), 0):])
        told[id(logger)] = more["commands"] = len(commands)
        with Hooks() as shown:
            for one in adapter.objectives:  # Loggers read the rate from the optimizer.
                rate = row.get(f"learning_rate/{one.name}")
                if one.rate.commanded is not None and rate is not None:
                    shown.set(one.inner, "_learning_rate", tf.constant(rate))
            return call(number, {**(logs or {}), **more})

    for logger in filter(_is_logger, callbacks):
        hooks.wrap(logger, "on_epoch_end", partial(log, logger))
        if getattr(logger, "update_freq", getattr(logger, "log_freq", "epoch")) != "epoch":
            hooks.wrap(logger, "on_train_batch_end", partial(log, logger))


def _write_texts(board: Any, commands: Sequence[tuple[int, str]]) -> None:
    if commands:
        writer = tf.summary.create_file_writer(os.path.join(board.log_dir, "commands"))
        with writer.as_default():
            for step, text in commands:
                tf.summary.text("commands", text, step)
        writer.close()

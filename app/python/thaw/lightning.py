"""`Trainer(callbacks=[thaw.lightning.Steer(out="runs/first")])`"""

import importlib
import sys
from collections.abc import Mapping
from typing import Any

import torch

from thaw._adapter import require
from thaw._torch.lightning_step import VALIDATION_PREFIXES, LightningStep
from thaw._torch.sharded_extras import ShardedExtras
from thaw._torch.trainers import TorchSteering, numbers

# Lightning comes under two names, and each trainer takes only its own package's callbacks.
_PACKAGES = [importlib.import_module(name) for name in
             [name for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules]
             or ["lightning.pytorch"]]
require("lightning", _PACKAGES[0].__version__)
_Callback: Any = type("Callback", tuple(each.Callback for each in _PACKAGES), {})

_KEY = "thaw"  # Not among the callbacks' states, which Lightning warns of when one is missing.


class Steer(TorchSteering, _Callback):
    """A step is one update, of however many batches. Names start at the LightningModule.

    Several optimizers are the objectives `optimizer_0`, `optimizer_1` and so on.
    """

    _loaded: str | None = None
    _global_step = 0

    def on_load_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        self._loaded = checkpoint.get(_KEY) if trainer.state.fn == "fit" else None

    def on_train_start(self, trainer: Any, module: Any) -> None:
        text, self._loaded = self._loaded, None
        if not trainer.ckpt_path and self._adapter and 0 < trainer.global_step == self._global_step:
            text = self._text()  # The same trainer goes on, with more epochs.
        optimizers = {f"optimizer_{place}": each for place, each in enumerate(trainer.optimizers)}
        self._attach(module, trainer.optimizers[0] if len(optimizers) == 1 else optimizers)
        extras = ShardedExtras(self.adapter.control)
        if self.adapter.sharded:
            extras.load(trainer.ckpt_path)
        self._global_step = trainer.global_step  # It goes up for each optimizer.
        self._open(trainer.strategy, trainer.global_step // len(optimizers), text,
                   max(trainer.max_steps, 0) or max(trainer.max_epochs or 0, 0) or None)
        if self.adapter.sharded:
            self._wrap(trainer, "save_checkpoint", extras.around_saving)
        self._lent = LightningStep(trainer, module)
        self.run.allow_trials(self._lent.step, self._lent.batches,
                              self._lent.validate if trainer.enable_validation else None)
        self._end_step(trainer)

    def on_train_batch_start(self, trainer: Any, module: Any, batch: Any, place: int) -> None:
        if place == 0:
            self._lent.note_modes()
        self._end_step(trainer)
        self.adapter.begin_step()

    def on_train_batch_end(self, trainer: Any, *_: Any) -> None:
        self._end_step(trainer)

    def on_validation_start(self, trainer: Any, module: Any) -> None:
        self._logged = dict(trainer.callback_metrics)
        self._returned: list[torch.Tensor] = []

    def on_validation_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any,
                                **__: Any) -> None:
        loss = outputs.get("loss") if isinstance(outputs, Mapping) else outputs
        if isinstance(loss, torch.Tensor) and loss.ndim == 0:
            self._returned.append(loss.detach().float())

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if not self._is_open or trainer.sanity_checking:
            return
        metrics = {name: value for name, value in trainer.callback_metrics.items()
                   if name.startswith("val") or value is not self._logged.get(name)}
        if not metrics and self._returned:
            metrics = {"loss": torch.stack(self._returned).mean()}
        self._validation(numbers(metrics, VALIDATION_PREFIXES))
        self._end_step(trainer)

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        if self._is_open:  # A callback before this one may save a step that is not yet ended.
            self._end_step(trainer)
        if self._adapter is not None and trainer.global_step == self._global_step:
            checkpoint[_KEY] = self._text()

    def on_train_end(self, trainer: Any, module: Any) -> None:
        if self._is_open and self._steps % max(trainer.log_every_n_steps, 1):
            self._log(trainer)
        self._end(complete=True)

    def on_exception(self, *_: Any) -> None:
        self._end(complete=False)

    def _end_step(self, trainer: Any) -> None:
        if trainer.global_step != self._global_step:
            self._global_step = trainer.global_step
            self._step()
            if trainer.log_every_n_steps and self._steps % trainer.log_every_n_steps == 0:
                self._log(trainer)
        if self.run.finished:
            trainer.should_stop = True

    def _log(self, trainer: Any) -> None:
        """Lightning's loggers count steps from 0."""
        if not (trainer.loggers and trainer.is_global_zero):
            return
        (figures, commands), step = self._for_loggers(), self._steps - 1
        for logger in trainer.loggers:
            if figures:
                logger.log_metrics(figures, step)
            if commands and hasattr(logger, "log_text"):
                logger.log_text("thaw/journal", columns=["commands"], data=[[commands]], step=step)
            elif commands and hasattr(getattr(logger, "experiment", None), "add_text"):
                logger.experiment.add_text("thaw/journal", commands, step)

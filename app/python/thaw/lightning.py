"""`Trainer(callbacks=[thaw.lightning.Steer(out="runs/first")])`"""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch

from thaw._torch.trainers import Steering, all_thawed, wrap

# Lightning comes under two names, and each trainer takes only its own package's callbacks.
_PACKAGES = [name for name in ("lightning.pytorch", "pytorch_lightning") if name in sys.modules]
_Callback: Any = type("Callback", tuple(importlib.import_module(name).Callback
                                        for name in _PACKAGES or ["lightning.pytorch"]), {})


class Steer(Steering, _Callback):
    """A step is one update, of however many batches. Names start at the LightningModule.

    Several optimizers are the objectives `optimizer_0`, `optimizer_1` and so on.
    """

    _loaded_step = 0

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        def with_all_thawed(original: Callable[..., Any], *arguments: Any) -> Any:
            unwrap()
            with all_thawed(module):
                return original(*arguments)
        if stage == "fit":
            unwrap = wrap(trainer.strategy, "setup_optimizers", with_all_thawed)

    def on_train_start(self, trainer: Any, module: Any) -> None:
        optimizers = {f"optimizer_{place}": each for place, each in enumerate(trainer.optimizers)}
        self._global_step = trainer.global_step
        self._open(module, trainer.optimizers[0] if len(optimizers) == 1 else optimizers,
                   trainer.strategy, self._loaded_step)
        self._loaded_step = 0

    def on_train_batch_start(self, trainer: Any, *_: Any) -> None:
        self._end_step(trainer)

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
        self._validation(metrics, ("val_", "val/", "valid_", "validation_", "validation/"))
        self._end_step(trainer)

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        """Lightning's own count goes up for each optimizer, so it is not the run's."""
        if self._is_open:
            self._save()
        if self._run is not None:
            checkpoint["thaw_steps"] = self._run.steps_done - self._behind

    def on_load_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        self._loaded_step = checkpoint.get("thaw_steps", 0)

    def on_train_end(self, *_: Any) -> None:
        self._close()

    def on_exception(self, *_: Any) -> None:
        self._close()

    def _end_step(self, trainer: Any) -> None:
        if trainer.global_step != self._global_step:
            self._global_step = trainer.global_step
            self._step()
        if self.run.finished:
            trainer.should_stop = True

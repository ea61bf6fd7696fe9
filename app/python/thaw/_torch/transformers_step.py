"""The Trainer's own step and evaluation, for trials: out of sight of its callbacks and its log, and
beside its loader and counters."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau

from thaw._torch.loaders import batches_beside, in_groups
from thaw._torch.trainers import numbers, replaced

_TIMINGS = ("_runtime", "_per_second", "_time")


def validation_values(metrics: Mapping[str, Any]) -> dict[str, float]:
    return numbers({name: value for name, value in metrics.items()
                    if name != "epoch" and not name.endswith(_TIMINGS)}, ("eval_",))


class TransformersStep:
    def __init__(self, trainer: Any, loader: Any) -> None:
        self._trainer, self._loader = trainer, loader

    def batches(self, seed: int) -> Iterator[list[Any]]:
        return in_groups(batches_beside(self._loader, seed),
                         self._trainer.args.gradient_accumulation_steps)

    def step(self, batches: list[Any]) -> None:
        trainer, accelerator = self._trainer, self._trainer.accelerator
        model, synced = trainer.model_wrapped, accelerator.sync_gradients
        batches, items = trainer.get_batch_samples(iter(batches), len(batches), trainer.args.device)
        accelerator.sync_gradients = True
        try:
            with replaced(trainer, "current_gradient_accumulation_steps", len(batches)), \
                    self._unseen(), torch.enable_grad():
                model.zero_grad()
                for inputs in batches:
                    trainer.training_step(model, inputs, items)
                if trainer.args.max_grad_norm:
                    accelerator.clip_grad_norm_(model.parameters(), trainer.args.max_grad_norm)
                trainer.optimizer.step()
                if not (accelerator.optimizer_step_was_skipped
                        or isinstance(trainer.lr_scheduler, ReduceLROnPlateau)
                        or type(trainer.lr_scheduler).__name__ == "GreedyLR"):
                    trainer.lr_scheduler.step()
                model.zero_grad()
        finally:
            accelerator.sync_gradients = synced

    def validate(self) -> dict[str, float]:
        with self._unseen():
            return validation_values(self._trainer.evaluate())

    @contextlib.contextmanager
    def _unseen(self) -> Iterator[None]:
        trainer = self._trainer
        with replaced(trainer.callback_handler, "callbacks", []), torch.inference_mode(False), \
                replaced(trainer, "log", lambda *_, **__: None), \
                replaced(trainer, "control", type(trainer.control)()):
            yield

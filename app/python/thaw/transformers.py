"""`Trainer(..., callbacks=[thaw.transformers.Steer(out="runs/first")])`"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from transformers import Trainer, TrainerCallback

from thaw._core import Error
from thaw._torch.trainers import Steering, all_thawed, wrap

_TIMINGS = ("_runtime", "_per_second", "_preparation_time")


def _calling_trainer() -> Any:
    """A callback is shown neither the trainer, nor its loss, nor the wrapper around the model."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if isinstance(trainer := frame.f_locals.get("self"), Trainer):
            return trainer
        frame = frame.f_back
    raise Error("thaw.transformers.Steer works only as a callback of a transformers.Trainer")


class Steer(Steering, TrainerCallback):
    """A step is one update, of however many batches."""

    def on_init_end(self, *_: Any, **__: Any) -> None:
        trainer = _calling_trainer()

        def with_all_thawed(original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            with all_thawed(trainer.model):
                return original(*arguments, **named)

        def closing(original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            try:
                return original(*arguments, **named)
            finally:
                self._close()

        def closed(original: Callable[..., Any]) -> Any:
            self._close()  # The last checkpoint must have the last step's weights.
            return original()

        wrap(trainer, "create_optimizer", with_all_thawed)
        wrap(trainer, "train", closing)
        wrap(trainer, "_load_best_model", closed)

    def on_train_begin(self, settings: Any, state: Any, control: Any, **_: Any) -> None:
        trainer = _calling_trainer()
        if settings.n_gpu > 1 or trainer.is_deepspeed_enabled or trainer.is_fsdp_enabled:
            raise Error("thaw.transformers.Steer: DataParallel, FSDP and DeepSpeed cannot be "
                        "steered exactly. Start one process for each GPU with torchrun")
        self._open(trainer.model, trainer.optimizer, trainer.accelerator, state.global_step)

    def on_step_end(self, settings: Any, state: Any, control: Any, **_: Any) -> None:
        self._step()
        control.should_training_stop |= self.run.finished

    def on_evaluate(self, settings: Any, state: Any, control: Any, metrics: dict[str, Any],
                    **_: Any) -> None:
        if self._is_open:
            self._validation({name: value for name, value in metrics.items()
                              if name != "epoch" and not name.endswith(_TIMINGS)}, ("eval_",))
            control.should_training_stop |= self.run.finished

    def on_save(self, *_: Any, **__: Any) -> None:
        self._save()

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._close()

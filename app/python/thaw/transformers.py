"""`Trainer(..., callbacks=[thaw.transformers.Steer(out="runs/first")])`"""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import transformers
from transformers import Trainer, TrainerCallback

from thaw._adapter import require
from thaw._core import Error
from thaw._torch import private
from thaw._torch.base_weights import BaseWeights
from thaw._torch.control import Control
from thaw._torch.hooks import wrap
from thaw._torch.sharded_extras import ShardedExtras
from thaw._torch.trainers import TorchSteering
from thaw._torch.transformers_step import TransformersStep, validation_values
from thaw._torch.tree import kinds

require("transformers", transformers.__version__)

_FILE = "thaw.json"  # In each of the trainer's checkpoints. Its own files stay as they are.
_BASE = "thaw-base"  # Beside them.
_PRINTERS = ("PrinterCallback", "ProgressCallback", "NotebookProgressCallback")
_TAKE_TEXT = {"TensorBoardCallback", "WandbCallback"}


def _callers() -> list[dict[str, Any]]:
    if not (found := private.callers_locals(Trainer)):
        raise Error("thaw.transformers.Steer works only as a callback of a transformers.Trainer")
    return found


def _text_in(checkpoint: str | Path | None) -> str | None:
    path = Path(checkpoint or "", _FILE)
    return path.read_text() if checkpoint and path.exists() else None


def _follow_decay(trainer: Any, control: Control) -> None:
    """The Trainer's own optimizer has one group with weight decay, and then one without."""
    decayed = set(map(control.tree.own_name, trainer.get_decay_parameter_names(trainer.model)))
    groups = {index: int(name not in decayed) for index, name in enumerate(control.tree.names)}
    objective = control.objectives[0]
    if len(objective.optimizer.param_groups) == 2 and objective.members.items() <= groups.items():
        objective.known_groups = groups


class Steer(TorchSteering, TrainerCallback):
    """A step is one update, of however many batches."""

    def on_init_end(self, *_: Any, **__: Any) -> None:
        def closing(original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
            try:  # The Trainer tells no callback of an exception.
                return original(*arguments, **named)
            finally:
                self._end(complete=False)
        wrap(_callers()[0]["self"], "train", closing)

    def on_train_begin(self, settings: Any, state: Any, control: Any, **named: Any) -> None:
        callers = _callers()
        trainer = callers[0]["self"]
        checkpoint = next((each for frame in callers if isinstance(
            each := frame.get("resume_from_checkpoint"), (str, Path))), None)
        if settings.n_gpu > 1 or trainer.is_deepspeed_enabled:
            raise Error("thaw.transformers.Steer: DataParallel and DeepSpeed cannot be steered "
                        "exactly. Start one process for each GPU with torchrun")
        self._attach(trainer.model, trainer.optimizer)
        own, text = self.adapter.control, _text_in(checkpoint)
        _follow_decay(trainer, own)
        base = BaseWeights(own, Path(settings.output_dir, _BASE),
                           settings.should_save and settings.save_strategy != "no")
        own.before_thaw = base.before_thaw
        if checkpoint:
            base.go_back(text)
        self._extras = ShardedExtras(own) if self.adapter.sharded else None
        if self._extras is not None:
            self._extras.load(checkpoint)
        self._open(trainer.accelerator, state.global_step, text, state.max_steps)
        self._wrap(trainer, "get_batch_samples", self._draw)
        self._wrap(trainer, "save_model", partial(self._save, trainer))
        self._wrap(trainer, private.LOAD_BEST_MODEL, partial(self._load_best, trainer, base))
        self._wrap(trainer, "log", self._log)
        for callback in trainer.callback_handler.callbacks:
            if callback is not self and type(callback).__name__ not in _PRINTERS:
                self._wrap(callback, "on_log", partial(self._tell, callback))
        self._told: tuple[dict[str, float], str] = {}, ""
        lent = TransformersStep(trainer, named["train_dataloader"])
        self.run.allow_trials(lent.step, lent.batches,
                              None if trainer.eval_dataset is None else lent.validate)
        self._skips = self.run.finished
        control.should_training_stop |= self._skips

    def on_step_begin(self, *_: Any, **__: Any) -> None:
        self.adapter.begin_step()

    def on_step_end(self, settings: Any, state: Any, control: Any, **_: Any) -> None:
        self._step()
        control.should_training_stop |= self.run.finished

    def on_evaluate(self, settings: Any, state: Any, control: Any, metrics: dict[str, Any],
                    **_: Any) -> None:
        if self._is_open:
            self._validation(validation_values(metrics))
            control.should_training_stop |= self.run.finished

    def on_save(self, *_: Any, **__: Any) -> None:
        if self._is_open and self._extras is not None:
            self._hiding.close()
            self._extras.save(self._saved)

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._end(complete=True)

    def _draw(self, original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        """Told to stop before its first step, the Trainer would still take one."""
        return ([], None) if self._skips else original(*arguments, **named)

    def _save(self, trainer: Any, original: Callable[..., Any], output_dir: str | None = None,
              *more: Any, **named: Any) -> Any:
        """A checkpoint begins with the model, so it is never complete without this file."""
        result = original(output_dir, *more, **named)
        if output_dir and Path(output_dir).name == f"checkpoint-{trainer.state.global_step}":
            text = self.adapter.share(self._text())
            if trainer.args.should_save:
                Path(output_dir).mkdir(parents=True, exist_ok=True)
                Path(output_dir, _FILE).write_text(text)
            if self._extras is not None:
                self._saved, self._hiding = output_dir, contextlib.ExitStack()
                self._hiding.enter_context(self._extras.hidden())
        return result

    def _load_best(self, trainer: Any, base: BaseWeights, original: Callable[..., Any]) -> Any:
        self._end(complete=True)  # The run's last checkpoint has the last step's weights.
        base.go_back(_text_in(trainer.state.best_model_checkpoint))
        return original()

    def _log(self, original: Callable[..., Any], logs: dict[str, Any], *more: Any,
             **named: Any) -> Any:
        if "learning_rate" in logs and (rate := self.adapter.steps.steered_rate) is not None:
            logs["learning_rate"] = rate
        if "loss" in logs or "train_loss" in logs:
            self._told = self._for_loggers()
        try:
            return original(logs, *more, **named)
        finally:
            self._told = {}, ""

    def _tell(self, callback: Any, original: Callable[..., Any], *arguments: Any,
              **named: Any) -> Any:
        """The loggers get more than the Trainer prints, or keeps in its checkpoints."""
        logs, (figures, commands) = named.get("logs"), self._told
        more = dict[str, Any](figures if logs is not None else {})
        if more and commands and kinds(callback) & _TAKE_TEXT:
            more["thaw/journal"] = commands
        (logs or {}).update(more)
        try:
            return original(*arguments, **named)
        finally:
            for name in more:
                (logs or {}).pop(name, None)

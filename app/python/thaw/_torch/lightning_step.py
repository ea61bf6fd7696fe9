"""Lightning's own step and validation, for trials: out of sight of its callbacks and loggers, and
beside its loaders and counters."""

import contextlib
import inspect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from thaw._core import Error
from thaw._torch.loaders import batches_beside, in_groups
from thaw._torch.trainers import numbers, replaced

VALIDATION_PREFIXES = ("val_", "val/", "valid_", "validation_", "validation/")


def _together(loaders: Any, seed: int) -> Iterator[Any]:
    """Lightning gives a batch from each of several loaders, in their list or dict."""
    if isinstance(loaders, Mapping):
        return (dict(zip(loaders, each))
                for each in zip(*(_together(own, seed) for own in loaders.values())))
    if isinstance(loaders, (list, tuple)) and all(hasattr(each, "dataset") for each in loaders):
        return map(list, zip(*(_together(each, seed) for each in loaders)))
    return batches_beside(loaders, seed)


def _size_of(batch: Any) -> int:
    while isinstance(batch, (Mapping, list, tuple)) and batch:
        batch = next(iter(batch.values() if isinstance(batch, Mapping) else batch))
    return len(batch) if getattr(batch, "ndim", 0) else 1


class LightningStep:
    def __init__(self, trainer: Any, module: Any) -> None:
        self._trainer, self._module = trainer, module
        self._modes: list[tuple[torch.nn.Module, bool]] = []
        self.note_modes()

    def note_modes(self) -> None:
        """A trial may be asked for while the model is in the mode of a validation."""
        self._modes = [(each, each.training) for each in self._module.modules()]

    def batches(self, seed: int) -> Iterator[list[Any]]:
        return in_groups(_together(self._trainer.train_dataloader, seed),
                         self._trainer.accumulate_grad_batches)

    def step(self, batches: list[Any]) -> None:
        trainer, module, strategy = self._trainer, self._module, self._trainer.strategy
        optimizer = trainer.optimizers[0]
        for part, mode in self._modes:
            part.training = mode

        def closure() -> Any:
            loss = None
            for place, batch in enumerate(batches):
                output = self._call("training_step", batch, place)
                loss = output.get("loss") if isinstance(output, Mapping) else output
                if place == 0:
                    optimizer.zero_grad()
                if loss is not None:
                    strategy.backward(loss / len(batches), optimizer)
            return loss

        with self._unseen("training", lambda *_, **__: None), torch.enable_grad():
            if not module.automatic_optimization:
                self._call("training_step", batches[0], 0)
                return
            strategy.optimizer_step(optimizer, closure)
        for config in trainer.lr_scheduler_configs:
            if config.interval == "step" and not config.reduce_on_plateau:
                with contextlib.suppress(ValueError):  # A trial may go past a cycle's last step.
                    module.lr_scheduler_step(config.scheduler, None)

    def validate(self) -> dict[str, float]:
        """The mean of each value that is logged, by the sizes of the batches."""
        def log(name: str, value: Any, *_: Any, batch_size: int | None = None, **__: Any) -> None:
            if hasattr(value, "compute"):
                metrics[name + suffix] = value
            else:
                logged[name + suffix].append((float(value), batch_size or size))

        trainer, loaders = self._trainer, self._trainer.val_dataloaders
        loaders = list(loaders.values()) if isinstance(loaders, Mapping) else loaders
        if not (isinstance(loaders, (list, tuple)) and hasattr(loaders[0], "dataset")):
            loaders = [loaders]
        metrics: dict[str, Any] = {}
        logged: dict[str, list[tuple[float, int]]] = defaultdict(list)
        returned, size, suffix = [], 1, ""
        self._module.eval()
        with self._unseen("validating", log), torch.no_grad():
            self._module.on_validation_epoch_start()
            for number, (loader, most) in enumerate(zip(loaders, trainer.num_val_batches)):
                suffix = f"/dataloader_idx_{number}" * (len(loaders) > 1)
                for place, batch in enumerate(itertools.islice(
                        batches_beside(loader, None), None if most == float("inf") else most)):
                    size = _size_of(batch)
                    output = self._call("validation_step", batch, place, number)
                    loss = output.get("loss") if isinstance(output, Mapping) else output
                    if torch.is_tensor(loss) and loss.ndim == 0:
                        returned.append((float(loss), 1))
            size, suffix = 1, ""
            self._module.on_validation_epoch_end()
            found = {name: sum(value * weight for value, weight in pairs)
                     / sum(weight for _, weight in pairs)
                     for name, pairs in (logged or {"loss": returned}).items() if pairs}
            for name, metric in metrics.items():
                found[name] = metric.compute()
                metric.reset()
        return numbers(found, VALIDATION_PREFIXES)

    def _call(self, method: str, batch: Any, *places: int) -> Any:
        trainer, module = self._trainer, self._module
        parameters = inspect.signature(getattr(module, method)).parameters
        if "dataloader_iter" in parameters:
            raise Error(f"{method} draws its own batches, so Thaw cannot call it. Lend it a step "
                        "with steer.run.allow_trials")
        batch = module.on_before_batch_transfer(trainer.precision_plugin.convert_input(batch), 0)
        batch = trainer.strategy.batch_to_device(batch, dataloader_idx=0)
        is_open = any(each.kind is each.VAR_POSITIONAL for each in parameters.values())
        return getattr(trainer.strategy, method)(
            batch, *places[:1 if is_open else len(parameters) - 1])

    @contextlib.contextmanager
    def _unseen(self, stage: str, log: Any) -> Iterator[None]:
        trainer = self._trainer
        with replaced(trainer.state, "stage", trainer.state.stage), torch.inference_mode(False), \
                replaced(trainer, "callbacks", []), replaced(self._module, "log", log):
            setattr(trainer, stage, True)
            yield

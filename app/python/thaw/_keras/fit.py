"""The part of steering that lies inside Keras's own loop."""

from __future__ import annotations

import inspect
import json
import warnings
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._core import Error
from thaw._keras.adapter import KerasAdapter
from thaw._keras.function import Tracing
from thaw._keras.hooks import outside_trace, require, swapped
from thaw._run import RunWarning

if TYPE_CHECKING:
    from thaw._core import Outline, Plan, State


def _build(model: Any) -> None:
    """Keras would build the model and its losses in the first step, which is too late.

    Only `fit`'s own frame knows the shapes of a batch. Drawing one would change the data's order.
    """
    frame = inspect.currentframe()
    while frame is not None and "epoch_iterator" not in frame.f_locals:
        frame = frame.f_back
    if frame is None or (model._compile_loss is None and model.built):
        return
    batches = frame.f_locals["epoch_iterator"]
    require(batches, "_distributed_dataset")
    try:
        with swapped(model, optimizer=None):
            model._symbolic_build(data_batch=batches._distributed_dataset.element_spec)
    except Exception:
        # A train_step of its own may feed the model anything, and some models cannot be called.
        if not model.weights:
            raise


def _optimizers(model: Any) -> Any:
    """A model with a train_step of its own may keep several, and `compile`'s default beside."""
    found = {name: value for name, value in vars(model).items()
             if isinstance(value, keras.optimizers.Optimizer)
             and (name == "optimizer" or value is not model.optimizer)}
    if len(found) > 1 and model.loss is None and type(model.optimizer) is keras.optimizers.RMSprop:
        del found["optimizer"]
    return next(iter(found.values())) if len(found) == 1 else found


class FitAdapter(KerasAdapter):
    def __init__(self, model: Any, optimizer: Any, goes_on: bool, names_losses: bool) -> None:
        """`goes_on`: the run has been in an earlier `fit`, and the model is as that left it.

        `names_losses`: the user has named losses, which the model must be passing to `Run.loss`.
        """
        require(model, "_compile_loss", "_symbolic_build", "_initial_epoch", "make_train_function")
        if model.steps_per_execution != 1:
            raise Error(f"Steer: steps_per_execution is {model.steps_per_execution}, so Keras "
                        f"would take steps that Thaw cannot steer. Compile with 1")
        if not tf.distribute.has_strategy() and not getattr(model, "_distribute_strategy", None):
            _build(model)
        super().__init__(model, _optimizers(model) if optimizer is None else optimizer)
        self.position: dict[str, Any] | None = None  # In an unfinished `fit`.
        self.resting = False  # Set where gradients that have accumulated are no reason to wait.
        self._goes_on, self._names_losses = goes_on, names_losses
        self._compiled_with = model.optimizer
        self._functions: dict[Hashable, Callable[..., Any]] = {}
        self._training = False
        self._means: dict[str, Any] = {}  # Of the losses, in a validation.
        self._parts = self._loss_parts()

    def _loss_parts(self) -> dict[str, Any]:
        """Those that were compiled, if Keras's own compute_loss sums them."""
        compiled = self.model._compile_loss
        if (compiled is None or not compiled.built
                or type(self.model).compute_loss is not keras.Model.compute_loss):
            return {}
        require(compiled, "_flat_losses")
        parts: dict[str, Any] = {}
        for part in compiled._flat_losses:
            name = part.name.replace("/", "_") if len(compiled._flat_losses) > 1 else "loss"
            parts[f"{name}_{len(parts) + 1}" if name in parts else name] = part
        return parts

    def outline(self) -> Outline:
        outline = super().outline()
        outline["losses"] = [*self._parts]
        if self._parts and any(one.regularizer is not None for one in self.tree.variables):
            outline["losses"] = [*self._parts, "regularization"]
        outline["loss_weights"] = {name: float(part.loss_weights) for name, part
                                   in self._parts.items() if part.loss_weights is not None}
        model = self.model
        outline["steers_losses"] = (self._names_losses or model._compile_loss is not None
                                    or type(model).train_step is keras.Model.train_step
                                    or type(model).compute_loss is not keras.Model.compute_loss)
        return outline

    def obey(self, plan: Plan) -> None:
        super().obey(plan)
        for name in self.only_shown.intersection(plan["losses"]):
            if tuple(plan["losses"][name]) != (True, 1):
                warnings.warn(f"Commands have no effect on the loss {name}, because the model's "
                              f"train_step sums it without compute_loss or run.loss", RunWarning)

    def hook(self) -> None:
        super().hook()
        self.hooks.wrap(self.model, "train_step", self._train_step)
        self.hooks.wrap(self.model, "compute_loss", self._compute_loss)
        # A trace from before the run is of no use after it either.
        self.model.train_function = self.model.test_function = None
        self.hooks.set(self.model, "test_function", None)

    def as_left(self) -> Outline:
        """After `close`: the flags that the model has, and the rates that commands last set."""
        outline = self.outline()
        for described, variable in zip(outline["variables"], self.tree.variables):
            described["frozen"] = not variable.trainable
        for entry, objective in zip(outline["objectives"], self.objectives):
            if isinstance(objective.inner._learning_rate, keras.Variable):
                entry["learning_rate"] = objective.commanded
        return outline

    def train(self, batches: Any) -> Any:
        """Stands in for the model's train_function, with one of those for each plan."""
        if self.model.optimizer is not self._compiled_with:
            raise Error("Steer: the model was compiled again during fit. Use commands instead")
        if self.key not in self._functions:
            with swapped(self.model, train_function=None):
                type(self.model).make_train_function(self.model)
                self._functions[self.key] = self.model.train_function
        return self._functions[self.key](batches)

    def _train_step(self, step: Callable[..., Any], data: Any) -> Any:
        means = [metric for metric in self.model.metrics
                 if type(metric) is keras.metrics.Mean and "loss" in metric.name]
        taken = self.losses_taken
        with Tracing(self), swapped(self, _training=True):
            before = [(mean.total + 0, mean.count + 0) for mean in means]
            logs = step(data)
            if not self.model.trainable_weights and (
                    type(self.model).train_step is keras.Model.train_step):
                self.model.optimizer.apply_gradients([])
        if self.losses_taken == taken:
            # The step sums its losses itself. What it reports are often means over the epoch.
            shown = {name: value for name, value in logs.items()
                     if "loss" in name and tf.convert_to_tensor(value).shape.rank == 0}
            shown.update({mean.name: (mean.total - total) / (mean.count - count)
                          for mean, (total, count) in zip(means, before) if mean.name in shown})
            self.ledger.note_losses(shown)
            self.only_shown.update(shown)
        return logs

    def _compute_loss(self, compute: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        values: dict[str, Any] = {}
        sizes = []

        def measure(name: str, loss: Callable[..., Any], y: Any, guess: Any, *rest: Any) -> Any:
            sizes.append(keras.ops.shape(keras.tree.flatten(guess)[0])[0])
            values[name] = loss(y, guess, *rest)
            return values[name]

        if not self._parts:
            taken = self.losses_taken
            total = compute(*args, **kwargs)
            alone = self._training and self.losses_taken == taken
            return self.loss({"loss": tf.reduce_sum(total)}) if alone else total
        with swapped(self.model._compile_loss, _flat_losses=[
                part._replace(loss=partial(measure, name, part.loss))
                for name, part in self._parts.items()]):
            total = compute(*args, **kwargs)
        values = {name: tf.reduce_sum(value) for name, value in values.items()}
        if others := self.model.losses:
            values["regularization"] = tf.add_n(
                [tf.reduce_sum(tf.cast(one, total.dtype)) for one in others])
        if self._training:
            return self.loss(values)
        for name, value in values.items():
            if name not in self._means:
                with outside_trace():
                    self._means[name] = tf.Variable(tf.zeros(2, tf.float64), trainable=False)
            size = tf.cast(sizes[0], tf.float64)
            self._means[name].assign_add(tf.stack([size * tf.cast(value, tf.float64), size]))
        return total

    def begin_validation(self) -> None:
        for mean in self._means.values():
            mean.assign(tf.zeros_like(mean))

    def validation(self, logs: Mapping[str, Any]) -> dict[str, float]:
        """Each loss by itself and unweighted, as in training, and Keras's other metrics."""
        found = {name.removeprefix("val_"): float(value) for name, value in logs.items()
                 if name.startswith("val_") and isinstance(value, (int, float))}
        if found:
            for name, mean in self._means.items():
                total, count = mean.numpy()
                if count:
                    found.pop(f"{name}_loss", None)
                    found[name] = float(total / count)
        return found

    def stepping(self) -> bool:
        return not self.resting and super().stepping()

    def intact(self) -> bool:
        return self.resting or super().intact()

    def notes(self) -> dict[str, Any]:
        return {**super().notes(), "position": self.position}

    def restore(self, saved: State) -> None:
        if not self._goes_on:
            super().restore(saved)
            self.position = json.loads(saved["text"]).get("position")

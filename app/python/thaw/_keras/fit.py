"""The part of steering that lies inside the steps of Keras's own loop."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import tensorflow as tf

from thaw._keras import private
from thaw._keras.adapter import KerasAdapter, refuse_strategy
from thaw._keras.function import Trace, Tracing
from thaw._keras.hooks import Hooks, swapped
from thaw._keras.progress import Progress
from thaw._messages import warn
from thaw._state import State, pack, unpack

if TYPE_CHECKING:
    from thaw._core import Outline, Plan

_CELLS = "thaw"  # Among a step's results.


def _build(model: Any, batch: Any) -> None:
    """Keras would build the model and its losses in the first step, which is too late."""
    if model._compile_loss is None and model.built:
        return
    try:
        with swapped(model, optimizer=None):
            model._symbolic_build(data_batch=batch)
    except Exception:
        # A train_step of its own may feed the model anything, and some models cannot be called.
        if not model.weights:
            raise


def optimizers_of(model: Any) -> dict[str, Any]:
    """A model with a train_step of its own may keep several, and `compile`'s default beside."""
    found = {name: value for name, value in vars(model).items()
             if isinstance(value, keras.optimizers.Optimizer)
             and (name == "optimizer" or value is not model.optimizer)}
    if len(found) > 1 and model.loss is None and type(model.optimizer) is keras.optimizers.RMSprop:
        del found["optimizer"]
    return {"total": next(iter(found.values()))} if len(found) == 1 else found


class FitAdapter(KerasAdapter):
    def __init__(self, model: Any, optimizer: Any, progress: Progress, names_losses: bool) -> None:
        """`names_losses`: the user has named losses, which the model must pass to `Run.loss`."""
        private.require(model, private.MODEL)
        refuse_strategy(model)
        _build(model, progress.batch_spec)
        super().__init__(model, optimizers_of(model) if optimizer is None else optimizer)
        self.progress, self._names_losses = progress, names_losses
        progress.rates = [one.rate.variable for one in self.objectives
                          if one.rate.variable is not None]
        self.resting = False  # Set where gradients that have accumulated are no reason to wait.
        self._compiled = not model.run_eagerly
        self._compiled_with = model.optimizer, model._compile_loss
        self._training = False
        self._means: dict[str, Any] = {}  # Of the losses, in a validation.
        self._parts = self._loss_parts()

    def recompiled(self) -> bool:
        optimizer, loss = self._compiled_with
        return self.model.optimizer is not optimizer or self.model._compile_loss is not loss

    def _loss_parts(self) -> dict[str, Any]:
        """Those that were compiled, if Keras's own compute_loss sums them."""
        compiled = self.model._compile_loss
        if (compiled is None or not compiled.built
                or type(self.model).compute_loss is not keras.Model.compute_loss):
            return {}
        private.require(compiled, private.COMPILED_LOSS)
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
        for name in self.losses.only_shown.intersection(plan["losses"]):
            if tuple(plan["losses"][name]) != (True, 1):
                warn(f"Commands have no effect on the loss {name}, because the model's train_step "
                     f"sums it without compute_loss or run.loss")

    def hook(self) -> None:
        super().hook()
        self.hooks.wrap(self.model, "compute_loss", self._compute_loss)
        self.model.test_function = None  # A trace from before the run is of no use after it either.
        self.hooks.set(self.model, "test_function", None)

    def before_next_step(self, call: Callable[[], None]) -> bool:
        self._before_step.append(call)
        return True

    def train(self, batches: Any) -> Any:
        """Takes one batch through Keras's own train_function, of which each plan has one."""
        trace = self.trace_of(self, self._compile)
        with swapped(self.model, steps_per_execution=1):
            logs = trace.function(batches)
        self.note_call(trace, logs.pop(_CELLS, None))
        return logs

    def _compile(self, trace: Trace) -> Any:
        with swapped(self.model, train_function=None) as hooks:
            hooks.wrap(self.model, "train_step", partial(self._train_step, trace))
            type(self.model).make_train_function(self.model)
            return self.model.train_function

    def _train_step(self, trace: Trace, step: Callable[..., Any], data: Any) -> Any:
        def note(name: str, update: Callable[..., Any], values: Any, *args: Any,
                 **kwargs: Any) -> Any:
            given[name] = values
            return update(values, *args, **kwargs)

        given: dict[str, Any] = {}
        taken, tracing = self.losses.taken, Tracing(self, trace)
        with tracing, swapped(self, _training=True), Hooks() as hooks:
            for metric in self.model.metrics:
                if type(metric) is keras.metrics.Mean and "loss" in metric.name:
                    hooks.wrap(metric, "update_state", partial(note, metric.name))
            logs = step(data)
            if not self.model.trainable_weights and (
                    type(self.model).train_step is keras.Model.train_step):
                self.model.optimizer.apply_gradients([])
            if self.losses.taken == taken:
                # The step sums its losses itself. What it reports are often means over the epoch.
                shown = {name: tf.reduce_mean(given.get(name, value)) for name, value
                         in logs.items() if "loss" in name}
                self.ledger.note_losses(shown)
                self.losses.only_shown.update(shown)
                if flow := self.observe().flow:
                    flow.note_losses(shown)
            return logs if (cells := tracing.cells()) is None else {**logs, _CELLS: cells}

    def _compute_loss(self, compute: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if self._parts and not self.recompiled():
            return self._compute_parts(partial(compute, *args, **kwargs))
        taken = self.losses.taken
        total = compute(*args, **kwargs)
        if not self._training or self.losses.taken != taken:
            return total
        weights = self.weigh({"loss": tf.reduce_sum(total)})[1]
        return total * tf.cast(weights["loss"], total.dtype) if weights else tf.zeros_like(total)

    def _compute_parts(self, compute: Callable[[], Any]) -> Any:
        def measure(name: str, loss: Callable[..., Any], y: Any, guess: Any, *rest: Any) -> Any:
            sizes.append(keras.ops.shape(keras.tree.flatten(guess)[0])[0])
            values[name] = loss(y, guess, *rest)
            return values[name]

        values: dict[str, Any] = {}
        sizes: list[Any] = []
        with swapped(self.model._compile_loss, _flat_losses=[
                part._replace(loss=partial(measure, name, part.loss))
                for name, part in self._parts.items()]):
            total = compute()
        summed = {name: tf.reduce_sum(value) for name, value in values.items()}
        # Keras leaves a frozen variable's penalty out, so the curve would jump at a command.
        held = [tf.cast(one.regularizer(one), total.dtype) for one, wished, flag
                in zip(self.tree.variables, self.flags.wished, self.flags.written)
                if one.regularizer is not None and wished and not flag]
        others = [tf.cast(tf.reduce_sum(one), total.dtype) for one in self.model.losses] + held
        if others:
            summed["regularization"] = tf.add_n(others)
        if not self._training:
            self._add_to_means(summed, tf.cast(sizes[0], tf.float64))
            return sum(held, total)
        # In the order of Keras's own sum, to give its bits.
        weights = {name: tf.cast(weight, total.dtype)
                   for name, weight in self.weigh(summed)[1].items()}
        terms = [tf.cast(values[name], total.dtype) * weights[name]
                 for name in values if name in weights]
        total = sum(terms[1:], terms[0]) if terms else tf.zeros_like(total)
        if "regularization" not in weights:
            return total
        return keras.ops.sum([total, *(one * weights["regularization"] for one in others)])

    def _add_to_means(self, values: Mapping[str, Any], size: Any) -> None:
        for name, value in values.items():
            if name not in self._means:
                with private.outside_trace():
                    self._means[name] = tf.Variable(tf.zeros(2, tf.float64), trainable=False)
            self._means[name].assign_add(tf.stack([size * tf.cast(value, tf.float64), size]))

    def begin_validation(self) -> None:
        for mean in self._means.values():
            mean.assign(tf.zeros_like(mean))

    def validation(self, logs: Mapping[str, Any]) -> dict[str, float]:
        """Each loss by itself and unweighted, as in training, and Keras's other metrics."""
        found = {name: float(value) for name, value in logs.items()
                 if isinstance(value, (int, float)) or getattr(value, "shape", None) == ()}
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

    def with_progress(self, saved: State, **more: Any) -> State:
        progress, tensors = pack(self.progress.state(), self, "fit")
        return replace(saved, others={**saved.others, **tensors},
                       text=json.dumps({**json.loads(saved.text), "fit": progress, **more}))

    def take_progress(self, saved: State) -> None:
        notes = json.loads(saved.text)
        if "fit" in notes:
            self.progress.go_to(unpack(notes["fit"], saved.others, self))
        elif saved.format == 2 and notes.get("position"):
            self.progress.go_to({"place": {**notes["position"], "begun": True, "over": False}})

    def capture(self) -> State:
        return self.with_progress(super().capture())

    def restore(self, saved: State, only_weights: bool = False) -> None:
        super().restore(replace(saved, sequel=None), only_weights)
        if not only_weights:
            self.take_progress(saved)

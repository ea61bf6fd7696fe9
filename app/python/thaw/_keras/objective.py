"""One optimizer, made to update some variables, each with a step count and a rate of its own."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
import tensorflow as tf

from thaw._core import Error
from thaw._keras import private
from thaw._keras.hooks import Hooks, current_graph, swapped
from thaw._keras.ledger import Ledger
from thaw._keras.rates import Rate
from thaw._keras.slots import Slots
from thaw._keras.tree import Tree

if TYPE_CHECKING:
    from thaw._core import ObjectivePlan

_EARLIER = "thaw_earlier"  # An attribute of an optimizer: what the last run knew of it.


def _half_square(gradient: Any) -> Any:
    """Of its norm. A sparse one stays sparse, and the rows that it repeats are added up."""
    if isinstance(gradient, tf.IndexedSlices):
        order = tf.argsort(gradient.indices)
        rows = tf.gather(gradient.indices, order)
        places = tf.searchsorted(rows, rows)
        gradient = tf.math.unsorted_segment_sum(
            tf.cast(tf.gather(gradient.values, order), tf.float32), places, tf.size(rows))
    return tf.nn.l2_loss(tf.cast(tf.convert_to_tensor(gradient), tf.float32))


def _slots_for(outer: Any, inner: Any, tree: Tree) -> Slots:
    def refuse(reason: str) -> Error:
        return Error(f"attach: the optimizer {type(inner).__name__} {reason}")

    if not isinstance(inner, keras.optimizers.Optimizer):
        raise refuse("is no Keras 3 optimizer")
    if isinstance(inner, getattr(keras.optimizers, "MultiOptimizer", ())):
        raise refuse("hides several optimizers. Give them as a dict, and call each in your step")
    private.require(inner, private.OPTIMIZER)
    slots = Slots(outer, inner, tree)
    if not isinstance(inner, keras.optimizers.Nadam) and (
            slots.shared or slots.unknown_state or type(inner)._backend_update_step
            is not keras.optimizers.Optimizer._backend_update_step):
        raise refuse("keeps state that all variables share, so it cannot hold one of them exactly")
    return slots


class Objective:
    def __init__(self, number: int, name: str, optimizer: Any, tree: Tree, ledger: Ledger) -> None:
        self.number, self.name, self._tree, self._ledger = number, name, tree, ledger
        self.outer = optimizer  # The one that the script calls.
        scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
        self.inner = inner = optimizer.inner_optimizer if scaled else optimizer
        self.slots = _slots_for(optimizer, inner, tree)
        self.rate = Rate(inner, len(tree.variables))
        self.batches = inner.gradient_accumulation_steps or 1
        self.enabled = True
        self._earlier: tuple[Slots, Rate] | None = vars(inner).get(_EARLIER)
        if self._earlier is not None:
            self.slots.take_over(self._earlier[0])

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self.inner).items()
                if isinstance(value, (int, float)) and not name.startswith("_") and name != "built"
                and (self.inner.use_ema or not name.startswith("ema_"))}

    def obey(self, plan: ObjectivePlan, scales: Sequence[float]) -> None:
        commanded = plan["learning_rate"] if plan["rate_commanded"] else None
        if self._earlier is not None:
            self.rate.take_over(self._earlier[1], commanded)
            self._earlier = None
        self.enabled = plan["enabled"]
        self.rate.obey(commanded, scales)

    def update(self, apply: Callable[..., Any], offered: Sequence[tuple[int, Any]],
               mastered: Collection[int], undo: Callable[[], None]) -> None:
        """`offered` has variables with their gradients, of which some may be None."""
        indices = [index for index, gradient in offered if gradient is not None]
        shown = list(dict.fromkeys(index for index, _ in offered
                                   if index in self.slots.known() or index in indices))
        self.slots.adopt(shown, mastered)
        gradients = [tf.cast(gradient, tf.float32) if index in self.slots.mastered else gradient
                     for index, gradient in offered if gradient is not None]
        guarded = partial(self._guarded, indices, undo)
        with self.slots.shown(shown) as hooks:
            targets = [self.slots.target(index) for index in indices]
            if self.outer is self.inner:
                guarded(apply, gradients, targets)
            else:
                hooks.wrap(self.inner, "apply", guarded)
                apply(gradients, targets)

    def measure(self, indices: Sequence[int], gradients: Sequence[Any], divisor: Any = None) -> Any:
        """Notes the norms. Returns the script's own rate."""
        rate = tf.convert_to_tensor(self.inner.learning_rate)
        norms = tf.sqrt(2 * tf.stack([_half_square(gradient) for gradient in gradients]))
        self._ledger.note_norms(self.number, rate, indices,
                                norms if divisor is None else norms / divisor)
        return rate

    def _guarded(self, indices: Sequence[int], undo: Callable[[], None], apply: Callable[..., Any],
                 gradients: Sequence[Any], trainable_variables: Sequence[Any]) -> None:
        whole, divisor = gradients, self.inner.loss_scale_factor
        if self.batches > 1:
            whole = [(tf.convert_to_tensor(gradient) / (divisor or 1)
                      + tf.cast(self.slots.of(index)[private.ACCUMULATORS], gradient.dtype))
                     for index, gradient in zip(indices, gradients)]
            divisor = self.batches
        rate = self.measure(indices, whole, divisor)
        pairs = [(self._tree.variables[index], self.slots.target(index))
                 for index in indices if index in self.slots.mastered]

        def update() -> None:
            for variable, master in pairs:  # The script may have loaded other weights.
                master.assign(tf.where(tf.cast(master, variable.dtype) == variable.value, master,
                                       tf.cast(variable, tf.float32)))
            with self._one_by_one(rate):
                apply(gradients, trainable_variables)
            for variable, master in pairs:
                variable.assign(master)
            updated = np.zeros(len(self._tree.variables), np.int64)
            updated[list(indices)] = 1
            self.slots.counts.assign_add(updated, read_value=False)

        def refuse() -> None:
            undo()
            self._ledger.note_refusal()

        tf.cond(self._ledger.sound(), update, refuse)

    def _one_by_one(self, own_rate: Any) -> Hooks:
        """For `with`: Keras's own decay, update and average, at each variable's rate and count."""
        hooks, inner, slots = Hooks(), self.inner, self.slots
        if current_graph() is None and self.rate.untouched and not (slots.apart.any()
                                                                    or slots.shared):
            return hooks
        rates, (apart, counts) = self.rate.by_variable(own_rate), slots.own_counts()
        counts = tf.unstack(counts)
        masters = {id(slots.target(index)): index for index in slots.mastered}

        def index_of(variable: Any) -> int:
            index = masters.get(id(variable))
            return self._tree.index_of(variable) if index is None else index

        def decay(call: Callable[..., Any], variables: Sequence[Any]) -> None:
            for variable in variables:
                with swapped(inner, _learning_rate=rates[index_of(variable)]):
                    call([variable])

        def step(call: Callable[..., Any], gradients: Any, variables: Any, rate: Any) -> None:
            for gradient, variable in zip(gradients, variables):
                index = index_of(variable)
                copies = slots.copies.get(index, {})
                for name, copy in copies.items():
                    copy.assign(tf.where(apart[index], copy, vars(inner)[name]))
                with swapped(inner, _iterations=counts[index], _learning_rate=rates[index],
                             **copies):
                    call([gradient], [variable], rates[index])
            if slots.shared:
                call([], [], rate)

        def average(call: Callable[..., Any], variables: Sequence[Any]) -> None:
            for index in map(index_of, variables):
                with slots.shown([index]), swapped(inner, _iterations=counts[index]):
                    call([slots.target(index)])

        hooks.wrap(inner, "_apply_weight_decay", decay)
        hooks.wrap(inner, "_backend_update_step", step)
        hooks.wrap(inner, "_update_model_variables_moving_average", average)
        return hooks

    def averaged(self, frozen: Sequence[bool]) -> list[int]:
        """The variables that may be given their averages: not frozen, and updated at some time."""
        counts = self.slots.counts.numpy()
        return [index for index in dict.fromkeys([*self.slots.known(), *self.slots.beside])
                if not self.slots.apart[index] or counts[index] and not frozen[index]]

    def finalize(self, call: Callable[..., None], given: Any, frozen: Sequence[bool]) -> None:
        """Gives the variables their averages, at the end of a fit with `use_ema`."""
        if not self.slots.apart.any():
            return call(given)
        with self.slots.shown(indices := self.averaged(frozen)):
            call([self.slots.target(index) for index in indices])
        for index in self.slots.mastered.intersection(indices):
            self._tree.variables[index].assign(self.slots.target(index))

    def idle(self) -> None:
        """A schedule of rates goes by the steps done, whether they updated anything or not."""
        self.inner._iterations.assign_add(1)

    def scalars(self) -> dict[str, Any]:
        """The optimizer's variables that belong to no weight."""
        found = {"iterations": self.inner._iterations}
        if self.rate.variable is not None:
            found["learning_rate"] = self.rate.variable
        if self.outer.built:
            found.update({name.strip("_"): vars(self.inner)[name] for name in self.slots.shared})
            if self.outer is not self.inner:
                found.update(scale=self.outer.dynamic_scale, steps_at_scale=self.outer.step_counter)
        return found

    def reset_shared(self) -> None:
        """Gives what building added to `scalars` its first values."""
        for name, value in self.slots.blank_shared().items():
            vars(self.inner)[name].assign(value)
        if self.outer is not self.inner:
            self.outer.dynamic_scale.assign(self.outer.initial_scale)
            self.outer.step_counter.assign(0)

    def close(self) -> None:
        self.rate.leave()
        self.slots.left_at = int(self.inner._iterations)
        if self.slots.apart.any() or self.rate.commanded is not None:
            vars(self.inner)[_EARLIER] = self.slots, self.rate
        else:
            vars(self.inner).pop(_EARLIER, None)

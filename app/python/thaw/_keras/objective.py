"""One optimizer, made to update each variable with a step count and a rate of its own."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np
import tensorflow as tf

from thaw._core import Error
from thaw._keras import slots
from thaw._keras.hooks import Hooks, outside_trace, require, swapped
from thaw._keras.ledger import Ledger
from thaw._keras.tree import Tree, key_of

# By optimizer, from the run that last steered it: its step count then, and its variables' own.
_left_off: "WeakKeyDictionary[Any, tuple[int, dict[int, int]]]" = WeakKeyDictionary()


def _refusal(optimizer: Any) -> str:
    if not isinstance(optimizer, keras.optimizers.Optimizer):
        return "is no Keras 3 optimizer"
    require(optimizer, "_iterations", "_learning_rate", "_variables", "_trainable_variables",
            "_trainable_variables_indices", "_get_variable_index", "_var_key",
            "_clip_gradients", "_apply_weight_decay", "_backend_update_step")
    if isinstance(optimizer, getattr(keras.optimizers, "MultiOptimizer", ())):
        return "hides several optimizers. Give them as a dict, and call each in your own step"
    if optimizer.use_ema:
        return "has use_ema=True, and its averages would overwrite frozen variables"
    if (type(optimizer)._backend_update_step is not keras.optimizers.Optimizer._backend_update_step
            or slots.has_shared_state(optimizer)):
        return ("keeps state that all variables share, so it cannot hold one of them exactly. "
                "Use another, such as Adam")
    return ""


def _base_rate(optimizer: Any) -> float:
    """What a schedule's values are factors of: the rate after any warm-up."""
    schedule = optimizer._learning_rate
    if not isinstance(schedule, keras.optimizers.schedules.LearningRateSchedule):
        return float(np.float32(tf.convert_to_tensor(optimizer.learning_rate)))
    for name in ("warmup_target", "initial_learning_rate"):
        if getattr(schedule, name, None):
            return float(np.float32(getattr(schedule, name)))
    first = float(np.float32(schedule(tf.constant(0))))
    return first or max(float(np.float32(schedule(tf.constant(2 ** n)))) for n in range(20))


class Objective:
    def __init__(self, number: int, name: str, optimizer: Any, tree: Tree, ledger: Ledger) -> None:
        self.number, self.name, self._tree, self._ledger = number, name, tree, ledger
        self.outer = optimizer  # The one that the script calls.
        scaled = isinstance(optimizer, keras.optimizers.LossScaleOptimizer)
        self.inner = inner = optimizer.inner_optimizer if scaled else optimizer
        if reason := _refusal(inner):
            raise Error(f"attach: the optimizer {type(inner).__name__} {reason}")
        self.built_for = [self.index_of(variable) for variable in inner._trainable_variables]
        self.base = _base_rate(inner)
        self.batches = inner.gradient_accumulation_steps or 1
        self.updates: Sequence[bool] = []
        self.enabled = True
        self.counts = tf.Variable(self._first_counts(), trainable=False)
        self.commanded = self.learning_rate
        # By variable, a factor of the optimizer's own rate and a term. No trace depends on them.
        self._rates = tf.Variable(np.zeros((len(tree.variables), 2)), trainable=False)

    @property
    def learning_rate(self) -> float:
        """As the user typed it: the shortest decimal that gives the same float32."""
        return float(str(np.float32(self.base)))

    def index_of(self, variable: Any) -> int:
        if (index := self._tree.index.get(key_of(variable))) is None:
            raise Error(f"The optimizer of {self.name} is given "
                        f"{getattr(variable, 'path', variable.name)}, which was no trainable "
                        f"weight of the model at attach. Make it one, and build every layer first")
        return index

    def _first_counts(self) -> Any:
        counts = np.zeros(len(self._tree.variables), np.int64)
        done = int(self.inner.iterations)
        then, own = _left_off.get(self.inner, (0, {}))
        for index in self.built_for:
            counts[index] = own.get(key_of(self._tree.variables[index]), 0) + max(done - then, 0)
        return counts

    def hook(self, hooks: Hooks) -> None:
        """Keras clips, decays and updates in three calls. Here the last does it all."""
        clip, decay = self.inner._clip_gradients, self.inner._apply_weight_decay
        hooks.set(self.inner, "_clip_gradients", lambda gradients: gradients)
        hooks.set(self.inner, "_apply_weight_decay", lambda variables: None)
        hooks.wrap(self.inner, "_backend_update_step",
                   lambda update, *args: self._update(clip, decay, update, *args))

    def obey(self, updates: Sequence[bool], rate: float, scales: Sequence[float]) -> None:
        self.updates, self.commanded = updates, rate
        self._rates.assign(np.outer(scales, self._factor_and_term()))

    def _factor_and_term(self) -> tuple[float, float]:
        if self.commanded == self.learning_rate:
            return 1, 0
        return (self.commanded / self.base, 0) if self.base else (0, self.commanded)

    def prepare(self, indices: Sequence[int]) -> None:
        variables = [self._tree.variables[index] for index in indices]
        if self.outer.built and all(slots.knows(self.inner, one) for one in variables):
            return
        with outside_trace():
            slots.grow(self.inner, variables)
            if variables and not self.outer.built:
                self.outer.build(variables)

    def idle(self) -> None:
        """A schedule of rates goes by the steps done, whether they updated anything or not."""
        self.inner._iterations.assign_add(1)

    def forget(self, indices: Sequence[int]) -> None:
        slots.forget(self.inner, [self._tree.variables[index] for index in indices])
        self.counts.scatter_nd_update([[index] for index in indices], [0] * len(indices))

    def _update(self, clip: Callable[..., Any], decay: Callable[..., Any],
                update: Callable[..., Any], gradients: Sequence[Any], variables: Sequence[Any],
                rate: Any) -> None:
        indices = [self.index_of(variable) for variable in variables]
        halves = [tf.nn.l2_loss(tf.cast(tf.convert_to_tensor(one), tf.float32))
                  for one in gradients]
        self._ledger.note_norms(self.number, indices, tf.sqrt(2 * tf.stack(halves)))

        def apply() -> None:
            factors, terms = tf.unstack(tf.gather(self._rates, indices), axis=1)
            rates = tf.cast(tf.convert_to_tensor(rate), tf.float64) * factors + terms
            counts = tf.gather(self.counts, indices) * self.batches
            for gradient, variable, count, own in zip(
                    clip(list(gradients)), variables, tf.unstack(counts),
                    tf.unstack(tf.cast(rates, keras.backend.floatx()))):
                with swapped(self.inner, _iterations=count, _learning_rate=own):
                    decay([variable])
                    update([gradient], [variable], own)
            self.counts.scatter_nd_add([[index] for index in indices], [1] * len(indices))

        tf.cond(self._ledger.finite(), apply, self._ledger.note_refusal)

    def state(self) -> dict[str, Any]:
        """Every variable that a resume must set, by name."""
        found = {"counts": self.counts, "iterations": self.inner._iterations}
        if isinstance(self.inner._learning_rate, keras.Variable):
            found["learning_rate"] = self.inner._learning_rate
        if self.outer is not self.inner and self.outer.built:
            found.update(scale=self.outer.dynamic_scale, steps_at_scale=self.outer.step_counter)
        for name, own in zip(self._tree.names, slots.slots_of(self.inner, self._tree.variables)):
            found.update({f"{name}/{kind.strip('_')}": slot for kind, slot in own.items()})
        return {f"optimizer/{self.name}/{name}": variable for name, variable in found.items()}

    def known(self) -> list[int]:
        return [self.index_of(variable) for variable in self.inner._trainable_variables]

    def close(self) -> None:
        """The rate stays as commanded, if the optimizer has a place for one."""
        own = self.inner._learning_rate
        if isinstance(own, keras.Variable):
            factor, term = self._factor_and_term()
            own.assign(float(own) * factor + term)
        counts = zip(map(key_of, self._tree.variables), self.counts.numpy().tolist())
        _left_off[self.inner] = int(self.inner.iterations), dict(counts)

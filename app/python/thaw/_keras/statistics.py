"""Layers that change something in the forward pass: batch norm, and spectral normalisation."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from thaw._keras.hooks import Hooks, current_graph, require, swapped
from thaw._keras.ledger import Ledger
from thaw._keras.tree import Node, Tree

FROZEN, WAITING, UPDATED = range(3)


@dataclass
class Pending:
    """Batch norms' new statistics. Only an optimizer's call shows whether a pass updates them."""

    graph: Any
    values: dict[int, list[Any]] = field(default_factory=dict)
    passed_over: set[int] = field(default_factory=set)


def _owners(node: Node) -> Sequence[int]:
    """One without variables goes with the layer around it, unless it was frozen by itself."""
    if not node.below and not node.layer.trainable and node.parent and node.parent.layer.trainable:
        return []
    return node.below or (_owners(node.parent) if node.parent else [])


class Statistics:
    def __init__(self, tree: Tree, ledger: Ledger) -> None:
        require(keras.src.backend, "in_stateless_scope")
        kinds = keras.layers.BatchNormalization, keras.layers.SpectralNormalization
        nodes = {id(node.layer): node for node in tree.nodes if isinstance(node.layer, kinds)}
        self._layers = [node.layer for node in nodes.values()]
        self._owners = [_owners(node) for node in nodes.values()]
        self._ledger = ledger
        self.modes = [FROZEN] * len(nodes)
        self._modes = tf.Variable(self.modes, dtype=tf.int64, trainable=False)
        self._pending = [Pending(None)]

    def hook(self, hooks: Hooks) -> None:
        for number, layer in enumerate(self._layers):
            if isinstance(layer, keras.layers.SpectralNormalization):
                hooks.wrap(layer, "call", partial(self._spectral, number))
            else:
                hooks.wrap(layer, "call", partial(self._norm, number))

    def obey(self, frozen: Sequence[bool], updated: Sequence[bool]) -> None:
        modes = [UPDATED if any(updated[index] for index in owners) else
                 FROZEN if all(frozen[index] for index in owners) else WAITING
                 for owners in self._owners]
        if modes != self.modes:
            self.modes = modes
            self._modes.assign(modes)

    def begin_trace(self) -> None:
        self._pending.append(Pending(current_graph()))

    def end_trace(self) -> None:
        self.settle()
        self._pending.pop()

    def note_update(self, indices: Collection[int]) -> None:
        pending = self._pending[-1]
        if current_graph() is pending.graph:
            self._store([number for number in pending.values
                         if any(index in indices for index in self._owners[number])])
            pending.passed_over = set(pending.values)

    def settle(self) -> None:
        """Where no optimizer has followed the pass, the plan decides."""
        pending = self._pending[-1]
        self._store([number for number in pending.values
                     if self.modes[number] == UPDATED and number not in pending.passed_over])
        pending.values.clear()

    def _stored(self, number: int) -> list[Any]:
        return [weight for weight in self._layers[number]._non_trainable_variables
                if not weight.trainable]

    def _store(self, numbers: Sequence[int]) -> None:
        finite = self._ledger.finite() if numbers else None
        for number in numbers:
            for variable, value in zip(self._stored(number), self._pending[-1].values.pop(number)):
                variable.assign(tf.where(finite, value, variable))

    def _spectral(self, number: int, call: Callable[..., Any], inputs: Any,
                  training: bool = False) -> Any:
        """In training it writes to its kernel."""
        if not training or keras.src.backend.in_stateless_scope():
            return call(inputs, training=training)
        if current_graph() is self._pending[-1].graph:
            return call(inputs, training=self.modes[number] == UPDATED)
        return tf.cond(self._modes[number] == UPDATED, lambda: call(inputs, training=True),
                       lambda: call(inputs, training=False))

    def _norm(self, number: int, call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if not kwargs.get("training") or keras.src.backend.in_stateless_scope():
            return call(*args, **kwargs)
        stored, pending = self._stored(number), self._pending[-1]

        def with_stored() -> Any:
            return call(*args, **{**kwargs, "training": False})

        def with_batch(before: Sequence[Any]) -> tuple[Any, list[Any]]:
            with swapped(self._layers[number], _trainable=True):
                with keras.StatelessScope(list(zip(stored, before))) as scope:
                    outputs = call(*args, **kwargs)
            return outputs, [scope.get_current_value(variable) for variable in stored]

        def at_once() -> Any:
            outputs, values = with_batch(stored)
            for variable, value in zip(stored, values):
                variable.assign(tf.where(self._modes[number] == UPDATED, value, variable))
            return outputs

        if current_graph() is not pending.graph:
            # No tensor leaves a loop's body or another tf.function, whose trace may be kept.
            return tf.cond(self._modes[number] == FROZEN, with_stored, at_once)
        if self.modes[number] == FROZEN:
            return with_stored()
        if number in pending.passed_over:
            pending.passed_over.remove(number)
            pending.values.pop(number, None)
        outputs, pending.values[number] = with_batch(pending.values.get(number, stored))
        return outputs

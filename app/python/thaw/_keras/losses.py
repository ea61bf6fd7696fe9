"""The weighted sum of a step's losses, and which of them each objective has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from thaw._core import Error
from thaw._keras.flow import ancestors
from thaw._keras.hooks import current_graph
from thaw._keras.ledger import Ledger


def as_scalars(values: Mapping[str, Any]) -> dict[str, Any]:
    tensors = {}
    for name, value in values.items():
        tensor = tf.convert_to_tensor(value)
        if tensor.shape.rank and any(size != 1 for size in tensor.shape):
            raise Error(f"run.loss: expected one number as {name}, found the shape "
                        f"{tensor.shape}. Take its mean")
        tensors[name] = tensor if tensor.shape.rank == 0 else tf.reshape(tensor, [])
    return tensors


class Losses:
    def __init__(self, ledger: Ledger, objectives: int) -> None:
        self._ledger, self._objectives = ledger, objectives
        self.taken = 0  # How often some have been weighed.
        self.only_shown: set[str] = set()  # Those that the script sums by itself.
        self._recent: list[dict[str, Any]] = []  # By call of `weigh`, the weights that it used.
        self._claimed: int | None = None  # The objective that was updated after those calls.
        self._own: dict[int, set[str]] = {}  # By objective.

    def weigh(self, tensors: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Notes them. Returns the weighted sum, and the weights of the enabled ones."""
        self.taken += 1
        kind = tf.float64 if tf.float64 in [one.dtype for one in tensors.values()] else tf.float32
        weights = {name: self._ledger.weight(name, kind)
                   for name in tensors if name not in self._ledger.disabled}
        terms = [weight * tf.cast(tensors[name], kind) for name, weight in weights.items()]
        total = sum(terms[1:], terms[0]) if terms else tf.zeros([], kind)
        self._ledger.note_losses(tensors, total)
        if self._objectives > 1:
            if self._claimed is not None:
                self._recent, self._claimed = [], None
            self._recent.append(weights)
        return total, weights

    def claim(self, objective: int, gradients: Sequence[Any]) -> None:
        """A graph shows which losses are an objective's. Else it is those that came just before."""
        if self._objectives == 1:
            return
        own = self._own.setdefault(objective, set())
        if gradients and current_graph() is not None:
            used = ancestors(gradients)
            own.update(name for weights in self._recent for name, weight in weights.items()
                       if tf.is_symbolic_tensor(weight) and weight.op in used)
        elif self._claimed in (None, objective) or len(self._recent) == 1:
            own.update(name for weights in self._recent for name in weights)
        elif self._claimed is not None and current_graph() is None:
            self._own[self._claimed].clear()  # Several losses, then several updates.
        self._claimed = objective

    def end_step(self, losses: Mapping[str, float], enabled: Sequence[bool]) -> list[float]:
        """The objectives' values."""
        self._recent.clear()
        values = []
        for objective, on in enumerate(enabled):
            own = {name: value for name, value in losses.items()
                   if (name not in self.only_shown if self._objectives == 1
                       else name in self._own.get(objective, ()))}
            values.append(self._ledger.weighted_sum(own) if own and on else math.nan)
        return values

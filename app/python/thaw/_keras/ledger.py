"""What a step notes down, in one tensor on the device, so that reading it is one transfer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from thaw._core import Error

MOST_LOSSES = 256
_UPDATES, _REFUSED, _TOTAL, _NORMS = range(4)


@dataclass
class Page:
    updates: int  # How often an optimizer was called.
    refused: bool  # An update was left out because something was not finite.
    norms: list[list[float]]
    losses: dict[str, float]  # The mean, of one that was noted several times.


class Ledger:
    def __init__(self, objectives: int, variables: int) -> None:
        self._variables = variables
        self._sums = _NORMS + objectives * variables
        self._counts = self._sums + MOST_LOSSES
        blank = np.zeros(self._counts + MOST_LOSSES, np.float32)
        blank[_NORMS:self._sums] = -1
        self._blank = tf.constant(blank)
        self._cells = tf.Variable(blank, trainable=False)
        self._losses: dict[str, int] = {}
        self._rules: Mapping[str, tuple[bool, float]] = {}
        # A variable, so that another weight needs no other trace.
        self._weights = tf.Variable(np.ones(MOST_LOSSES), trainable=False)

    def obey(self, losses: Mapping[str, tuple[bool, float]]) -> None:
        if losses != self._rules:
            self._rules = losses
            weights = np.ones(MOST_LOSSES)
            for name, (_, weight) in losses.items():
                weights[self._place(name)] = weight
            self._weights.assign(weights)

    def enabled(self, name: str) -> bool:
        return self._rules.get(name, (True, 1.0))[0]

    def weight(self, name: str) -> Any:
        return tf.gather(self._weights, self._place(name))

    def weighted_sum(self, losses: Mapping[str, float]) -> float:
        return sum(self._rules.get(name, (True, 1.0))[1] * value
                   for name, value in losses.items() if self.enabled(name))

    def note_losses(self, values: Mapping[str, Any], total: Any = 0.0) -> None:
        places = [self._place(name) for name in values]
        self._add([_TOTAL, *(self._sums + place for place in places),
                   *(self._counts + place for place in places)],
                  [tf.cast(value, tf.float32) for value in (total, *values.values())]
                  + [1.0] * len(places))

    def note_update(self) -> None:
        self._add([_UPDATES], [1.0])

    def note_refusal(self) -> None:
        self._add([_REFUSED], [1.0])

    def note_norms(self, objective: int, indices: Sequence[int], norms: Any) -> None:
        first = _NORMS + objective * self._variables
        self._cells.scatter_nd_update([[first + index] for index in indices], norms)

    def finite(self) -> Any:
        """Whether the enabled losses and the gradients of this step are, so far."""
        return tf.reduce_all(tf.math.is_finite(self._cells[:self._sums]))

    def read(self) -> Page:
        # The variable's own methods take several times as long.
        cells = tf.raw_ops.ReadVariableOp(resource=self._cells.handle, dtype=tf.float32).numpy()
        losses = {name: float(cells[self._sums + place]) / float(count)
                  for name, place in self._losses.items() if (count := cells[self._counts + place])}
        return Page(int(cells[_UPDATES]), bool(cells[_REFUSED]),
                    cells[_NORMS:self._sums].reshape(-1, self._variables).tolist(), losses)

    def clear(self) -> None:
        tf.raw_ops.AssignVariableOp(resource=self._cells.handle, value=self._blank)

    def _add(self, places: Sequence[int], values: Sequence[Any]) -> None:
        self._cells.scatter_nd_add([[place] for place in places],
                                   tf.stop_gradient(tf.stack(values)))

    def _place(self, name: str) -> int:
        if name not in self._losses and len(self._losses) == MOST_LOSSES:
            raise Error(f"run.loss: {name} is one more than the {MOST_LOSSES} losses that a Keras "
                        f"run may have")
        return self._losses.setdefault(name, len(self._losses))

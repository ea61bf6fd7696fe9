"""What a step notes down, in one tensor on the device, so that reading it is one transfer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from thaw._core import Error

MOST_LOSSES = 256
_UPDATES, _REFUSED, _TOTAL, _STALE, _RATES = range(5)


class Page(NamedTuple):
    updates: int  # How often an optimizer was called.
    refused: bool  # An update was left out.
    stale: bool  # A plain tf.function has run that was traced for other variables.
    rates: list[float]  # The script's own by objective, or negative if it made no update.
    norms: list[list[float]]
    losses: dict[str, float]  # The mean, of one that was noted several times.


class Ledger:
    def __init__(self, objectives: int, variables: int) -> None:
        self._variables = variables
        self._norms = _RATES + objectives
        self._sums = self._norms + objectives * variables  # Each loss has a sum and a count.
        blank = np.zeros(self._sums + 2 * MOST_LOSSES, np.float32)
        blank[_RATES:self._sums] = -1
        self._blank = tf.constant(blank)
        self._handed: Any = None  # What compiled steps have handed out in this step.
        self._written = False  # Whether the tensor may hold more.
        self.unwatched = False  # Whether it may be written at any time.
        self._cells = tf.Variable(blank, trainable=False)
        self._losses: dict[str, int] = {}
        self._rules: Mapping[str, tuple[bool, float]] = {}
        # A variable, so that another weight needs no other trace.
        self._weights = tf.Variable(np.ones(MOST_LOSSES), trainable=False)
        self.disabled: frozenset[str] = frozenset()

    def obey(self, losses: Mapping[str, tuple[bool, float]]) -> None:
        if losses != self._rules:
            self._rules = losses
            self.disabled = frozenset(name for name, (on, _) in losses.items() if not on)
            weights = np.ones(MOST_LOSSES)
            for name, (_, weight) in losses.items():
                weights[self._place(name)] = weight
            self._weights.assign(weights)

    def weight(self, name: str, kind: Any) -> Any:
        return tf.cast(tf.gather(self._weights.read_value(), self._place(name)), kind)

    def weighted_sum(self, losses: Mapping[str, float]) -> float:
        return sum(self._rules.get(name, (True, 1.0))[1] * value
                   for name, value in losses.items() if name not in self.disabled)

    def note_losses(self, values: Mapping[str, Any], total: Any = 0.0) -> None:
        places = [self._sums + 2 * self._place(name) for name in values]
        self._add([_TOTAL, *places, *(place + 1 for place in places)],
                  [tf.cast(value, tf.float32) for value in (total, *values.values())]
                  + [1.0] * len(places))

    def note_update(self) -> None:
        self._add([_UPDATES], [1.0])

    def note_refusal(self) -> None:
        self._add([_REFUSED], [1.0])

    def note_stale(self, stale: Any) -> None:
        self.unwatched = True
        self._add([_STALE], [tf.where(stale > 0, np.nan, 0.0)])

    def note_norms(self, objective: int, rate: Any, indices: Sequence[int], norms: Any) -> None:
        first = self._norms + objective * self._variables
        self._cells.scatter_nd_update([[_RATES + objective], *([first + one] for one in indices)],
                                      tf.concat([[tf.cast(rate, tf.float32)], norms], 0))

    def sound(self) -> Any:
        """Whether the enabled losses and the gradients of this step are finite, and not stale."""
        return tf.reduce_all(tf.math.is_finite(tf.slice(self._cells, [0], [self._sums])))

    def hand_out(self) -> Any:
        """Ends a compiled step. An eager read and an eager clearing would cost more than it all."""
        cells = self._cells.read_value()
        self._cells.assign(self._blank, read_value=False)
        return cells

    def take(self, cells: Any) -> None:
        """Follows a call of a compiled function, with what it handed out, or None."""
        if cells is None:
            self._written = True
        else:
            self._handed = self._merged(cells := cells.numpy())
            if cells[_REFUSED]:  # So is any further update of this step.
                self._add([_TOTAL], [np.nan])

    def _merged(self, cells: Any) -> Any:
        if self._handed is None:
            return cells
        merged, latest = self._handed + cells, slice(_RATES, self._sums)
        merged[latest] = np.where(cells[latest] < 0, self._handed[latest], cells[latest])
        return merged

    def read(self) -> Page:
        whole = self._handed
        if whole is None or self._written or self.unwatched:
            whole = self._merged(self._cells.numpy())
        cells = whole[:self._sums + 2 * len(self._losses)].tolist()
        sums, counts = cells[self._sums::2], cells[self._sums + 1::2]
        return Page(int(cells[_UPDATES]), bool(cells[_REFUSED]), cells[_STALE] != 0,
                    cells[_RATES:self._norms],
                    [cells[first:first + self._variables]
                     for first in range(self._norms, self._sums, self._variables)],
                    {name: total / count
                     for name, total, count in zip(self._losses, sums, counts) if count})

    def why_refused(self, page: Page, names: Sequence[str]) -> str:
        losses = [f"the loss {name} is {value}" for name, value in page.losses.items()
                  if name not in self.disabled and not math.isfinite(value)]
        gradients = [f"the gradient of {name} is not finite" for norms in page.norms
                     for name, norm in zip(names, norms) if not math.isfinite(norm)]
        cause = " and ".join(losses[:1] + gradients[-1:]) or "the sum of the losses is not finite"
        return f"The update was left out, because {cause}"

    def clear(self) -> None:
        if self._handed is None or self._written or self.unwatched:
            self._cells.assign(self._blank, read_value=False)
        self._handed, self._written = None, False

    def _add(self, places: Sequence[int], values: Sequence[Any]) -> None:
        self._written |= tf.executing_eagerly()
        self._cells.scatter_nd_add([[place] for place in places],
                                   tf.stop_gradient(tf.stack(values)))

    def _place(self, name: str) -> int:
        if name not in self._losses and len(self._losses) == MOST_LOSSES:
            raise Error(f"run.loss: {name} is one more than the {MOST_LOSSES} losses that a Keras "
                        f"run may have")
        return self._losses.setdefault(name, len(self._losses))

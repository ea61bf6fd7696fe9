"""An optimizer's rate under commands. The script's own rate is never written during a run."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def _as_typed(rate: Any) -> float:
    """The shortest decimal that gives the same float32."""
    return float(str(np.float32(rate)))


def _peak_of(schedule: Any) -> float:
    """Keras's own schedules say it. Another is searched, and taken to rise and fall once."""
    if type(schedule).__module__.startswith("keras."):
        named = [getattr(schedule, name, None) for name in (
            "warmup_target", "initial_learning_rate", "end_learning_rate", "values")]
        if told := [rate for rate in keras.tree.flatten(named) if rate]:
            return max(map(_as_typed, told))

    def at(step: int) -> float:
        rate = _as_typed(schedule(tf.constant(step, tf.int64)))
        return rate if math.isfinite(rate) else 0.0

    steps: list[int] = sorted({int(1.5 ** power) - 1 for power in range(42)})
    rates: list[float] = [at(step) for step in steps]
    best = rates.index(max(rates))
    if best == len(steps) - 1:  # It never turns, as in a search for a rate.
        return next(rate for rate in rates if rate)
    low, high = steps[max(best - 1, 0)], steps[best + 1]
    while high - low > 2:
        third = (high - low) // 3
        low, high = (low + third, high) if at(low + third) < at(high - third) else (
            low, high - third)
    return max(rates[best], *map(at, range(low, high + 1)))


class Rate:
    """A commanded rate stands for the highest that the script's own has been, or is known to be."""

    def __init__(self, optimizer: Any, variables: int) -> None:
        self._optimizer = optimizer
        own = optimizer._learning_rate
        self.variable = own if isinstance(own, keras.Variable) else None
        self.peak = (_peak_of(own) if isinstance(
            own, keras.optimizers.schedules.LearningRateSchedule) else self._own())
        self.at_first = self.peak
        self.foresee: Callable[[float], float] | None = None  # The peak of a callback's rates.
        self.commanded: float | None = None
        self._scales: Sequence[float] = [1.0] * variables
        # By variable a factor, a term and a limit. No trace depends on their values.
        self._terms = tf.Variable(np.outer(self._law(), self._scales), trainable=False)
        self.untouched = True
        self._left = 0.0, math.nan  # The script's own rate at the end, and what took its place.

    def _own(self) -> float:
        return _as_typed(tf.convert_to_tensor(self._optimizer.learning_rate))

    def obey(self, commanded: float | None, scales: Sequence[float]) -> None:
        if commanded is not None and self.foresee is not None:
            self.peak, self.foresee = _as_typed(self.foresee(self.at_first)), None
        self.commanded, self._scales = commanded, scales
        self.untouched = commanded is None and all(scale == 1 for scale in scales)
        self._terms.assign(np.outer(self._law(), scales))

    def _law(self) -> tuple[float, float, float]:
        if self.commanded is None:
            return 1.0, 0.0, float(np.finfo(np.float32).max)
        if not self.peak:
            return 0.0, self.commanded, self.commanded
        return self.commanded / float(np.float32(self.peak)), 0.0, self.commanded

    def by_variable(self, own: Any) -> list[Any]:
        factors, terms, limits = tf.unstack(self._terms.read_value())
        rates = tf.minimum(tf.cast(own, tf.float64) * factors + terms, limits)
        return list(tf.unstack(tf.cast(rates, own.dtype)))

    def used(self, own: float) -> float:
        """The rate of a step in which the script's own was that."""
        used = self._under_command(own)
        if own > 1.000001 * self.peak:
            self.peak = _as_typed(own)
            self.obey(self.commanded, self._scales)
        return used

    def _under_command(self, own: float) -> float:
        factor, term, limit = self._law()
        return min(own * factor + term, limit)

    def present(self) -> float:
        """What a new run would start with, once `leave` has been called."""
        if self.variable is None:
            return self.at_first
        return _as_typed(self._under_command(float(self.variable)))

    def leave(self) -> None:
        """The rate stays as commanded, if the optimizer has a place for one."""
        if self.variable is not None and self.commanded is not None:
            self._left = float(self.variable), self.present()
            self.variable.assign(self._left[1])

    def take_over(self, earlier: "Rate", commanded: float | None) -> None:
        """The same run goes on with the same optimizer, unless the script has set another rate."""
        if self.variable is None or earlier.commanded != commanded:
            return
        if commanded is not None and self._own() == earlier._left[1]:
            self.variable.assign(earlier._left[0])
            self.peak, self.foresee = earlier.peak, None

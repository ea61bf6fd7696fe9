"""How far the variables move in a step, for the window's Moved column."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

_MOST = 16384  # Numbers of one variable. Of a larger one, an even sample stands for all.


def _sample(variable: Any) -> tuple[Any, float]:
    size = math.prod(variable.shape)
    stride = -(-size // _MOST) or 1
    while math.gcd(stride, size) > 1 < size:  # Else it would keep to a few columns.
        stride += 1
    flat = tf.reshape(variable.value, [-1])
    numbers = (flat[::stride] if stride > 1 else flat).numpy().astype(np.float32)
    return numbers, math.sqrt(size / max(numbers.size, 1))


class Movement:
    """Measures a step now and then, in at most a two-hundredth of the time."""

    def __init__(self, variables: Sequence[Any]) -> None:
        self._variables = variables
        self._before: list[tuple[Any, float]] = []
        self._due = 0.0

    def after_step(self) -> tuple[list[float], list[float]] | None:
        start = time.monotonic()
        if start < self._due:
            return None
        now = [_sample(variable) for variable in self._variables]
        before, self._before = self._before, [] if self._before else now
        if not before:
            return None
        moved = [scale * float(np.linalg.norm(new - old))
                 for (new, scale), (old, _) in zip(now, before)]
        lengths = [scale * float(np.linalg.norm(new)) for new, scale in now]
        self._due = start + max(0.5, 400 * (time.monotonic() - start))
        return moved, lengths

    def forget(self) -> None:
        """The weights have been put back, which is no step."""
        self._before = []

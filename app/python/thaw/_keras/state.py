"""Variables as the binding's float32 tensors, and how far weights move."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from thaw._core import Error


def as_numbers(variable: Any) -> Any:
    return np.asarray(variable.numpy(), np.float32, order="C")


def is_exact(variable: Any) -> bool:
    """Whether `as_numbers` loses nothing."""
    return tf.as_dtype(variable.dtype) in (tf.float32, tf.float16, tf.bfloat16)


def as_bits(variable: Any) -> Any:
    if is_exact(variable):
        return as_numbers(variable)
    data = np.asarray(variable.numpy()).tobytes()
    return np.frombuffer(data + bytes(-len(data) % 4), np.float32).copy()


def assign(variables: Mapping[str, Any], tensors: Mapping[str, Any]) -> None:
    """The reverse of `as_bits`. Nothing is assigned unless everything fits."""
    values = []
    for name, variable in variables.items():
        if name not in tensors:
            raise Error(f"resume: the checkpoint lacks {name}. The model and its optimizers must "
                        f"be made as they were")
        kind, shape = np.dtype(tf.as_dtype(variable.dtype).as_numpy_dtype), tuple(variable.shape)
        found, size = np.asarray(tensors[name]), int(np.prod(shape))
        if is_exact(variable) and found.shape == shape:
            values.append(found.astype(kind))
        elif not is_exact(variable) and found.size == (size * kind.itemsize + 3) // 4:
            values.append(np.frombuffer(found.tobytes(), kind, size).reshape(shape))
        else:
            raise Error(f"resume: {name} is {kind} of shape {shape} here, and not so in the "
                        f"checkpoint")
    for variable, value in zip(variables.values(), values):
        variable.assign(value)


class Movement:
    """Measures a step now and then, in at most a two-hundredth of the time."""

    def __init__(self, variables: Sequence[Any]) -> None:
        self._variables = variables
        self._before: list[Any] = []
        self._due = 0.0

    def after_step(self) -> tuple[list[float], list[float]] | None:
        start = time.monotonic()
        if start < self._due:
            return None
        now = [tf.convert_to_tensor(variable) for variable in self._variables]
        if not self._before:
            self._before = now
            return None
        moved = [new - old for new, old in zip(now, self._before)]
        halves = [tf.nn.l2_loss(tf.cast(tensor, tf.float32)) for tensor in moved + now]
        lengths = np.sqrt(2 * tf.stack(halves).numpy()).tolist()
        self._before = []
        self._due = start + max(0.5, 300 * (time.monotonic() - start))
        return lengths[:len(now)], lengths[len(now):]

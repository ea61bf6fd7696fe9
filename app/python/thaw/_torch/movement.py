"""Measures now and then how far a step moves each variable."""

import math
import time

import torch

from thaw._torch.readings import Reading, Readings
from thaw._torch.tensors import is_plain, local
from thaw._torch.tree import Tree

_SAMPLE = 1 << 15  # Of a larger variable only so many numbers are copied, evenly spread.
_PAUSE = 0.5  # Seconds, at least.
_SHARE = 0.002  # Of the time, at most.


class Movement:
    def __init__(self, tree: Tree, readings: Readings) -> None:
        self._parameters = tree.parameters
        self._readings = readings
        self._due = 0.0
        self._cost = 0.0
        self._before: list[torch.Tensor] | None = None
        self._reading: Reading | None = None

    def before_update(self) -> None:
        if self._before is None and (start := time.monotonic()) >= self._due:
            self._before = [sample.clone() for sample in self._samples()]
            self._cost = time.monotonic() - start

    def end_step(self) -> tuple[list[float], list[float]] | None:
        """Gives the previous step's measurement, which has come with this step's transfer."""
        reading, self._reading = self._reading, None
        found = None if reading is None else self._scaled(reading.values())
        if self._before is not None:
            start, after = time.monotonic(), self._samples()
            changes = [new - old.to(new) for new, old in zip(after, self._before)]
            self._reading, self._before = self._readings.lengths(changes + after), None
            self._due = start + max(_PAUSE, (self._cost + time.monotonic() - start) / _SHARE)
        return found

    def _samples(self) -> list[torch.Tensor]:
        samples = [each.reshape(-1)[::_stride(each)] for each in self._parts()]
        return [each if each.is_complex() or each.element_size() == 8 and each.is_floating_point()
                else each.float() for each in samples]

    def _parts(self) -> list[torch.Tensor]:
        """A shard stands for the whole."""
        return [part if is_plain(part := local(each.detach())) else torch.zeros(0, device="cpu")
                for each in self._parameters]

    def _scaled(self, values: list[float]) -> tuple[list[float], list[float]]:
        factors = [math.sqrt(_stride(part) * whole.numel() / max(part.numel(), 1))
                   for part, whole in zip(self._parts(), self._parameters)]
        scaled = [value * factor for value, factor in zip(values, 2 * factors)]
        return scaled[:len(factors)], scaled[len(factors):]


def _stride(tensor: torch.Tensor) -> int:
    """It shares no factor with the size, so that it falls on every column."""
    stride: int = tensor.numel() // _SAMPLE + 1
    while math.gcd(stride, tensor.numel()) > 1:
        stride += 1
    return stride

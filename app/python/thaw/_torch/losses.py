"""The losses that a script records during one step."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from thaw._core import Error
from thaw._torch.readings import Reading, Readings

# The names of nodes in the autograd graph that hide the operations within them.
COMPILED = "CompiledFunctionBackward"
REENTRANT = "CheckpointFunctionBackward"


@dataclass
class _Call:
    values: dict[str, Reading]
    is_part: bool  # Parts add up to the step's loss. Other calls are averaged.
    total: Any = None  # If it has a graph.
    update: int | None = None  # Which of the step's updates its backward pass led to.


class Losses:
    def __init__(self, readings: Readings, on_backward: Callable[[], None]) -> None:
        self.settings: Mapping[str, tuple[bool, float]] = {}
        self.calls: list[_Call] = []
        self.any_disabled = False
        self._readings = readings
        self._on_backward = on_backward
        self._update = 0

    def record(self, values: Mapping[str, Any], is_part: bool = False) -> torch.Tensor:
        call, total = _Call({}, is_part), None
        for name, value in values.items():
            value = _scalar(name, value)
            call.values[name] = self._readings.number(value)
            enabled, weight = self.settings.get(name, (True, 1.0))
            if enabled:
                term = value if weight == 1 else value * weight
                total = term if total is None else total + term
        self.calls.append(call)
        if total is None:
            total = torch.zeros((), device=value.device)
        if torch.is_grad_enabled():
            if total.grad_fn is None:  # With nothing to train, backward() must still work.
                total = total + torch.zeros((), device=total.device, requires_grad=True)
            call.total = total
            total.grad_fn.register_prehook(partial(self._passed, len(self.calls) - 1))
        return total

    def close_update(self) -> int:
        """Optimizers that step with no backward pass in between share their losses."""
        if any(call.update == self._update for call in self.calls):
            self._update += 1
        return self._update - 1

    def obey(self, settings: Mapping[str, tuple[bool, float]]) -> None:
        self.settings = settings
        self.any_disabled = not all(enabled for enabled, _ in settings.values())

    def went_through(self, kind: str) -> bool:
        return any(node.name() == kind for node in upstream(
            call.total.grad_fn for call in self.calls if call.total is not None))

    def values(self) -> dict[str, float]:
        """Each loss in the first update that used it, over all the batches of that update."""
        if len(self.calls) == 1:
            return self._combine(self.calls[0].update)
        values = self._combine(None)
        for update in reversed(range(self._update + 1)):
            values.update(self._combine(update))
        return {name: values[name] for call in self.calls for name in call.values}

    def weighted(self, values: Mapping[str, float]) -> float:
        terms = [(value, *self.settings.get(name, (True, 1.0))) for name, value in values.items()]
        if not terms:
            return float("nan")
        return sum((value * weight for value, enabled, weight in terms if enabled), 0.0)

    def objective(self, update: int) -> float:
        return self.weighted(self._combine(update))

    def clear(self) -> None:
        self.calls = []
        self._update = 0

    def _passed(self, place: int, _: object) -> None:
        if place < len(self.calls):
            self.calls[place].update = self._update
        self._on_backward()

    def _combine(self, update: int | None) -> dict[str, float]:
        sums: dict[str, float] = {}
        counts: dict[str, int] = {}
        for call in self.calls:
            for name, reading in call.values.items() if call.update == update else ():
                sums[name] = sums.get(name, 0.0) + reading.values()[0]
                counts[name] = 1 if call.is_part else counts.get(name, 0) + 1
        return {name: value / counts[name] for name, value in sums.items()}


def upstream(starts: Iterable[Any]) -> set[Any]:
    """The nodes of the autograd graph that a backward pass from these would visit."""
    waiting, seen = list(starts), set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting.extend(earlier for earlier, _ in node.next_functions)
    return seen


def _scalar(name: str, value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        if not isinstance(value, numbers.Real):
            raise Error(f"run.loss: {name} must be a tensor or a number, "
                        f"and is a {type(value).__name__}")
        return torch.tensor(float(value))
    if value.numel() != 1:
        raise Error(f"run.loss: {name} must be one number, and has the shape {list(value.shape)}. "
                    "Take its mean")
    return value.reshape(()) if value.ndim else value

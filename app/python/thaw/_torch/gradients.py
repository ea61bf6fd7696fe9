"""Watches backward passes, to see the gradients before the script clips them."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import nn
from torch.autograd import Variable

from thaw._torch.readings import Reading, Readings, lengths
from thaw._torch.support import require, warn
from thaw._torch.tree import Tree


def can_train(parameter: nn.Parameter) -> bool:
    return bool(parameter.is_floating_point() or parameter.is_complex())


class Norms:
    def __init__(self, gradients: dict[int, torch.Tensor], readings: Readings) -> None:
        self.gradients = gradients
        self._reading: Reading | None = None
        self._indices = list(gradients)
        if gradients:
            self._reading = readings.later(lengths(list(gradients.values())))

    def by_variable(self) -> dict[int, float]:
        return dict(zip(self._indices, self._reading.values())) if self._reading else {}


class Gradients:
    def __init__(self, tree: Tree, readings: Readings, after_backward: Callable[[], None]) -> None:
        require(Variable, "see gradients before they are clipped", "_execution_engine")
        require(torch, "measure gradients on the device", "_foreach_norm")
        self.reached: set[int] = set()  # By the latest backward pass.
        self.seen = False  # Whether the step has had a backward pass.
        self._tree = tree
        self._readings = readings
        self._after_backward = after_backward
        self._trained: list[tuple[int, nn.Parameter]] = []
        self._held: list[tuple[int, nn.Parameter]] = []
        self._flags: list[bool | None] = [None] * len(tree.parameters)
        self._hooks: dict[int, torch.utils.hooks.RemovableHandle] = {}
        self._norms: Norms | None = None
        self._in_backward = False
        self._warned = False

    def train(self, flags: Sequence[bool]) -> None:
        """Writes only the flags that change: a script may toggle others within its steps."""
        self._trained, self._held = [], []
        for index, (parameter, flag) in enumerate(zip(self._tree.parameters, flags)):
            flag = flag and can_train(parameter)
            if flag != self._flags[index]:
                self._flags[index] = flag
                parameter.requires_grad_(flag)
                if not flag:
                    parameter.grad = None
                elif index not in self._hooks:
                    self._hooks[index] = parameter.register_hook(partial(self._arrive, index))
            (self._trained if flag else self._held).append((index, parameter))

    def begin_backward(self) -> None:
        if not self._in_backward:
            self._in_backward = self.seen = True
            self.reached = set()
            self._norms = None
            # Queued twice over, so that it follows DistributedDataParallel's averaging.
            queue = Variable._execution_engine.queue_callback
            queue(partial(queue, self._end_backward))

    def norms(self) -> Norms:
        """Those at the end of the latest backward pass, unless the script has set others since."""
        present = {index: gradient for index, parameter in self._trained
                   if (gradient := parameter.grad) is not None}
        if self._norms is None or any(self._norms.gradients.get(index) is not gradient
                                      for index, gradient in present.items()):
            self._norms = Norms(present, self._readings)
        return self._norms

    def clear(self) -> None:
        if self._norms is not None:
            self._norms.gradients = {}
        self._norms = None
        self._in_backward = self.seen = False

    def close(self) -> None:
        for hook in self._hooks.values():
            hook.remove()
        self._after_backward = lambda: None
        self._trained, self._held = [], []

    def _arrive(self, index: int, gradient: torch.Tensor | None) -> None:
        self.begin_backward()
        if gradient is not None:
            self.reached.add(index)

    def _end_backward(self) -> None:
        self._in_backward = False
        for index, parameter in self._held:
            if parameter.grad is not None:
                parameter.grad = None
                if parameter.requires_grad and not self._warned:
                    self._warned = True
                    warn(f"The script has set requires_grad on {self._tree.names[index]}, which "
                         "Thaw holds. It stays held until a command, as from run.send, frees it")
        self.norms()
        self._after_backward()

"""Watches backward passes, to see the gradients before the script clips them."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import torch
from torch import nn
from torch.autograd import Variable

from thaw._run import warn
from thaw._torch.compiling import uncompiled
from thaw._torch.readings import Readings
from thaw._torch.support import require
from thaw._torch.tree import Tree


def can_train(parameter: nn.Parameter) -> bool:
    return bool(parameter.is_floating_point() or parameter.is_complex())


class Norms:
    def __init__(self, gradients: dict[int, torch.Tensor], readings: Readings) -> None:
        self.gradients = gradients
        self._reading = readings.lengths(list(gradients.values()))
        self._found: dict[int, float] = {}

    def by_variable(self) -> dict[int, float]:
        if not self._found:
            self._found = dict(zip(self.gradients, self._reading.values()))
        return self._found


class Gradients:
    """A backward pass is noticed at the loss. For one that `run.loss` had no part in, the first
    and last variable of each objective have a hook too: one on each would cost too much."""

    def __init__(self, tree: Tree, readings: Readings,
                 after_backward: Callable[[bool], None]) -> None:
        require(Variable, "see gradients before they are clipped", "_execution_engine")
        require(torch, "measure on the device", "_foreach_norm", "_foreach_copy_")
        self.untouched: set[int] = set()  # With a gradient that the latest pass did not add to.
        self.seen = False  # Whether the step has had a backward pass.
        self.is_averaged = False
        self._tree = tree
        self._readings = readings
        self._after_backward = after_backward
        self._trained: list[tuple[int, nn.Parameter]] = []
        self._held: list[tuple[int, nn.Parameter]] = []
        self._flags: list[bool | None] = [None] * len(tree.parameters)
        self._hooks: list[torch.utils.hooks.RemovableHandle] = []
        self._versions: list[tuple[int, torch.Tensor, int]] = []
        self._norms: Norms | None = None
        self._in_backward = False
        self._warned = False

    def train(self, objectives: Sequence[Collection[int]]) -> None:
        """Writes only the flags that change: a script may toggle others within its steps."""
        self.close()
        for index, parameter in enumerate(self._tree.parameters):
            flag = any(index in each for each in objectives) and can_train(parameter)
            if flag != self._flags[index]:
                self._flags[index] = flag
                parameter.requires_grad_(flag)
                if not flag:
                    parameter.grad = None
            (self._trained if flag else self._held).append((index, parameter))
        for index in {end(each) for each in objectives if each for end in (min, max)}:
            if self._tree.parameters[index].requires_grad:
                self._hooks.append(self._tree.parameters[index].register_hook(self.begin_backward))

    def begin_backward(self, _: object = None) -> None:
        if self._in_backward:
            return
        self._in_backward = self.seen = True
        self._norms = None
        self._versions = [(index, gradient, gradient._version) for index, parameter in self._trained
                          if (gradient := parameter.grad) is not None]
        queue = Variable._execution_engine.queue_callback
        # Queued twice over, it follows DistributedDataParallel's averaging.
        queue(partial(queue, self._end_backward) if self.is_averaged else self._end_backward)

    def norms(self) -> Norms:
        """Those at the end of the latest backward pass, unless the script has set others since."""
        if self._norms is not None:
            measured = self._norms.gradients
            for index, parameter in self._trained:
                if (gradient := parameter.grad) is not measured.get(index) and gradient is not None:
                    break
            else:
                return self._norms
        self._norms = Norms({index: gradient for index, parameter in self._trained
                             if (gradient := parameter.grad) is not None}, self._readings)
        return self._norms

    def clear(self) -> None:
        self._norms = None
        self.untouched = set()
        self._in_backward = self.seen = False

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()
        self._hooks, self._trained, self._held = [], [], []

    @uncompiled
    def _end_backward(self) -> None:
        self._in_backward = False
        for index, parameter in self._held:
            if parameter.grad is not None:
                parameter.grad = None
                if parameter.requires_grad and not self._warned:
                    self._warned = True
                    warn(f"The script has set requires_grad on {self._tree.names[index]}, which "
                         "Thaw holds. It stays held until a command, as from run.send, frees it")
        gradients = self.norms().gradients
        self.untouched = {index for index, gradient, version in self._versions
                          if gradients.get(index) is gradient and gradient._version == version}
        self._versions = []
        if self._trained or self._held:  # Else the run has been closed since the forward pass.
            self._after_backward(bool(gradients))

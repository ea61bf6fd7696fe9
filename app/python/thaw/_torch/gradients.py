"""Watches backward passes, to see the gradients before the script clips them."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial

import torch
from torch import nn

from thaw._torch import private
from thaw._torch.compiling import uncompiled
from thaw._torch.distributed import Ranks
from thaw._torch.readings import Readings
from thaw._torch.tensors import is_sharded, local
from thaw._torch.tree import Tree


def widen_gradient(parameter: nn.Parameter) -> None:
    """A scaler refuses a gradient of half precision. PyTorch takes one of another type than its
    parameter's only through `data`."""
    if (gradient := parameter.grad) is not None and not is_sharded(gradient):
        parameter.grad = gradient.to(parameter.dtype).detach()
        parameter.grad.data = gradient.float()


def narrow_gradient(parameter: nn.Parameter) -> None:
    if (gradient := parameter.grad) is not None and gradient.dtype != parameter.dtype:
        parameter.grad = gradient.to(parameter.dtype)


class Norms:
    def __init__(self, gradients: dict[int, torch.Tensor], readings: Readings,
                 ranks: Ranks) -> None:
        self.gradients = gradients
        tensors = list(gradients.values())
        self._reading = readings.lengths(list(map(local, tensors)) if ranks.shards else tensors)
        self._ranks = ranks
        self._found: dict[int, float] | None = None

    def by_variable(self) -> dict[int, float]:
        """Of a sharded model, it is one collective the first time."""
        if self._found is None:
            lengths = self._reading.values()
            if self._ranks.shards:
                lengths = list(map(math.sqrt, self._ranks.total([
                    length * length / self._ranks.copies_of(gradient)
                    for length, gradient in zip(lengths, self.gradients.values())])))
            self._found = dict(zip(self.gradients, lengths))
        return self._found


class Gradients:
    """A backward pass is noticed at the loss. For one that `run.loss` had no part in, the first
    and last variable of each objective have a hook too: one on each would cost too much."""

    def __init__(self, tree: Tree, readings: Readings, ranks: Ranks, before: Callable[[], None],
                 after: Callable[[], None]) -> None:
        self.untouched: set[int] = set()  # With a gradient that the latest pass did not add to.
        self.passes = 0  # In this step.
        self.widened: Sequence[nn.Parameter] = ()
        self._tree = tree
        self._readings = readings
        self._ranks = ranks
        self._before, self._after = before, after
        self._objectives: Sequence[Collection[int]] = ()
        self._trained: list[tuple[int, nn.Parameter]] = []
        self._held: list[nn.Parameter] = []
        self._strict: list[tuple[int, nn.Parameter]] = []
        self._hooks: dict[int, torch.utils.hooks.RemovableHandle] = {}
        self._versions: list[tuple[int, torch.Tensor, int]] = []
        self._norms: Norms | None = None
        self._in_backward = False
        self._closed = False

    def train(self, objectives: Sequence[Collection[int]], held: Collection[int],
              strict: Collection[int]) -> None:
        """The gradients of the `held` are dropped. Only the `strict` can be `untouched`."""
        parameters, self._objectives = self._tree.parameters, objectives
        self._trained = [(index, parameters[index]) for index in sorted(set().union(*objectives))]
        self._held = [parameters[index] for index in held]
        self._strict = [(index, parameters[index]) for index in strict]
        for parameter in self._held:
            parameter.grad = None
        self.place_hooks()

    def place_hooks(self) -> None:
        parameters = self._tree.parameters
        ends = {end(own) for each in self._objectives for end in (min, max)
                if (own := [index for index in each if parameters[index].requires_grad])}
        for index in self._hooks.keys() - ends:
            self._hooks.pop(index).remove()
        for index in ends - self._hooks.keys():
            hook = torch.utils.hooks.unserializable_hook(partial(self.begin_backward))
            self._hooks[index] = parameters[index].register_hook(hook)

    def begin_backward(self, _: object = None) -> None:
        if self._in_backward or self._closed:
            return
        self._in_backward = True
        self.passes += 1
        self._norms = None
        self._before()
        for parameter in self.widened:
            narrow_gradient(parameter)
        self._versions = [(index, gradient, private.version(gradient))
                          for index, parameter in self._strict
                          if (gradient := parameter.grad) is not None]
        if self._ranks.is_wrapped:  # Queued twice over, it follows the averaging between ranks.
            private.after_backward(partial(private.after_backward, self._end_backward))
        else:
            private.after_backward(self._end_backward)

    def norms(self) -> Norms:
        """Those at the end of the latest backward pass, unless the script has set others since."""
        if self._norms is not None:
            measured = self._norms.gradients
            for index, parameter in self._trained:
                if (gradient := parameter.grad) is not measured.get(index) and gradient is not None:
                    break
            else:
                return self._norms
        self._norms = self.measure(self._trained)
        return self._norms

    def measure(self, variables: Sequence[tuple[int, nn.Parameter]]) -> Norms:
        return Norms({index: gradient for index, parameter in variables
                      if (gradient := parameter.grad) is not None}, self._readings, self._ranks)

    def clear(self) -> None:
        self._norms = None
        self.untouched = set()
        self._in_backward, self.passes = False, 0

    def close(self) -> None:
        self._closed = True
        for parameter in self.widened:
            narrow_gradient(parameter)
        self.train((), (), ())

    @uncompiled
    def _end_backward(self) -> None:
        self._in_backward = False
        for parameter in self._held:
            parameter.grad = None
        parameters = self._tree.parameters
        self.untouched = {index for index, gradient, version in self._versions
                          if parameters[index].grad is gradient
                          and private.version(gradient) == version}
        self._versions = []
        for parameter in self.widened:
            widen_gradient(parameter)
        self._norms = self.measure(self._trained)
        self._after()

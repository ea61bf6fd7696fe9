"""One of the script's optimizers, as an objective."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.optim import Optimizer

from thaw._core import Error
from thaw._run import warn
from thaw._torch.compiling import uncompiled
from thaw._torch.tree import Tree

if TYPE_CHECKING:
    from thaw._core import ObjectivePlan

Group = dict[str, Any]

_REFUSED = {
    "LBFGS": "keeps one history for all parameters, so none can be held or thawed alone",
    "ZeroRedundancyOptimizer": "shards its state, so no one process can save it",
}


def unwrap(optimizer: Any, name: str) -> Optimizer:
    """Finds the optimizer within Lightning's or Accelerate's, and refuses what cannot be held."""
    while type(optimizer).__module__.startswith(
            ("accelerate.", "lightning.", "lightning_fabric.", "pytorch_lightning.")):
        optimizer = optimizer.optimizer
    where = f"attach: the optimizer of '{name}'"
    if not isinstance(optimizer, Optimizer):
        raise Error(f"{where} must be a torch.optim.Optimizer, and is a {type(optimizer).__name__}."
                    " Give several as a dict, by the names of their objectives")
    for kind in type(optimizer).__mro__:
        if kind.__name__ in _REFUSED:
            raise Error(f"{where} is {kind.__name__}, which {_REFUSED[kind.__name__]}")
    if not hasattr(optimizer, "_optimizer_step_pre_hooks"):
        raise Error(f"{where}, {type(optimizer).__name__}, takes no hooks. If it wraps another "
                    "optimizer, attach that one")
    if any(group.get("lr") is None for group in optimizer.param_groups):
        raise Error(f"{where} has no learning rate, so learning_rate and rate_scale could not work")
    return optimizer


class Objective:
    """Outside its own step, the optimizer has the script's groups and rates, as schedulers expect.

    A parameter that it was not given is adopted into the group of its closest relative once it is
    to be trained. Its `state_dict` keeps the shape that the script gave it, so the script's own
    checkpoints load with or without Thaw; the state of the adopted is parked in it by name.
    """

    def __init__(self, name: str, optimizer: Optimizer, tree: Tree) -> None:
        self.name = name
        self.optimizer = optimizer
        self.enabled = True
        self.updates: set[int] = set()
        rates = [float(group.get("initial_lr", group["lr"])) for group in optimizer.param_groups]
        self.base_rate = next(filter(None, rates), 0.0)
        self._tree = tree
        self._rate: float | None = None  # None while it is the script's own.
        self._scales: dict[int, float] = {}  # By a parameter's id, where it is not 1.
        self._idle: list[nn.Parameter] = []
        self._adopted: dict[int, int] = {}  # The number of its group, by variable.
        self._undo: list[Callable[[], object]] = []
        self._depth = 0
        self._hooks: list[Any] = []

    @property
    def in_step(self) -> bool:
        return self._depth > 0

    def members(self) -> dict[int, int]:
        """The number of each variable's group."""
        index = self._tree.index
        return {index[id(parameter)]: number
                for number, group in enumerate(self.optimizer.param_groups)
                for parameter in group["params"] if id(parameter) in index}

    def install(self, before: Callable[[Objective], bool], after: Callable[[], None]) -> None:
        """`before` is called once the gradients are there, and says whether to update at all."""
        def prepare() -> None:
            self._restore()
            self._prepare(self._idle if before(self) else self._tree.parameters)

        @uncompiled
        def enter(_: Optimizer, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
            self._depth += 1
            if self._depth > 1:  # A subclass calls its base's step.
                return None
            closure = arguments[1] if len(arguments) > 1 else named.get("closure")
            if not callable(closure):
                prepare()
                return None

            def evaluate() -> Any:
                self._restore()
                loss = closure()
                prepare()
                return loss
            if len(arguments) > 1:
                return (arguments[0], evaluate, *arguments[2:]), named
            return arguments, {**named, "closure": evaluate}

        @uncompiled
        def leave(*_: Any) -> None:
            self._depth -= 1
            if self._depth == 0:
                self._restore()
                after()

        optimizer = self.optimizer
        self._hooks = [
            optimizer.register_step_pre_hook(enter),
            optimizer.register_step_post_hook(leave),
            optimizer.register_state_dict_pre_hook(lambda _: self._withdraw()),
            optimizer.register_state_dict_post_hook(lambda *_: self._admit()),
            optimizer.register_load_state_dict_pre_hook(lambda *_: self._withdraw()),
            optimizer.register_load_state_dict_post_hook(lambda _: self._admit())]
        self._admit()

    def obey(self, plan: ObjectivePlan, scales: Sequence[float], idles: bool) -> None:
        parameters = self._tree.parameters
        self.enabled = plan["enabled"]
        self.updates = {index for index, flag in enumerate(plan["updates"]) if flag and not idles}
        self.adopt(self.updates)
        self._idle = [parameters[index] for index in self.members() if index not in self.updates]
        before = self._rate, self._scales
        is_own = math.isclose(plan["learning_rate"], self.base_rate, rel_tol=1e-7)
        self._rate = None if is_own else plan["learning_rate"]
        self._scales = {id(parameter): scale
                        for parameter, scale in zip(parameters, scales) if scale != 1}
        if before != (self._rate, self._scales) and isinstance(self.optimizer, torch.optim.Rprop):
            warn("learning_rate and rate_scale set only Rprop's first step size. Send "
                 "reset_optimizer to have it start again from them")

    def adopt(self, indices: Collection[int]) -> None:
        if not set(indices) <= self.members().keys():
            self._withdraw()
            self._admit(indices)

    def forget(self, index: int) -> None:
        self.optimizer.state.pop(self._tree.parameters[index], None)
        if index in self.members():
            self._start_state(self._tree.parameters[index])

    def lend_gradient(self) -> None:
        """A gradient scaler and `clip_grad_value_` raise if there is no gradient at all. So the
        smallest parameter has one of zeros until the optimizer steps."""
        self._restore()
        own = [each for group in self.optimizer.param_groups for each in group["params"]
               if each.is_floating_point()]
        if not own or any(each.grad is not None for each in own):
            return
        parameter = min(own, key=torch.numel)
        zeros = parameter.grad = torch.zeros_like(parameter)

        def take_back() -> None:
            if parameter.grad is zeros and not (parameter.requires_grad and zeros.any()):
                parameter.grad = None
        self._undo.append(take_back)

    def end_step(self, updated: bool) -> None:
        self._depth = 0
        self._restore()
        for index in self._adopted if updated else ():  # The script may zero only those it knows.
            self._tree.parameters[index].grad = None

    def close(self) -> None:
        """The adopted stay in the optimizer, so that what was thawed goes on training."""
        self._restore()
        for hook in self._hooks:
            hook.remove()

    def _prepare(self, idle: Sequence[nn.Parameter]) -> None:
        hidden = [(parameter, parameter.grad) for parameter in idle if parameter.grad is not None]
        for parameter, _ in hidden:
            parameter.grad = None

        def show() -> None:
            for parameter, gradient in hidden:
                parameter.grad = gradient
        if hidden:
            self._undo.append(show)
        if self._rate is not None or self._scales:
            self._set_rates()

    def _set_rates(self) -> None:
        """For the length of one step, splits each group by its parameters' scales."""
        groups = self.optimizer.param_groups
        for group in list(groups):
            rate = group["lr"]
            if self._rate is not None:
                rate = self._rate * (rate / self.base_rate) if self.base_rate else self._rate
            parts: dict[float, list[nn.Parameter]] = {}
            for parameter in group["params"]:
                parts.setdefault(self._scales.get(id(parameter), 1.0), []).append(parameter)
            for number, (scale, parameters) in enumerate(parts.items()):
                if number == 0:
                    self._set_for_now(group, "params", parameters)
                    self._set_for_now(group, "lr", rate * scale)
                else:
                    groups.append({**group, "params": parameters, "lr": rate * scale})
                    self._undo.append(groups.pop)

    def _set_for_now(self, group: Group, key: str, value: Any) -> None:
        before = group[key]
        self._undo.append(lambda: group.update({key: before}))
        group[key] = value

    def _restore(self) -> None:
        while self._undo:
            self._undo.pop()()

    def _parked(self, index: int) -> str:
        return f"thaw/{self._tree.names[index]}"

    def _withdraw(self) -> None:
        self._restore()
        state = self.optimizer.state
        for index, number in self._adopted.items():
            parameter, group = self._tree.parameters[index], self.optimizer.param_groups[number]
            place = [id(each) for each in group["params"]].index(id(parameter))
            for key in {"params", "param_names"} & group.keys():
                group[key] = group[key][:place] + group[key][place + 1:]
            if parameter in state:
                state[self._parked(index)] = state.pop(parameter)
        self._adopted = {}

    def _admit(self, more: Collection[int] = ()) -> None:
        tree, state, given = self._tree, self.optimizer.state, self.members()
        for index, parameter in enumerate(tree.parameters):
            parked = state.pop(self._parked(index), None)
            if parked is None and index not in more and index not in self.updates:
                continue
            if index not in given:
                number = given[closest(tree, index, given)] if given else 0
                self._adopted[index] = number
                group = self.optimizer.param_groups[number]
                group["params"] = [*group["params"], parameter]
                if "param_names" in group:
                    group["param_names"] = [*group["param_names"], tree.names[index]]
            if parked:
                self.set_state(index, parked)
            elif parameter not in state:
                self._start_state(parameter)

    def set_state(self, index: int, state: dict[str, Any]) -> None:
        """Step counts stay on the processor, as in `load_state_dict`, but types are kept."""
        parameter, defaults = self._tree.parameters[index], self.optimizer.defaults
        stays = () if defaults.get("fused") or defaults.get("capturable") else ("step",)
        self.optimizer.state[parameter] = {
            key: value.to(parameter.device) if torch.is_tensor(value) and key not in stays
            else value for key, value in state.items()}

    def _start_state(self, parameter: nn.Parameter) -> None:
        """Adagrad alone makes its state when it is built, and not at the first update."""
        if isinstance(self.optimizer, torch.optim.Adagrad):
            fresh = torch.optim.Adagrad([parameter], **self.optimizer.defaults)
            self.optimizer.state[parameter] = fresh.state[parameter]


def closest(tree: Tree, index: int, candidates: Collection[int]) -> int:
    """Scripts group by place in the model, and keep biases and norms apart from matrices."""
    def likeness(other: int) -> tuple[bool, int, int]:
        same_kind = (tree.parameters[index].ndim > 1) == (tree.parameters[other].ndim > 1)
        return same_kind, tree.kinship(index, other), -abs(index - other)
    return max(candidates, key=likeness)

"""One of the script's optimizers, as an objective."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.optim import Optimizer

from thaw._core import Error
from thaw._messages import warn
from thaw._torch.adoption import Relatives, can_update, group_for
from thaw._torch.compiling import uncompiled
from thaw._torch.gradients import widen_gradient
from thaw._torch.hooks import wrap
from thaw._torch.optimizer_state import MASTER, OptimizerState
from thaw._torch.tree import Tree, kinds

if TYPE_CHECKING:
    from thaw._core import ObjectivePlan

Group = dict[str, Any]

_REFUSED = {
    "LBFGS": "keeps one history for all parameters, so none can be held or thawed alone",
    "ZeroRedundancyOptimizer": "shards its state, so no one process can save it",
}
# Prodigy, D-Adaptation and the schedule-free optimizers keep sums over a group under these.
_SUMS = {"d", "d0", "weight_sum"}


def unwrap(optimizer: Any, name: str) -> Optimizer:
    """Finds the optimizer within Lightning's or Accelerate's, and refuses what cannot be held."""
    while type(optimizer).__module__.startswith(
            ("accelerate.", "lightning.", "lightning_fabric.", "pytorch_lightning.")):
        optimizer = optimizer.optimizer
    where = f"attach: the optimizer of '{name}'"
    if not isinstance(optimizer, Optimizer):
        raise Error(f"{where} must be a torch.optim.Optimizer, and is a {type(optimizer).__name__}."
                    " Give several as a dict, by the names of their objectives")
    for kind in kinds(optimizer) & _REFUSED.keys():
        raise Error(f"{where} is {kind}, which {_REFUSED[kind]}")
    try:
        optimizer.register_step_pre_hook(print).remove()
    except AttributeError:
        raise Error(f"{where}, {type(optimizer).__name__}, takes no hooks. If it wraps another "
                    "optimizer, attach that one") from None
    if any(group.get("lr") is None for group in optimizer.param_groups):
        raise Error(f"{where} has no learning rate, so learning_rate and rate_scale could not work")
    return optimizer


class _Undo(list[Callable[[], object]]):
    def set(self, group: Group, key: str, value: Any) -> None:
        self.append(partial(group.__setitem__, key, group[key]))
        group[key] = value

    def run(self) -> None:
        while self:
            self.pop()()


class Objective:
    """The optimizer has the script's own groups and rates whenever the script can see them.

    A thawed parameter that it was not given is lent to the group of its closest relative from a
    backward pass to the update, since that is where scalers and clipping look for gradients. Rates
    and masters are put in only within the update.
    """

    def __init__(self, name: str, optimizer: Optimizer, tree: Tree) -> None:
        self.name = name
        self.optimizer = optimizer
        self.state = OptimizerState(optimizer, tree)
        self.enabled = True
        self.members: dict[int, int] = {}  # The number of each variable's group.
        self.listed: set[int] = set()  # What the outline says it trains.
        self.allowed: set[int] = set()  # Of those that it has or has adopted.
        self.adopted: dict[int, int] = {}
        self.known_groups: dict[int, int] = {}  # Where a trainer's own rule would put a variable.
        self.base_rate = 0.0  # The script's, at its scheduler's peak.
        self.rate: float | None = None  # A command's, in its place.
        self._tree = tree
        self._scales: dict[int, float] = {}  # By a parameter's id, where it is not 1.
        self._idle: list[nn.Parameter] = []
        self._thawed: set[int] = set()  # Those that need a master.
        self._mastered: set[int] = set()
        self._shape: list[tuple[int, int]] = []
        self._lent, self._undo = _Undo(), _Undo()
        self._spent = False  # Whether the gradients of the adopted have had their update.
        self._depth = 0
        self._hooks: list[Any] = []
        self._unwrap: Callable[[], None] | None = None
        self.regroup()

    @property
    def in_step(self) -> bool:
        return self._depth > 0

    @property
    def lead(self) -> Group:
        """The group whose rate stands for all."""
        groups: list[Group] = self.optimizer.param_groups
        return next((each for each in groups if each.get("initial_lr", each["lr"])), groups[0])

    def steered_rate(self, rate: Any) -> Any:
        if self.rate is None:
            return rate
        return self.rate * (rate / self.base_rate) if self.base_rate else self.rate

    def why_no_rate_scale(self) -> str | None:
        if any(_SUMS & group.keys() for group in self.optimizer.param_groups):
            return (f"{type(self.optimizer).__name__} keeps sums over each of its groups, so a "
                    "group cannot be split by rates")
        return None

    def regroup(self) -> bool:
        """Follows the script's changes to the groups, and returns whether there were any."""
        groups = self.optimizer.param_groups
        shape = [(id(group["params"]), len(group["params"])) for group in groups]
        if self._lent or self._undo or shape == self._shape:
            return False
        members = {}
        for number, group in enumerate(groups):
            for parameter in group["params"]:
                if (index := self._tree.index.get(id(parameter))) is None:
                    raise Error(self._stranger(parameter))
                members[index] = number
        self._shape, changed, self.members = shape, members != self.members, members
        return changed

    def install(self, before: Callable[[Objective], bool], after: Callable[[], None]) -> None:
        """`before` is called once the gradients are there, and says whether to update at all."""
        def prepare() -> None:
            self._undo.run()
            self._prepare(before(self))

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
                self._undo.run()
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
                self.withdraw()
                self._spent = True
                after()

        optimizer = self.optimizer
        self._hooks = [
            optimizer.register_step_pre_hook(enter),
            optimizer.register_step_post_hook(leave),
            optimizer.register_state_dict_pre_hook(lambda _: self.withdraw()),
            optimizer.register_load_state_dict_pre_hook(lambda *_: self.withdraw()),
            optimizer.register_load_state_dict_post_hook(lambda _: self.settle())]

    def obey(self, plan: ObjectivePlan, commanded: Collection[int], held: Collection[int],
             scales: Sequence[float], thawed: Collection[int]) -> None:
        """`thawed` are those that the script had frozen, and that a command has set to train."""
        self.withdraw()
        tree, groups = self._tree, self.optimizer.param_groups
        self.enabled = plan["enabled"]
        allowed = {index for index, flag in enumerate(plan["allowed"]) if flag}
        if self.enabled:  # A group that the script has added in this step is in no plan yet.
            allowed.update(self.members.keys() - self.listed - set(held))
        wanting = [index for index in sorted(allowed - self.members.keys())
                   if (index in commanded or index not in self.listed)
                   and index not in tree.untrainable]
        for index in wanting:
            if not can_update(self.optimizer, tree, index):
                warn(f"{type(self.optimizer).__name__} cannot update {tree.names[index]}, so "
                     f"'{self.name}' leaves it as it is")
        relatives = Relatives(tree, list(self.members) if wanting else [])
        self.adopted = {index: self.known_groups[index] if index in self.known_groups
                        else group_for(tree, index, groups, self.members, relatives)
                        for index in wanting if can_update(self.optimizer, tree, index)}
        self.allowed = allowed & self.members.keys() | self.adopted.keys()
        self._idle = [tree.parameters[index] for index in self.members.keys() - allowed]
        self._thawed = {index for index in self.allowed.intersection(thawed)
                        if tree.parameters[index].dtype in (torch.float16, torch.bfloat16)}
        self.settle()
        if self.adopted and self._unwrap is None:
            self._unwrap = wrap(self.optimizer, "zero_grad", self._zero_gradients)

        before = self.rate, self._scales
        self.rate = plan["learning_rate"] if plan["rate_commanded"] else None
        self._scales = {id(tree.parameters[index]): scales[index]
                        for index in self.allowed if scales[index] != 1}
        if before != (self.rate, self._scales) and isinstance(self.optimizer, torch.optim.Rprop):
            warn("learning_rate and rate_scale set only Rprop's first step size. Send "
                 "reset_optimizer to have it start again from them")

    def settle(self) -> None:
        """Puts each entry of the state where it belongs, after a plan or after loading."""
        state, parameters = self.state, self._tree.parameters
        parked = state.parked()
        for index in parked:
            state.move(index, index in self.members)
        self._mastered = {index for index in self.allowed.intersection(parked)
                          if MASTER in state.get(index)}
        for index in self._thawed - self._mastered:
            state.give_master(index)
        self._mastered |= self._thawed
        for index in self.adopted:
            if not state.get(index):
                state.put(index, state.fresh(parameters[index]), False)
        for index in self.allowed & (state.away() | set(parked)):
            state.to_device(index, self.group_of(index))

    def group_of(self, index: int) -> Group:
        group: Group = self.optimizer.param_groups[
            self.members.get(index, self.adopted.get(index, 0))]
        return group

    def forget(self, index: int) -> None:
        if entry := self.state.take(index):
            kept = {MASTER: entry[MASTER]} if MASTER in entry else {}
            fresh = self.state.fresh(kept.get(MASTER, self._tree.parameters[index]))
            self.state.put(index, fresh | kept, index in self.members)

    def halves(self) -> list[nn.Parameter]:
        """Those with a master."""
        return [self._tree.parameters[index] for index in self._mastered]

    def begin_backward(self) -> None:
        self._undo.run()
        self._drop_spent()
        self._lend()

    def lend_gradient(self) -> None:
        """A gradient scaler and `clip_grad_value_` raise if there is no gradient at all. So the
        smallest parameter has one of zeros until the optimizer steps."""
        own = [each for group in self.optimizer.param_groups for each in group["params"]]
        if any(each.grad is not None for each in own):
            return
        if not (own := [each for each in own if each.is_floating_point() and not each.is_meta]):
            return
        parameter = min(own, key=lambda each: (each.element_size() < 4, each.numel()))
        parameter.grad = torch.zeros_like(parameter)
        if parameter.dtype is torch.float16:
            widen_gradient(parameter)
        zeros = parameter.grad

        def take_back() -> None:
            if parameter.grad is zeros:
                parameter.grad = None
        self._undo.append(take_back)

    def withdraw(self) -> None:
        self._undo.run()
        self._lent.run()

    def end_step(self) -> None:
        self._depth = 0
        self.withdraw()
        self._drop_spent()

    def close(self) -> None:
        self.end_step()
        for index in self.state.away() & self.members.keys():
            self.state.to_device(index, self.group_of(index))
        for hook in self._hooks:
            hook.remove()
        if self._unwrap is not None:
            self._unwrap()

    def _stranger(self, parameter: torch.Tensor) -> str:
        name = next((name for name, each in self._tree.root.named_parameters()
                     if each is parameter), f"A parameter of the shape {list(parameter.shape)}")
        return (f"{name} has joined the optimizer of '{self.name}' after Thaw was attached, so it "
                "could not be steered. Add it before, or close the run and attach with another "
                "\"out\"")

    def _zero_gradients(self, original: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        for index in self.adopted:
            self._tree.parameters[index].grad = None
        return original(*arguments, **named)

    def _drop_spent(self) -> None:
        """For a wrapper of the optimizer that zeroes its groups by itself."""
        for index in self.adopted if self._spent else ():
            self._tree.parameters[index].grad = None
        self._spent = False

    def _lend(self) -> None:
        if self._lent or not self.adopted:
            return
        tree, state = self._tree, self.state
        for number, group in enumerate(self.optimizer.param_groups):
            if own := [index for index, host in self.adopted.items() if host == number]:
                self._lent.set(group, "params",
                               [*group["params"], *(tree.parameters[index] for index in own)])
                if "param_names" in group:
                    self._lent.set(group, "param_names",
                                   [*group["param_names"], *(tree.names[index] for index in own)])
        for index in self.adopted.keys() - self._mastered:
            state.move(index, True)
            self._lent.append(partial(state.move, index, False))

    def _prepare(self, updates: bool) -> None:
        self._lend()
        hidden = [(parameter, parameter.grad)
                  for parameter in (self._idle if updates else self._tree.parameters)
                  if parameter.grad is not None]
        for parameter, gradient in hidden:
            parameter.grad = None
            self._undo.append(partial(_show, parameter, gradient))
        if self.rate is not None or self._scales:
            self._set_rates()
        if self._mastered:
            self._put_in_masters()

    def _set_rates(self) -> None:
        """For the length of one update, splits each group by its parameters' scales."""
        groups = self.optimizer.param_groups
        for group in list(groups):
            rate = self.steered_rate(group["lr"])
            parts: dict[float, list[nn.Parameter]] = {}
            for parameter in group["params"]:
                parts.setdefault(self._scales.get(id(parameter), 1.0), []).append(parameter)
            for number, (scale, parameters) in enumerate(parts.items()):
                if number == 0:
                    self._undo.set(group, "params", parameters)
                    self._undo.set(group, "lr", rate * scale)
                else:
                    groups.append({**group, "params": parameters, "lr": rate * scale})
                    self._undo.append(groups.pop)

    @torch.no_grad()
    def _put_in_masters(self) -> None:
        """A master follows its weight wherever the script has written something else there."""
        masters = {}
        for index in self._mastered:
            if (parameter := self._tree.parameters[index]).grad is None:
                continue
            entry = self.state.take(index)
            master = entry.pop(MASTER)
            master = masters[id(parameter)] = master.where(master.to(parameter.dtype) == parameter,
                                                           parameter)
            master.grad = parameter.grad.float()
            self.optimizer.state[master] = entry
            self._undo.append(partial(self._take_out_master, index, master))
        for group in self.optimizer.param_groups:
            self._undo.set(group, "params",
                           [masters.get(id(each), each) for each in group["params"]])

    @torch.no_grad()
    def _take_out_master(self, index: int, master: torch.Tensor) -> None:
        master.grad = None
        self._tree.parameters[index].copy_(master)
        self.state.put(index, {**self.optimizer.state.pop(master), MASTER: master}, False)


def _show(parameter: nn.Parameter, gradient: torch.Tensor) -> None:
    if gradient.dtype == parameter.dtype:
        parameter.grad = gradient
    else:
        parameter.grad = gradient.to(parameter.dtype)
        parameter.grad.data = gradient

"""For trials and probes: sets aside what a script's step can change, in the host's memory."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import nn

from thaw._torch.control import Control
from thaw._torch.optimizers import Objective
from thaw._torch.readings import Reading
from thaw._torch.steps import Steps
from thaw._torch.tensors import is_plain, is_sharded, on_host, overwrite, placed

PutBack = Callable[[], None]

_LARGE = 1 << 18  # Numbers. A larger buffer of integers is a quantised weight.
_PYTORCHS = vars(nn.Module()).keys() - {"training"}


def _weights(control: Control, variables: Collection[int]) -> PutBack:
    tree = control.tree
    changing = control.teachers.possible(control.flags.resting).union(
        variables, *(each.variables for each in control.holds.by_name.values()
                     if each.learns or each.may_learn and control.steps == 0
                     or getattr(each.module, "max_norm", None)))
    kept = [(each, on_host(each)) for each in map(tree.parameters.__getitem__, changing)
            if is_plain(each)]
    gradients = [None if each.grad is None else on_host(each.grad) for each in tree.parameters]

    def put_back() -> None:
        for parameter, value in kept:
            overwrite(parameter, value)
        for parameter, gradient in zip(tree.parameters, gradients):
            parameter.grad = None if gradient is None else placed(
                gradient.to(parameter.dtype, copy=True), parameter)
    return put_back


def _module(module: nn.Module) -> PutBack:
    """Its buffers, its mode, and what it counts or gathers in attributes, as a metric does."""
    def is_kept(value: Any) -> bool:
        if isinstance(value, torch.Tensor):
            return (type(value) is torch.Tensor and is_plain(value) and not value.is_quantized
                    and (value.is_floating_point() or value.numel() <= _LARGE))
        return value is None or isinstance(value, (int, float, str, tuple, list))

    attributes = {name: value for name, value in vars(module).items() if name not in _PYTORCHS}
    kept = [(name, value, on_host(value) if isinstance(value, torch.Tensor) else copy.copy(value))
            for name, value in (*attributes.items(), *module.named_buffers(recurse=False))
            if is_kept(value)]
    buffers = dict(module.named_buffers(recurse=False)).keys()

    def put_back() -> None:
        for name in dict(module.named_buffers(recurse=False)).keys() - buffers:
            setattr(module, name, None)  # As it was until its first pass.
        for name, value, content in kept:
            if getattr(module, name, None) is not value:
                setattr(module, name, value)
            if isinstance(value, torch.Tensor):
                overwrite(value, content)
            elif isinstance(value, list):
                value[:] = content
    return put_back


def _optimizer(control: Control, objective: Objective, variables: Collection[int]) -> PutBack:
    """The entries of other variables are only pointed to."""
    def copied(entry: Any) -> Any:
        if not isinstance(entry, dict):
            return copy.deepcopy(entry)
        return {key: (on_host(value), value.device, is_sharded(value))
                if isinstance(value, torch.Tensor) else (copy.deepcopy(value), None, False)
                for key, value in entry.items()}

    def made(copied: Any, index: int | None) -> Any:
        value, device, is_shard = copied
        if device is None:
            return copy.deepcopy(value)
        return placed(value, parameters[index or 0]) if is_shard else value.to(device, copy=True)

    objective.withdraw()
    parameters, state = control.tree.parameters, objective.optimizer.state
    chosen: dict[Any, int | None] = {
        key: index for index in variables
        for key in (parameters[index], objective.state.name_of(index))}
    chosen.update({key: None for key in state
                   if isinstance(key, str) and not objective.state.is_parked(key)})
    kept = {key: copied(entry) if key in chosen else copy.copy(entry)
            for key, entry in state.items()}
    away = objective.state.away()

    def put_back() -> None:
        objective.withdraw()
        now = objective.optimizer.state
        now.clear()
        for key, entry in kept.items():
            now[key] = (copy.copy(entry) if key not in chosen or not isinstance(entry, dict) else
                        {name: made(each, chosen[key]) for name, each in entry.items()})
        objective.state.note_away(away)
    return put_back


def set_aside(control: Control, steps: Steps, others: PutBack, variables: Sequence[int]) -> PutBack:
    control.ranks.reshard()
    ways_back = [others, _weights(control, variables),
                 *map(_module, control.tree.distinct().values()),
                 *(_optimizer(control, each, variables) for each in control.objectives),
                 control.flags.set_aside(), control.teachers.set_aside(), control.peft.set_aside()]
    counts = [(owner, name, getattr(owner, name)) for owner, names in (
        (control, ("resets", "steps")), (steps.cuts, ("is_asked",)),
        (steps, ("last_updated", "has_gathered", "steered_rate", "sequel_of"))) for name in names]
    plan, steps.cuts.is_asked = control.plan, False
    steps.cuts.stop()

    def put_back() -> None:
        with torch.inference_mode(False):
            steps.abandon()
            control.ranks.reshard()
            for way in ways_back:
                way()
            for owner, name, value in counts:
                setattr(owner, name, value)
            if plan is not None:
                steps.losses.obey(plan["losses"])
                control.obey(plan)
            steps.expect()
    return put_back


class Probe:
    """Each gradient is measured and freed as soon as it is there, unless it has yet to be added to
    or averaged. Under several objectives, the first that can train a variable counts."""

    def __init__(self, control: Control, steps: Steps, variables: Sequence[int],
                 frees: bool) -> None:
        self.is_whole = True  # False if a gradient was freed too early.
        self._control, self._steps = control, steps
        parameters = control.tree.parameters
        self._variables = [(index, parameters[index]) for index in variables
                           if index not in control.tree.untrainable]
        self._frees = frees
        self._pending: dict[int, Reading] = {}
        self._found: dict[int, float] = {}
        self._is_spent = False

    def run(self, step: Callable[[], object]) -> dict[int, float]:
        control, steps, hooks = self._control, self._steps, []
        steps.onlooker, control.probed = self, [index for index, _ in self._variables]
        try:
            control.set_flags()
            for hold in control.holds.by_name.values():
                hold.witness = None
            steps.gradients.train([control.probed], set(range(len(control.tree.parameters)))
                                  - set(control.probed), ())
            steps.gradients.widened = [each for _, each in self._variables
                                       if each.dtype is torch.float16]
            for index, parameter in self._variables:
                parameter.grad = None
                if self._frees:
                    hooks.append(parameter.register_post_accumulate_grad_hook(
                        lambda each, index=index: self._measure(index, each)))
            step()
            if not self._is_spent:
                self.at_update(None, 1.0)
            return self._found
        finally:
            for hook in hooks:
                hook.remove()
            steps.onlooker, control.probed, steps.gradients.widened = None, (), ()
            steps.abandon()
            control.ranks.reshard()
            control.set_flags()
            control.set_modes()

    def before_backward(self) -> None:
        if self._is_spent:
            self._is_spent, self._pending = False, {}
            for _, parameter in self._variables:
                parameter.grad = None

    def at_update(self, objective: Objective | None, scale: float) -> None:
        self._is_spent = True
        lengths = ({index: each.values()[0] for index, each in self._pending.items()}
                   if self._frees else self._steps.gradients.norms().by_variable())
        others = set().union(*(each.listed for each in self._control.objectives))
        others -= others if objective is None else objective.listed
        for index in lengths.keys() - others:
            self._found.setdefault(index, lengths[index] / scale)

    def _measure(self, index: int, parameter: torch.Tensor) -> None:
        self.is_whole &= index not in self._pending
        if parameter.grad is not None:
            self._pending[index] = self._steps.readings.lengths([parameter.grad])
            parameter.grad = None
